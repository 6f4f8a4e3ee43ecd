"""Every tenant ends with its latest plan and its own exceptions, and no change costs a firing.

Judged after a quiet spell, before anything is put right.
"""

from collections import Counter
from itertools import pairwise

from tests.simulation.checks.stalls import covered
from tests.simulation.model.plans import KINDS, SCHEDULER, STEADY
from tests.simulation.model.trace import FINAL

NO_PLAN = {"weight": 1, "timezone": "UTC", "limits": {"concurrency": 10}}


def _mark(part):
    """What tells it from every other."""
    return part.get("dates") or part["data"]["edit"]


def _own(member, kind):
    parts = ((name, each.latest) for (of, name), each in member.own.items() if of == kind)
    return {name: _mark(part) for name, part in parts if part}


def _deleted_since(rules, member, name, instant):
    return any(at >= instant and not data for at, data in rules.trace.triggers[member.pk, name])


def every_tenant_ends_with_its_latest_plan(rules):
    plans = rules.story.plans
    for member in plans.living:
        shown = member.shown["tenant"]
        if shown["plan"] not in plans.possible_for(member) or shown["plan_error"]:
            yield f"{member.id} is on {shown['plan']} ({shown['plan_error']})"
        spec = plans.specs[shown["plan"]].latest or NO_PLAN
        settings = shown["weight"], shown["timezone"], shown["limits"]["concurrency"]
        weight = member.weight.latest or spec["weight"]
        if settings != (weight, spec["timezone"], spec["limits"]["concurrency"]):
            yield f"{member.id} has the settings {settings}"
        for kind in KINDS:
            own = _own(member, kind)
            wanted = {name: _mark(p) for name, p in spec.get(kind, {}).items() if name not in own}
            has = {name: _mark(p) for name, p in member.shown[kind].items() if name not in own}
            if kind == "calendars" and not wanted and any(of == "triggers" for of, _ in member.own):
                continue  # One that a trigger of its own used has stayed.
            if has != wanted:
                yield f"{member.id} has the {kind} {has}, and {shown['plan']} has {wanted}"


def every_roll_out_ends(rules):
    plans = rules.story.plans
    tenants = Counter(member.shown["tenant"]["plan"] for member in plans.living)
    for name in [name for name, history in plans.specs.items() if history.latest]:
        _, plan = rules.world.http("GET", f"/v1/schedulers/{SCHEDULER}/plans/{name}")
        rollout = plan["rollout"]
        if (rollout["state"], rollout["failed"], plan["tenants"]) != ("done", 0, tenants[name]):
            yield f"{name} has {tenants[name]} tenants, and shows {plan['tenants']} and {rollout}"


def no_tenant_goes_back_to_an_older_plan(rules):
    for member in rules.story.plans.members:
        for name in (STEADY, "q", "r"):
            latest = {}
            for at, data in rules.trace.triggers[member.pk, name]:
                if plan := data and data.get("plan"):
                    if data["edit"] < latest.get(plan, 0):
                        yield f"{member.id} trigger {name} went back to {data} at {at:.2f}"
                    latest[plan] = data["edit"]


def a_detached_definition_stays_until_it_is_reset(rules):
    for member in rules.story.plans.living:
        for kind in KINDS:
            own, shown = _own(member, kind), member.shown[kind]
            for name in own.keys() | shown.keys():
                part = shown.get(name)
                if name in own and not (part and _mark(part) == own[name]):
                    yield f"{member.id} lost its own {name}, and has {part}"
                elif part["detached"] != bool(part["plan"] and name in own):
                    yield f"{member.id} shows {name} as {part}"


def a_pause_survives_every_change_of_plan(rules):
    """For as long as the trigger does, and one that is in every plan is never deleted."""
    plans = rules.story.plans
    for member in plans.living:
        if _deleted_since(rules, member, STEADY, 0) and not plans.may_have_had_none(member):
            yield f"{member.id} trigger {STEADY} was deleted"
        for name, calls in member.pauses.items():
            for (paused, call), following in pairwise([*calls, None]):
                if not paused or _deleted_since(rules, member, name, call.asked):
                    continue
                if not (
                    following or member.shown["triggers"][name]["state"] in ("paused", "finished")
                ):
                    yield f"{member.id} trigger {name} is no longer paused"
                until = following[1].asked if following else rules.now
                for slot in rules.trace.slots[member.pk]:
                    its = member.runs[slot.runs[0]]["trigger"] == name and len(slot.runs) == 1
                    if its and call.answered < slot.started_at < until:
                        yield f"{member.id} {slot.runs[0]} began at {slot.started_at:.2f}"


def no_occurrence_of_a_plans_trigger_runs_twice(rules):
    for member in rules.story.plans.living:
        for name in (STEADY, "q", "r"):
            runs = [run for run in member.runs.values() if run["trigger"] == name]
            ran = (run for run in runs if run["attempts"] or run["state"] not in FINAL)
            times = Counter(run["scheduled_for"] for run in ran)
            if twice := [time for time, count in times.items() if count > 1]:
                yield f"{member.id} trigger {name} ran {twice} twice"


def a_change_of_plan_loses_no_occurrence(rules):
    """Of the trigger whose schedule no change alters."""
    plans = rules.story.plans
    for member in plans.living:
        writes, pauses = rules.trace.triggers[member.pk, STEADY], member.pauses[STEADY]
        if writes and all(data for _, data in writes) and not (pauses and pauses[-1][0]):
            runs = [run for run in member.runs.values() if run["trigger"] == STEADY]
            spans = covered(run for run in runs if run["state"] in ("succeeded", "failed"))
            due = plans.steady.times(writes[0][0] + rules.skew, 0, "UTC")
            if lost := [t for t in due if not any(a <= t <= b for a, b in spans)]:
                yield f"{member.id} trigger {STEADY} did not run for {lost[:5]}"
