"""Shared limits are exact and fair, and their room does not go unused."""

from itertools import pairwise
from math import inf

from tests.simulation.checks.limits import IN_LINE, kept_waiting, running
from tests.simulation.model.rules import joined
from tests.simulation.model.trace import most_at_once

UNIT_S = 1
"""Until a tenant has been served, its weight is not known, and it may be charged this."""
CREDIT_S = 60
"""How much a tenant may make up for, of the turns that its other limit made it miss."""


def _attempts_under(rules, name, field):
    """Those that were admitted while their job named the limit, and it had this field."""
    sharing = rules.sharing
    slots = {
        slot
        for slot in sharing.surely_under(name)
        if all(
            not spec or getattr(spec, field) is not None for spec in sharing.specs_for(name, slot)
        )
    }
    return [each for each in rules.attempts if each.slot in slots]


def attempts_in_flight_are_within_a_shared_limit(rules):
    """As it stood when the last of them was admitted."""
    for name in list(rules.story.shared):
        attempts = _attempts_under(rules, name, "concurrency")
        for attempt in attempts:
            if together := running(attempts, attempt.start):
                last = max((each.slot for each in together), key=lambda slot: slot.at)
                specs = rules.sharing.specs_for(name, last)
                if all(len(together) > spec.concurrency for spec in specs if spec):
                    yield f"{name} had {len(together)} attempts at {attempt.start:.2f}"


def starts_are_within_a_shared_rate(rules):
    """Even if it is deleted, or damaged, and then put again."""
    for name in list(rules.story.shared):
        attempts = _attempts_under(rules, name, "rate")
        for number, first in enumerate(attempts):
            rate = next((s.rate for s in rules.sharing.specs_for(name, first.slot) if s), None)
            if not rate or len(window := attempts[number : number + rate.count + 1]) <= rate.count:
                continue
            specs = rules.sharing.specs(name, min(e.slot.at for e in window), window[-1].start)
            took_s = window[-1].start - first.start
            if (
                all(not spec or spec.rate == rate for spec in specs)
                and took_s < rate.per - rules.skew
            ):
                yield f"{name} began {len(window)} in {took_s:.2f} s from {first.start:.2f}"


def nothing_is_admitted_under_a_shared_limit_that_is_zero_or_missing(rules):
    for name in list(rules.story.shared):
        for slot in rules.sharing.surely_under(name):
            if all(not spec or spec.shut for spec in rules.sharing.specs_for(name, slot)):
                yield f"{name} admitted {slot.pk} {slot.runs} at {slot.at:.2f}"


def no_run_waits_for_a_shared_limit_that_has_room(rules):
    yield from kept_waiting(rules, lambda limited: limited.shared)


def shares_follow_weights(rules):
    """While one tenant has a backlog, no other gets far ahead of it, for their weights."""
    for tenant, lane, start, end in _backlogs(rules):
        if len(lane) == 1 and (ahead := _ahead(rules, tenant, *lane, start, end)):
            yield f"at {lane[0]}, {ahead}, though {tenant.id} waited from {start:.2f}"


def no_tenant_is_starved(rules):
    """One that needs two limits may fall behind at the wider, but not at both."""
    for tenant, lane, start, end in _backlogs(rules):
        served = [slot.at for slot in rules.trace.slots[tenant.pk] if start < slot.at < end]
        for since, until in pairwise([start, *served, end]):
            if all(_ahead(rules, tenant, name, since, until) for name in lane):
                yield f"{tenant.id} got nothing of {lane} from {since:.2f} to {until:.2f}"


def _backlogs(rules):
    """Stretches before any fault, with no change of settings, in which a tenant always had a run
    in line that only shared limits held."""
    for tenant in rules.story.living:
        for start, end in _steady_stretches(rules, tenant):
            waits = {}
            for run in tenant.runs.values():
                for step in (s for s in rules.steps(tenant, run) if s.reason in IN_LINE):
                    span = max(step.at + 1, start), min(step.until, end)
                    if span[0] < span[1] and (lane := _only_lane(rules, tenant, run, *span)):
                        waits.setdefault(lane, []).append(span)
            for lane, spans in waits.items():
                for span in joined(spans, 0):
                    if not rules.tenant_holds(tenant, *span):
                        yield tenant, lane, *span


def _steady_stretches(rules, tenant):
    story = rules.story
    histories = [story.manifest, *story.shared.values(), *rules.pauses_over(tenant)]
    histories += [each.settings for each in story.tenants.values()]
    changes = [(v.asked, v.answered + 2) for each in histories for v in each.versions[1:]]
    changes = joined([*changes, (rules.first_fault_at, inf)], 0)
    return [(start, min(end, rules.now)) for (_, start), (end, _) in pairwise(changes)]


def _only_lane(rules, tenant, run, start, end):
    lane, *others = rules.sharing.lanes(tenant, run["job"], start, end) or [()]
    own = lane and not others and rules.own_holds(tenant, run, start, end) - {"shared_limit"}
    return None if others or own else lane


def _ahead(rules, tenant, name, start, end):
    """Says who got more than slots in flight, and earlier waits for a second limit, explain."""
    spec, owned = rules.sharing.specs(name, start, end)[0], {tenant: []}
    for slot in (slot for slot in rules.sharing.maybe_under(name) if spec and slot.at <= end):
        owned.setdefault(rules.sharing.tenant_of(slot), []).append(slot)

    def had(who, until):
        if spec.concurrency is None:
            amounts = (start <= slot.at <= until for slot in owned[who])
        else:
            amounts = (
                max(0, min(s.freed_at, until) - max(s.started_at, start)) for s in owned[who]
            )
        return sum(amounts) / _weights(who, start, end)[-1]

    def in_flight(who):
        """The most that it can have been given at one turn, before anybody knew the cost."""
        slots, timed = owned[who], rules.sharing.specs(name, 0, end)
        since = min([start, *(slot.began for slot in slots)])
        amount = 1
        if any(each and each.concurrency for each in timed):
            longest = max([1, *(min(slot.freed_at, end) - slot.at for slot in slots)])
            amount = longest * max(1, most_at_once(slots, 0, end))
        return amount / min(_weights(who, since, end))

    for other in [each for each in owned if each is not tenant]:
        allowed = in_flight(tenant) + in_flight(other) + UNIT_S
        allowed += CREDIT_S * _needed_two(rules, other, name, end)
        for until in (slot.at for slot in owned[other] if start <= slot.at):
            if (lead := had(other, until) - had(tenant, until)) > allowed:
                return f"{other.id} was {lead:.1f} ahead at {until:.2f}"
    return None


def _needed_two(rules, tenant, name, end):
    jobs = {slot.work["job"] for slot in rules.trace.slots[tenant.pk]}
    jobs |= {run["job"] for run in tenant.runs.values()}
    lanes = (lane for job in jobs for lane in rules.sharing.lanes(tenant, job, 0, end))
    return any(name in lane and len(lane) > 1 for lane in lanes)


def _weights(tenant, start, end):
    return [each.get("weight", 1) for each in tenant.settings.possible(start, end) if each] or [1]
