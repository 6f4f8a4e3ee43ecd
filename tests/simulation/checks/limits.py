"""Limits are exact, and what they hold is served in order."""

from itertools import permutations
from math import inf

from tests.simulation.model.rules import same_job
from tests.simulation.model.timing import time_of

IN_LINE = ("concurrency_limit", "group_limit", "rate_limit")
NOTICE_S = 2
"""Where nothing goes wrong, a run that has been due this long has been found."""
HANDOVER_S = 3
"""And room that has been free this long has been given out."""


def _durable(rules):
    for tenant in rules.story.tenants.values():
        attempts = [each for each in rules.attempts_in(tenant) if each.slot]
        if attempts:
            yield tenant, attempts


def running(attempts, instant):
    return [each for each in attempts if each.start <= instant < each.end]


def attempts_in_flight_are_within_the_limits(rules):
    """One that was admitted under a higher limit may finish."""
    for tenant, attempts in _durable(rules):
        defined = {
            id(each): rules.definitions(tenant, each.task.job, each.slot.began, each.slot.at)
            - {None}
            for each in attempts
        }
        for attempt in attempts:
            together, job = running(attempts, attempt.start), attempt.task.job
            if len(together) < 2:
                continue
            window = min(each.slot.began for each in together), attempt.start
            limits, ways = (
                rules.limits(tenant, *window),
                rules.definitions(tenant, job, *window) - {None},
            )
            grouped = [
                each for each in together if {way.group for way in defined[id(each)]} == {"reports"}
            ]
            for what, some, limit in (
                ("the tenant", together, [each["concurrency"] for each in limits]),
                ("a group", grouped, [each["groups"]["reports"] for each in limits]),
                (
                    job,
                    [e for e in together if same_job(e.task.job, job)],
                    [inf if way.concurrency_by else way.concurrency or inf for way in ways],
                ),
            ):
                if len(some) > max(limit, default=inf):
                    yield f"{tenant.id} had {len(some)} attempts of {what} at {attempt.start:.2f}"


def attempts_in_flight_for_one_value_are_within_the_limit(rules):
    for tenant, attempts in _durable(rules):
        for attempt in (each for each in attempts if "customer" in each.task.data):
            job, value = attempt.task.job, attempt.task.data["customer"]
            alike = [
                each
                for each in running(attempts, attempt.start)
                if same_job(each.task.job, job) and each.task.data.get("customer") == value
            ]
            since = min((each.slot.began for each in alike), default=attempt.start)
            ways = rules.definitions(tenant, job, since, attempt.start) - {None}
            if ways and all(way.concurrency_by and len(alike) > way.concurrency for way in ways):
                yield f"{tenant.id} had {len(alike)} of {job} for {value} at {attempt.start:.2f}"


def a_busy_value_holds_up_no_other(rules):
    yield from kept_waiting(rules, lambda limited: limited.concurrency_by and not limited.shared)


def _idle_waits(rules, tenant, run):
    """The last seconds of each of its waits in line, if nothing went wrong or held it in them."""
    for step in (step for step in rules.steps(tenant, run) if step.reason in IN_LINE):
        end = min(step.until, rules.now) - NOTICE_S
        window, then = (end - HANDOVER_S, end), run | step.work
        if window[0] > step.at and not (rules.disturbed(*window) or rules.rests(tenant, *window)):
            holds = rules.tenant_holds(tenant, *window) | rules.own_holds(tenant, then, *window)
            if not (holds or rules.last_slot_may_be_kept(tenant, then, *window)):
                yield then, window


def kept_waiting(rules, concerned):
    """Runs that stayed in line for no reason, if `concerned` is true of what limited their job."""
    return (
        f"{tenant.id} {run['id']} waited from {start:.2f} to {end:.2f} for nothing"
        for tenant in rules.story.living
        for each in tenant.runs.values()
        for run, (start, end) in _idle_waits(rules, tenant, each)
        if any(map(concerned, rules.definitions(tenant, run["job"], start, end)))
    )


def nothing_is_admitted_at_or_above_a_limit(rules):
    for tenant, attempts in _durable(rules):
        for slot in {id(each.slot): each.slot for each in attempts}.values():
            limit = max(each["concurrency"] for each in rules.limits(tenant, slot.at, slot.at))
            if len(running(attempts, slot.at)) >= limit:
                yield f"{tenant.id} admitted {slot.runs} at {slot.at:.2f}, with a limit of {limit}"


