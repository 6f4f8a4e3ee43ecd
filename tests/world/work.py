"""Jobs that take simulated time, and a record of what they saw."""

from copy import copy
from dataclasses import dataclass
from datetime import datetime

from tickgate import Abort, Jobs, Retry, Snooze
from tickgate.base.times import SECOND
from tickgate.models.targets import PythonTarget
from tickgate.policy.timing import INSTANT
from tickgate.worker.results import Result, Task
from tickgate_local.testing.workers import InlineWorker

jobs = Jobs()


def _work(ctx, *, seconds=0, fails=0, crashes=0, aborts=False, steps=1, **notes):
    """`seconds` and `crashes` are acted out by the worker."""
    if aborts:
        raise Abort("no such report")
    if ctx.attempt <= fails:
        raise RuntimeError(f"failure {ctx.attempt}")
    if (step := (ctx.checkpoint or 0) + 1) < steps:
        raise Snooze(1, checkpoint=step)


work = jobs.job("work", retry=Retry(jitter=False), timeout="14m")(_work)
once = jobs.job("once", retry=Retry(attempts=1), recover=False)(_work)
serial = jobs.job("serial", concurrency=1)(_work)
report = jobs.job("report", group="reports")(_work)
query = jobs.job("query", shared_limits=["db"], timeout="14m")(_work)
call = jobs.job("call", shared_limits=["vendor"])(_work)
both = jobs.job("both", shared_limits=["db", "vendor"])(_work)
keyed = jobs.job("keyed", concurrency=1, concurrency_by="customer", timeout="14m")(_work)
brief = jobs.job("brief", timeout="3s", retry=Retry(attempts=2, delay=1))(_work)


@dataclass
class Execution:
    task: Task
    started_at: datetime
    due_to_end_at: datetime
    killed_at: datetime
    """By the guard, unless the executor moves this on."""
    actor: object
    """The executor's invocation."""
    outcome: str | None = None
    remote: bool = False

    @property
    def ended_at(self):
        return min(self.due_to_end_at, self.killed_at)

    def __getattr__(self, name):
        return getattr(self.task, name)


class TimedWorker(InlineWorker):
    def __init__(self, like, clock, executions):
        super().__init__(like.jobs, copy(like.performer))
        self.clock, self.executions, self.current = clock, executions, None

    def start(self, task, deadline_s):
        super().start(task, deadline_s)
        now = self.clock.true_now
        end = now + task.data.get("seconds", 0) * SECOND
        deadline = max(now, self.clock.true_time_of(deadline_s))
        self.current = Execution(task, now, end, deadline, self.clock.actor)
        self.executions.append(self.current)

    def use(self, other_jobs):
        self.jobs = other_jobs

    def extend(self, deadline_s):
        if self.clock.true_now < self.current.killed_at:
            self.current.killed_at = self.clock.true_time_of(deadline_s)

    def wait(self, until_s):
        current, until = self.current, self.clock.true_time_of(max(until_s, 0))
        if (left := min(current.ended_at, until) - self.clock.true_now) > 0 * SECOND:
            self.clock.sleep(left)
        if self.clock.true_now < current.ended_at:
            return None
        if current.killed_at <= current.due_to_end_at:
            return Result(outcome="lost", error="killed by the guard")
        if current.attempt <= current.data.get("crashes", 0):
            return Result(outcome="lost", error="the worker exited")
        result = super().wait(until_s)
        current.outcome = "unfit" if result.unfit else result.outcome
        return result

    def kill(self):
        if self.current:
            self.current.killed_at = min(self.current.killed_at, self.clock.true_now)


class TimedCaller:
    """Acts out each call as the job `work`, by a worker of its own."""

    def __init__(self, new_worker, clock):
        self.new_worker, self.clock, self.calls = new_worker, clock, {}

    def start(self, task, deadline_s):
        worker = self.new_worker()
        worker.use(jobs)
        acted_out = task.model_copy(update={"target": PythonTarget(type="python", job="work")})
        worker.start(acted_out, self._finite(deadline_s))
        worker.current.remote = True
        self.calls[id(task)] = task, worker

    def extend(self, task, deadline_s):
        self.calls[id(task)][1].extend(self._finite(deadline_s))

    def _finite(self, deadline_s):
        """A timer has no lease."""
        return min(deadline_s, self.clock.monotonic_s() + 3600)

    def wait(self, until_s):
        ends = [worker.current.ended_at for _, worker in self.calls.values()]
        until = self.clock.true_time_of(max(until_s, self.clock.monotonic_s())) + INSTANT
        self.clock.sleep(min([*ends, until]) - self.clock.true_now)
        results = [(t, each.wait(self.clock.monotonic_s())) for t, each in self.calls.values()]
        return [(self.calls.pop(id(task))[0], result) for task, result in results if result]

    def stop(self, task):
        self.calls.pop(id(task))[1].kill()

    def stop_all(self):
        for task, _ in list(self.calls.values()):
            self.stop(task)


def peak(executions):
    """The most that were running at one instant."""
    spans = [(each.started_at, each.ended_at) for each in executions]
    return max((sum(a <= start < b for a, b in spans) for start, _ in spans), default=0)
