"""Showing a tenant, and changing its settings."""

from tickgate import models
from tickgate.api.operations.call import INTAKE, Call, revision_of
from tickgate.api.operations.editing import etag_of, reconsider
from tickgate.api.operations.membership import membership_of, overrides_of
from tickgate.engine.maintenance import provision, replan
from tickgate.errors import Invalid
from tickgate.records import (
    Count,
    Draft,
    Membership,
    Slot,
    Tenant,
    Wait,
)

LINES_SAMPLED = 5


def _usage(call: Call, tenant: Tenant) -> models.Usage:
    """An idle tenant costs no further request."""
    store, pk = call.store, tenant.pk
    heads = [
        wait
        for line in list(tenant.lines)[:LINES_SAMPLED]
        for wait in store.page(Wait, pk, prefix=f"{line}#", limit=25).items
        if isinstance(wait, Wait)
    ]
    slots = store.each(Slot, pk) if tenant.entry else ()
    since = min((wait.since for wait in heads), default=None)
    return models.Usage(
        limit=tenant.spec.limits.concurrency,
        in_flight=sum(not isinstance(slot, Slot) or bool(slot.runs) for slot in slots),
        triggers=call.read([Count.key_for(pk)]).count(pk),
        waiting=tenant.waiting,
        own_queue=bool(tenant.queue_url),
        lateness=tenant.lateness_ms and tenant.lateness_ms / 1000,
        oldest_wait=since and call.seconds_since(since),
    )


def present_tenant(call: Call, tenant: Tenant) -> models.Tenant:
    call.read(kind.key_for(tenant.pk) for kind in (Count, Membership))
    pause = call.system.pause_over(tenant)
    membership = membership_of(call.about(tenant.address.tenant))
    return models.Tenant(
        **dict(tenant.spec),
        id=tenant.address.tenant,
        plan=membership.plan,
        overrides=overrides_of(call, tenant.spec, membership),
        plan_error=membership.error,
        state="deleting"
        if tenant.deleting
        else "paused"
        if pause
        else "provisioning"
        if tenant.provisioning
        else "active",
        pause=pause,
        usage=_usage(call, tenant),
        changed=tenant.changed,
        etag=etag_of(tenant.spec, tenant.changed),
    )


def store_settings(call: Call, draft: Draft, spec: models.TenantSpec) -> None:
    tenant, old = call.tenant, call.tenant.spec
    tenant.spec, tenant.changed = spec, call.stamp
    reconsider(call, draft, tenant, lowered=_lowered(old.limits, spec.limits))
    if spec.queue != old.queue:
        provision.request(call.engine, draft, call.pk)
    if spec.timezone != old.timezone:
        replan.request(call.engine, draft.put(revision_of(tenant)), call.pk, call.items)
    if spec.limits.backlog != old.limits.backlog:
        draft.discard(Count.key_for(call.pk, INTAKE))


def _lowered(old: models.Limits, new: models.Limits) -> bool:
    groups = (limit < old.groups.get(group, limit + 1) for group, limit in new.groups.items())
    return new.concurrency < old.concurrency or any(groups)


def check_transient(spec: models.TenantSpec) -> None:
    asked = {
        "queue": "queue" in spec.model_fields_set and spec.queue == "dedicated",
        "limits": spec.limits != models.Limits(),
        "weight": spec.weight != 1,
    }
    for field in filter(asked.get, asked):
        detail = f"{field}: a transient scheduler has one shared queue and no exact limits"
        raise Invalid(detail, "needs_durable")
