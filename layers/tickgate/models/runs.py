"""Runs and their attempts."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, FiniteFloat, model_validator

from tickgate.base.times import Duration, Instant, format_duration
from tickgate.base.validation import Model
from tickgate.models.envelopes import Stamp
from tickgate.models.fields import Data, Name, Priority

FinalState = Literal["succeeded", "failed", "cancelled", "skipped"]
RunState = Literal["scheduled", "waiting", "reserved", "running", "retrying", FinalState]
Outcome = Literal["succeeded", "failed", "timed_out", "lost", "snoozed", "cancelled"]
Origin = Literal["schedule", "direct", "manual", "backfill"]
Reason = Literal[
    # Why it waits, or was skipped.
    "concurrency_limit",
    "group_limit",
    "rate_limit",
    "paused",
    "job_missing",
    "not_allowed",
    "overlap",
    "misfire",
    # Why it failed, or was cancelled.
    "attempts_exhausted",
    "aborted",
    "lost",
    "requested",
    "trigger_deleted",
]
ShownReason = Literal[Reason, "shared_limit"]
"""What holds a run in line is worked out when it is read, so this one is never stored."""


RUNS_PER_REQUEST = 25
"""With their keys, they fit in one transaction."""


class Debounce(Model):
    """Calls with one key, for one tenant and job, give one run with the last call's data."""

    key: Annotated[str, Field(min_length=1, max_length=256)]
    wait: Duration
    max_wait: Duration | None = None
    """From the first call. The default is ten times `wait`."""

    @property
    def longest(self) -> timedelta:
        return 10 * self.wait if self.max_wait is None else self.max_wait

    @model_validator(mode="after")
    def _can_wait_that_long(self) -> Self:
        if self.longest < self.wait:
            raise ValueError(
                f"expected max_wait to be at least wait, {format_duration(self.wait)}, "
                f"got {format_duration(self.longest)}"
            )
        return self


class RunRequest(Model):
    job: Name
    data: Data = {}
    at: Instant | None = None
    delay: Duration | None = None
    key: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    priority: Priority = 0
    debounce: Debounce | None = None

    @model_validator(mode="after")
    def _one_time(self) -> Self:
        times = [f"`{n}`" for n in ("at", "delay", "debounce") if getattr(self, n) is not None]
        if times[1:]:
            raise ValueError(f"expected {times[0]} or {times[1]}, got both")
        return self


class RunRequests(Model):
    items: Annotated[list[RunRequest], Field(min_length=1, max_length=RUNS_PER_REQUEST)]


class RetryRequest(Model):
    data: Data | None = None
    """Replaces the run's, whole."""


LONGEST_NOTE = 200


class Progress(Model):
    done: int | FiniteFloat
    total: int | FiniteFloat | None = None
    note: Annotated[str, Field(max_length=LONGEST_NOTE)] | None = None


class Missed(Model):
    """Occurrences that have no run of their own."""

    count: int
    first: Instant
    last: Instant


class Attempt(Model):
    number: int
    started_at: Instant
    finished_at: Instant | None = None
    outcome: Outcome | None = None
    error: str | None = None


class Run(Model):
    id: str
    tenant: str
    job: str
    trigger: str | None
    origin: Origin
    state: RunState
    reason: ShownReason | None
    scheduled_for: Instant
    missed: Missed | None
    next_attempt_at: Instant | None
    finished_at: Instant | None
    attempts: list[Attempt]
    data: dict[str, Any]
    priority: int
    key: str | None
    requested: Stamp | None
    cancelled: Stamp | None
    """Who asked to cancel it. A running attempt is stopped at its next check-in."""
    parent: str | None = None
    """The run whose job enqueued it."""
    progress: Progress | None = None
    result: Any = None
    result_dropped: bool = False
    """The job returned a value that was too large, or was not JSON."""
    data_error: str | None = None
    """Why the deployed job cannot take its data. It waits as if the job were missing."""
    shared_limit: str | None = None
    """The one that it waits for, if that is its reason."""
    shared_limit_error: str | None = None
    """Why that limit admits nothing at all, as when it does not exist."""
