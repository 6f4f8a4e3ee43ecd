"""Triggers, calendars, and the questions one can ask about a schedule."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from tickgate.base.times import MINUTE, Duration, Instant, format_instant
from tickgate.base.validation import Model
from tickgate.models.envelopes import FromPlan, Pause, Problem, Stamp
from tickgate.models.fields import Data, Name, Priority
from tickgate.models.runs import Run
from tickgate.schedules.specs import Exclusions, Schedule

Misfire = Literal["fire_once", "fire_all", "skip"]
Overlap = Literal["buffer_one", "buffer_all", "allow", "skip", "cancel_previous"]


class TriggerSpec(Model):
    job: Name
    schedule: Schedule
    data: Data = {}
    start_at: Instant | None = None
    end_at: Instant | None = None
    calendar: Name | None = None
    misfire: Misfire = "fire_once"
    misfire_after: Duration = 5 * MINUTE
    overlap: Overlap = "buffer_one"
    jitter: Duration = timedelta(0)
    priority: Priority = 0
    paused: StrictBool = False

    @model_validator(mode="after")
    def _starts_before_it_ends(self) -> Self:
        if self.start_at and self.end_at and self.end_at < self.start_at:
            raise ValueError(
                f"expected end_at to be after start_at, got {format_instant(self.end_at)}"
            )
        return self


class Trigger(FromPlan, TriggerSpec):
    name: str
    state: Literal["active", "paused", "finished", "error"]
    description: str
    next_fire_at: Instant | None
    last_run: Run | None
    pause: Pause | None
    error: str | None
    created_at: Instant
    """What `every` counts from, where there is no `start_at`."""
    schedule_saved_at: Instant
    """What an RRULE counts from, where there is no `DTSTART` or `start_at`."""
    changed: Stamp
    etag: str


class BrokenTrigger(Model):
    """A stored trigger that this release cannot read."""

    name: str
    state: Literal["error"]
    error: str


class NamedTrigger(TriggerSpec):
    name: Name


class BulkRequest(Model):
    items: Annotated[
        list[Any],
        Field(max_length=100, json_schema_extra={"items": {"type": "object"}}),
    ]
    """Each is a trigger with a `name`, and is judged by itself."""
    dry_run: StrictBool = False


class BulkResult(Model):
    name: str | None
    result: Literal["created", "updated", "unchanged", "refused"]
    status: int
    next_fire_at: Instant | None = None
    error: Problem | None = None


class BulkAnswer(Model):
    items: list[BulkResult]


class Calendar(FromPlan, Exclusions):
    name: str
    changed: Stamp
    etag: str


class BackfillRequest(Model):
    """Both ends are included."""

    start: Instant = Field(alias="from")
    end: Instant = Field(alias="to")


class Backfill(Model):
    created: int
    existing: int
    runs: list[str]


class PreviewRequest(Model):
    schedule: Schedule
    after: Instant | None = None
    count: Annotated[StrictInt, Field(ge=1, le=100)] = 5


class Explanation(Model):
    at: Instant
    cause: Literal[
        "ran",
        "limit",
        "overlap",
        "misfire",
        "paused",
        "cancelled",
        "job_missing",
        "not_allowed",
        "calendar",
        "edited",
        "not_scheduled",
        "upcoming",
        "pending",
        "error",
        "expired",
    ]
    detail: str
    run: Run | None = None
    by: Stamp | None = None
