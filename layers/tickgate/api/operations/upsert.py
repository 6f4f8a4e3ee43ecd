"""Writing one trigger, for a PUT, a PATCH or an item of a bulk request."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from tickgate import models
from tickgate.api.operations import access
from tickgate.api.operations.calendars import count_use
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import paused, record_change
from tickgate.api.operations.membership import is_attached
from tickgate.api.operations.refusing import scheduling
from tickgate.base.times import SECOND, format_duration
from tickgate.base.tokens import new_token
from tickgate.base.validation import same_json
from tickgate.errors import Invalid, QuotaExceeded
from tickgate.policy import timing
from tickgate.policy.damage import repairing_walk
from tickgate.records import Calendar, Count, Draft, Job, Key, Membership, Revision, Trigger
from tickgate.records.draft import copied
from tickgate.schedules.specs import Exclusions
from tickgate.schedules.timetable import ScheduleError, Timetable, same_schedule

Change = Literal["created", "updated", "unchanged"]


def keys_for(pk: str, name: str, spec: models.TriggerSpec) -> Iterator[Key]:
    yield from (Trigger.key_for(pk, name), Job.key_for(pk, spec.job), Count.key_for(pk))
    yield from (Revision.key_for(pk), Membership.key_for(pk))
    if spec.calendar:
        yield Calendar.key_for(pk, spec.calendar)


def exclusions_of(call: Call, spec: models.TriggerSpec) -> Exclusions | None:
    calendar = call.find(Calendar, spec.calendar) if spec.calendar else None
    return calendar.spec if calendar else None


def upsert(
    call: Call, draft: Draft, name: str, asked: models.TriggerSpec, created_before: int = 0
) -> tuple[Trigger, Change]:
    """`created_before` is how many triggers the same request has yet to commit."""
    call.read(keys_for(call.pk, name, asked))
    found, spec = call.stored(Trigger, name), asked.model_copy(update={"paused": False})
    old = found if isinstance(found, Trigger) else None
    access.may_override(call.who, old.changed if old else None, f"trigger {name!r}")
    call.job(spec.job, spec.data)
    calendar = call.find(Calendar, spec.calendar) if spec.calendar else None
    if spec.calendar and not calendar:
        raise Invalid(f"calendar: this tenant has none named {spec.calendar!r}", "unknown_calendar")
    edited = not (old and old.spec.same_as(spec))
    if old and not edited and not old.error and (old.pause or not asked.paused):
        return old, "unchanged"

    trigger = copied(old) if old else _new(call, name, spec, found.version if found else None)
    with scheduling():
        if not (old and timing.same_timing(old.spec, spec) and not old.error):
            _retime(call, trigger, spec, was_running=old is not None)
    if trigger.held_by or trigger.blocked or (trigger.open_runs and _has_other_work(trigger, spec)):
        trigger.look_at = call.now  # The edit may end what it, or a run of its, waits for.
    if edited or not is_attached(trigger):
        trigger.changed = call.stamp
    count_use(draft, call.pk, old.spec.calendar if old else None, spec.calendar)
    trigger.spec = spec
    trigger.size_bytes = len(spec.model_dump_json()) + 500
    if found is None:
        _count_in(call, draft, created_before)
    elif old is None:
        repair_after(call, draft)
    if asked.paused:
        pause(call, trigger, None)
    if old and edited:
        record_change(call, draft, call.pk, name, before=old.spec)
    if calendar:
        draft.check(calendar.key, calendar)
    call.note_priority(draft, spec.priority)
    call.rely_on_tenant(draft)
    draft.put(trigger)
    return trigger, "updated" if found else "created"


def repair_after(call: Call, draft: Draft) -> None:
    """A damaged trigger is going, and nothing else led to the runs that wait their turn."""
    call.tenant.repaired_at = call.now
    draft.put(call.tenant, repairing_walk(call.pk, call.now))


def _has_other_work(trigger: Trigger, spec: models.TriggerSpec) -> bool:
    return spec.job != trigger.spec.job or not same_json(spec.data, trigger.spec.data)


def pause(call: Call, trigger: Trigger, reason: str | None) -> None:
    trigger.pause_unused |= trigger.pause is None
    trigger.pause = paused(call, trigger.pause, reason)
    timing.stop_watching(trigger, call.now)


def _new(call: Call, name: str, spec: models.TriggerSpec, version: str | None) -> Trigger:
    incarnation = new_token(8)
    return Trigger(
        pk=call.pk,
        name=name,
        spec=spec,
        changed=call.stamp,
        created_at=call.now.replace(microsecond=0),
        incarnation=incarnation,
        series=incarnation,
        zone=call.tenant.spec.timezone,
        watched_since=call.now,
        version=version,
    )


def _retime(call: Call, trigger: Trigger, spec: models.TriggerSpec, was_running: bool) -> None:
    spent = False
    if was_running:
        same = same_schedule(trigger.spec.schedule, spec.schedule)
        with suppress(ScheduleError):  # The edit may be the very thing that mends it.
            before = timing.timetable_of(trigger, exclusions_of(call, trigger.spec))
            timing.keep_due(trigger, before, call.now)
            spent = (
                same
                and (before.one_shot or before.counted)
                and timing.has_run_out(trigger, call.now)
            )
        if not same:
            trigger.saved_at = call.now.replace(microsecond=0)
    if not spent:  # In another zone, a one-shot or a COUNT that is used up would have more to give.
        trigger.zone = call.tenant.spec.timezone
    timetable = timing.timetable_of(trigger, exclusions_of(call, spec), spec, check=True)
    _check_interval(call, timetable)
    timing.plan(trigger, timetable, call.now)


def _check_interval(call: Call, timetable: Timetable) -> None:
    shortest = call.tenant.spec.limits.min_interval
    gap = timetable.shortest_gap(call.now, under=shortest) if shortest > SECOND else None
    if gap and gap < shortest:
        raise Invalid(
            f"schedule: limits.min_interval is {format_duration(shortest)}, "
            f"and this fires as often as every {format_duration(gap)}",
            "quota_exceeded",
        )


def _count_in(call: Call, draft: Draft, created_before: int) -> None:
    quota = call.tenant.spec.limits.triggers
    if call.items.count(call.pk) + created_before >= quota:
        raise QuotaExceeded(f"limits.triggers is {quota}, and this tenant has that many")
    draft.tally(Count.key_for(call.pk), +1, at_most=quota)
