"""What edits of different resources have in common."""

from typing import Any, TypeVar

from tickgate.api.operations import access
from tickgate.api.operations.call import Call
from tickgate.api.operations.refusing import validating
from tickgate.base.tokens import digest, new_token
from tickgate.base.validation import Model
from tickgate.engine.maintenance.resume import end_pause
from tickgate.models import Pause, Stamp, TriggerSpec
from tickgate.policy.audit import SETTLED, VISIBLE
from tickgate.records import Calendar, Change, Draft, Job, Tenant
from tickgate.records.work import sortable

M = TypeVar("M", bound=Model)

_IN_EVERY_ETAG = frozenset(
    {"limits", "queue", "timezone", "allow", "dates", "cron"}
    | {"retry", "timeout", "recover", "group", "concurrency", "target", "data"}
    | {"job", "schedule", "start_at", "end_at", "calendar", "misfire", "misfire_after"}
    | {"overlap", "jitter", "priority", "paused"}
)
"""The fields of release 0.1.0. Any other counts only if it is set, so an upgrade keeps etags."""


def etag_of(spec: Model, changed: Stamp, pause: Pause | None = None) -> str:
    """Follows what users write, unlike the version, which changes with every firing."""
    fields = type(spec).model_fields
    unset = {name for name, value in spec if value == fields[name].default} - _IN_EVERY_ETAG
    written = spec.model_dump_json(exclude=unset)
    return digest(written, changed.at.timestamp(), pause and pause.id)[:16]


def check_editable(call: Call, old: Job | Calendar | None) -> None:
    if old:
        access.may_override(call.who, old.changed, f"{old.KIND.lower()} {old.name!r}")
    call.check_preconditions(etag_of(old.spec, old.changed) if old else None)


def patched(kind: type[M], document: dict[str, Any], patch: dict[str, Any]) -> M:
    with validating():
        return kind.model_validate(merged(document, patch) | _unknown(kind, patch))


def _unknown(kind: type[Model], patch: dict[str, Any]) -> dict[str, Any]:
    """A misspelt field set to null would otherwise pass for a removal."""
    return {name: value for name, value in patch.items() if name not in kind.model_fields}


def merged(document: Any, patch: Any) -> Any:
    """RFC 7396: objects merge, null removes, and anything else replaces."""
    if not isinstance(patch, dict):
        return patch
    result = dict(document) if isinstance(document, dict) else {}
    for name, value in patch.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(result.get(name), value)
    return result


def reconsider(call: Call, draft: Draft, tenant: Tenant, lowered: bool = False) -> None:
    """Raise the tenant's version, so that no round commits on the old settings, and have the
    lines looked at. After a lowering, a slot above the new limit may not be visible yet."""
    if lowered and call.now < tenant.busy_at + SETTLED:
        tenant.rest_until = call.now + VISIBLE
    if tenant.lines or tenant.held_by:
        tenant.audit_at, tenant.held_by = call.now, None
    draft.put(tenant)


def paused(
    call: Call, current: Pause | None, reason: str | None, prefix: str | None = None
) -> Pause:
    """Pausing again keeps the pause, but an admin takes over a tenant key's."""
    if current is None:
        return Pause(id=new_token(), by=call.stamp, reason=reason, prefix=prefix)
    if current.by.admin and not call.who.admin:
        return current
    by = call.stamp if call.who.admin and not current.by.admin else current.by
    return current.model_copy(update={"by": by, "reason": reason or current.reason})


def resumed(
    call: Call, draft: Draft, pk: str, subject: str, pause: Pause, unused: bool = False
) -> None:
    record_change(call, draft, pk, subject, lifted=pause)
    if not unused:
        end_pause(draft, pause.id, call.now)


def record_change(
    call: Call,
    draft: Draft,
    pk: str,
    subject: str,
    lifted: Pause | None = None,
    before: TriggerSpec | None = None,
) -> None:
    name = f"{subject}#{sortable(call.now)}{call.request_id}{'p' if lifted else 'e'}"
    before = before and before.model_copy(update={"data": {}})
    draft.put(Change(pk=pk, name=name, by=call.stamp, lifted=lifted, before=before))
