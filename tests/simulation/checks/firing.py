"""Each occurrence became the right run, and each skip and merge had a cause."""

from collections import Counter
from itertools import pairwise

from tests.simulation.checks.stalls import FULL_BUFFER
from tests.simulation.model.rules import CACHE_S
from tests.simulation.model.timing import time_of

MERGING = {"buffer_one", "skip", "cancel_previous"}


def _triggers(rules):
    for tenant in rules.story.living:
        for trigger in tenant.triggers.values():
            yield tenant, trigger, rules.siblings(tenant, trigger)


def _first(run):
    return time_of(run["missed"]["first"] if run["missed"] else run["scheduled_for"])


def _made_or_merged(rules, tenant, run):
    """The write that made it, and those that merged more into it."""
    steps = rules.steps(tenant, run)
    later = (b for a, b in pairwise(steps) if b.merged != a.merged)
    return [steps[0], *later]


def _specs(trigger, step):
    return [spec for spec in trigger.spec.possible(step.began, step.at) if spec]


def every_run_is_for_an_occurrence_and_none_has_two(rules):
    for tenant, trigger, runs in _triggers(rules):
        possible, certain = rules.occurrences(tenant, trigger)
        name, times = f"{tenant.id} trigger {trigger.name}", Counter()
        for run in runs:
            missed = run["missed"] or {}
            ends = {time_of(missed[end]) for end in ("first", "last") if missed}
            times.update([time_of(run["scheduled_for"]), *ends])
            if missed and missed["count"] > sum(min(ends) <= t <= max(ends) for t in possible):
                yield f"{name}: {run['id']} counts too many in {missed}"
        # A new schedule may name an instant that is past, and that the old one had a run for.
        again = {v.value.at for v in trigger.timing.versions[2:] if v.value.once}
        if wrong := [t for t, n in times.items() if t not in possible or (n > 1 and not again)]:
            yield f"{name} has runs for {wrong[:5]}"
        total = sum(1 + (run["missed"] or {"count": 0})["count"] for run in runs)
        filled = {time_of(run["scheduled_for"]) for run in rules.backfilled(tenant, trigger)}
        least = sum(t <= max(times, default=-1) for t in certain - filled)
        if total > len(possible) + len(again) or (
            total < least and not rules.in_doubt(tenant, trigger)
        ):
            yield f"{name} accounts for {total} occurrences, of {least} to {len(possible)}"


def a_finished_trigger_stays_finished(rules):
    for tenant, trigger, runs in _triggers(rules):
        timings = trigger.timing.versions[1:]
        if (
            len(timings) == 1
            and timings[0].value.once
            and (runs[1:] or any(r["missed"] for r in runs))
        ):
            yield f"{tenant.id} trigger {trigger.name} fired twice"
        total = sum(1 + (run["missed"] or {"count": 0})["count"] for run in runs)
        if len(timings) == 1 and total > (timings[0].value.count or total):
            yield f"{tenant.id} trigger {trigger.name} went past its COUNT"
        for call in trigger.seen_finished:
            for run in runs:
                made = rules.steps(tenant, run)[0].at
                if made > call.answered and len(trigger.timing.possible(call.asked, made)) == 1:
                    yield f"{tenant.id} trigger {trigger.name} made {run['id']} after it finished"


def a_run_has_the_job_data_and_priority_that_were_asked_for(rules):
    """It takes its trigger's latest when it is made, merged into, or cannot have its own job."""
    for tenant in rules.story.living:
        for run in tenant.runs.values():
            steps, trigger = rules.steps(tenant, run), rules.trigger_of(tenant, run)
            if run["data"]["tenant"] != tenant.number or run["parent"]:
                continue
            if rules.debounced(tenant, run):
                continue
            changes = [(None, steps[0]), *pairwise(steps)]
            for old, new in changes:
                made = old is None or old.merged != new.merged
                if not made and old.work == new.work:
                    continue
                asked = (
                    _specs(trigger, new) if trigger else [tenant.requests[run["data"]["request"]]]
                )
                if not any(new.work.items() <= each.items() for each in asked):
                    yield f"{tenant.id} {run['id']} got {new.work!s:.200} at {new.at:.2f}"
                if not (made or _lacked_its_job(rules, tenant, run | old.work, old, new)):
                    yield f"{tenant.id} {run['id']} changed at {new.at:.2f}"
            if not steps[-1].work.items() <= run.items():
                yield f"{tenant.id} {run['id']} is not listed as it was stored"


def _lacked_its_job(rules, tenant, run, old, new):
    holds = rules.own_holds(tenant, run, new.began, new.at) | {old.reason}
    return holds & {"job_missing", "not_allowed"}


