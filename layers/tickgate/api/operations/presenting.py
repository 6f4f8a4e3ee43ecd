"""Runs and triggers as users see them."""

import re
from dataclasses import replace

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of
from tickgate.api.operations.membership import marks_of, membership_of
from tickgate.api.operations.waiting import why_waiting
from tickgate.policy.limits import Capacity
from tickgate.policy.timing import timetable_of
from tickgate.records import (
    Address,
    Calendar,
    Job,
    Membership,
    Run,
    Slot,
    Trigger,
    Unreadable,
    UnreadableError,
)
from tickgate.schedules.budget import Budget
from tickgate.schedules.timetable import ScheduleError

MOST_RUN_BYTES = 2_000_000
"""Of the last runs in one page of triggers. Lambda allows an answer 6 MB."""


def present_runs(call: Call, runs: list[Run]) -> list[models.Run]:
    slots = [Slot.key_for(run.pk, run.slot) for run in runs if run.slot]
    call.read([*slots, *(Job.key_for(run.pk, run.job) for run in runs if run.wait)])
    in_line = any(run.wait for run in runs)
    capacity = Capacity(replace(call.state, slots=call.ledger)) if in_line else None
    return [_present_run(call, run, capacity) for run in runs]


def _for_tenant_keys(run: Run, attempt: models.Attempt) -> models.Attempt:
    """A Python error's text may quote anything that the job could reach."""
    error = run.public_errors.get(attempt.number)
    if not attempt.error or (error is None and attempt.outcome != "failed"):
        return attempt
    if error is None:  # Release 0.1.0 stored only the whole text.
        known = re.match(
            r"tickgate\.jobs\.(Abort.*)|(?:\S+\.)?(\w+)(?::|$)", attempt.error or "", re.M
        )
        error = known and (known[1] or known[2])
    return attempt.model_copy(update={"error": error or None})


def _present_run(call: Call, run: Run, capacity: Capacity | None) -> models.Run:
    state, attempts, progress = run.state, run.attempts, run.progress
    if not call.who.admin:
        attempts = [_for_tenant_keys(run, attempt) for attempt in attempts]
    slot = call.items[Slot.key_for(run.pk, run.slot)] if run.slot else None
    if (
        isinstance(slot, Slot)
        and slot.holds(run)
        and slot.started_at
        and slot.runs[:1] == [run.name]
    ):
        state, progress = "running", slot.progress or progress
        attempts = [*attempts, models.Attempt(number=run.attempt, started_at=slot.started_at)]
    return models.Run(
        id=run.name,
        tenant=Address.of(run.pk).tenant,
        job=run.job,
        trigger=run.trigger,
        origin=run.origin,
        state=state,
        **why_waiting(call, run, capacity)._asdict(),
        scheduled_for=run.scheduled_for,
        missed=run.missed,
        next_attempt_at=run.look_at if state in ("scheduled", "retrying") else None,
        finished_at=run.finished_at,
        attempts=attempts,
        data=run.data,
        priority=run.priority,
        key=run.request_key,
        requested=run.requested,
        cancelled=run.cancelled,
        parent=run.parent,
        progress=progress,
        result=run.result if call.who.admin or run.result_shared else None,
        result_dropped=run.result_dropped and (call.who.admin or run.result_shared),
        data_error=run.data_error,
    )


def trigger_etag(trigger: Trigger) -> str:
    return etag_of(trigger.spec, trigger.changed, trigger.pause)


def present_triggers(call: Call, triggers: list[Trigger]) -> list[models.Trigger]:
    """The first of them, if their schedules take too long to describe or their runs are large."""
    names = [trigger.last_run for trigger in triggers if trigger.last_run]
    jobs = (Job.key_for(call.pk, trigger.spec.job) for trigger in triggers)
    calendars = (Calendar.key_for(call.pk, t.spec.calendar) for t in triggers if t.spec.calendar)
    last = (Run.key_for(call.pk, name) for name in names)
    call.read([*jobs, *calendars, *last, Membership.key_for(call.pk)])
    runs = call.runs(names)
    last_runs = {run.id: run for run in present_runs(call, runs)}
    sizes = {run.name: run.size_bytes for run in runs}
    shown, searches, size_bytes = [], Budget(share=2), 0
    for trigger in triggers:
        shown.append(_present(call, trigger, last_runs.get(trigger.last_run or "")))
        size_bytes += sizes.get(trigger.last_run or "", 0)
        if searches.spent or size_bytes > MOST_RUN_BYTES:
            break
    return shown


def _present(call: Call, trigger: Trigger, last_run: models.Run | None) -> models.Trigger:
    pause, error = trigger.pause or call.state.pause, trigger.error
    try:
        description = timetable_of(trigger, None).describe()
    except ScheduleError as problem:
        description, error = "", str(problem)
    ended = trigger.fire_at is None
    job, calendar = trigger.spec.job, trigger.spec.calendar
    stored = call.items[Job.key_for(call.pk, job)]
    for item in (stored, call.items[Calendar.key_for(call.pk, calendar)] if calendar else None):
        if isinstance(item, Unreadable):
            error = error or str(UnreadableError(item))
    if not (ended or error):
        spec = call.resolve(job, stored if isinstance(stored, Job) else None)
        error = (
            call.objection(job, spec, trigger.spec.data) if spec else f"job {job!r} does not exist"
        )
    return models.Trigger(
        **dict(trigger.spec) | {"paused": trigger.pause is not None},
        **marks_of(membership_of(call), trigger),
        name=trigger.name,
        state="error" if error else "finished" if ended else "paused" if pause else "active",
        description=description,
        next_fire_at=trigger.fire_at,
        last_run=last_run,
        pause=pause,
        error=error,
        created_at=trigger.created_at,
        schedule_saved_at=trigger.saved_at or trigger.created_at,
        changed=trigger.changed,
        etag=trigger_etag(trigger),
    )
