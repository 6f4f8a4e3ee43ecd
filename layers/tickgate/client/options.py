"""The keyword arguments of the client's writes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from tickgate import models
from tickgate.base.times import DurationLike, InstantLike
from tickgate.jobs import JobLike
from tickgate.models.triggers import Misfire, Overlap
from tickgate.schedules.specs import Exclusions, Schedule

RunLike = models.Run | str
DebounceLike = models.Debounce | Mapping[str, Any]


class TenantOptions(TypedDict, total=False):
    """None returns a setting to the plan's, or else to the default."""

    plan: str | None
    limits: models.Limits | Mapping[str, Any] | None
    queue: Literal["dedicated", "pooled"] | None
    timezone: str | None
    allow: models.Allow | Mapping[str, Any] | None
    weight: int | None


class PlanOptions(TypedDict, total=False):
    limits: models.Limits | Mapping[str, Any]
    queue: Literal["dedicated", "pooled"]
    timezone: str
    allow: models.Allow | Mapping[str, Any]
    weight: int
    triggers: Mapping[str, models.TriggerSpec | Mapping[str, Any]]
    """A trigger's `job` may be a declared job, or one that is bound, in place of its name."""
    jobs: Mapping[str, models.JobSpec | Mapping[str, Any]]
    calendars: Mapping[str, Exclusions | Mapping[str, Any]]


class TriggerOptions(TypedDict, total=False):
    start_at: InstantLike | None
    end_at: InstantLike | None
    calendar: str | None
    misfire: Misfire
    misfire_after: DurationLike
    overlap: Overlap
    jitter: DurationLike
    priority: int
    paused: bool


class TriggerChanges(TriggerOptions, total=False):
    job: JobLike
    schedule: Schedule | Mapping[str, Any]
    data: Mapping[str, Any] | None


class JobOptions(TypedDict, total=False):
    data: Mapping[str, Any]
    retry: models.Retry | Mapping[str, Any]
    timeout: DurationLike
    recover: bool
    group: str | None
    concurrency: int | None
    concurrency_by: str | None
    shared_limits: Sequence[str]
