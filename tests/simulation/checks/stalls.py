"""Work that nothing holds has started. Judged after a quiet spell, before anything is put right."""

from tests.simulation.model.rules import Rules
from tests.simulation.model.timing import DAY_S, time_of
from tests.simulation.model.trace import FINAL

PATIENCE_S = 1020
"""A run whose job is missing is looked at every 15 minutes, and nothing else takes as long."""
LATELY_S = 90
"""A hold that ended this recently may not have been noticed yet."""
FULL_BUFFER = 10
LIMITS = {"concurrency_limit", "group_limit", "rate_limit", "shared_limit"}


def _unfinished(rules: Rules):
    for tenant in rules.story.living:
        for run in tenant.runs.values():
            if run["state"] not in FINAL and not rules.damaged(tenant, run):
                yield tenant, run


def _holds(rules, tenant, run):
    window = rules.now - LATELY_S, rules.now
    return rules.tenant_holds(tenant, *window) | rules.own_holds(tenant, run, *window)


def a_run_that_nothing_holds_starts(rules):
    for tenant, run in _unfinished(rules):
        idle_s = rules.now - max(
            rules.steps(tenant, run)[-1].at, time_of(run["next_attempt_at"]) or 0
        )
        if run["state"] in ("reserved", "running"):
            stalled = idle_s > 600
        else:
            stalled = idle_s > LATELY_S or run["state"] == "waiting"
            stalled = stalled and not _holds(rules, tenant, run)
        if stalled:
            yield f"{tenant.id} {run['id']} is {run['state']} ({run['reason']})"


def a_run_whose_job_is_missing_follows_its_trigger(rules):
    for tenant, run in _unfinished(rules):
        trigger = rules.trigger_of(tenant, run)
        if run["reason"] in ("job_missing", "not_allowed") and run["origin"] == "schedule":
            window = rules.now - LATELY_S, rules.now
            jobs = {spec and spec["job"] for spec in trigger.spec.possible(*window)}
            paused = "paused" in _holds(rules, tenant, run)
            if not (run["job"] in jobs or paused or rules.retried(tenant, run, rules.now)):
                yield f"{tenant.id} {run['id']} waits for {run['job']}, not {jobs}"
            edits = {spec and spec["data"]["edit"] for spec in trigger.spec.possible(*window)}
            excused = paused or rules.retried(tenant, run, rules.now)
            if run["data_error"] and not (run["data"]["edit"] in edits or excused):
                yield f"{tenant.id} {run['id']} keeps data that its trigger no longer has"


def a_run_whose_job_is_missing_waits_a_day_and_fails(rules):
    for tenant, run in _unfinished(rules):
        day = rules.now - DAY_S - PATIENCE_S, rules.now
        if rules.steps(tenant, run)[0].at < day[0] and _missing(rules, tenant, run, *day):
            holds = rules.tenant_holds(tenant, *day) | rules.own_holds(tenant, run, *day)
            if holds == {"job_missing"} and not rules.retried(tenant, run, rules.now):
                yield f"{tenant.id} {run['id']} is still {run['state']}"
        attempted = [
            s for s in rules.steps(tenant, run) if s.state == "reserved" and s.at > rules.now - 600
        ]
        if len(attempted) > 20:
            yield f"{tenant.id} {run['id']} took {len(attempted)} slots in ten minutes"


def _missing(rules, tenant, run, start, end):
    undefined = rules.definitions(tenant, run["job"], start, end) == {None}
    return undefined or all(rules.code_lacks(tenant, run["job"], start, end))


def a_waiting_runs_reason_is_the_limit_that_holds_it(rules):
    for tenant, run in _unfinished(rules):
        if run["reason"] in (*LIMITS, "paused"):
            holds = _holds(rules, tenant, run)
            if holds & LIMITS and run["reason"] not in holds:
                yield f"{tenant.id} {run['id']} says {run['reason']}, and is held by {holds}"


def a_waiting_run_names_the_shared_limit_that_holds_it(rules):
    """And says so if that is missing."""
    window = rules.now - LATELY_S, rules.now
    for tenant, run in _unfinished(rules):
        name, holding = run["shared_limit"], rules.sharing.holding(tenant, run, *window)
        if run["reason"] == "shared_limit":
            missing = [spec is None for spec in rules.sharing.specs(name, *window)]
            true = bool(run["shared_limit_error"]) in missing and (name in holding or not holding)
        else:
            true = not (name or run["shared_limit_error"])
        if not true:
            yield f"{tenant.id} {run['id']} names {name}, and is held by {holding}"


def covered(runs):
    """The stretch of occurrences that each run stands for."""
    spans = []
    for run in runs:
        at, missed = time_of(run["scheduled_for"]), run["missed"]
        spans += [
            (at, at),
            *([(time_of(missed["first"]), time_of(missed["last"]))] if missed else []),
        ]
    return spans


def a_due_occurrence_that_nothing_holds_has_a_run(rules):
    window = rules.now - LATELY_S, rules.now
    for tenant in rules.story.living:
        if any(pause.maybe(*window) for pause in rules.pauses_over(tenant)):
            continue
        for trigger in tenant.triggers.values():
            runs = rules.siblings(tenant, trigger)
            buffered = sum(rules.unfinished(tenant, run, *window) for run in runs)
            held = trigger.paused.maybe(*window) or buffered >= FULL_BUFFER
            if held or rules.in_doubt(tenant, trigger):
                continue
            spans = covered([*runs, *rules.backfilled(tenant, trigger)])
            due_by = window[0] - max(
                spec["jitter"] for spec in trigger.spec.possible(0, rules.now) if spec
            )
            if trigger.deleted.latest or trigger.damaged_at < rules.now:
                # What it had not come to went with it.
                due_by = max((time_of(run["scheduled_for"]) for run in runs), default=-DAY_S)
            due = (time for time in rules.occurrences(tenant, trigger)[1] if time < due_by)
            if lost := sorted(t for t in due if not any(a <= t <= b for a, b in spans)):
                yield f"{tenant.id} trigger {trigger.name} has no run for {lost[:5]}"


def a_trigger_follows_its_tenants_zone(rules):
    for tenant in rules.story.living:
        for name, shown in tenant.shown.items():
            trigger = tenant.named.get(name)
            if trigger and trigger.timing.latest.shape == "yearly" and "next_fire_at" in shown:
                (expected,) = trigger.timing.latest.times(0, 0, tenant.zone.latest)
                next_at = time_of(shown["next_fire_at"])
                owes = next_at is not None and next_at < rules.now
                if not (owes or 0 <= (next_at or 0) - expected <= trigger.spec.latest["jitter"]):
                    yield f"{tenant.id} trigger {name} is next due at {shown['next_fire_at']}"
