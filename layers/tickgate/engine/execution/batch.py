"""The runs of one slot or timer, and what an executor has made of them so far."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from typing import NamedTuple

from tickgate.base.clock import Clock
from tickgate.models import JobOptions, JobSpec
from tickgate.policy import lifecycle
from tickgate.policy.state import Obstacle, TenantState
from tickgate.records import Address, Draft, Job, Run, Slot
from tickgate.worker.results import Result, Task


class Launched(NamedTuple):
    run: Run
    job: JobSpec
    task: Task
    started_at: datetime
    timeout_s: float
    code: str | None
    """The declared job that it calls. None for a remote target."""
    tenants_own: bool
    """It is a remote target that the tenant wrote, so the tenant may read its errors."""

    @staticmethod
    def of(state: TenantState, run: Run, job: JobSpec, clock: Clock) -> "Launched":
        code, stored = state.catalogue.code_behind(run.job, job), state.find(Job, run.job)
        tenants_own = stored is not None and not (code or stored.changed.admin)
        timeout_s = clock.monotonic_s() + job.timeout.total_seconds()
        return Launched(
            run, job, _task_for(state, run, job), clock.now(), timeout_s, code, tenants_own
        )


class Attempted(NamedTuple):
    launched: Launched
    result: Result
    finished_at: datetime


@dataclass(eq=False, kw_only=True)
class Batch:
    """Its runs go one after another. Names that end in `_s` are on the monotonic clock."""

    pk: str
    waiting: deque[Run] = field(default_factory=deque)
    running: Launched | None = None
    attempted: dict[str, Attempted] = field(default_factory=dict)
    refused: dict[str, Obstacle | None] = field(default_factory=dict)
    """The runs that could not start. None: this executor's code lacks the job."""
    unfit: dict[str, str] = field(default_factory=dict)
    """Of those, the runs whose job it has, and what that has against their data."""
    state: TenantState | None = None
    """As last read. None if the runs are no longer this executor's to perform."""
    read_s: float = -inf
    """When that read began."""
    write_s: float = inf
    """When it must next check in, or try to finish."""
    lease_ends_s: float = inf
    """When its attempt must be dead, unless a check-in has succeeded since."""
    rated: bool = False
    """The tenant has a rate limit, so a round should hear at once when the job is launched."""
    prompt: bool = False
    """It counts against some rate, the tenant's or a shared one, so its first check-in is early."""

    @property
    def timeout_s(self) -> float:
        return self.running.timeout_s if self.running else inf

    @property
    def deadline_s(self) -> float:
        return min(self.timeout_s, self.lease_ends_s)

    def settle(
        self, draft: Draft, run: Run, now: datetime, slow: bool, rules: Slot | None = None
    ) -> None:
        """Record the run's attempt, or return it with no attempt spent."""
        # A run that was never reached goes back just as a paused one does.
        obstacle = self.refused.get(run.name, "paused")
        if done := self.attempted.get(run.name):
            options: Slot | JobOptions = rules or done.launched.job
            times = done.launched.started_at, done.finished_at
            lifecycle.conclude(draft, run, done.result, *times, options)
        elif run.cancelled or obstacle in ("paused", "trigger_deleted"):
            run.alone |= slow
            lifecycle.hand_back(draft, run, now)
        else:
            run.missing_in_executor, run.data_error = obstacle is None, self.unfit.get(run.name)
            lifecycle.miss_job(draft, run, now, obstacle or "job_missing")


def _task_for(state: TenantState, run: Run, job: JobSpec) -> Task:
    scheduler, tenant = Address.of(run.pk)
    return Task(
        scheduler=scheduler,
        tenant=tenant,
        trigger=run.trigger,
        run_id=run.name,
        job=run.job,
        target=job.target,
        data=job.data | run.data,
        attempt=run.attempt,
        scheduled_for=run.scheduled_for,
        missed=run.missed,
        recovering=run.recovering,
        checkpoint=run.checkpoint,
        timeout=job.timeout,
        snoozes=run.snoozes,
        incarnation=state.tenant.incarnation,
    )
