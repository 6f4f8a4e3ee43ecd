"""Everything that users set, as histories, and everything that they asked for."""

# ruff: noqa: RUF009 (`history`, `histories` and `lists` make fields with factories)

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from math import inf
from typing import NamedTuple

from tests.simulation.model.history import History


def histories(first):
    return field(default_factory=lambda: defaultdict(lambda: History(first)))


def history(first):
    return field(default_factory=lambda: History(first))


def lists():
    return field(default_factory=lambda: defaultdict(list))


class Limited(NamedTuple):
    """What limits a job."""

    group: str | None = None
    concurrency: int | None = None
    concurrency_by: str | None = None
    shared: tuple = ()

    @property
    def options(self):
        *own, (_, shared) = self._asdict().items()
        return dict(own, shared_limits=list(shared))

    def within(self, declared):
        """A tenant's own job is no looser than the code that it calls."""
        return Limited(
            declared.group or self.group,
            min(filter(None, (self.concurrency, declared.concurrency)), default=None),
            (declared if declared.concurrency else self).concurrency_by,
            declared.shared,
        )


class Rate(NamedTuple):
    count: int
    per: int


class SharedLimit(NamedTuple):
    concurrency: int | None = None
    rate: Rate | None = None

    @property
    def body(self):
        return {"concurrency": self.concurrency, "rate": self.rate and self.rate._asdict()}

    @property
    def shut(self):
        return self.concurrency == 0 or bool(self.rate and not self.rate.count)


class StoredJob(NamedTuple):
    code: str | None
    """None for a remote target."""
    limited: Limited
    edit: int
    """Is in its data, as `stored`."""
    admin: bool

    def limited_under(self, manifest):
        """None if the code that it calls is gone."""
        if self.code not in (None, *manifest):
            return None
        return (
            self.limited.within(manifest[self.code])
            if self.code and not self.admin
            else self.limited
        )


class Call(NamedTuple):
    what: str
    asked: float
    answered: float
    status: int


@dataclass(eq=False)
class Trigger:
    """One life of a trigger's name. Its `number` is in its data, as `trigger`."""

    name: str
    number: int
    spec: History = history(None)
    """As it was sent, with `admin` for whose key sent it."""
    timing: History = history(None)
    paused: History = history(False)
    deleted: History = history(False)
    created_at: float = 0
    damaged_at: float = inf
    backfills: list = field(default_factory=list)
    seen_finished: list = field(default_factory=list)


@dataclass(eq=False)
class Tenant:
    """One life of a tenant's id. Its `number` is in all its data, as `tenant`."""

    id: str
    number: int
    scheduler: str = "default"
    settings: History = history(None)
    zone: History = history("UTC")
    paused: History = history(False)
    deleted: History = history(False)
    jobs: dict = histories(None)
    calendars: dict = histories(None)
    triggers: dict = field(default_factory=dict)
    """By number."""
    named: dict = field(default_factory=dict)
    """The latest trigger of each name."""
    operator_key: str | None = None
    leaving: bool = False
    """Its deletion has been asked for."""
    succeeded_at: float = inf
    """When the next tenant of its id was asked for."""

    requests: dict = field(default_factory=dict)
    """The body of each request for a direct run, by the number in its data."""
    acknowledged: dict = field(default_factory=dict)
    """The runs that answers named, by id."""
    keyed: dict = lists()
    """For each key, the calls that used it and the run that each gave."""
    debounced: dict = field(default_factory=lambda: defaultdict(dict))
    """For each job and debounce key, by the number of each request: its call, and its run."""
    cancels: dict = lists()
    retries: dict = lists()
    runs: dict = field(default_factory=dict)
    """Each run as it was last listed, by id."""
    shown: dict = field(default_factory=dict)
    """Its triggers as they were last listed, by name."""

    @property
    def pk(self):
        return f"{self.scheduler}#{self.id}"

    @property
    def path(self):
        return f"/v1/schedulers/{self.scheduler}/tenants/{self.id}"


@dataclass
class Story:
    plans: object
    """A `Plans`."""
    tenants: dict = field(default_factory=dict)
    """By number."""
    standby: dict = histories(False)
    """The default scheduler's pauses, by prefix."""
    shared: dict = histories(None)
    """Its shared limits, by name."""
    manifest: History = history({})
    code: History = history({})
    """The jobs that the executors have."""
    strict: History = history(False)
    """Whether those refuse a `size` that is text."""
    calls: list = field(default_factory=list)
    deploys: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    """Answers that the rules do not allow."""
    last_active: float = 0
    """When a user last had a request or a deploy under way."""
    numbers: count = field(default_factory=lambda: count(1))

    @property
    def living(self):
        """Those of the durable scheduler."""
        tenants = (each for each in self.tenants.values() if each.scheduler == "default")
        return [tenant for tenant in tenants if not tenant.leaving]
