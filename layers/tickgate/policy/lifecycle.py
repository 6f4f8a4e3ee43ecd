"""How a run moves on: after an attempt, when it is handed back, and when it ends."""

from contextlib import suppress
from datetime import datetime, timedelta

from tickgate.base.times import DAY, END_OF_TIME, MINUTE, SECOND
from tickgate.base.tokens import fraction
from tickgate.base.validation import same_json
from tickgate.models import Attempt, JobOptions, JobSpec, Retry, Stamp
from tickgate.models.runs import FinalState, Reason, RunState
from tickgate.policy.state import Obstacle, TenantState
from tickgate.records import (
    HISTORY,
    Debounced,
    Draft,
    Permit,
    Receipt,
    Run,
    Seat,
    Slot,
    Tenant,
    Trigger,
    UnreadableError,
    Wait,
)
from tickgate.records.draft import ANY_VERSION
from tickgate.records.shared import PermitKind
from tickgate.worker.results import Result

RECOVERIES = 3
JOB_MISSING_GRACE = DAY
ATTEMPTS_KEPT = 50
OLD_ERROR_LENGTH = 200

LOST = Result(outcome="lost", error="the executor stopped checking in")


def move(
    run: Run, state: RunState, reason: Reason | None = None, look_at: datetime | None = None
) -> None:
    """Enter a state, with nothing left over from the last one."""
    run.state, run.reason, run.look_at = state, reason, look_at
    run.due_at = look_at if reason is None else None
    run.held_by = run.wait = run.slot = run.token = None


def finish(draft: Draft, run: Run, state: FinalState, reason: Reason | None, now: datetime) -> None:
    move(run, state, reason, look_at=now if run.followed else None)
    run.finished_at, run.due_at, run.checkpoint = now, None, run.checkpoint if reason else None
    end_debounce(draft, run)
    draft.put(run, *receipt_of(run)).note(f"run.{state}", run)


def end_debounce(draft: Draft, run: Run) -> None:
    """From now on a call with its debounce key makes a new run. The run's version vouches."""
    if run.debounced:
        draft.discard(Debounced.key_for(run.pk, run.debounced))
        run.debounced = None


def receipt_of(run: Run) -> list[Receipt]:
    """A key is remembered for as long as its run is. The run's version vouches for this write."""
    if not (run.request_key and run.fingerprint):
        return []
    receipt = Receipt(
        pk=run.pk,
        name=Receipt.name_for(run.request_key),
        run=run.name,
        fingerprint=run.fingerprint,
        keep_until=run.finished_at + HISTORY if run.finished_at else END_OF_TIME,
        version=ANY_VERSION,
    )
    return [receipt]


def hand_back(draft: Draft, run: Run, now: datetime) -> None:
    """Return a run that did not start. It keeps its turn."""
    if run.cancelled:
        finish(draft, run, "cancelled", "requested", now)
    else:
        move(run, "scheduled", look_at=now)
        draft.put(run)


def turn_away(state: TenantState, draft: Draft, run: Run, verdict: JobSpec | Obstacle) -> None:
    """Deal with a due run that something other than a limit holds."""
    now = state.now
    if verdict == "trigger_deleted":
        return finish(draft, run, "cancelled", verdict, now)
    trigger = None
    with suppress(UnreadableError):
        trigger = state.trigger_of(run)
    if verdict == "paused" and trigger and trigger.pause:
        move(run, "waiting", verdict, look_at=now)
        run.held_by = trigger.pause.id
        draft.put(run, *[trigger] * trigger.pause_unused)
        trigger.pause_unused = False
    elif trigger and run.should_follow(trigger.spec):
        adopt(run, trigger)
        hand_back(draft, run, now)
    else:
        miss_job(draft, run, now, "not_allowed" if verdict == "not_allowed" else "job_missing")
    return None


def adopt(run: Run, trigger: Trigger) -> None:
    """Give a run that is in no line its trigger's present definition."""
    run.job, run.data, run.priority = trigger.spec.job, trigger.spec.data, trigger.priority
    run.size_bytes = max(run.size_bytes, trigger.size_bytes)
    forget_missing_job(run)


def forget_missing_job(run: Run) -> None:
    run.job_missing_since, run.missing_in_executor, run.data_error = None, False, None


def miss_job(draft: Draft, run: Run, now: datetime, reason: Reason) -> None:
    """Wait for a deploy or an admin to bring the run's job back, looking less and less often."""
    run.job_missing_since = run.job_missing_since or now
    missing_for = now - run.job_missing_since
    if missing_for >= JOB_MISSING_GRACE:
        finish(draft, run, "failed", reason, now)
    else:
        recheck = min(max(missing_for / 4, 5 * SECOND), 15 * MINUTE)
        move(run, "waiting", reason, look_at=now + recheck)
        draft.put(run)