def starts_are_within_the_rate(rules):
    for tenant, attempts in _durable(rules):
        for number, first in enumerate(attempts):
            rate = rules.limits(tenant, first.slot.at, first.slot.at)[0]["rate"]
            if (
                not rate
                or len(window := attempts[number : number + rate["count"] + 1]) <= rate["count"]
            ):
                continue
            limits = rules.limits(tenant, min(each.slot.began for each in window), window[-1].start)
            took_s = window[-1].start - first.start
            if all(each["rate"] == rate for each in limits) and took_s < rate["per"] - rules.skew:
                yield f"{tenant.id} began {len(window)} in {took_s:.2f} s from {first.start:.2f}"


def a_free_slot_goes_to_the_highest_priority_and_then_the_oldest(rules):
    for tenant in rules.story.living:
        by_priority = sorted(tenant.runs.values(), key=lambda run: -run["priority"])
        for slot in rules.trace.slots[tenant.pk]:
            served = [tenant.runs[run] for run in slot.runs if run in tenant.runs]
            if len(served) < len(slot.runs) or any(
                _may_change(rules, tenant, run, slot) for run in served
            ):
                continue
            best = max(served, key=lambda run: run["priority"])
            for run in by_priority:
                if run["priority"] < best["priority"]:
                    break
                if _passed_over(rules, tenant, run, best, slot):
                    yield f"{tenant.id} put {best['id']} before {run['id']} at {slot.at:.2f}"
                    break


def _may_change(rules, tenant, run, slot):
    """Its job or priority then may not be the one that it ended with."""
    steps = (step for step in rules.steps(tenant, run) if step.until >= slot.began)
    return any(not step.work.items() <= run.items() for step in steps)


def _passed_over(rules, tenant, run, served, slot):
    steps, window = rules.steps(tenant, run), (slot.began - rules.blur, slot.at)
    during = [step for step in steps if step.at <= window[1] and window[0] < step.until]
    if during and during[0].at <= window[0] and all(step.reason in IN_LINE for step in during):
        # Of equal priority, only those in line are in order, and batches may change that.
        before = [step for step in rules.steps(tenant, served) if step.at < window[0]]
        lined_up = before and before[-1].reason in IN_LINE and len(slot.runs) == 1
        older = _age(rules, tenant, run) < _age(rules, tenant, served) and not served["missed"]
        ready = run["priority"] > served["priority"] or (older and lined_up)
    else:
        ready = run["priority"] > served["priority"] and _due(
            rules, tenant, run, served, slot, during
        )
    return (
        ready
        and not rules.damaged(tenant, run)
        and not any(pk == tenant.pk for pk, _ in rules.world.damaged)
        and not _may_change(rules, tenant, run, slot)
        and not rules.own_holds(tenant, run, window[0] - NOTICE_S, slot.at) - {"shared_limit"}
        and _could_have_had(rules, tenant, run, slot)
    )


def _age(rules, tenant, run):
    """A debounced run keeps the place that its first call gave it."""
    debounced = rules.debounced(tenant, run)
    return rules.steps(tenant, run)[0].scheduled_for if debounced else time_of(run["scheduled_for"])


def _could_have_had(rules, tenant, run, slot):
    """A run that needs shared limits can only have a slot that those very limits gave."""
    own, given = (
        rules.sharing.lanes(tenant, job, slot.began - NOTICE_S, slot.at)
        for job in (run["job"], slot.work["job"])
    )
    return own == {()} or len(own | given) == 1


def _due(rules, tenant, run, served, slot, during):
    """It was due, though not yet in line, and nothing kept the engine from finding it."""
    due, steps = time_of(run["scheduled_for"]), rules.steps(tenant, run)
    if rules.disturbed(due - 1, slot.at) or rules.lately_paused(tenant, run, due, slot.at):
        return False
    if run["origin"] != "schedule":
        since = max(due, steps[0].at) + NOTICE_S + rules.skew
        return during == steps[:1] and steps[0].state == "scheduled" and since < slot.began
    trigger = rules.trigger_of(tenant, run)
    specs = trigger.spec.possible(due - NOTICE_S, steps[0].at)
    plain = len(specs) == 1 and specs[0] and not specs[0]["jitter"] and not run["missed"]
    together = served["origin"] == "schedule" and run["scheduled_for"] == served["scheduled_for"]
    flood = together or due + NOTICE_S + rules.skew < slot.began
    steady = len(tenant.zone.versions) == 1 and not trigger.timing.latest.calendar
    return plain and flood and steady and steps[0].at > slot.at and run["state"] != "skipped"


def a_python_job_has_its_executor_to_itself(rules):
    """For as long as it runs and, if it has only one execution, for the whole invocation."""
    for attempts in rules.trace.invocations():
        for one, other in permutations(attempts, 2):
            at_once = one.started_at < other.ended_at and other.started_at < one.ended_at
            if not one.remote and (at_once or one.job == "once"):
                yield f"{one.run_id} shared an executor with {other.run_id}"
