"""A plan, as the parts that a tenant takes from it."""

from typing import Any, NamedTuple

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import merged
from tickgate.api.operations.membership import Definition
from tickgate.base.tokens import digest
from tickgate.base.validation import Model, suggestion
from tickgate.errors import Invalid, NotFound
from tickgate.records import Calendar, Job, Key, Membership, Plan, Trigger

KINDS: dict[str, type[Definition]] = {"jobs": Job, "calendars": Calendar, "triggers": Trigger}
"""By their field in a plan. A trigger needs the other two, so they come first."""


class Part(NamedTuple):
    field: str
    name: str
    spec: Any
    """None for a part that the tenant has, and the plan no longer does."""
    digest: str | None = None

    @property
    def kind(self) -> type[Definition]:
        return KINDS[self.field]

    def key(self, pk: str = "") -> Key:
        return self.kind.key_for(pk, self.name)


def digest_of(spec: Model) -> str:
    return digest(spec.model_dump_json(exclude_defaults=True, exclude={"paused"}))[:12]


class Blueprint:
    """Of a plan, or with None of having no plan."""

    def __init__(self, plan: Plan | None) -> None:
        self.plan, self.name = plan, plan.name if plan else None
        self.spec = spec = plan.spec if plan else models.PlanSpec()
        self._settings = spec.model_dump(mode="json", exclude=set(KINDS), exclude_defaults=True)
        parts = (
            Part(field, name, each, digest_of(each))
            for field in KINDS
            for name, each in getattr(spec, field).items()
        )
        self.parts = {part.key().sk: part for part in parts}

    def settings_under(self, overrides: dict[str, Any]) -> models.TenantSpec:
        return models.TenantSpec.model_validate(merged(self._settings, overrides))

    def differences(self, membership: Membership) -> list[Part]:
        """In an order that never leaves a trigger without its job or calendar, and that makes
        room under the quota before it needs any."""
        applied = membership.applied
        new = [part for sk, part in self.parts.items() if applied.get(sk) != part.digest]
        gone = [
            Part(field, key.name, None)
            for field, kind in KINDS.items()
            for key in (Key("", sk) for sk in applied if sk not in self.parts)
            if key == kind.key_for("", key.name)
        ]
        return [
            *(part for part in new if part.kind is not Trigger),
            *(part for part in (*gone, *new) if part.kind is Trigger),
            *(part for part in gone if part.kind is not Trigger),
        ]


def plan_key(call: Call, name: str) -> Key:
    return Plan.key_for(Plan.partition(call.scheduler.name), name)


def find_plan(call: Call, name: str) -> Plan | None:
    return call.read([key := plan_key(call, name)]).find(Plan, key.pk, name)


def get_plan(call: Call, name: str) -> Plan:
    if (plan := find_plan(call, name)) is None:
        raise NotFound(f"scheduler {call.scheduler.name!r} has no plan {name!r}", "plan_not_found")
    return plan


def blueprint_of(call: Call, name: str | None, field: str = "plan") -> Blueprint:
    plan = find_plan(call, name) if name else None
    if name and not plan:
        page = call.store.page(Plan, plan_key(call, name).pk, limit=25)
        hint = suggestion(name, (each.key.name for each in page.items))
        detail = f"{field}: scheduler {call.scheduler.name!r} has none named {name!r}{hint}"
        raise Invalid(detail, "unknown_plan")
    return Blueprint(plan)