def conclude(
    draft: Draft,
    run: Run,
    result: Result,
    started_at: datetime,
    now: datetime,
    rules: Slot | JobOptions,
) -> None:
    """Record an attempt, and decide what follows it. A recovery does not spend a retry."""
    record_attempt(run, result, started_at, now)
    forget_missing_job(run)
    checked_in = (
        rules.progress if isinstance(rules, Slot) and rules.runs[:1] == [run.name] else None
    )
    run.progress = result.progress or checked_in or run.progress
    draft.note("run.finished", run)
    if result.outcome == "succeeded":
        run.result, run.result_dropped = result.value, result.value_dropped
        run.result_shared = result.value_shared
        finish(draft, run, "succeeded", None, now)
    elif run.cancelled:
        finish(draft, run, "cancelled", "requested", now)
    elif result.outcome == "snoozed":
        if not same_json(run.checkpoint, result.checkpoint):  # It has got somewhere.
            run.failures = run.losses = 0
        run.checkpoint, run.snoozes = result.checkpoint, run.snoozes + 1
        move(run, "scheduled", look_at=now + result.delay)
        draft.put(run)
    elif result.outcome == "lost" and rules.recover:
        run.losses += 1
        if run.losses > RECOVERIES:
            finish(draft, run, "failed", "lost", now)
        else:
            _try_again(draft, run, "run.recovering", now)
    else:
        run.failures += 1
        if result.final or run.failures >= rules.retry.attempts:
            finish(draft, run, "failed", "aborted" if result.final else "attempts_exhausted", now)
        else:
            wait = max(backoff(rules.retry, run.failures, run.name), result.delay)
            _try_again(draft, run, "run.retrying", now + wait)


def _try_again(draft: Draft, run: Run, action: str, at: datetime) -> None:
    run.attempt += 1
    move(run, "retrying", look_at=at)
    draft.put(run).note(action, run)


def backoff(retry: Retry, failures: int, seed: str) -> timedelta:
    """Jitter adds up to a quarter, so a retry never comes sooner than was asked."""
    wait_s = retry.delay.total_seconds() * retry.factor ** (failures - 1)
    wait_s *= 1 + retry.jitter * fraction(seed, failures) / 4
    return timedelta(seconds=min(wait_s, max(retry.max_delay, retry.delay).total_seconds()))


def record_attempt(run: Run, result: Result, started_at: datetime, now: datetime) -> None:
    kept = run.attempts[1 - ATTEMPTS_KEPT :]
    if result.error:
        kept = [
            old.model_copy(update={"error": old.error and old.error[:OLD_ERROR_LENGTH]})
            for old in kept
        ]
        numbers = {old.number for old in kept}
        public = {
            n: text[:OLD_ERROR_LENGTH] for n, text in run.public_errors.items() if n in numbers
        }
        if result.outcome == "failed" or result.public_error:  # The rest quote nothing.
            public[run.attempt] = result.public_error or ""
        run.public_errors = public
    attempt = Attempt(
        number=run.attempt,
        started_at=started_at,
        finished_at=now,
        outcome=result.outcome,
        error=result.error,
    )
    run.attempts = [*kept, attempt]


def release(draft: Draft, slot: Slot, now: datetime) -> None:
    """Free a slot, its seats and its permits."""
    return_permits(draft, slot, "slot", now)
    return_permits(draft, slot, "start", now)
    draft.delete(slot)
    for seat in slot.seats:
        draft.discard(Seat.key_for(slot.pk, seat))


def return_permits(draft: Draft, slot: Slot, kind: PermitKind, at: datetime) -> None:
    """They are written unread. The slot's version vouches that no audit has taken them back."""
    for limit in [limit for limit, each in slot.permits if each == kind]:
        permit = Permit.of(slot, limit, kind, since=slot.started_at or at)
        permit.returned_at, permit.launched, permit.version = at, bool(slot.started_at), ANY_VERSION
        slot.permits.remove((limit, kind))
        draft.put(permit)


def withdraw(draft: Draft, slot: Slot) -> None:
    """Give up a slot under which nothing was launched.

    It is left for a round to free. If it just went, the rate would count it as a start.
    """
    slot.runs, slot.owner, slot.started_at, slot.lease_until = [], None, None, None
    draft.put(slot)


def leave_line(draft: Draft, tenant: Tenant, wait: Wait) -> None:
    tenant.lines[wait.line] = tenant.lines.get(wait.line, 0) - 1
    if tenant.lines[wait.line] <= 0:
        del tenant.lines[wait.line]
        tenant.heads.pop(wait.line, None)
    draft.delete(wait).put(tenant)


def cancel(state: TenantState, draft: Draft, run: Run, reason: Reason, by: Stamp | None) -> None:
    """End a run that has not started, or ask its executor to stop one that has.

    Either way its slot is written or checked, so a cancellation and a start cannot both win.
    """
    run.cancelled = by
    if run.slot:
        slot = state.items.get(key := Slot.key_for(run.pk, run.slot))
        if not (isinstance(slot, Slot) and slot.holds(run)):
            draft.check(key, slot)
        elif slot.owner:
            slot.stop.append(run.name)
            draft.put(slot, run)
            return
        else:
            slot.runs = [name for name in slot.runs if name != run.name]
            draft.put(slot)
    wait = state.items[Wait.key_for(run.pk, run.wait)] if run.wait else None
    if isinstance(wait, Wait):  # Otherwise the round that reaches its place clears it.
        leave_line(draft, state.tenant, wait)
    finish(draft, run, "cancelled", reason, state.now)
