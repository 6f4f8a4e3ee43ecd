"""One tenant as it was read, and the one rule for whether a run may start."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, NamedTuple, Self

from tickgate.models import Declaration, JobSpec, Pause
from tickgate.models.targets import PythonTarget
from tickgate.policy.allow import confined, objection_to_use
from tickgate.policy.lines import Line
from tickgate.records import (
    SYSTEM,
    Booking,
    Calendar,
    EndedPause,
    Job,
    Key,
    Record,
    Run,
    Slot,
    Snapshot,
    Tenant,
    Trigger,
    UnreadableError,
    Wait,
)
from tickgate.records.draft import R

Obstacle = Literal["trigger_deleted", "paused", "job_missing", "not_allowed"]


@dataclass
class Catalogue:
    """What the deployment's code declares, and what has been seen of it."""

    declared: dict[str, Declaration]
    batch_sizes: dict[str, int]
    revision: str
    aliases: dict[str, str] = field(default_factory=dict)
    described: str | None = None

    def resolve(self, name: str, stored: Job | None) -> JobSpec | None:
        """A stored job hides a declared one. None if the code behind either is gone."""
        if stored is None:
            return self.declared[name].spec if name in self.declared else None
        if (code := self.code_behind(name, stored.spec)) is None:
            return stored.spec
        if code not in self.declared:
            return None
        return stored.spec if stored.changed.admin else confined(stored.spec, self.declared[code])

    def batch_size(self, name: str, spec: JobSpec) -> int:
        return self.batch_sizes.get(self.code_behind(name, spec) or "", 1)

    @staticmethod
    def code_behind(name: str, spec: JobSpec) -> str | None:
        return (spec.target.job or name) if isinstance(spec.target, PythonTarget) else None


class Offer(NamedTuple):
    """From a shared limit's round, for the runs of one lane."""

    slots: int
    permits: list[tuple[str, str]]
    """Those that come with each slot."""


@dataclass
class TenantState:
    now: datetime
    tenant: Tenant
    items: Snapshot
    catalogue: Catalogue
    pause: Pause | None
    """The pause, of the tenant or from above, that is in force."""
    slots: dict[str, Slot] = field(default_factory=dict)
    unreadable_slots: set[str] = field(default_factory=set)
    queued_slots: set[str] = field(default_factory=set)
    """Those that are overdue only because their queue has a backlog."""
    offers: dict[str, Offer] = field(default_factory=dict)

    def copy(self) -> Self:
        """With records of its own, which a decision may change."""
        items, pk = self.items.copy(), self.tenant.pk
        slots = (items.find(Slot, pk, name) for name in self.slots)
        return replace(
            self,
            items=items,
            tenant=items.find(Tenant, pk) or self.tenant,
            slots={slot.name: slot for slot in slots if slot},
            unreadable_slots=set(self.unreadable_slots),
        )

    def find(self, kind: type[R], name: str) -> R | None:
        return self.items.find(kind, self.tenant.pk, name)

    def job(self, name: str) -> JobSpec | None:
        """None, too, for a stored job that cannot be read."""
        stored = self.items[Job.key_for(self.tenant.pk, name)]
        return self.catalogue.resolve(name, stored) if isinstance(stored, Job | None) else None

    def trigger_of(self, run: Run) -> Trigger | None:
        """None for a run whose trigger is gone, even if another has taken its name."""
        trigger = self.find(Trigger, run.trigger) if run.trigger else None
        return trigger if trigger and trigger.incarnation == run.incarnation else None

    def its_pause_has_ended(self, trigger: Trigger) -> bool:
        """Of a trigger that is held: the pause that holds it is no longer the one in force."""
        return not (self.pause and self.pause.id == trigger.held_by)

    def may_start(self, run: Run) -> JobSpec | Obstacle:
        """The job to run, or what stands in this run's own way.

        A round asks before it gives the run a slot, and an executor again before it launches.
        """
        try:
            trigger = self.trigger_of(run)
        except UnreadableError:
            return "job_missing"
        if run.incarnation and not trigger:
            return "trigger_deleted"
        if trigger and trigger.pause and not run.requested:  # One asked for by hand passes.
            return "paused"
        if (job := self.job(run.job)) is None:
            return "job_missing"
        author = run.requested or (trigger.changed if trigger else None)
        allow, stored = self.tenant.spec.allow, self.find(Job, run.job)
        aliases = self.catalogue.aliases
        if author and not author.admin and objection_to_use(allow, run.job, stored, aliases):
            return "not_allowed"
        return job


def related(record: Record) -> Iterator[Key]:
    """What else must be read before deciding about a record."""
    pk = record.pk
    match record:
        case Tenant():
            jobs = (Line.named(name).job for name in record.lines)
            yield from (Job.key_for(pk, job) for job in jobs if job)
        case Booking():
            yield from record.keys
            yield from (Key(pk, sk) for sk in record.related)
        case Trigger():
            yield Job.key_for(pk, record.spec.job)
            yield from (Run.key_for(pk, name) for name in record.open_runs)
            if record.spec.calendar:
                yield Calendar.key_for(pk, record.spec.calendar)
            if record.held_by:
                yield EndedPause.key_for(SYSTEM, record.held_by)
        case Run():
            yield Job.key_for(pk, record.job)
            if record.trigger:
                yield Trigger.key_for(pk, record.trigger)
            if record.wait:
                yield Wait.key_for(pk, record.wait)
        case Slot():
            yield from (Run.key_for(pk, name) for name in record.runs)
        case Wait():
            yield Run.key_for(pk, record.run)
