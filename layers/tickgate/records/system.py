"""Records outside any tenant's partition."""

from dataclasses import dataclass, field
from datetime import datetime

from tickgate.base.times import EPOCH
from tickgate.models import Declaration, DeclaredJob, Pause, SchedulerSpec, Stamp
from tickgate.models.tenants import Role
from tickgate.records.record import SYSTEM, Entry, Record


@dataclass(kw_only=True)
class Scheduler(Record):
    KIND = "SCHEDULER"

    pk: str = SYSTEM
    spec: SchedulerSpec = field(default_factory=SchedulerSpec)
    pauses: list[Pause] = field(default_factory=list)

    @property
    def transient(self) -> bool:
        return self.spec.store == "transient"

    def pause_over(self, tenant: str) -> Pause | None:
        return next((pause for pause in self.pauses if tenant.startswith(pause.prefix or "")), None)


@dataclass(kw_only=True)
class Heartbeat(Record):
    KIND = "HEARTBEAT"

    pk: str = SYSTEM
    ticked_at: datetime
    planned_until: datetime
    up_since: datetime
    """The start of the present unbroken series of ticks."""
    down_since: datetime = EPOCH
    """The last tick before that series."""
    upgrade_from: str | None = ""
    """Where in the directory the upgrade goes on. The default is its start, and None its end."""
    upgraded_at: datetime = EPOCH
    """When that last began. Until then, release 0.1.0 may have been writing."""


@dataclass(kw_only=True)
class Manifest(Record):
    """The jobs declared in code, published by the executor so that nothing else imports it."""

    KIND = "MANIFEST"

    pk: str = SYSTEM
    jobs: dict[str, Declaration] = field(default_factory=dict)
    """By name, and by each alias."""
    aliases: dict[str, str] = field(default_factory=dict)
    revision: str = "0"
    """New whenever one of a job's limits changes, which may set waiting runs free."""
    described: str | None = None
    """The token of the `Descriptions` that were written with it."""


@dataclass(kw_only=True)
class Descriptions(Record):
    """The rest of the manifest. It is large, and only the API reads it, once for each deploy."""

    KIND = "DESCRIPTIONS"

    pk: str = SYSTEM
    token: str = ""
    jobs: list[DeclaredJob] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The module of each job that the code declares and never includes."""


@dataclass(kw_only=True)
class BatchSizes(Record):
    """The declared jobs that have been seen to be short. Only ever a hint."""

    KIND = "PACE"

    pk: str = SYSTEM
    batch_sizes: dict[str, int] = field(default_factory=dict)


@dataclass(kw_only=True)
class EndedPause(Record):
    """A pause, by id, that has ended. It stays until what the pause held has been woken."""

    KIND = "LIFT"

    pk: str = SYSTEM
    at: datetime
    look_at: datetime | None = None

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at)


@dataclass(kw_only=True)
class Listing(Record):
    """A tenant's line in its scheduler's directory, or on its plan's roster."""

    KIND = "LISTING"

    @staticmethod
    def partition(scheduler: str) -> str:
        return f"#tenants#{scheduler}"


@dataclass(kw_only=True)
class Credential(Record):
    """An API key, by id. Its partition is its scope."""

    KIND = "KEY"

    role: Role
    hash: str
    created: Stamp
    label: str | None = None
    incarnation: str | None = None
    """Its tenant's, so that a key does not come back to life with the tenant's id."""

    @staticmethod
    def partition(scheduler: str | None, tenant: str | None) -> str:
        return f"#keys#{scheduler or ''}#{tenant or ''}"
