"""Schedulers, tenants and their keys."""

from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt, model_validator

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


class TenantRequest(TenantSpec):
    """A setting that is left out, or is null, is the plan's, or else the default."""

    plan: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _leave_out_nulls(cls, value: object) -> object:
        return _without_nulls(value, TenantRequest)

    @property
    def overrides(self) -> dict[str, Any]:
        """Exactly the settings that were given."""
        return _pruned(self.model_dump(mode="json", exclude_unset=True, exclude={"plan"}))


_NESTED: dict[str, type[Model] | None] = {"limits": Limits, "allow": Allow, "groups": None}


def _without_nulls(value: object, kind: type[Model] | None) -> object:
    """A misspelt field keeps its null, to be refused. The names of groups have no `kind`."""
    if not isinstance(value, dict):
        return value
    return {
        name: _without_nulls(each, _NESTED[name]) if kind and name in _NESTED else each
        for name, each in value.items()
        if each is not None or (kind and name not in kind.model_fields)
    }


def _pruned(settings: dict[str, Any]) -> dict[str, Any]:
    inner = {name: _pruned(v) if isinstance(v, dict) else v for name, v in settings.items()}
    return {name: value for name, value in inner.items() if value not in ({}, None)}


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
    """Its settings are those in force."""

    id: str
    plan: str | None = None
    overrides: dict[str, Any] = {}
    """The settings that it was given itself."""
    plan_error: str | None = None
    """Why it lacks some of its plan."""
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
