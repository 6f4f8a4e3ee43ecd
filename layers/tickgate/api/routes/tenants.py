"""Onboarding, settings, pausing and deletion of tenants."""

from contextlib import suppress
from typing import Any

from tickgate import models
from tickgate.api.http.routing import S, T, route
from tickgate.api.operations import access
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import INTAKE, Call, being_deleted, revision_of
from tickgate.api.operations.editing import etag_of, patched, paused, reconsider, resumed
from tickgate.api.operations.membership import membership_of, overrides_of
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, cursor_at, listed
from tickgate.api.operations.tenants import check_transient, present_tenant, store_settings
from tickgate.api.plans.applying import HANDOVER, note_errors, note_settings, settings_in_force
from tickgate.api.plans.blueprint import blueprint_of, get_plan
from tickgate.api.plans.checking import check_transient_plan
from tickgate.api.plans.joining import catch_up, enrol, strike_off
from tickgate.base.tokens import new_token
from tickgate.engine.maintenance import provision, replan
from tickgate.engine.system import DEFAULT_SCHEDULER
from tickgate.errors import Unavailable
from tickgate.models.fields import Id, Name
from tickgate.records import (
    SYSTEM,
    Address,
    Count,
    Draft,
    Listing,
    Membership,
    Provision,
    Scheduler,
    Tenant,
)
from tickgate.records.plans import roster_of
from tickgate.records.record import SHARDS
from tickgate.records.tenant import needing_attention
from tickgate.store import Page

MAX_PAGE = 100
"""A busy tenant's usage takes requests of its own."""


def _live(call: Call) -> Tenant:
    if call.tenant.deleting:
        raise being_deleted(call.address)
    return call.tenant


@route("GET", f"{S}/tenants", Need.ADMIN)
def list_tenants(
    call: Call,
    prefix: Id | None = None,
    attention: bool = False,
    plan: Name | None = None,
    cursor: Cursor | None = None,
    limit: Limit = DEFAULT_LIMIT,
) -> models.Page[models.Tenant]:
    """With `attention`, only those that have runs in line, or a state of their own but `active`."""
    scheduler, limit = call.scheduler.name, min(limit, MAX_PAGE)
    directory = Listing.partition(scheduler)
    if plan:
        directory = roster_of(scheduler, get_plan(call, plan).name)
    if attention:
        ids, following = _needing_attention(call, cursor or "", limit, prefix or "")
    else:
        page = listed(call, Listing, directory, cursor, limit, prefix)
        ids, following = [listing.name for listing in page.items], page.next
    pks = [Address(scheduler, id).pk for id in ids]
    items = call.read(kind.key_for(pk) for pk in pks for kind in (Tenant, Count, Membership))
    tenants = (item for pk in pks if isinstance(item := items[Tenant.key_for(pk)], Tenant))
    shown = [
        present_tenant(call, each) for each in tenants if each.needs_attention or not attention
    ]
    return models.Page(items=[each for each in shown if plan in (None, each.plan)], next=following)


def _needing_attention(call: Call, after: str, limit: int, prefix: str) -> Page[str]:
    lists = (needing_attention(call.scheduler.name, shard) for shard in range(SHARDS))
    found = {Address.of(key.pk).tenant for each in lists for key in call.store.members(each)}
    ids = sorted(id for id in found if id > after and id.startswith(prefix))
    return Page(ids[:limit], cursor_at(ids[limit - 1]) if ids[limit:] else None)


@route("GET", T, Need.VIEWER)
def get_tenant(call: Call) -> models.Tenant:
    return present_tenant(call, call.tenant)


@route("PUT", T, Need.ADMIN, 200, 201)
def put_tenant(call: Call, body: models.TenantRequest) -> models.Tenant:
    """A dedicated tenant's runs use its own queue while it is busy, and else the pooled one."""
    if not call.find(Tenant):
        return _onboard(call, body)
    call.read([Count.key_for(call.pk), Membership.key_for(call.pk)])
    call.stored(Membership, "")  # It may replace a damaged one, but not a newer release's.
    return _change(call, body)


@route("PATCH", T, Need.ADMIN)
def patch_tenant(call: Call, body: dict[str, Any]) -> models.Tenant:
    """A JSON merge patch of its `plan` and `overrides`. Null returns a setting to the plan's."""
    membership = call.find(Membership) or membership_of(call)
    current = overrides_of(call, call.tenant.spec, membership) | {"plan": membership.plan}
    return _change(call, patched(models.TenantRequest, current, body), partly=True)


