"""The transient scheduler: one-shot timers that live only as delayed messages."""

from collections import deque
from collections.abc import Iterable

from tickgate.base.times import MINUTE, SECOND
from tickgate.engine.engine import Engine
from tickgate.engine.execution.attempts import Environment, Execution
from tickgate.engine.execution.batch import Batch
from tickgate.engine.queues import LONGEST_DELAY_S, OutgoingMessage
from tickgate.errors import Unavailable
from tickgate.policy import lifecycle
from tickgate.policy.audit import LEASE
from tickgate.records import Draft, Job, Run, Snapshot, Tenant
from tickgate.records.draft import copied
from tickgate.records.messages import Delivery, Timer

LONGEST = LONGEST_DELAY_S * SECOND
HIDDEN_FOR = 4 * LEASE
"""How soon the queue delivers a timer again, once its executor has stopped asking it not to."""


def send(engine: Engine, pk: str, incarnation: str, batches: Iterable[list[Run]]) -> None:
    """Unlike a hint, this raises if the queue does not take it."""
    timers = (Timer(pk=pk, incarnation=incarnation, runs=runs) for runs in batches)
    engine.queues.send(OutgoingMessage(timer, timer.runs[0].look_at) for timer in timers)


class TimerExecution(Execution[Batch]):
    """If it raises or dies, the queue delivers the message again."""

    def __init__(self, environment: Environment, timer: Timer, delivery: Delivery) -> None:
        super().__init__(environment)
        self.timer, self.delivery = timer, delivery
        self.runs = {Batch(pk=timer.pk, waiting=deque([run])): run for run in timer.runs}

    def work(self) -> None:
        self._keep_hidden(self.runs)
        runs, now = self.timer.runs, self.clock.now()
        if runs[0].look_at and runs[0].look_at > now:  # It is further off than one delay reaches.
            return self._send([runs])
        if self.delivery.receives > 1:
            for run in runs:  # Any of them may have been run, and may have killed its executor.
                lifecycle.record_attempt(run, lifecycle.LOST, now, now)
                run.attempt += self.delivery.receives - 1
            if len(runs) > 1:
                return self._send([run] for run in runs)
        self.inventory = self.worker.prepare()
        try:
            self.read(list(self.runs))
        except Unavailable as error:
            # A new message, since the queue gives up on one that it has delivered five times.
            remedy = "it comes back shortly"
            self.engine.telemetry.fault("timer.put_off", self.timer.pk, error, remedy)
            # Less and less often, since each new message is another chance of a duplicate.
            runs[0].look_at = now + min(max((now - runs[0].scheduled_for) / 4, LEASE), MINUTE)
            return self._send([runs])
        self.batches = [batch for batch in self.runs if batch.state]
        return self.perform()

    def read(self, batches: list[Batch]) -> None:
        pk = self.timer.pk
        self.survey(batches, [Job.key_for(pk, self.timer.runs[0].job)], items := Snapshot())
        tenant = items.find(Tenant, pk)  # Raises if it is damaged, so that the timer is kept.
        if tenant and tenant.incarnation != self.timer.incarnation:
            for batch in batches:
                batch.state = None

    def write(self, batches: list[Batch]) -> None:
        running = [batch for batch in self.batches if batch.running]
        if any(batch.running for batch in batches):
            self._keep_hidden(running)
        try:
            self._finish([batch for batch in batches if not batch.running])
        except Unavailable:
            if not running:
                raise
            for batch in batches:
                batch.write_s = running[0].write_s

    def _keep_hidden(self, batches: Iterable[Batch]) -> None:
        """The queue's own timeout has to be as long as the longest job."""
        again_s = self.clock.monotonic_s() + LEASE.total_seconds()
        for batch in batches:
            batch.write_s = again_s
        try:
            self.engine.queues.hide_timer(self.delivery.receipt_handle, HIDDEN_FOR)
        except Unavailable as error:
            self.engine.telemetry.fault("timer.exposed", self.timer.pk, error, "it may run twice")

    def _finish(self, batches: list[Batch]) -> None:
        draft, runs = Draft(), {batch: copied(self.runs[batch]) for batch in batches}
        for batch, run in runs.items():
            batch.settle(draft, run, self.clock.now(), self.slow)
            run.attempts, run.public_errors = run.attempts[-1:], {}
        self._send([run] for run in runs.values() if not run.finished)
        self.batches = [batch for batch in self.batches if batch not in runs]
        self.engine.telemetry.report(draft.events)

    def _send(self, batches: Iterable[list[Run]]) -> None:
        send(self.engine, self.timer.pk, self.timer.incarnation, batches)