def _misfired(rules, tenant, trigger, occurrence, step, policy):
    """Whether a pause or an outage that ended by this write may have made it misfire."""
    allowed = [spec["misfire_after"] for spec in _specs(trigger, step) if spec["misfire"] == policy]
    slack = 2 * rules.skew + CACHE_S - min(allowed, default=10**9)
    return any(
        start <= step.at
        and min(end, step.at) + slack > max(start, occurrence)
        and not _queued(rules, tenant, trigger, occurrence, start)
        for start, end in rules.interruptions(tenant, trigger)
    )


def _queued(rules, tenant, trigger, occurrence, pause_began):
    """It was surely waiting behind a full buffer when the pause began."""
    specs = trigger.spec.possible(occurrence, pause_began)
    if not all(spec and spec["overlap"] == "buffer_all" for spec in specs) or len(specs) != 1:
        return False
    found_by, others = occurrence + specs[0]["jitter"] + 3, rules.siblings(tenant, trigger)
    full = sum(
        rules.unfinished(tenant, run, found_by - 3, found_by - 3)
        and rules.unfinished(tenant, run, pause_began, pause_began)
        and not rules.retried(tenant, run, pause_began)
        for run in others
    )
    return (
        found_by < pause_began and full >= FULL_BUFFER and not rules.disturbed(occurrence, found_by)
    )


def _overlapped(rules, tenant, trigger, run, step, policies):
    others = (each for each in rules.siblings(tenant, trigger) if each is not run)
    busy = any(
        rules.unfinished(tenant, each, step.began - rules.blur, step.at)
        or rules.steps(tenant, each)[0].at == step.at
        for each in others
    )
    chosen = any(spec["overlap"] in policies for spec in _specs(trigger, step))
    return chosen and (busy or rules.in_doubt(tenant, trigger))


def every_skip_has_a_cause(rules):
    for tenant, trigger, runs in _triggers(rules):
        for run in (run for run in runs if run["state"] == "skipped"):
            step, latest = rules.steps(tenant, run)[0], time_of(run["scheduled_for"])
            if run["reason"] == "overlap":
                fair = _overlapped(rules, tenant, trigger, run, step, {"skip"})
            else:
                times = (
                    (latest,)
                    if _edited(rules, tenant, trigger, run, step)
                    else (_first(run), latest)
                )
                fair = all(_misfired(rules, tenant, trigger, t, step, "skip") for t in times)
                fair = fair or (
                    run["missed"]
                    and _edited(rules, tenant, trigger, run, step)
                    and _misfired(rules, tenant, trigger, _first(run), step, "skip")
                )
            if not fair:
                yield f"{tenant.id} {run['id']}, due at {latest}, was skipped for {run['reason']}"


def _edited(rules, tenant, trigger, run, step):
    """What is due when the timing or the zone changes, or a backfill passes it, fires as one."""
    since = _first(run) - rules.skew
    zones = (
        v
        for v in tenant.zone.versions[1:]
        if v.asked <= step.at and since <= rules.settled(v.answered)
    )
    backfills = (
        call for call, _ in trigger.backfills if call.asked <= step.at and since <= call.answered
    )
    return len(trigger.timing.possible(since, step.at)) > 1 or any(zones) or any(backfills)


def every_merge_has_a_cause(rules):
    for tenant, trigger, runs in _triggers(rules):
        for run in (run for run in runs if run["missed"] and run["state"] != "skipped"):
            first, *later = _made_or_merged(rules, tenant, run)
            for step in [first] * (first.merged > 0 or not later) + later:
                if not (
                    _overlapped(rules, tenant, trigger, run, step, MERGING)
                    or _misfired(rules, tenant, trigger, _first(run), step, "fire_once")
                    or _edited(rules, tenant, trigger, run, step)
                ):
                    yield f"{tenant.id} {run['id']} took in {run['missed']} at {step.at:.2f}"


def a_trigger_overlaps_itself_only_if_allowed(rules):
    for tenant, trigger, runs in _triggers(rules):
        if all(spec["overlap"] != "allow" for spec in trigger.spec.possible(0, rules.now) if spec):
            sound = (run for run in runs if not rules.damaged(tenant, run))
            own = (run for run in sound if not rules.retried(tenant, run, rules.now))
            attempts = [each for run in own for each in rules.attempts_of(tenant, run["id"])]
            for one, following in pairwise(sorted(attempts, key=lambda each: each.start)):
                if following.start < one.end:
                    yield f"{tenant.id} {following.task.run_id} began during {one.task.run_id}"


def a_backfill_runs_no_occurrence_twice(rules):
    for tenant, trigger, runs in _triggers(rules):
        filled = rules.backfilled(tenant, trigger)
        times = Counter(
            run["scheduled_for"] for run in (*runs, *filled) if run["state"] != "skipped"
        )
        once = any(version.value.once for version in trigger.timing.versions[2:])
        for run in filled:
            made = sum(
                step.state == "succeeded" != last.state
                for last, step in pairwise(rules.steps(tenant, run))
            )
            if made > 1 or (times[run["scheduled_for"]] > 1 and not once):
                yield f"{tenant.id} trigger {trigger.name} ran {run['scheduled_for']} twice"
