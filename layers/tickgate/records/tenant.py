"""A tenant, and what it has defined."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated

from pydantic import Field

from tickgate.base.times import EPOCH, SECOND
from tickgate.base.tokens import digest, fraction
from tickgate.models import JobSpec, Missed, Pause, Stamp, TenantSpec, TriggerSpec
from tickgate.records.draft import ANY_VERSION
from tickgate.records.record import DUE_SHARDS, HISTORY, Address, Entry, Key, Record
from tickgate.schedules.specs import Exclusions

QUEUES_AGENDA = "queues"


def needing_attention(scheduler: str, shard: int) -> str:
    return f"#attention#{scheduler}#{shard}"


@dataclass(kw_only=True)
class Tenant(Record):
    """Every round checks and replaces this record, so a tenant's rounds take effect in turn."""

    KIND = "TENANT"

    spec: TenantSpec
    changed: Stamp
    incarnation: str
    pause: Pause | None = None
    pause_unused: bool = False
    """Its pause has held no trigger, so a resume has none to look for."""
    deleting: bool = False
    queue_url: str | None = None
    """Where its dispatches go now: its own queue while Lambda polls that, or None for the pool."""
    has_queue: bool = False
    """Its own queue has been made, polled or not."""
    traffic: tuple[int, int] = (0, 0)
    """When its latest stretch of steady work began, and when that lapses, in epoch seconds."""
    busy_until: datetime = EPOCH
    """Its own queue should be polled until then."""

    lines: dict[str, int] = field(default_factory=dict)
    """How many runs wait in each line."""
    heads: dict[str, str] = field(default_factory=dict)
    """For each line, a turn that is no later than that of its first run."""
    regrouped: int = 0
    """How often a stored job has changed what it lines up by."""
    asked: dict[str, bool] = field(default_factory=dict)
    """For each lane that it has ever waited in, whether it is now in those shared limits' lines."""
    room_kept_until: datetime = EPOCH
    """It had no room at its turn for a shared limit, so its later runs leave it some until then."""
    uses_priorities: bool = False
    starting: list[str] = field(default_factory=list)
    """Slots that count against the rate limit, and have not been seen to start."""
    starts: list[tuple[int, int]] = field(default_factory=list)
    """The rate limit's window, as (epoch ms, count)."""
    busy_at: datetime = EPOCH
    """When a round last took a slot or changed a line."""
    lately_taken: list[str] = field(default_factory=list)
    """The first few slots taken since the tenant came on the agenda."""
    only_slot: str | None = None
    """The token of a slot that is all that keeps the tenant on the agenda."""
    lateness_ms: int | None = None
    """Of the latest run that a round admitted."""
    rest_until: datetime = EPOCH
    """No slot is taken before this, because a limit has just been lowered."""
    paced_until: datetime = EPOCH
    """No further page of a flood is taken before this, to leave capacity for check-ins."""
    flood_priority: int | None = None
    """No run that the flood has yet to reach has a higher priority."""
    damaged_slots: dict[str, datetime] = field(default_factory=dict)
    """When each was first found damaged, by name and version."""
    repaired_at: datetime = EPOCH
    """When a damaged item last set off a walk through its runs and triggers."""
    audit_at: datetime | None = None
    """When a round should next look at its slots and lines. This is how a lost run is found."""
    held_by: str | None = None
    """What its lines wait for: the id of a pause, or the manifest's revision."""

    @property
    def address(self) -> Address:
        return Address.of(self.pk)

    @property
    def revision(self) -> str:
        return digest(self.incarnation, self.deleting, self.spec.timezone)[:16]

    @property
    def due_list(self) -> str:
        """The list of the agenda that holds whatever it has due."""
        return DUE_SHARDS[self._shard]

    @property
    def waiting(self) -> int:
        return sum(self.lines.values())

    @property
    def provisioning(self) -> bool:
        return self.spec.queue == "dedicated" and not (self.has_queue or self.queue_url)

    @property
    def needs_attention(self) -> bool:
        return bool(self.lines or self.pause or self.deleting or self.provisioning)

    @property
    def entry(self) -> Entry | None:
        return None if self.deleting else self._due(self.audit_at, self.held_by)

    @property
    def history(self) -> str | None:
        listed = needing_attention(self.address.scheduler, self._shard)
        return listed if self.needs_attention else None


@dataclass(kw_only=True)
class Revision(Record):
    """Replaced whenever the tenant's settings are, so that an edit can be conditional on them.

    A condition on the tenant itself would conflict with each of its rounds.
    """

    KIND = "REVISION"

    of: str
    """The `Tenant.revision` that it was written with."""


@dataclass(kw_only=True)
class Provision(Record):
    """What a tenant has, or is about to have, on AWS. Names are written before they are used."""

    KIND = "PROVISION"
    BUSY = "busy"
    ERASE = "erase"

    look_at: datetime | None
    claimed: str | None = None
    """The token of the provisioner at work on it, until `look_at`."""
    queue_name: str | None = None
    retiring: bool = False
    """The queue is on its way out, and is not to be used again."""
    unmapped: bool = False
    """The queue is known to have no mapping. This is cleared before one is made."""
    drained_at: datetime = EPOCH
    """Its mapping stays until then, for dispatches that were on their way."""

    @classmethod
    def reminder(cls, pk: str, name: str, at: datetime) -> "Provision":
        """An item beside the tenant's own, `BUSY` or `ERASE`, that only calls the provisioner.

        It is written unread, and its name tells the tick what kind of chore it is.
        """
        return cls(pk=pk, name=name, look_at=at, version=ANY_VERSION)

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at) or Entry(QUEUES_AGENDA, EPOCH)


