"""Onboarding, settings, pausing and deletion of tenants."""

from typing import Any

from tickgate import models
from tickgate.api.http.routing import S, T, route
from tickgate.api.operations import access
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import INTAKE, Call, being_deleted, revision_of
from tickgate.api.operations.editing import etag_of, patched, paused, reconsider, resumed
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, cursor_at, listed
from tickgate.base.tokens import new_token
from tickgate.engine.maintenance import provision, replan
from tickgate.engine.system import DEFAULT_SCHEDULER
from tickgate.errors import Invalid
from tickgate.models.fields import Id
from tickgate.records import (
    SYSTEM,
    Address,
    Count,
    Draft,
    Listing,
    Provision,
    Scheduler,
    Slot,
    Tenant,
    Wait,
)
from tickgate.records.record import SHARDS
from tickgate.records.tenant import needing_attention
from tickgate.store import Page

LINES_SAMPLED = 5
MAX_PAGE = 100
"""A busy tenant's usage takes requests of its own."""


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


def _present(call: Call, tenant: Tenant) -> models.Tenant:
    pause = call.system.pause_over(tenant)
    return models.Tenant(
        **dict(tenant.spec),
        id=tenant.address.tenant,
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


def _live(call: Call) -> Tenant:
    if call.tenant.deleting:
        raise being_deleted(call.address)
    return call.tenant


@route("GET", f"{S}/tenants", Need.ADMIN)
def list_tenants(
    call: Call,
    prefix: Id | None = None,
    attention: bool = False,
    cursor: Cursor | None = None,
    limit: Limit = DEFAULT_LIMIT,
) -> models.Page[models.Tenant]:
    """With `attention`, only those that have runs in line, or a state of their own but `active`."""
    scheduler, limit = call.scheduler.name, min(limit, MAX_PAGE)
    if attention:
        ids, following = _needing_attention(call, cursor or "", limit, prefix or "")
    else:
        page = listed(call, Listing, Listing.partition(scheduler), cursor, limit, prefix)
        ids, following = [listing.name for listing in page.items], page.next
    pks = [Address(scheduler, id).pk for id in ids]
    items = call.read(kind.key_for(pk) for pk in pks for kind in (Tenant, Count))
    tenants = (item for pk in pks if isinstance(item := items[Tenant.key_for(pk)], Tenant))
    shown = [_present(call, each) for each in tenants if each.needs_attention or not attention]
    return models.Page(items=shown, next=following)


def _needing_attention(call: Call, after: str, limit: int, prefix: str) -> Page[str]:
    lists = (needing_attention(call.scheduler.name, shard) for shard in range(SHARDS))
    found = {Address.of(key.pk).tenant for each in lists for key in call.store.members(each)}
    ids = sorted(id for id in found if id > after and id.startswith(prefix))
    return Page(ids[:limit], cursor_at(ids[limit - 1]) if ids[limit:] else None)


@route("GET", T, Need.VIEWER)
def get_tenant(call: Call) -> models.Tenant:
    return _present(call, call.tenant)


@route("PUT", T, Need.ADMIN, 200, 201)
def put_tenant(call: Call, body: models.TenantSpec) -> models.Tenant:
    """A dedicated tenant's runs use its own queue while it is busy, and else the pooled one."""
    scheduler = call.scheduler
    spec = _fit_for_transient(body) if scheduler.transient else body
    if call.find(Tenant):
        return _change(call, spec)
    call.check_preconditions(None)
    tenant = Tenant(pk=call.pk, spec=spec, changed=call.stamp, incarnation=new_token(8))
    directory = Listing.partition(scheduler.name)
    draft = Draft().put(
        tenant, revision_of(tenant), Listing(pk=directory, name=call.address.tenant)
    )
    draft.tally(Count.key_for(directory), +1).tally(Count.key_for(call.pk, INTAKE), 0)
    if scheduler.name != DEFAULT_SCHEDULER:  # The others can be deleted, or change their store.
        call.engine.system.forget()
        draft.check(Scheduler.key_for(SYSTEM, scheduler.name), scheduler)
    if spec.queue == "dedicated":
        provision.request(call.engine, draft, call.pk)
    call.commit(draft)
    call.status = 201
    return _present(call, tenant)


@route("PATCH", T, Need.ADMIN)
def patch_tenant(call: Call, body: dict[str, Any]) -> models.Tenant:
    """A JSON merge patch."""
    current = call.tenant.spec.model_dump(mode="json", exclude_defaults=True)
    spec = patched(models.TenantSpec, current, body).inheriting_unknown(call.tenant.spec)
    return _change(call, _fit_for_transient(spec) if call.scheduler.transient else spec)


def _change(call: Call, spec: models.TenantSpec) -> models.Tenant:
    tenant, draft = _live(call), Draft()
    call.check_preconditions(etag_of(tenant.spec, tenant.changed))
    if (old := tenant.spec) != spec:
        tenant.spec, tenant.changed = spec, call.stamp
        reconsider(call, draft, tenant, lowered=_lowered(old.limits, spec.limits))
        if spec.queue != old.queue:
            provision.request(call.engine, draft, call.pk)
        if spec.timezone != old.timezone:
            replan.request(call.engine, draft.put(revision_of(tenant)), call.pk)
        if spec.limits.backlog != old.limits.backlog:
            draft.discard(Count.key_for(call.pk, INTAKE))
        call.commit(draft)
        if spec.timezone != old.timezone:
            replan.step(call.engine, call.pk)
    return _present(call, tenant)


def _lowered(old: models.Limits, new: models.Limits) -> bool:
    groups = (limit < old.groups.get(group, limit + 1) for group, limit in new.groups.items())
    return new.concurrency < old.concurrency or any(groups)


def _fit_for_transient(spec: models.TenantSpec) -> models.TenantSpec:
    asked = {
        "queue": "queue" in spec.model_fields_set and spec.queue == "dedicated",
        "limits": spec.limits != models.Limits(),
        "weight": spec.weight != 1,
    }
    for field in filter(asked.get, asked):
        detail = f"{field}: a transient scheduler has one shared queue and no exact limits"
        raise Invalid(detail, "needs_durable")
    return spec.model_copy(update={"queue": "pooled"})


@route("DELETE", T, Need.ADMIN, 202)
def delete_tenant(call: Call) -> models.Tenant:
    """Its keys die at once. It answers 404 when its runs have stopped and all of it is gone."""
    tenant = call.tenant
    call.check_preconditions(etag_of(tenant.spec, tenant.changed))
    if not tenant.deleting:
        tenant.deleting, tenant.changed, draft = True, call.stamp, Draft().put(tenant)
        provision.request(call.engine, draft.put(revision_of(tenant)), call.pk)
        call.commit(draft.put(Provision.reminder(call.pk, Provision.ERASE, call.now)))
        call.outwait_executors()
    return _present(call, tenant)


@route("POST", f"{T}/pause", Need.OPERATOR, durable=True)
def pause_tenant(call: Call, body: models.PauseRequest) -> models.Tenant:
    tenant = call.tenant
    tenant.pause_unused |= tenant.pause is None
    tenant.pause = paused(call, tenant.pause, body.reason)
    call.commit(Draft().put(tenant))
    call.outwait_executors()
    return _present(call, tenant)


@route("POST", f"{T}/resume", Need.OPERATOR, durable=True)
def resume_tenant(call: Call, body: models.PauseRequest) -> models.Tenant:
    tenant, draft = call.tenant, Draft()
    if pause := tenant.pause:
        access.may_override(call.who, pause.by, "this pause")
        resumed(call, draft, call.pk, "", pause, tenant.pause_unused)
        tenant.pause, tenant.pause_unused = None, False
        reconsider(call, draft, tenant)
        call.commit(draft)
    return _present(call, tenant)
