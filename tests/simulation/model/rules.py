"""What the documented rules allow, given what users did.

Nobody knows the instant at which a call took effect, so each question is about a stretch of time,
and is either "may it have been so at some instant?" or "was it so throughout?".
"""

from collections import defaultdict
from functools import cached_property
from itertools import pairwise, product
from math import inf

from tests.simulation.aws.chaos import HALF_VISIBLE_S, HARMLESS
from tests.simulation.aws.code import ALIASES
from tests.simulation.model.sharing import Sharing
from tests.simulation.model.timing import DAY_S
from tests.simulation.model.trace import FINAL, most_at_once

CACHE_S = 1.5
"""Functions may act on a manifest, or on a scheduler's pauses, that is a second old."""
RECOVERY_S = 400
"""By then the ticks and the audit have made up for any fault."""
SILENCE_S = 180
"""Ticks further apart than this have an outage between them."""
RETRY_S = 100
"""A wake whose round failed is tried again within this, even if it is late."""
FAILURES = ("throttled", "timeout", "outage", "unprocessed")
KEPT_S = 72
"""A minute, and the time until the tenant's next round."""
HISTORY_S = 30 * DAY_S


def same_job(one, other):
    return ALIASES.get(one, one) == ALIASES.get(other, other)


def joined(spans, gap):
    result = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1] + gap:
            result[-1][1] = max(result[-1][1], end)
        else:
            result.append([start, end])
    return result