@dataclass(kw_only=True)
class Replan(Record):
    """A walk through the tenant's triggers, after a change of zone or calendar, or damage."""

    KIND = "REPLAN"

    look_at: datetime
    cursor: str | None = None
    last_pass: bool = False
    """A trigger that was being written just then can escape the first pass, so there are two."""
    refile: bool = False
    """A booking may have been lost, so each trigger is written, to take a place of its own."""
    check_runs: bool = False
    """A run may have lost its slot or its trigger, so the runs are walked first."""

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at)


@dataclass(kw_only=True)
class Job(Record):
    KIND = "JOB"

    spec: JobSpec
    changed: Stamp


@dataclass(kw_only=True)
class Calendar(Record):
    KIND = "CALENDAR"

    spec: Exclusions
    changed: Stamp
    counted_since: datetime = EPOCH
    """When it was made, if a `Count` of the triggers that use it was begun then."""


@dataclass(kw_only=True)
class Trigger(Record):
    KIND = "TRIGGER"

    spec: TriggerSpec
    changed: Stamp
    created_at: datetime
    incarnation: str
    """Tells this trigger from a deleted one of the same name."""
    series: str
    """Seeds run ids and jitter. New with the trigger, and whenever a one-shot is set again."""
    zone: str
    """The tenant's time zone when `next_at` was worked out."""
    watched_since: datetime
    """When its last pause or outage ended. Occurrences before this may be misfires."""
    unwatched_since: datetime | None = None
    """When the pause that holds it began."""
    spared: list[tuple[datetime, datetime]] = field(default_factory=list)
    """Stretches before `watched_since` whose occurrences only waited, and are no misfires."""
    saved_at: datetime | None = None
    """When its schedule was last changed, if it has been."""

    next_at: datetime | None = None
    """The next occurrence, before jitter."""
    owed: datetime | None = None
    """The latest occurrence that was due when the schedule was changed."""
    owed_rest: Missed | None = None
    last_at: datetime | None = None
    last_run: str | None = None
    open_runs: list[str] = field(default_factory=list)
    """Runs not yet seen to finish, oldest first. All but the first wait their turn.

    An executor never writes a trigger, so a finished run stays here until the next firing.
    """
    blocked: bool = False
    """Enough runs wait their turn already. It goes on when the first of them finishes."""
    look_at: datetime | None = None
    """A round should look at its open runs, whether or not an occurrence is due."""
    backfills: list[tuple[datetime, datetime, datetime]] = field(default_factory=list)
    """The first and last occurrence, and the time, of each backfill from before its creation."""
    pause: Pause | None = None
    pause_unused: bool = False
    """Its pause has held no run, so a resume has none to look for."""
    held_by: str | None = None
    error: str | None = None
    booked: Annotated[bool, Field(exclude=True)] = False
    """For this one write: a booking has its place on the agenda."""

    def jittered(self, occurrence: datetime) -> datetime:
        if not self.spec.jitter:
            return occurrence
        share = fraction(self.series, occurrence.timestamp())
        return occurrence + (self.spec.jitter * share) // SECOND * SECOND

    @property
    def fire_at(self) -> datetime | None:
        occurrence = self.owed or self.next_at
        return occurrence and self.jittered(occurrence)

    @property
    def priority(self) -> int:
        return self.spec.priority

    @property
    def entry(self) -> Entry | None:
        if self.look_at:
            return self._due(self.look_at)
        if self.pause or self.error or self.booked or (self.blocked and not self.held_by):
            return None
        return self._due(self.fire_at, self.held_by)


@dataclass(kw_only=True)
class Booking(Record):
    """One place on the agenda for triggers that are due together, named `token#count`.

    A trigger that is written again takes a place of its own, so nothing else need know of this.
    """

    KIND = "BOOKING"

    at: datetime
    triggers: list[str]
    priority: int = 0
    related: list[str]
    """The sort keys of what a round will want with them, so that it can read all at once."""

    @classmethod
    def items_behind(cls, sk: str) -> int:
        """How many items a sort key of any kind stands for, at most."""
        count = sk.rpartition("#")[2]
        return int(count) if sk.startswith(cls.KIND) and count.isdecimal() else 1

    @property
    def keys(self) -> list[Key]:
        return [Trigger.key_for(self.pk, name) for name in self.triggers]

    @property
    def entry(self) -> Entry | None:
        return self._due(self.at)


@dataclass(kw_only=True)
class Change(Record):
    """An edit or the end of a pause, named `subject#time`, kept for `explain`."""

    KIND = "CHANGE"

    by: Stamp
    lifted: Pause | None = None
    before: TriggerSpec | None = None

    @property
    def expires_at(self) -> datetime:
        return self.by.at + HISTORY
