"""Running a trigger's past occurrences, none of them twice."""

from datetime import datetime
from functools import partial

from tickgate import models
from tickgate.api.http.routing import TRIGGER, route
from tickgate.api.operations import access
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.history import MAX_RUN_BYTES, runs_of
from tickgate.api.operations.refusing import scheduling
from tickgate.api.operations.submitting import check_backlog
from tickgate.api.operations.upsert import exclusions_of
from tickgate.base.times import format_instant
from tickgate.errors import Invalid
from tickgate.models.fields import Name
from tickgate.policy import timing
from tickgate.policy.firing import Occurrence, new_run
from tickgate.policy.lifecycle import move
from tickgate.records import HISTORY, Draft, Run, Trigger
from tickgate.records.draft import copied
from tickgate.records.work import run_id, sortable
from tickgate.schedules.budget import Budget
from tickgate.schedules.timetable import Timetable

MAX_OCCURRENCES = 1000
RANGES_KEPT = 20
"""Past that they are joined, which can only make a later backfill be refused."""


@route("POST", f"{TRIGGER}/backfill", Need.OPERATOR, durable=True)
def backfill(call: Call, name: Name, body: models.BackfillRequest) -> models.Backfill:
    """A run for each past occurrence in the range that was merged, skipped or never reached."""
    call.pace_writes()
    trigger = call.get(Trigger, name)
    access.may_pass_pause(call.who, trigger)
    call.job(trigger.spec.job, trigger.spec.data)
    if body.end < body.start:
        raise Invalid(f"to: expected an instant after `from`, got {format_instant(body.end)}")
    most = min(MAX_OCCURRENCES, MAX_RUN_BYTES // trigger.size_bytes)
    with scheduling():
        timetable = timing.timetable_of(trigger, exclusions_of(call, trigger.spec))
        occurrences = _occurrences(timetable, body.start, min(body.end, call.now), most)
    _check_remembered(call, trigger, occurrences)
    served = _served(call, trigger, occurrences)
    missing = [at for at in occurrences if at not in served]
    if missing:
        check_backlog(call, len(missing), oldest=missing[0])
    served |= {at: _backfill_id(trigger, at) for at in missing}
    # The round that last moved the trigger may have been seen without the runs that it wrote.
    to_check, to_make = trigger.open_runs, list(missing)
    while to_make:
        with scheduling():
            draft, trigger = Draft.fitted(
                partial(_fill, call, trigger, timetable, to_check, to_make)
            )
        call.commit(draft)
        to_check, to_make = [], to_make[draft.steps_taken :]
    # An earlier try of this request may have made some of them.
    earlier = (run for run in call.items.values() if isinstance(run, Run) and run.requested)
    created = len(missing) + sum(run.requested == call.stamp for run in earlier)
    runs = [served[at] for at in occurrences]
    return models.Backfill(created=created, existing=len(occurrences) - created, runs=runs)


def _fill(
    call: Call,
    old: Trigger,
    timetable: Timetable,
    to_check: list[str],
    occurrences: list[datetime],
    draft: Draft,
) -> Trigger:
    """Add the runs of the first few occurrences. Gives the trigger as that leaves it."""
    trigger, some = copied(old), list(draft.steps(occurrences))
    for name in (*to_check, *(run_id(at, trigger.name, trigger.series) for at in some)):
        draft.check(key := Run.key_for(call.pk, name), call.items[key])
    for at in some:
        if trigger.next_at and trigger.next_at <= at:
            _pass_over(call, trigger, timetable, at)
        run = new_run(trigger, _backfill_id(trigger, at), Occurrence(at))
        run.origin, run.requested = "backfill", call.stamp
        move(run, "scheduled", look_at=call.now)
        draft.put(run)
    if not trigger.created_at < some[0] <= some[-1] <= (trigger.last_at or trigger.created_at):
        _remember(trigger, some[0], some[-1], call.received_at)
    if trigger == old:
        draft.check(trigger.key, trigger)
    else:
        draft.put(trigger)
    return trigger


def _remember(trigger: Trigger, first: datetime, last: datetime, when: datetime) -> None:
    """These occurrences lie outside the trigger's own life, so nothing else says that they ran."""
    ranges = trigger.backfills
    if ranges and (ranges[-1][2] == when or len(ranges) >= RANGES_KEPT):
        earlier_first, earlier_last, when = ranges.pop()
        first, last = min(first, earlier_first), max(last, earlier_last)
    ranges.append((first, last, when))


def _backfill_id(trigger: Trigger, at: datetime) -> str:
    """Not the trigger's own id for the occurrence, which a skipped or merged run may have."""
    return run_id(at, trigger.name, trigger.series, "backfill")


def _occurrences(timetable: Timetable, start: datetime, end: datetime, most: int) -> list[datetime]:
    found, searches = list[datetime](), Budget(share=2)
    at = timing.at_or_after(timetable, start)
    while at and at <= end:
        if len(found) == most or (found and searches.spent):
            raise Invalid(
                f"expected a range of at most {len(found)} occurrences; "
                f"from there, those end at {format_instant(found[-1])}"
            )
        found.append(at)
        at = timetable.next_after(at)
    return found


def _check_remembered(call: Call, trigger: Trigger, occurrences: list[datetime]) -> None:
    horizon = call.now - HISTORY
    own = trigger.created_at + timing.INSTANT, min(horizon, trigger.last_at or trigger.created_at)
    ranges = [own, *((first, last) for first, last, when in trigger.backfills if when <= horizon)]
    ends = (last for first, last in ranges if any(first <= at <= last for at in occurrences))
    if forgotten_until := max(ends, default=None):
        raise Invalid(
            f"from: runs up to {format_instant(forgotten_until)} have left the history, so "
            "there is no telling which of them happened; ask for those as direct runs"
        )


def _served(call: Call, trigger: Trigger, occurrences: list[datetime]) -> dict[datetime, str]:
    """The occurrences that have a run, or that the trigger is about to give one."""
    if not occurrences:
        return {}
    ids = [run_id(at, trigger.name, trigger.series) for at in occurrences]
    ids += [_backfill_id(trigger, at) for at in occurrences]
    # The latest run may not be in the index yet, and a merged run's id is older than its time.
    keys = [Run.key_for(call.pk, name) for name in (*ids, *trigger.open_runs)]
    items = call.read(keys)
    earlier = runs_of(call, trigger.name, "", sortable(occurrences[0]), 100).items
    runs = (run for run in (*earlier, *(items[key] for key in keys)) if isinstance(run, Run))
    served = {
        run.scheduled_for: run.name
        for run in runs
        if run.state != "skipped" and run.origin != "manual"
    }
    if trigger.owed:
        served[trigger.owed] = run_id(trigger.owed, trigger.name, trigger.series)
    return served


def _pass_over(call: Call, trigger: Trigger, timetable: Timetable, at: datetime) -> None:
    """Move a paused or lagging trigger past an occurrence that the backfill takes from it."""
    access.may_override(call.who, trigger.changed, f"trigger {trigger.name!r}")
    timing.keep_due(trigger, timetable, at - timing.INSTANT)
    trigger.next_at, trigger.last_at = timetable.next_after(at), at
    if trigger.held_by or trigger.blocked:
        trigger.look_at = call.now
