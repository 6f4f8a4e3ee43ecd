"""What users are told of a run is what happened to it."""

from itertools import pairwise
from math import inf

from tests.simulation.model.rules import HISTORY_S
from tests.simulation.model.timing import DAY_S, time_of
from tests.simulation.model.trace import FINAL
from tickgate.records import UnreadableError


def _runs(rules):
    for tenant in rules.story.living:
        for run in tenant.runs.values():
            if not rules.damaged(tenant, run):
                yield tenant, run, rules.attempts_of(tenant, run["id"])


def the_engine_meets_no_error_of_its_own(rules):
    rules.world.check_for_bugs()
    yield from rules.world.table.invalid
    for error in rules.world.bugs:
        if not (isinstance(error, UnreadableError) and rules.world.ever_damaged):
            yield repr(error)


def every_run_that_was_acknowledged_or_executed_is_listed(rules):
    for tenant in rules.story.living:
        executed = {each.task.run_id for each in rules.attempts_in(tenant)}
        for run in sorted({*executed, *tenant.acknowledged} - tenant.runs.keys()):
            if not rules.damaged(tenant, {"id": run}):
                yield f"{tenant.id} {run}"


def a_job_gets_its_runs_data_over_its_own(rules):
    for tenant, run, attempts in _runs(rules):
        for attempt in attempts:
            task, stored = attempt.task, tenant.jobs[attempt.task.job]
            data = dict(task.data)
            edits = [job and job.edit for job in stored.possible(attempt.slot.began, attempt.start)]
            work = rules.as_of(tenant, run, attempt.start)
            if data.pop("stored", None) not in edits or (task.job, data) != (
                work["job"],
                work["data"],
            ):
                yield f"{tenant.id} {run['id']} ran as {task.job} with {task.data!s:.200}"


def nothing_runs_early_or_twice_at_once(rules):
    for tenant, run, attempts in _runs(rules):
        if attempts and attempts[0].start < time_of(run["scheduled_for"]) - rules.skew / 2:
            yield f"{tenant.id} {run['id']} began at {attempts[0].start:.2f}"
        if any(following.start < one.end for one, following in pairwise(attempts)):
            yield f"{tenant.id} {run['id']} ran twice at once"


def a_run_that_must_not_be_recovered_executes_at_most_once(rules):
    for tenant, run, attempts in _runs(rules):
        steps = [each.task.checkpoint for each in attempts if each.task.job == "once"]
        if len(steps) > len(set(steps)) and not tenant.retries[run["id"]]:
            yield f"{tenant.id} {run['id']}"


def every_outcome_is_true(rules):
    for tenant, run, attempts in _runs(rules):
        if run["state"] in FINAL and not _true(rules, tenant, run, attempts):
            yield f"{tenant.id} {run['id']} is {run['state']} ({run['reason']})"


def _true(rules, tenant, run, attempts):
    outcomes, steps = [each.outcome for each in attempts], rules.steps(tenant, run)
    recorded = [each["outcome"] for each in run["attempts"]]
    trigger, ended = rules.trigger_of(tenant, run), (steps[0].began, steps[-1].at)
    if len(outcomes) > len(recorded) and not any(step.state in FINAL for step in steps[:-2]):
        return False
    match run["reason"] or run["state"]:
        case "succeeded":
            return outcomes[-1:] == ["succeeded"]
        case "aborted":
            return outcomes[-1:] == ["failed"] and "aborts" in attempts[-1].task.data
        case "attempts_exhausted":
            least = {"once": 1, "brief": 2}.get(run["job"], 2)
            return len([each for each in recorded if each != "snoozed"]) >= least
        case "lost":
            return recorded.count("lost") >= 4
        case "job_missing" | "not_allowed":
            day = ended[1] - DAY_S + rules.skew
            return (
                run["reason"] in rules.own_holds(tenant, run, ended[1] - 60, ended[1])
                and ended[0] < day
            )
        case "trigger_deleted":
            return trigger and trigger.deleted.maybe(*ended)
    if run["state"] == "skipped":
        return not outcomes
    # A running attempt that its successor stopped says `requested` too.
    specs = trigger.spec.possible(*ended) if trigger else []
    replaced = any(spec and spec["overlap"] == "cancel_previous" for spec in specs)
    return replaced or (run["reason"] == "requested" and tenant.cancels[run["id"]])


def a_key_gives_the_same_run(rules):
    for tenant in rules.story.living:
        for key, uses in tenant.keyed.items():
            uses = sorted(uses, key=lambda use: use[0].answered)
            run = uses[0][1]
            for call, given, _ in uses[1:]:
                steps = [step for step in rules.steps(tenant, {"id": run}) if step.at < call.asked]
                ended = steps[-1].at if steps and steps[-1].state in FINAL else inf
                if call.answered > ended + HISTORY_S - rules.skew:
                    run = given or run
                elif given != run and not rules.damaged(tenant, {"id": run}):
                    yield f"{tenant.id} {key} gave {run}, but not at {call.asked:.0f}"


def requests_are_in_proportion_to_work(rules):
    world = rules.world
    attempts = sum(1 + (each.end - each.start) / 2.5 for each in rules.attempts)
    timers = sum(
        len(t.acknowledged) for t in rules.story.tenants.values() if t.scheduler != "default"
    )
    work = (
        5 * timers
        + len(rules.trace.steps)
        + attempts
        + len(rules.story.calls)
        + len(world.injected)
    )
    occurrences = sum(step.merged for steps in rules.trace.steps.values() for step in steps[-1:])
    waits = sum(
        min(130, sum(step.reason in ("job_missing", "not_allowed") for step in steps))
        for steps in rules.trace.steps.values()
    )
    # A shared limit that has tenants in line is looked at each minute.
    waits += len(rules.story.shared) * min(rules.now, rules.story.last_active) / 120
    plans = rules.story.plans
    changes = len(plans.moves) + sum(len(each.versions) for each in plans.specs.values())
    work += changes * len(plans.members)
    made = sum(count for kind, count in world.requests.items() if kind not in ("user", "tick"))
    world.proportion = made / (work + occurrences + waits + 300 * bool(world.ever_damaged) + 10)
    if world.proportion > 25:
        yield f"{made} requests for {work:.0f} runs, attempts, calls and faults"