def _onboard(call: Call, request: models.TenantRequest) -> models.Tenant:
    scheduler, draft = call.scheduler, Draft()
    call.check_preconditions(None)
    call.items[Membership.key_for(call.pk)] = None  # Unread, but a condition of the write.
    spec = _settle(call, draft, request)
    tenant = Tenant(pk=call.pk, spec=spec, changed=call.stamp, incarnation=new_token(8))
    directory = Listing.partition(scheduler.name)
    draft.put(tenant, revision_of(tenant), Listing(pk=directory, name=call.address.tenant))
    draft.tally(Count.key_for(directory), +1).tally(Count.key_for(call.pk, INTAKE), 0)
    if scheduler.name != DEFAULT_SCHEDULER:  # The others can be deleted, or change their store.
        call.engine.system.forget()
        draft.check(Scheduler.key_for(SYSTEM, scheduler.name), scheduler)
    if spec.queue == "dedicated":
        provision.request(call.engine, draft, call.pk)
    call.commit(draft)
    call.status = 201
    return _once_caught_up(call, tenant)


def _change(call: Call, request: models.TenantRequest, partly: bool = False) -> models.Tenant:
    tenant, membership, draft = _live(call), membership_of(call), Draft()
    call.check_preconditions(etag_of(tenant.spec, tenant.changed))
    before = membership.plan, overrides_of(call, tenant.spec, membership)
    if before == (request.plan, request.overrides) and not membership.error:
        return present_tenant(call, tenant)
    old, spec = tenant.spec, _settle(call, draft, request)
    store_settings(call, draft, spec.inheriting_unknown(old) if partly else spec)
    call.commit(draft)
    if spec.timezone != old.timezone:
        replan.step(call.engine, call.pk)
    return _once_caught_up(call, tenant)


def _settle(call: Call, draft: Draft, request: models.TenantRequest) -> models.TenantSpec:
    """Record the tenant's plan and overrides. Gives the settings that are then in force."""
    membership = membership_of(call)
    blueprint = blueprint_of(call, request.plan)
    if call.scheduler.transient:
        check_transient(request)
        check_transient_plan(blueprint.spec)
    enrol(call, draft, membership, blueprint)
    membership.overrides = request.overrides
    spec = settings_in_force(call, membership, blueprint)
    note_settings(membership, spec)
    if blueprint.differences(membership):
        membership.look_at = call.now + HANDOVER
    else:
        note_errors(call, membership, [])
    plain = request.overrides == overrides_of(call, spec, Membership(pk=call.pk))
    if membership.version or membership.plan or not plain:
        draft.put(membership)
    else:  # The tenant's own record says all that there is to say.
        draft.check(membership.key, None)
    call.items[membership.key] = membership
    return spec


def _once_caught_up(call: Call, tenant: Tenant) -> models.Tenant:
    """The change itself is made, so whatever stops the rest is left to the provisioner."""
    if membership_of(call).look_at:
        call.pace_writes()
        with suppress(Unavailable):
            catch_up(call)
            call.outwait_executors()
            return present_tenant(again := call.afresh(), again.find(Tenant) or tenant)
    return present_tenant(call, tenant)


@route("DELETE", T, Need.ADMIN, 202)
def delete_tenant(call: Call) -> models.Tenant:
    """Its keys die at once. It answers 404 when its runs have stopped and all of it is gone."""
    tenant = call.tenant
    call.check_preconditions(etag_of(tenant.spec, tenant.changed))
    if not tenant.deleting:
        tenant.deleting, tenant.changed, draft = True, call.stamp, Draft().put(tenant)
        provision.request(call.engine, draft.put(revision_of(tenant)), call.pk)
        if (membership := membership_of(call)).plan:
            strike_off(call, draft, membership.plan)
        draft.delete(membership)  # So that no roll-out writes to it from now on.
        call.commit(draft.put(Provision.reminder(call.pk, Provision.ERASE, call.now)))
        call.outwait_executors()
    return present_tenant(call, tenant)


@route("POST", f"{T}/pause", Need.OPERATOR, durable=True)
def pause_tenant(call: Call, body: models.PauseRequest) -> models.Tenant:
    tenant = call.tenant
    tenant.pause_unused |= tenant.pause is None
    tenant.pause = paused(call, tenant.pause, body.reason)
    call.commit(Draft().put(tenant))
    call.outwait_executors()
    return present_tenant(call, tenant)


@route("POST", f"{T}/resume", Need.OPERATOR, durable=True)
def resume_tenant(call: Call, body: models.PauseRequest) -> models.Tenant:
    tenant, draft = call.tenant, Draft()
    if pause := tenant.pause:
        access.may_override(call.who, pause.by, "this pause")
        resumed(call, draft, call.pk, "", pause, tenant.pause_unused)
        tenant.pause, tenant.pause_unused = None, False
        reconsider(call, draft, tenant)
        call.commit(draft)
    return present_tenant(call, tenant)
