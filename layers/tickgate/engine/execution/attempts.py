"""The one loop that performs runs, whether they came in slots or in a timer.

Each slot's remote target is called at once. Python jobs follow one another, each with the worker to
itself, and those not yet reached are handed back as soon as one is slow.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from math import inf
from typing import Generic, NamedTuple, TypeVar

from tickgate.base.times import format_duration
from tickgate.engine.engine import Engine
from tickgate.engine.execution.batch import Attempted, Batch, Launched
from tickgate.engine.execution.lengths import Lengths
from tickgate.errors import Unavailable
from tickgate.models import JobSpec
from tickgate.policy.audit import FRESH, GRACE
from tickgate.policy.lifecycle import LOST
from tickgate.policy.state import TenantState
from tickgate.records import Address, Key, Run, Snapshot, Tenant
from tickgate.worker.interface import Caller, Worker
from tickgate.worker.results import Inventory, Result

FRESH_S = FRESH.total_seconds()
LAUNCH_WITHIN_S = 1
"""Runs that have not been launched this long after the first Python job are handed back."""

B = TypeVar("B", bound=Batch)


class Environment(NamedTuple):
    """What lasts from one invocation to the next."""

    engine: Engine
    worker: Worker
    caller: Caller
    lengths: Lengths


class Execution(ABC, Generic[B]):
    """One executor's work on one message."""

    def __init__(self, environment: Environment) -> None:
        self.engine, self.worker, self.caller, self.lengths = environment
        self.clock, self.inventory = self.engine.clock, Inventory()
        self.batches: list[B] = []
        """Those that have yet to finish."""
        self.in_worker: B | None = None
        self.launches, self.launch_until_s = 0, inf
        self.shared = False
        """There is more than one run."""
        self.slow = False
        """A Python job has kept others waiting, so they do not share an invocation again."""

    @abstractmethod
    def work(self) -> None:
        """Take the runs, and `perform` them."""

    @abstractmethod
    def read(self, batches: list[B]) -> None:
        """Bring their states up to date, through `survey`."""

    @abstractmethod
    def write(self, batches: list[B]) -> None:
        """Check in for those that are running, finish the others, and set each `write_s`."""

    def survey(self, batches: list[B], keys: Iterable[Key], items: Snapshot) -> None:
        """These items and the batches' tenants, in one request."""
        read_s, keys = self.clock.monotonic_s(), [*(Tenant.key_for(b.pk) for b in batches), *keys]
        system, _ = self.engine.system.survey(Address.of(batches[0].pk).scheduler, keys, into=items)
        for batch in batches:
            batch.read_s, batch.state, tenant = read_s, None, items[Tenant.key_for(batch.pk)]
            if isinstance(tenant, Tenant) and not tenant.deleting:
                pause = system.pause_over(tenant)
                batch.state = TenantState(self.clock.now(), tenant, items, system.catalogue, pause)

    def may_start(self, batch: B, state: TenantState, run: Run) -> JobSpec | None:
        job = state.may_start(run)
        if not isinstance(job, JobSpec):
            batch.refused[run.name] = job
            return None
        code = state.catalogue.code_behind(run.job, job)
        if code and code not in self.inventory.jobs and not self.inventory.error:
            batch.refused[run.name] = None
            return None
        return None if state.pause else job

    def perform(self) -> None:
        """Until every batch has finished."""
        runs, now = [run for batch in self.batches for run in batch.waiting], self.clock.now()
        # Another clock admitted these runs, and may be ahead of this one.
        if (due_at := max((run.due_at or run.scheduled_for for run in runs), default=now)) > now:
            self.clock.sleep(min(due_at - now, GRACE))
        self.shared = len(runs) > 1
        try:
            while self.batches:
                self._step()
        except Exception:
            for batch in (batch for batch in self.batches if batch.running):
                self.stop(batch, LOST)  # Or it would go on into the next invocation.
            raise

    def _step(self) -> None:
        for batch in self.batches:
            while batch.waiting and not (batch.running or self.in_worker):
                self._launch_next(batch)
                if not (batch.waiting or batch.running):
                    batch.write_s = -inf
        if not self.in_worker:
            self.worker.rest()
        if due := self._due_to_write():
            self.write(due)
            self._extend()
        if self.batches:
            self._wait()

    # Launching.

    def _launch_next(self, batch: B) -> None:
        if not (state := self._fresh_state(batch)):
            batch.waiting.clear()
            return
        run = batch.waiting.popleft()
        if (job := self.may_start(batch, state, run)) is None:
            return
        launched = Launched.of(state, run, job, self.clock)
        if launched.code and any(each.running for each in self.batches):
            return  # It was a remote target when it was sent.
        batch.running, batched = launched, bool(launched.code) and self.shared
        self.launches, now_s = self.launches + 1, self.clock.monotonic_s()
        self.engine.telemetry.started(run, launched.started_at, batched)
        if batched or batch.prompt:
            batch.write_s = now_s + FRESH_S
        if launched.code:
            self.in_worker = batch
            self.launch_until_s = min(self.launch_until_s, now_s + LAUNCH_WITHIN_S)
            self.worker.start(launched.task, batch.deadline_s)
        else:
            self.caller.start(launched.task, batch.lease_ends_s)

    def _fresh_state(self, batch: B) -> TenantState | None:
        """None if the rest of the batch is not to be launched here."""
        if self.clock.monotonic_s() >= self.launch_until_s:
            return None
        if self.clock.monotonic_s() >= batch.read_s + FRESH_S:
            try:
                self.read([each for each in self.batches if each.waiting])
            except Unavailable:
                self.launch_until_s = -inf
                return None
        now_s = self.clock.monotonic_s()
        # The first run's start was written before that read, so no pause or cancellation can
        # have been answered before it. A later run has only the read to rest on.
        if self.launches and now_s >= batch.read_s + FRESH_S:
            self.launch_until_s = -inf
            return None
        return batch.state if now_s < batch.lease_ends_s else None  # Or it may be another's by now.

    # Watching.

    def _due_to_write(self) -> list[B]:
        """Between quick Python jobs nothing is written, so that one write serves them all."""
        now_s, working = self.clock.monotonic_s(), self.in_worker
        if working and working.running and self.shared and not self.slow:
            if now_s < working.write_s:
                return []
            self.slow, self.launch_until_s = True, -inf
            for batch in self.batches:
                batch.waiting.clear()
                batch.write_s = -inf
            self.lengths.note_slow(working.running.code or "")
        return [batch for batch in self.batches if batch.write_s <= now_s]

    def _extend(self) -> None:
        for batch in self.batches:
            if batch is self.in_worker:
                self.worker.extend(batch.deadline_s)
            elif batch.running:
                self.caller.extend(batch.running.task, batch.lease_ends_s)

    def _wait(self) -> None:
        """Until an attempt ends or a write is due, and stop any attempt that is out of time."""
        running = {id(batch.running.task): batch for batch in self.batches if batch.running}
        watched = [self.in_worker] if self.in_worker and not self.slow else self.batches
        until_s = min(min(batch.write_s, batch.timeout_s) for batch in watched)
        if not self.in_worker:
            for task, ended in self.caller.wait(until_s):
                self._ended(running[id(task)], ended)
        elif result := self.worker.wait(until_s):
            self._ended(self.in_worker, result)
        for batch in running.values():
            if batch.running and self.clock.monotonic_s() >= batch.deadline_s:
                error = "stopped, because the lease was not renewed"
                self.stop(batch, Result(outcome="lost", error=error))

    def stop(self, batch: B, result: Result) -> None:
        assert batch.running
        if batch is self.in_worker:
            result = result.model_copy(
                update={"progress": self.worker.progress(batch.running.task)}
            )
            self.worker.kill()
        else:
            self.caller.stop(batch.running.task)
        self._ended(batch, result)

    def _ended(self, batch: B, result: Result) -> None:
        launched, batch.running, now_s = batch.running, None, self.clock.monotonic_s()
        assert launched
        if result.outcome == "lost" and now_s >= launched.timeout_s:
            error = f"timed out after {format_duration(launched.job.timeout)}"
            result = Result(outcome="timed_out", error=error)
        if launched.tenants_own:
            result.public_error = result.error
        if result.unfit:
            batch.refused[launched.run.name], batch.unfit[launched.run.name] = None, result.unfit
        else:
            batch.attempted[launched.run.name] = Attempted(launched, result, self.clock.now())
        if not batch.waiting:
            batch.write_s = -inf
        if batch is self.in_worker:
            self.in_worker = None
            self._after_job(launched, result)

    def _after_job(self, launched: Launched, result: Result) -> None:
        if launched.code and result.elapsed is not None:
            self.lengths.note(launched.code, result.elapsed)
        if result.outcome in ("lost", "timed_out"):
            self.launch_until_s = -inf
        elif result.left_behind and any(batch.waiting for batch in self.batches):
            self.worker.prepare()  # That job has cost the worker its process.
