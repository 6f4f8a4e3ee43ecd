"""Making the runs that a request asks for, within the tenant's backlog quota."""

from datetime import datetime

from tickgate import models
from tickgate.api.operations import timers
from tickgate.api.operations.call import INTAKE, Call
from tickgate.api.operations.presenting import present_runs
from tickgate.base import tokens
from tickgate.base.times import MINUTE
from tickgate.errors import QuotaExceeded
from tickgate.policy.lifecycle import move
from tickgate.records import Count, Draft, Run
from tickgate.records.work import sortable

EXACT_UP_TO = 100_000
SAMPLE = 1000
"""Under a larger quota one request in so many is counted, so that the rest write nothing more."""
REACHED_WITHIN = 5 * MINUTE
"""A run that has been due for this long is taken to have started, or to be in line."""


def check_backlog(call: Call, adding: int, oldest: datetime) -> None:
    """The backlog is the runs in line, and those whose time has not come.

    Counting the second kind reads them all. So each request lowers a tally, which shows how many
    there can be at most, and they are counted only when that many would not fit.
    """
    quota, key = call.tenant.spec.limits.backlog, Count.key_for(call.pk, INTAKE)
    room, tally = quota - call.tenant.waiting - adding, call.find(Count, INTAKE)
    if tally and -tally.value <= room:
        sampled = SAMPLE * (tokens.chance.random() < adding / SAMPLE)
        if lowered := adding if quota <= EXACT_UP_TO else sampled:
            call.write(Draft().tally(key, -lowered))
        return
    since = sortable(min(oldest, call.now - REACHED_WITHIN))
    pending = call.store.count_due(Run, call.pk, since, at_most=max(room, 0))
    if pending > room:
        backlog = call.tenant.waiting + pending
        raise QuotaExceeded(
            f"limits.backlog is {quota}, and {backlog} or more runs have yet to start"
        )
    # `at_most` keeps two requests that counted at once from both raising it.
    value = -(pending + adding)
    call.write(Draft().tally(key, value - (tally.value if tally else 0), at_most=value))


def requested_run(call: Call, job: str, at: datetime, number: int = 0) -> Run:
    run = Run(
        pk=call.pk,
        name=f"{sortable(at)}{int(call.request_id, 16) + number:013x}",
        job=job,
        origin="direct",
        scheduled_for=at,
        requested=call.stamp,
        tenant_incarnation=call.tenant.incarnation,
    )
    move(run, "scheduled", look_at=max(at, call.now))
    return run


def submit(call: Call, runs: list[Run], draft: Draft) -> list[models.Run]:
    new = list({run.name: run for run in runs if run.version is None}.values())
    if call.scheduler.transient:
        timers.start(call, new)
    elif not new:
        call.commit(draft)
        call.status = 200
    # An earlier try of this request may have written them, and lost only the reply.
    elif call.tried_before and call.find(Run, new[0].name):
        runs = [call.find(Run, run.name) or run for run in runs]
    else:
        check_backlog(call, len(new), min(run.scheduled_for for run in new))
        call.note_priority(draft, any(run.priority for run in new))
        call.commit(draft.put(*new))
    return present_runs(call, runs)
