"""Triggers: reading, editing, pausing, running now and deleting."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field

from tickgate import models
from tickgate.api.http.routing import TRIGGER, T, route
from tickgate.api.operations import access
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.cancelling import commit_cancellations
from tickgate.api.operations.editing import patched, resumed
from tickgate.api.operations.membership import check_not_in_plan
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, by_name, cursor_at
from tickgate.api.operations.presenting import present_triggers, trigger_etag
from tickgate.api.operations.refusing import scheduling
from tickgate.api.operations.submitting import requested_run, submit
from tickgate.api.operations.unscheduling import cancel_the_rest, unschedule
from tickgate.api.operations.upsert import exclusions_of, pause, repair_after, upsert
from tickgate.api.plans.joining import reset
from tickgate.models.fields import Name
from tickgate.policy.timing import timetable_of, watch_again
from tickgate.records import Count, Draft, Membership, Trigger, Unreadable
from tickgate.schedules.previews import following
from tickgate.store.failures import Throttled

SCHEDULE_KINDS = {"cron", "every", "at", "rrule"}

PreviewCount = Annotated[int, Field(ge=1, le=100)]


def _present(call: Call, trigger: Trigger) -> models.Trigger:
    return present_triggers(call, [trigger])[0]


def _broken(item: Unreadable) -> models.BrokenTrigger:
    return models.BrokenTrigger(name=item.key.name, state="error", error=item.problem)


def _own(call: Call, name: str) -> Trigger:
    trigger = call.get(Trigger, name)
    access.may_override(call.who, trigger.changed, f"trigger {name!r}")
    return trigger


@route("GET", f"{T}/triggers", Need.VIEWER, durable=True)
def list_triggers(
    call: Call,
    prefix: Name | None = None,
    cursor: Cursor | None = None,
    limit: Limit = DEFAULT_LIMIT,
) -> models.Page[models.Trigger | models.BrokenTrigger]:
    page = by_name(call, Trigger, call.pk, cursor, limit, prefix)
    readable = [each for each in page.items if isinstance(each, Trigger)]
    shown = {trigger.name: trigger for trigger in present_triggers(call, readable)}
    items: list[models.Trigger | models.BrokenTrigger] = []
    for each in page.items:
        if isinstance(each, Trigger) and each.name not in shown:
            return models.Page(items=items, next=cursor_at(items[-1].name))
        items.append(_broken(each) if isinstance(each, Unreadable) else shown[each.name])
    return models.Page(items=items, next=page.next)


@route("GET", TRIGGER, Need.VIEWER, durable=True)
def get_trigger(call: Call, name: Name) -> models.Trigger | models.BrokenTrigger:
    found = call.read([key := Trigger.key_for(call.pk, name)])[key]
    return (
        _broken(found) if isinstance(found, Unreadable) else _present(call, call.get(Trigger, name))
    )


@route("GET", f"{TRIGGER}/upcoming", Need.VIEWER, durable=True)
def preview_trigger(call: Call, name: Name, count: PreviewCount = 5) -> models.Preview:
    """When it will fire next, with its calendar and jitter."""
    trigger = call.get(Trigger, name)
    with scheduling():
        timetable = timetable_of(trigger, exclusions_of(call, trigger.spec))
        times = following(timetable, call.now, count) if trigger.next_at else []
    return models.Preview(next=list(map(trigger.jittered, times)), description=timetable.describe())


@route("PUT", TRIGGER, Need.OPERATOR, 200, 201, durable=True)
def put_trigger(call: Call, name: Name, body: models.TriggerSpec) -> models.Trigger:
    """An identical PUT changes nothing, and no PUT lifts a pause."""
    return _write(call, name, body, lift_pause=False)


@route("PATCH", TRIGGER, Need.OPERATOR, durable=True)
def patch_trigger(call: Call, name: Name, body: dict[str, Any]) -> models.Trigger:
    """A JSON merge patch. A schedule of another kind replaces the old one whole."""
    old = call.get(Trigger, name).spec
    current = old.model_dump(mode="json")
    schedule = body.get("schedule")
    if (
        isinstance(schedule, dict)
        and (SCHEDULE_KINDS - current["schedule"].keys()) & schedule.keys()
    ):
        del current["schedule"]
    spec = patched(models.TriggerSpec, current, body).inheriting_unknown(old)
    return _write(call, name, spec, lift_pause=body.get("paused") is False)


def _write(call: Call, name: str, spec: models.TriggerSpec, lift_pause: bool) -> models.Trigger:
    draft = Draft()
    trigger, change = upsert(call, draft, name, spec)
    old = call.stored(Trigger, name)
    call.check_preconditions(trigger_etag(old) if isinstance(old, Trigger) else None)
    if lift_pause:
        _resume(call, draft, trigger)
    call.commit(draft)
    if spec.paused and change == "updated":
        call.outwait_executors()
    call.status = 201 if change == "created" else 200
    return _present(call, trigger)


@route("POST", f"{TRIGGER}/pause", Need.OPERATOR, durable=True)
def pause_trigger(call: Call, name: Name, body: models.PauseRequest) -> models.Trigger:
    pause(call, trigger := _own(call, name), body.reason)
    call.commit(Draft().put(trigger))
    call.outwait_executors()
    return _present(call, trigger)


@route("POST", f"{TRIGGER}/resume", Need.OPERATOR, durable=True)
def resume_trigger(call: Call, name: Name, body: models.PauseRequest) -> models.Trigger:
    """Its misfire policy decides about what came due meanwhile."""
    trigger, draft = _own(call, name), Draft()
    _resume(call, draft, trigger)
    call.commit(draft)
    return _present(call, trigger)


def _resume(call: Call, draft: Draft, trigger: Trigger) -> None:
    if lifted := trigger.pause:
        access.may_override(call.who, lifted.by, "this pause")
        resumed(call, draft.put(trigger), call.pk, trigger.name, lifted, trigger.pause_unused)
        watch_again(trigger, call.now)
        trigger.pause, trigger.pause_unused = None, False
        trigger.look_at = call.now if trigger.blocked else trigger.look_at


@route("POST", f"{TRIGGER}/run", Need.OPERATOR, 201, durable=True)
def run_trigger(call: Call, name: Name) -> models.Run:
    """An extra run, now. It passes the tenant's limits, but not the trigger's pause or overlap."""
    trigger = call.get(Trigger, name)
    access.may_pass_pause(call.who, trigger)
    call.job(trigger.spec.job, trigger.spec.data)
    run = requested_run(call, trigger.spec.job, call.received_at)
    run.origin, run.trigger, run.incarnation = "manual", name, trigger.incarnation
    run.data, run.priority = trigger.spec.data, trigger.spec.priority
    return submit(call, [run], Draft())[0]


@route("DELETE", TRIGGER, Need.OPERATOR, 204, durable=True)
def delete_trigger(call: Call, name: Name) -> None:
    """Cancels its runs that have not started."""
    call.pace_writes()
    call.read([key := Trigger.key_for(call.pk, name), Membership.key_for(call.pk)])
    found, draft = call.stored(Trigger, name), Draft()
    if isinstance(found, Unreadable):
        check_not_in_plan(call, draft, key)
        repair_after(call, draft)
        return call.commit(draft.delete(found).tally(Count.key_for(call.pk), -1))
    trigger = _own(call, name)
    access.may_override(call.who, trigger.pause.by if trigger.pause else None, "its pause")
    call.check_preconditions(trigger_etag(trigger))
    check_not_in_plan(call, draft, key)
    unschedule(call, draft, trigger)
    commit_cancellations(call, draft)
    call.outwait_executors()
    with suppress(Throttled):  # It is deleted, so rounds cancel the rest as they come up.
        cancel_the_rest(call, trigger)
    return None


@route("POST", f"{TRIGGER}/reset", Need.ADMIN, durable=True)
def reset_trigger(call: Call, name: Name) -> models.Trigger:
    """Makes a detached trigger the plan's again, as an edit would. A pause stays."""
    reset(call, Trigger.key_for(call.pk, name))
    return _present(call := call.afresh(), call.get(Trigger, name))
