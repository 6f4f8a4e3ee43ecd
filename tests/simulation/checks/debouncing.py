"""Calls with one debounce key give one run, with the last call's data, at the right time."""

from itertools import pairwise
from math import inf

from tests.simulation.model.trace import FINAL, kind_of


def _keys(rules):
    """With its calls, by the number in their data, and the writes of each of its runs."""
    for tenant in rules.story.living:
        for key, calls in tenant.debounced.items():
            runs = (run for run in tenant.runs.values() if run["data"].get("request") in calls)
            yield tenant, key, calls, {run["id"]: rules.steps(tenant, run) for run in runs}


def _request(step):
    return step.work["data"]["request"]


def _closed_at(steps):
    """When calls could no longer join it."""
    return next((step.at for step in steps if step.state in ("reserved", *FINAL)), inf)


def a_debounced_calls_data_is_run_or_replaced_by_a_later_calls(rules):
    for tenant, _, calls, runs in _keys(rules):
        for number, (call, run) in calls.items():
            if run and not rules.damaged(tenant, {"id": run}):
                steps = runs.get(run, [])
                kept = steps and _request(steps[-1])
                # Of those in one call, only the last is ever stored.
                stored = any(n >= number and calls[n][0] is call for n in map(_request, steps))
                if not stored or calls[kept][0].answered < call.asked:
                    yield f"{tenant.id} {run} lost request {number}"
        for run, steps in runs.items():
            for old, new in pairwise([None, *steps]):
                if new.work["data"] != tenant.requests[_request(new)]["data"]:
                    yield f"{tenant.id} {run} got {new.work['data']} at {new.at:.2f}"
                if old and old.work != new.work and new.at > _closed_at(steps):
                    yield f"{tenant.id} {run} changed at {new.at:.2f}, after it had a slot"


def a_debounce_key_has_one_pending_run(rules):
    for tenant, key, _, runs in _keys(rules):
        damaged = (each for each, _ in rules.world.ever_damaged if each.pk == tenant.pk)
        if "DEBOUNCED" not in map(kind_of, damaged):
            spans = sorted((steps[0].at, _closed_at(steps)) for steps in runs.values())
            for (_, closed_at), (made_at, _) in pairwise(spans):
                if made_at < closed_at:
                    yield f"{tenant.id} {key} got a second run at {made_at:.2f}"


def a_debounced_run_is_due_after_its_wait_and_by_max_wait(rules):
    """Once it is due, its time stays."""
    for tenant, _, calls, runs in _keys(rules):
        for run, steps in runs.items():
            for old, new in pairwise([None, *steps]):
                if old and (old.work, old.scheduled_for) == (new.work, new.scheduled_for):
                    continue
                first, last = (tenant.requests[_request(s)]["debounce"] for s in (steps[0], new))
                wait, longest = last["wait"], first.get("max_wait", 10 * first["wait"])
                asked = [calls[_request(step)][0].asked for step in (steps[0], new)]
                earliest = min(asked[0] + longest, asked[1] + wait) - rules.skew
                latest = min(steps[0].at + longest, new.at + wait) + rules.skew
                moved = earliest <= new.scheduled_for <= latest and not (
                    old and old.scheduled_for < new.began - rules.skew
                )
                stayed = old and old.scheduled_for == new.scheduled_for < new.at + rules.skew
                if not (moved or stayed):
                    yield f"{tenant.id} {run} was set for {new.scheduled_for} at {new.at:.2f}"