class Rules:
    """As things stand at one instant."""

    def __init__(self, world, story, trace):
        trace.catch_up()
        self.world, self.story, self.trace, self.now = world, story, trace, world.time
        self.skew = world.skew_s + 0.05
        self.blur = world.half_visible_s
        """How long after its commit a write may still be out of a reader's sight."""
        self.sharing = Sharing(self)

    # Faults.

    @cached_property
    def _troubles(self):
        faults = (fault for fault in self.world.injected if fault.name not in HARMLESS)
        return joined(((fault.at, fault.until + RECOVERY_S) for fault in faults), 0)

    @property
    def first_fault_at(self):
        return self._troubles[0][0] if self._troubles else inf

    def disturbed(self, start, end):
        return any(a <= end and start <= b for a, b in self._troubles)

    def settled(self, instant):
        """By when the work that a call left to be done later is done."""
        return next((b for a, b in self._troubles if a - 10 <= instant <= b), instant + 10)

    @cached_property
    def outages(self):
        """Stretches in which the tick was silent, or rounds may have failed on end."""
        ticks = sorted([*self.trace.ticks, *self.world.ticks_done, (inf, inf)])
        silences = [(last, following) for (_, last), (following, _) in pairwise(ticks)]
        failures = [
            (fault.at - 30, fault.until + RETRY_S)
            for fault in self.world.injected
            if fault.victim == "wake" and fault.name.startswith(FAILURES)
        ]
        return [(a, b) for a, b in silences if b - a > SILENCE_S - self.skew] + failures

    # Runs.

    def steps(self, tenant, run):
        return self.trace.steps[tenant.pk, run["id"]]

    def as_of(self, tenant, run, instant):
        """With the job, data and priority that it had then."""
        steps = self.steps(tenant, run)
        return run | next((step for step in steps if instant < step.until), steps[-1]).work

    def unfinished(self, tenant, run, start, end):
        steps = self.steps(tenant, run)
        return any(s.at <= end and start <= s.until and s.state not in FINAL for s in steps)

    def siblings(self, tenant, trigger):
        """The runs that its schedule made, oldest first."""
        return self._families.get((tenant, trigger.number, "schedule"), [])

    def backfilled(self, tenant, trigger):
        return self._families.get((tenant, trigger.number, "backfill"), [])

    def in_doubt(self, tenant, trigger):
        """It may have had a run that was damaged, and so is not listed."""
        keys = (key for key in self.world.damaged if key.pk == tenant.pk)
        steps = (self.trace.steps.get((key.pk, key.name)) for key in keys)
        return any(each and each[0].trigger in (trigger.name, None) for each in steps)

    @cached_property
    def attempts(self):
        """But for those of plans' tenants."""
        return [each for each in self.trace.attempts() if "tenant" in each.task.data]

    @cached_property
    def _attempts(self):
        grouped = defaultdict(list)
        for each in self.attempts:
            grouped[each.task.data["tenant"]].append(each)
            grouped[each.task.data["tenant"], each.task.run_id].append(each)
        return grouped

    def attempts_in(self, tenant):
        return self._attempts[tenant.number]

    def attempts_of(self, tenant, run):
        return self._attempts[tenant.number, run]

    @cached_property
    def _families(self):
        families = {}
        for tenant in self.story.living:
            for _, run in sorted(tenant.runs.items()):
                family = tenant, run["data"].get("trigger"), run["origin"]
                families.setdefault(family, []).append(run)
        return families

    @staticmethod
    def trigger_of(tenant, run):
        return tenant.triggers.get(run["data"].get("trigger"))

    @staticmethod
    def retried(tenant, run, by):
        return any(call.asked <= by for call in tenant.retries[run["id"]])

    @staticmethod
    def debounced(tenant, run):
        return "debounce" in tenant.requests.get(run["data"].get("request"), {})

    def damaged(self, tenant, run):
        return (tenant.pk, f"RUN#{run['id']}") in self.world.damaged

    # What holds work back.

    def pauses_over(self, tenant):
        standby = self.story.standby.items()
        above = [each for prefix, each in standby if tenant.id.startswith(prefix or "")]
        return [tenant.paused, *(above if tenant.scheduler == "default" else [])]

    def lately_paused(self, tenant, run, start, end):
        """What a pause held comes back in no particular order, over some seconds."""
        trigger = self.trigger_of(tenant, run)
        pauses = [*self.pauses_over(tenant), *([trigger.paused] if trigger else [])]
        return any(pause.maybe(start - CACHE_S, end) for pause in pauses)

    def limits(self, tenant, start, end):
        return [each["limits"] for each in tenant.settings.possible(start, end) if each]

    def definitions(self, tenant, job, start, end):
        """Each way in which the job may have been limited. None where it may have been missing."""
        manifests = self.story.manifest.possible(start - CACHE_S, end)
        return {
            stored.limited_under(declared) if stored else declared.get(ALIASES.get(job, job))
            for stored, declared in product(tenant.jobs[job].possible(start, end), manifests)
        }

    def code_lacks(self, tenant, job, start, end):
        names = [
            each.code if each else ALIASES.get(job, job)
            for each in tenant.jobs[job].possible(start, end)
        ]
        codes = self.story.code.possible(start, end)
        return [name not in (None, *code) for name in names for code in codes]

    def unfit(self, data, start, end):
        return [each and "size" in data for each in self.story.strict.possible(start, end)]

    def forbidden(self, tenant, run, start, end):
        """For each way that things may have been, whether `allow` barred the run."""
        trigger = self.trigger_of(tenant, run)
        if self.retried(tenant, run, end):
            admins = [True, False]
        elif run["requested"] or not trigger:
            admins = [not run["requested"] or run["requested"]["admin"]]
        else:
            admins = [spec["admin"] for spec in trigger.spec.possible(start, end) if spec]
        lists = [each["allow"]["jobs"] for each in tenant.settings.possible(start, end) if each]
        return [not (admin or jobs) for admin, jobs in product(admins, lists)]

    def slots_taken(self, tenant, start, end):
        slots = self.trace.slots[tenant.pk]
        return [slot for slot in slots if slot.at <= end and start <= slot.freed_at]

    def own_holds(self, tenant, run, start, end):
        """The reasons that may have held this run, and not all of its tenant's."""
        trigger, holds = self.trigger_of(tenant, run), set()
        definitions = self.definitions(tenant, run["job"], start, end)
        if None in definitions or any(self.code_lacks(tenant, run["job"], start, end)):
            holds.add("job_missing")
        if any(self.unfit(run["data"], start - CACHE_S, end)):
            holds.add("job_missing")
        if any(self.forbidden(tenant, run, start, end)):
            holds.add("not_allowed")
        if self._group_full(tenant, run, definitions - {None}, start, end):
            holds.add("group_limit")
        if self.sharing.holding(tenant, run, start, end):
            holds.add("shared_limit")
        if trigger and trigger.damaged_at <= end and not trigger.deleted.surely(start, end):
            holds.add("damage")
        if trigger and run["origin"] == "schedule" and not self.retried(tenant, run, start):
            if trigger.paused.maybe(start, end):
                holds.add("paused")
            earlier = (each for each in self.siblings(tenant, trigger) if each["id"] < run["id"])
            if any(self.unfinished(tenant, each, start, end) for each in earlier):
                holds.add("overlap")
        return holds

    def _group_full(self, tenant, run, definitions, start, end):
        """Or its job, or its value of the job's key."""
        if not any(each.group or each.concurrency for each in definitions):
            return False
        slots = self.slots_taken(tenant, start, end)
        for group, concurrency, field, _ in definitions:
            alike = [
                slot
                for slot in slots
                if same_job(slot.work["job"], run["job"])
                and slot.work["data"].get(field) == run["data"].get(field)
            ]
            if concurrency and most_at_once(alike, start, end) >= concurrency:
                return True
            ways = (self.definitions(tenant, s.work["job"], s.began, s.at) for s in slots)
            taken = sum(any(each and each.group == group for each in way) for way in ways)
            if any(
                taken >= each["groups"].get(group, inf) for each in self.limits(tenant, start, end)
            ):
                return True
        return False

    def tenant_holds(self, tenant, start, end):
        """The reasons that may have held all of its runs."""
        holds = set()
        if any(pause.maybe(start, end) for pause in self.pauses_over(tenant)):
            holds.add("paused")
        for limits in self.limits(tenant, start, end):
            if most_at_once(self.trace.slots[tenant.pk], start, end) >= limits["concurrency"]:
                holds.add("concurrency_limit")
            if rate := limits["rate"]:
                # A start that faults kept out of sight counts from when it was seen.
                since = start - rate["per"] * 33 / 32 - self.skew
                slots = [each for each in self.trace.slots[tenant.pk] if each.started_at <= end]
                starts = [each.started_at for each in slots]
                # Nobody can tell whether a damaged slot had started.
                starts += [
                    at
                    for (pk, sk), at in self.world.ever_damaged
                    if pk == tenant.pk and "SLOT" in sk
                ]
                if sum(self.settled(at) >= since for at in starts) >= rate["count"]:
                    holds.add("rate_limit")
        return holds

    def rests(self, tenant, start, end):
        """After a limit of its own is lowered, it admits nothing until every slot must show."""
        edits = (v for each in (tenant.settings, *tenant.jobs.values()) for v in each.versions)
        return any(
            v.asked <= end and start <= v.answered + HALF_VISIBLE_S + self.skew for v in edits
        )

    def last_slot_may_be_kept(self, tenant, run, start, end):
        """For a minute after its own limits made it miss a turn at a shared one."""
        if () not in self.sharing.lanes(tenant, run["job"], start, end):
            return False
        others = (
            each for each in tenant.runs.values() if self.unfinished(tenant, each, start, end)
        )
        shares = any(any(self.sharing.lanes(tenant, each["job"], start, end)) for each in others)
        return shares and bool(self.tenant_holds(tenant, start - KEPT_S, end))

    # Occurrences.

    def occurrences(self, tenant, trigger):
        """Those that the trigger may have had, and those that it must have had."""
        possible, certain = set(), set()
        ended = min(trigger.damaged_at, *(v.asked for v in trigger.deleted.versions[1:]), inf)
        for version in trigger.timing.versions[1:]:
            may, must = self._occurrences_of(tenant, trigger, version)
            possible |= {time for time in may if time <= version.replaced + self.skew}
            until = min(version.challenged, ended) - self.skew
            certain |= {time for time in must if max(time, version.answered) < until}
        return possible, certain

    def _occurrences_of(self, tenant, trigger, version):
        timing, saved = (
            version.value,
            (version.asked - self.skew - 1, version.answered + self.skew + 1),
        )
        calendars = tenant.calendars[timing.calendar]
        # In a new zone these keep their number of firings, even if that puts one in the past.
        fixed = timing.once or timing.count

        def versions(history):
            """A trigger may follow an old value until the walk through the triggers reaches it."""
            spans = (
                (v.value, v.asked - self.skew, self.settled(v.replaced)) for v in history.versions
            )
            return [each for each in spans if each[2] >= version.asked]

        may, ways = set(), []
        for (zone, *z), (calendar, *c) in product(versions(tenant.zone), versions(calendars)):
            early, late = ({*timing.times(at, trigger.created_at, zone, calendar)} for at in saved)
            if timing.count and late:  # It may have been saved at any instant between.
                uncounted = type(timing)("cron", timing.period, end=max(late))
                may |= {t for t in uncounted.times(saved[0], 0, zone) if z[0] <= t <= z[1]}
            # A calendar is read when an occurrence is found, which may be long after its time.
            may |= {t for t in early | late if fixed or (z[0] <= t <= z[1] and t <= c[1])}
            ways.append((early & late, z, c))

        def in_doubt(time, times, zone, calendar):
            in_force = zone[0] <= time <= zone[1] and time <= calendar[1]
            # A trigger that has finished stays finished.
            ended = min(zone[1], calendar[1])
            finished = ended < time and not any(each > ended for each in times)
            return (time not in times and (fixed or in_force)) or (finished and not timing.once)

        return may, {time for time in may if not any(in_doubt(time, *way) for way in ways)}

    def interruptions(self, tenant, trigger):
        """When a pause or an outage may have kept occurrences from being found."""
        pauses = (trigger.paused, *self.pauses_over(tenant))
        spans = [span for pause in pauses for span in pause.longest_spans()]
        # A one-shot that is saved, or moved by its zone, into the past was not found in time.
        if saved := [v.answered for v in trigger.timing.versions[1:] if v.value.once]:
            moved = (self.settled(version.answered) for version in tenant.zone.versions[1:])
            spans += [(-inf, max([*saved, *moved]))]
        return joined([*spans, *self.outages], CACHE_S)
