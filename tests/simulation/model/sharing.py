"""What the documented rules allow of shared limits. Asked through `Rules.sharing`."""

from collections import defaultdict
from functools import cached_property
from math import inf

from tests.simulation.model.trace import most_at_once


class Sharing:
    def __init__(self, rules):
        self.rules, self.story, self.trace = rules, rules.story, rules.trace

    def specs(self, name, start, end):
        """Each way that it may have been set. None where it may have been missing or damaged."""
        return self.story.shared[name].possible(start, end)

    def specs_for(self, name, slot):
        """A round commits under the limit's version, and only damage leaves that as it was."""
        damaged = any(key.sk == f"LIMIT#{name}" for key, _ in self.rules.world.ever_damaged)
        return self.specs(name, slot.began if damaged else slot.at, slot.at)

    def lanes(self, tenant, job, start, end):
        """Each set of limits that the job may have named."""
        return {each.shared for each in self.rules.definitions(tenant, job, start, end) if each}

    def tenant_of(self, slot):
        return self.story.tenants[slot.work["data"]["tenant"]]

    @cached_property
    def _slots(self):
        under = defaultdict(list)
        partitions = dict.fromkeys(tenant.pk for tenant in self.story.tenants.values())
        for slot in (slot for pk in partitions for slot in self.trace.slots[pk]):
            lanes = self.lanes(self.tenant_of(slot), slot.work["job"], slot.began, slot.at)
            for name in {name for lane in lanes for name in lane}:
                under[name, any].append(slot)
                if all(name in lane for lane in lanes):
                    under[name, all].append(slot)
        return under

    def maybe_under(self, name):
        """The slots, of every tenant, whose job may have named it when they were taken."""
        return self._slots[name, any]

    def surely_under(self, name):
        return self._slots[name, all]

    def holding(self, tenant, run, start, end):
        """The limits that may have held this run."""
        names = {name for lane in self.lanes(tenant, run["job"], start, end) for name in lane}
        return {name for name in names if self.room(name, start, end) <= self._kept(name, end)}

    def room(self, name, start, end):
        """The least that it may have had."""
        return min(self._room(name, spec, start, end) for spec in self.specs(name, start, end))

    def _room(self, name, spec, start, end):
        if spec is None:
            return 0
        slots, room = self.maybe_under(name), inf
        if spec.concurrency is not None:
            room = spec.concurrency - most_at_once(slots, start, end)
        if spec.rate:
            since = start - spec.rate.per * 33 / 32 - self.rules.skew
            if any(since <= at + 3 and damaged <= end for damaged, at in self._rebuilt(name)):
                return 0
            counted = sum(each.at <= end and since <= self._counted_at(each) for each in slots)
            room = min(room, spec.rate.count - counted)
        return room

    def _counted_at(self, slot):
        """A start that faults kept out of sight counts from when it was seen."""
        at = min(slot.started_at + 1, slot.freed_at)
        return self.rules.settled(at) if self.rules.disturbed(at, at) else at

    def _rebuilt(self, name):
        """When its state was damaged, and when that was next written."""
        for key, at in self.rules.world.ever_damaged:
            if key.sk == "STATE" and key.pk.endswith(f":{name}"):
                later = (c.at for c in self.rules.world.commits if c.at > at and key in c.changes)
                yield at, next(later, inf)

    def _kept(self, name, instant):
        """What it may set aside for a run that its other limit holds."""
        waits = (
            len(lane) > 1 and name in lane
            for tenant in self.story.living
            for run in tenant.runs.values()
            if self.rules.unfinished(tenant, run, instant, instant)
            for lane in self.lanes(tenant, run["job"], instant, instant)
        )
        rates = [
            spec.rate.count for spec in self.specs(name, instant, instant) if spec and spec.rate
        ]
        return max([1, *(count // 10 for count in rates)]) * any(waits)
