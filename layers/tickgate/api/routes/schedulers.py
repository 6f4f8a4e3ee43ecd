"""Schedulers, and their standby."""

from tickgate import models
from tickgate.api.http.routing import S, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import paused, resumed
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, listed
from tickgate.engine.system import CACHE, DEFAULT_SCHEDULER
from tickgate.errors import Conflict, Invalid
from tickgate.policy.audit import FRESH
from tickgate.records import (
    SYSTEM,
    Count,
    Credential,
    Draft,
    Listing,
    Plan,
    Rollout,
    Scheduler,
    SharedLimit,
)
from tickgate.records.plans import roster_of

MAX_PAUSES = 50


def _present(call: Call, scheduler: Scheduler) -> models.Scheduler:
    heartbeat = call.system.heartbeat
    return models.Scheduler(
        name=scheduler.name,
        store=scheduler.spec.store,
        state="paused" if any(pause.prefix is None for pause in scheduler.pauses) else "active",
        pauses=scheduler.pauses,
        tenants=_count_tenants(call, scheduler),
        last_tick_at=heartbeat and heartbeat.ticked_at,
    )


def _count_tenants(call: Call, scheduler: Scheduler) -> int:
    directory = Listing.partition(scheduler.name)
    return call.read([Count.key_for(directory)]).count(directory)


def _stored(call: Call) -> Scheduler:
    """A copy that is safe to change, since the call's own is shared with the cache."""
    name = call.scheduler.name
    return call.store.get(Scheduler, SYSTEM, name) or Scheduler(name=name)


def _commit_everywhere(call: Call, draft: Draft) -> None:
    """Return only once no function can still be acting on what it cached before."""
    call.commit(draft)
    call.engine.clock.sleep(CACHE + FRESH)


def _require_no_tenants(call: Call, draft: Draft, action: str) -> None:
    if tenants := _count_tenants(call, call.scheduler):
        raise Conflict(f"delete its {tenants} tenant(s) before you {action}", "scheduler_in_use")
    draft.tally(Count.key_for(Listing.partition(call.scheduler.name)), 0, at_most=0)


@route("GET", "/v1/schedulers", Need.GLOBAL_ADMIN)
def list_schedulers(
    call: Call, cursor: Cursor | None = None, limit: Limit = DEFAULT_LIMIT
) -> models.Page[models.Scheduler]:
    if call.store.get(Scheduler, SYSTEM, DEFAULT_SCHEDULER) is None:
        call.commit(Draft().put(Scheduler(name=DEFAULT_SCHEDULER)))
    page = listed(call, Scheduler, SYSTEM, cursor, limit)
    call.read(Count.key_for(Listing.partition(each.name)) for each in page.items)
    return models.Page(items=[_present(call, each) for each in page.items], next=page.next)


@route("GET", S, Need.ADMIN)
def get_scheduler(call: Call) -> models.Scheduler:
    return _present(call, call.scheduler)


@route("PUT", S, Need.GLOBAL_ADMIN, 200, 201)
def put_scheduler(call: Call, body: models.SchedulerSpec) -> models.Scheduler:
    if call.system.scheduler is None:
        scheduler, call.status = Scheduler(name=call.address.scheduler, spec=body), 201
        call.commit(Draft().put(scheduler))
    elif (scheduler := _stored(call)).spec != body:
        if scheduler.name == DEFAULT_SCHEDULER:
            raise Invalid("store: the default scheduler is always durable")
        scheduler.spec, scheduler.pauses, draft = body, [], Draft().put(scheduler)
        _require_no_tenants(call, draft, "change its store")
        _commit_everywhere(call, draft)
    return _present(call, scheduler)


@route("DELETE", S, Need.GLOBAL_ADMIN, 204)
def delete_scheduler(call: Call) -> None:
    """Only one that has no tenants. Its admin keys, shared limits and plans go with it."""
    scheduler, draft = _stored(call), Draft()
    if scheduler.name == DEFAULT_SCHEDULER:
        raise Conflict("the default scheduler always exists", "scheduler_in_use")
    _require_no_tenants(call, draft, "delete it")
    call.pace_writes()
    keys = call.store.each(Credential, Credential.partition(scheduler.name, None))
    for item in [*keys, *call.store.each(SharedLimit, SharedLimit.partition(scheduler.name))]:
        call.commit(Draft().delete(item))
    for plan in call.store.each(Plan, Plan.partition(scheduler.name)):
        roster, gone = roster_of(scheduler.name, plan.key.name), Draft().delete(plan)
        gone.discard(Rollout.key_for(roster))
        call.commit(gone.tally(Count.key_for(roster), 0, at_most=0))
    _commit_everywhere(call, draft.delete(scheduler))


@route("POST", f"{S}/pause", Need.ADMIN, durable=True)
def pause_scheduler(call: Call, body: models.SchedulerPause) -> models.Scheduler:
    """With a prefix, pauses the tenants whose ids start with it, later ones too."""
    scheduler = _stored(call)
    pauses = {pause.prefix: pause for pause in scheduler.pauses}
    pauses[body.prefix] = paused(call, pauses.get(body.prefix), body.reason, body.prefix)
    if len(pauses) > MAX_PAUSES:
        raise Invalid(f"prefix: at most {MAX_PAUSES} can be paused at once")
    scheduler.pauses = list(pauses.values())
    _commit_everywhere(call, Draft().put(scheduler))
    return _present(call, scheduler)


@route("POST", f"{S}/resume", Need.ADMIN, durable=True)
def resume_scheduler(call: Call, body: models.SchedulerResume) -> models.Scheduler:
    """Lifts the pause that has exactly this prefix, or the one that has none."""
    scheduler = _stored(call)
    for pause in [pause for pause in scheduler.pauses if pause.prefix == body.prefix]:
        scheduler.pauses.remove(pause)
        draft = Draft().put(scheduler)
        resumed(call, draft, SYSTEM, scheduler.name, pause)
        _commit_everywhere(call, draft)
    return _present(call, scheduler)
