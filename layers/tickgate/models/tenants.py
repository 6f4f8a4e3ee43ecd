"""Schedulers, tenants and their keys."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt

from tickgate.base.times import SECOND, Duration, Instant, at_least
from tickgate.base.validation import Model
from tickgate.models.envelopes import Pause, PauseRequest, Stamp
from tickgate.models.fields import Concurrency, Id, Name
from tickgate.schedules.specs import Zone

Role = Literal["viewer", "operator", "admin"]
Count = Annotated[StrictInt, Field(ge=0, le=10**9)]
Weight = Annotated[StrictInt, Field(ge=1, le=100)]
Patterns = Annotated[list[Annotated[str, Field(max_length=512)]], Field(max_length=50)]


class SchedulerSpec(Model):
    store: Literal["durable", "transient"] = "durable"


class Scheduler(SchedulerSpec):
    name: str
    state: Literal["active", "paused"]
    pauses: list[Pause]
    tenants: int
    last_tick_at: Instant | None


class SchedulerResume(Model):
    prefix: Id | None = None


class SchedulerPause(SchedulerResume, PauseRequest):
    """Without a prefix, the whole scheduler stands by."""


class Rate(Model):
    count: Count
    per: Annotated[Duration, at_least(SECOND)]


class Limits(Model):
    """The first three hold work back. The last three are quotas, which refuse a write."""

    concurrency: Concurrency = 10
    rate: Rate | None = None
    groups: Annotated[dict[Name, Concurrency], Field(max_length=100)] = {}
    triggers: Count = 100_000
    backlog: Count = 1_000_000
    min_interval: Duration = SECOND


class Allow(Model):
    """What the tenant's own keys may use. `*` matches any text."""

    jobs: Patterns = []
    targets: Patterns = []


class TenantSpec(Model):
    limits: Limits = Limits()
    queue: Literal["dedicated", "pooled"] = "dedicated"
    timezone: Zone = "UTC"
    allow: Allow = Allow()
    weight: Weight = 1
    """Its part of a shared limit, in proportion to the others that wait for it."""


class Usage(Model):
    limit: int
    in_flight: int
    triggers: int
    waiting: int
    oldest_wait: float | None
    """Seconds since the longest-waiting run at the head of a line was due."""
    lateness: float | None
    """Seconds between due and admitted, for the latest run that was admitted."""
    own_queue: bool = False
    """Its runs go through its own queue just now, as a dedicated tenant's do while it is busy."""


class Tenant(TenantSpec):
    id: str
    state: Literal["provisioning", "active", "paused", "deleting"]
    pause: Pause | None
    usage: Usage
    changed: Stamp
    etag: str


class KeySpec(Model):
    role: Literal["viewer", "operator"]
    label: Annotated[str, Field(max_length=100)] | None = None


class AdminKeySpec(Model):
    label: Annotated[str, Field(max_length=100)] | None = None


class ApiKey(Model):
    id: str
    role: Role
    scheduler: str | None
    tenant: str | None
    label: str | None = None
    created: Stamp | None = None


class NewApiKey(ApiKey):
    key: str
    """Shown once. Only its hash is stored."""
