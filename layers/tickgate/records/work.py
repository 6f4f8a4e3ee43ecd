"""Runs, the lines that they wait in, and the ledger of slots that lets them start."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, get_args

from tickgate.base.times import END_OF_TIME, epoch_ms
from tickgate.base.tokens import digest
from tickgate.base.validation import same_json
from tickgate.models import Attempt, Missed, Progress, Retry, Stamp, TriggerSpec
from tickgate.models.runs import FinalState, Origin, Reason, RunState
from tickgate.records.record import HISTORY, Address, Entry, Record

FINAL_STATES = get_args(FinalState)


def sortable(instant: datetime) -> str:
    return f"{epoch_ms(instant):011x}"


def run_id(at: datetime, *identity: object) -> str:
    """Ordered by time, and the same for the same occurrence whoever works it out."""
    return sortable(at) + digest(*identity)[:13]


def failures_agenda(scheduler: str) -> str:
    return f"failed#{scheduler}"


def history_of(pk: str, trigger: str) -> str:
    return f"{pk}#{trigger}"


@dataclass(kw_only=True)
class Run(Record):
    """Stays `reserved` while it runs: that it has started is written on its slot."""

    KIND = "RUN"

    job: str
    origin: Origin
    scheduled_for: datetime
    data: dict[str, Any] = field(default_factory=dict)
    priority: int = 0
    trigger: str | None = None
    incarnation: str | None = None
    """Its trigger's. The run is cancelled if that trigger goes before it starts."""
    missed: Missed | None = None
    missed_for: Reason | None = None
    request_key: str | None = None
    fingerprint: str | None = None
    """Of the request that gave it its key."""
    requested: Stamp | None = None
    tenant_incarnation: str | None = None
    """Of the tenant that it was requested for. A later tenant of that id never runs it."""
    parent: str | None = None
    """The run whose job enqueued it."""
    debounced: str | None = None
    """The name of the `Debounced` that leads to it, until it has a slot."""
    cancelled: Stamp | None = None

    state: RunState = "scheduled"
    reason: Reason | None = None
    look_at: datetime | None = None
    """When a round should next look at it. None in a slot or a line, which then stands for it."""
    held_by: str | None = None
    """The id of the pause that keeps it out of the tick's sight."""
    due_at: datetime | None = None
    """When its next attempt could have started, if nothing has held it since."""
    wait: str | None = None
    """The name of its place in line."""
    slot: str | None = None
    token: str | None = None
    """Its slot's."""
    alone: bool = False
    """Its batch turned out slow, so it is not put in a batch again."""
    followed: bool = False
    """Another run of its trigger waits for it, so it stays on the agenda when it finishes."""
    job_missing_since: datetime | None = None
    missing_in_executor: bool = False
    """The manifest lists its job and an executor lacked it, so only an attempt shows it is back."""
    data_error: str | None = None
    """What that executor had against its data, if it did have the job."""

    attempts: list[Attempt] = field(default_factory=list)
    public_errors: dict[int, str] = field(default_factory=dict)
    """By attempt: as much of its error as the tenant's keys may see."""
    attempt: int = 1
    failures: int = 0
    losses: int = 0
    snoozes: int = 0
    checkpoint: Any = None
    progress: Progress | None = None
    result: Any = None
    result_dropped: bool = False
    result_shared: bool = False
    finished_at: datetime | None = None

    @property
    def finished(self) -> bool:
        return self.state in FINAL_STATES

    @property
    def buffered(self) -> bool:
        return self.state == "waiting" and self.reason == "overlap"

    @property
    def lacks_job(self) -> bool:
        return self.state == "waiting" and self.reason in ("job_missing", "not_allowed")

    def should_follow(self, spec: TriggerSpec) -> bool:
        """Whether its trigger has been edited in a way that may mend what it lacks."""
        return spec.job != self.job or bool(self.data_error and not same_json(spec.data, self.data))

    @property
    def recovering(self) -> bool:
        return bool(self.attempts) and self.attempts[-1].outcome == "lost"

    @property
    def turn(self) -> str:
        """Sorts as the run is served: higher priority first, then oldest first."""
        return f"{5000 - self.priority}#{self.name}"

    @property
    def entry(self) -> Entry | None:
        if self.look_at is None and self.state == "failed" and self.finished_at:
            return Entry(failures_agenda(Address.of(self.pk).scheduler), self.finished_at)
        return self._due(self.look_at, self.held_by)

    @property
    def history(self) -> str | None:
        return self.trigger and history_of(self.pk, self.trigger)

    @property
    def expires_at(self) -> datetime | None:
        return self.finished_at + HISTORY if self.finished_at and not self.look_at else None


@dataclass(kw_only=True)
class Receipt(Record):
    """Remembers which run a request's `key` gave."""

    KIND = "RECEIPT"

    run: str
    fingerprint: str
    keep_until: datetime

    @staticmethod
    def name_for(key: str) -> str:
        return digest(key)[:32]

    @property
    def expires_at(self) -> datetime | None:
        return None if self.keep_until == END_OF_TIME else self.keep_until


@dataclass(kw_only=True)
class Debounced(Record):
    """Leads from a job and a debounce key to the run that further calls join.

    It goes, under that run's version, when the run gets a slot or ends.
    """

    KIND = "DEBOUNCED"

    run: str
    latest: datetime
    """No call moves the run past this."""


@dataclass(kw_only=True)
class Wait(Record):
    """A place in line, named `line#turn`."""

    KIND = "WAIT"

    job: str
    since: datetime

    @property
    def line(self) -> str:
        return self.name.partition("#")[0]

    @property
    def turn(self) -> str:
        return self.name.partition("#")[2]

    @property
    def run(self) -> str:
        return self.name.rpartition("#")[2]


@dataclass(kw_only=True)
class Seat(Record):
    """A slot's share of one claim's limit, named `claim#n`. It comes and goes with the slot."""

    KIND = "SEAT"


@dataclass(kw_only=True)
class Slot(Record):
    """The right to have one attempt in flight, named by a number below the tenant's limit.

    The limit is exact because only that many names exist. A counter would conflict and leak.
    """

    KIND = "SLOT"

    token: str
    """Tells this slot from the earlier and later ones of the same name."""
    job: str
    runs: list[str]
    """Run one after another. With none left, the slot waits for a round to free it."""
    resend_at: datetime
    sends: int = 1
    groups: list[str] = field(default_factory=list)
    """The names of its claims, limited or not, so that a new limit counts what already runs."""
    seats: list[str] = field(default_factory=list)
    lane: str = ""
    """The shared limits under which it may launch a job."""
    permits: list[tuple[str, str]] = field(default_factory=list)
    """The limit and the kind of each permit that it has yet to return."""
    retry: Retry = field(default_factory=Retry)
    recover: bool = True

    owner: str | None = None
    """The execution that has leased it. Any other that is sent the same slot leaves it alone."""
    started_at: datetime | None = None
    """Written with the lease, before the job is launched. From then on, the job may have run."""
    launched: bool = False
    """A check-in has set `started_at` to when the job was really launched."""
    lease_until: datetime | None = None
    stop: list[str] = field(default_factory=list)
    """Runs that were cancelled after the slot started."""
    progress: Progress | None = None
    """Of its first run, as of the last check-in."""

    def holds(self, run: Run) -> bool:
        return run.state == "reserved" and run.token == self.token
