"""What a job sees when it runs."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, NoReturn

from tickgate.base.times import DurationLike, InstantLike
from tickgate.models import Missed, Progress, Run
from tickgate.models.runs import LONGEST_NOTE

if TYPE_CHECKING:
    import boto3

    from tickgate.client import TenantClient
    from tickgate.client.options import DebounceLike
    from tickgate.jobs.declaring import JobLike


def _lacking(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: object) -> NoReturn:
        raise RuntimeError(f"this Context was made without {what}; use the `tickgate` fixture")

    return refuse


@dataclass(frozen=True, kw_only=True)
class Context:
    """A job's first argument. The defaults let a unit test make one by hand."""

    tenant: str
    scheduler: str = "default"
    job: str = "test"
    """The name that the function is declared under, whichever name the run used."""
    trigger: str | None = None
    run_id: str = "test"
    attempt: int = 1
    scheduled_for: datetime = field(default_factory=lambda: datetime.now(UTC))
    missed: Missed | None = None
    """The earlier occurrences that were merged into this run."""
    recovering: bool = False
    """The last attempt was lost, and may have done some or all of the work."""
    checkpoint: Any = None
    logger: logging.Logger = field(default_factory=lambda: logging.getLogger("job"))
    session: Callable[[], "boto3.Session"] = field(default=_lacking("a `session`"), repr=False)
    children: Callable[[str], "TenantClient"] = field(default=_lacking("a scheduler"), repr=False)
    """By scheduler: the client through which this attempt enqueues."""
    on_progress: Callable[[Progress], None] = field(default=lambda _: None, repr=False)
    monotonic_s: Callable[[], float] = field(default=time.monotonic, repr=False)
    deadline_s: float = field(default_factory=lambda: time.monotonic() + 300, repr=False)

    @property
    def remaining(self) -> timedelta:
        """How long until this attempt is stopped."""
        return timedelta(seconds=max(0, self.deadline_s - self.monotonic_s()))

    @property
    def aws(self) -> "boto3.Session":
        """A session of the job role, tagged with the tenant."""
        return self.session()

    def progress(self, done: float, total: float | None = None, note: str | None = None) -> None:
        """Say how far the run has got. It makes no request, so call it as often as you like."""
        note = note and note.encode(errors="backslashreplace").decode()[:LONGEST_NOTE]
        self.on_progress(Progress(done=done, total=total, note=note))

    def enqueue(
        self,
        job: "JobLike",
        *,
        data: Mapping[str, Any] | None = None,
        at: InstantLike | None = None,
        delay: DurationLike | None = None,
        key: str | None = None,
        priority: int | None = None,
        debounce: "DebounceLike | None" = None,
        scheduler: str | None = None,
    ) -> Run:
        """A run for this tenant. An attempt that is repeated gets the same run again."""
        children = self.children(scheduler or self.scheduler)
        return children.enqueue(
            job, data=data, at=at, delay=delay, key=key, priority=priority, debounce=debounce
        )

    def enqueue_many(
        self,
        jobs: Iterable["JobLike"],
        *,
        at: InstantLike | None = None,
        delay: DurationLike | None = None,
        key: str | None = None,
        priority: int | None = None,
        scheduler: str | None = None,
    ) -> list[Run]:
        """As `enqueue`, 25 to a request."""
        children = self.children(scheduler or self.scheduler)
        return children.enqueue_many(jobs, at=at, delay=delay, key=key, priority=priority)
