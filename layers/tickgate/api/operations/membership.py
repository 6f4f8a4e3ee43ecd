"""What a tenant's `Membership` says of its settings and its definitions."""

from typing import Any, TypedDict

from tickgate.api.operations.access import PLAN
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import merged
from tickgate.errors import Conflict
from tickgate.models import TenantSpec
from tickgate.records import Calendar, Draft, Job, Key, Membership, Trigger

Definition = Trigger | Job | Calendar


class Marks(TypedDict):
    plan: str | None
    detached: bool


def membership_of(call: Call) -> Membership:
    """A blank one if there is none, or if it cannot be read, which its `error` then says."""
    found = call.read([key := Membership.key_for(call.pk)])[key]
    if isinstance(found, Membership):
        return found
    problem = getattr(found, "problem", None)
    error = problem and f"{key.sk} cannot be read: {problem}"
    return Membership(pk=call.pk, version=found.version if found else None, error=error)


def overrides_of(call: Call, spec: TenantSpec, membership: Membership) -> dict[str, Any]:
    """Without a plan the settings themselves say, but for any that was given as its default."""
    if membership.plan:
        return membership.overrides
    imposed = {"queue"} if call.scheduler.transient else None
    changed = spec.model_dump(mode="json", exclude_defaults=True, exclude=imposed)
    return dict(merged(_within(spec.model_dump(mode="json"), membership.overrides), changed))


def _within(values: Any, shape: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(shape, dict)):
        return values
    return {n: _within(values[n], part) for n, part in shape.items() if values.get(n) is not None}


def is_attached(definition: Definition) -> bool:
    """Any other writer leaves its own stamp, and that alone detaches it."""
    return definition.changed.key == PLAN.id


def marks_of(membership: Membership, definition: Definition) -> Marks:
    plan = membership.plan if definition.key.sk in membership.applied else None
    return Marks(plan=plan, detached=bool(plan) and not is_attached(definition))


def check_not_in_plan(call: Call, draft: Draft, key: Key) -> None:
    """Deleted, it would be missing with nothing to show for it, or come back unasked."""
    membership = membership_of(call)
    if membership.plan and key.sk in membership.applied:
        kind = key.sk.partition("#")[0].lower()
        ways = "pause, edit or reset" if kind == "trigger" else "edit or reset"
        raise Conflict(
            f"{kind} {key.name!r} is in plan {membership.plan!r}, and cannot be deleted for one "
            f"tenant; an admin can {ways} it",
            "in_plan",
        )
    draft.check(membership.key, membership)
