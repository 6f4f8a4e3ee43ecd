"""Performing slots' runs: start them under leases, check in, and finish.

The slots of one message share each read and each write, whichever tenants they belong to.
"""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from math import inf

from tickgate.base.tokens import new_token
from tickgate.engine.engine import backoff_s
from tickgate.engine.execution.attempts import FRESH_S, Environment, Execution
from tickgate.engine.execution.batch import Batch
from tickgate.engine.together import Written, commit_each
from tickgate.errors import Unavailable
from tickgate.models import JobSpec
from tickgate.policy import audit, lifecycle
from tickgate.policy.asking import needs_wakes
from tickgate.policy.audit import GRACE, LEASE
from tickgate.policy.damage import repairing_walk
from tickgate.policy.state import TenantState, related
from tickgate.records import Draft, Key, Run, Slot, Snapshot, Tenant, Unreadable, UnreadableError
from tickgate.records.messages import Dispatch, SentSlot
from tickgate.records.shared import is_rated, limits_of
from tickgate.worker.results import Result

LEASE_S = LEASE.total_seconds()


@dataclass(eq=False, kw_only=True)
class SlotBatch(Batch):
    sent: SentSlot
    items: Snapshot | None = None
    """As last read or written. None after a write that did not commit."""
    leased_s: float = 0
    """When its latest lease was asked for. The lease counts from then, however late the reply."""
    checked_in: bool = False
    failed_writes: int = 0
    finish_by_s: float = inf

    @property
    def key(self) -> Key:
        return Slot.key_for(self.pk, self.sent.slot)


class SlotExecution(Execution[SlotBatch]):
    def __init__(self, environment: Environment, dispatch: Dispatch) -> None:
        super().__init__(environment)
        self.dispatch, self.owner = dispatch, new_token()

    def work(self) -> None:
        self.inventory = self.worker.prepare()
        batches = untaken = [SlotBatch(pk=sent.pk, sent=sent) for sent in self.dispatch.slots]
        for _ in self.engine.tries(5):
            untaken = self._start(untaken)
            kept_waiting = (self.clock.monotonic_s() > b.read_s + FRESH_S for b in self.batches)
            if not untaken or any(kept_waiting):
                break  # The audit sends again any that are left.
        self.batches.sort(key=batches.index)
        self.perform()

    # Reading.

    def read(self, batches: list[SlotBatch]) -> None:
        """The runs are not read again: a cancellation shows on the slot."""
        known = (each for batch in batches for each in (batch.items or {}).items())
        items = Snapshot({key: item for key, item in known if isinstance(item, Run)})
        keys = (key for batch in batches for run in batch.waiting for key in related(run))
        self.survey(batches, [*(batch.key for batch in batches), *keys], items)
        for batch in batches:
            batch.items = items

    def _read_runs(self, batches: list[SlotBatch], items: Snapshot) -> list[Run]:
        """Usually with no request. A message from release 0.1.0 may leave out some of the keys."""
        slots = filter(None, (self._mine(batch, items) for batch in batches))
        self.engine.store.read(keys := [key for slot in slots for key in related(slot)], into=items)
        for batch in batches:
            batch.items = items
        return [run for key in keys if isinstance(run := items[key], Run)]

    def _mine(self, batch: SlotBatch, items: Snapshot | None) -> Slot | None:
        """The slot, if it is still the one that was sent, and no other executor has it."""
        slot = items[batch.key] if items else None
        if isinstance(slot, Slot) and slot.token == batch.sent.token and slot.runs:
            return slot if slot.owner in (None, self.owner) else None
        return None

    def may_start(self, batch: SlotBatch, state: TenantState, run: Run) -> JobSpec | None:
        slot = self._mine(batch, state.items)
        wanted = slot and run.name in slot.runs and run.name not in slot.stop
        job = super().may_start(batch, state, run) if wanted else None
        # The job may have gained a shared limit, or a limit's audit have taken its permit back.
        return job if job and slot and set(job.shared_limits) <= set(limits_of(slot.lane)) else None

    # Starting.

    def _start(self, batches: list[SlotBatch]) -> list[SlotBatch]:
        """Take the slots that are there to take. Gives those that are worth another try."""
        items = Snapshot()
        sent = (Key(batch.pk, sk) for batch in batches for sk in batch.sent.keys)
        try:
            self.survey(batches, [*(batch.key for batch in batches), *sent], items)
            runs = self._read_runs(batches, items)
            self.engine.store.read((key for run in runs for key in related(run)), into=items)
        except (Unavailable, UnreadableError) as error:
            self._report(batches[0], error)
            return batches
        again, slots = [], {}
        for batch in batches:
            if not ((state := batch.state) and (slot := self._mine(batch, items))):
                continue
            found = (items[key] for key in related(slot))
            runs = [run for run in found if isinstance(run, Run) and slot.holds(run)]
            batch.rated = state.tenant.spec.limits.rate is not None
            batch.prompt = batch.rated or is_rated(slot.permits)
            if len(runs) < len(slot.runs):
                again.append(batch)  # Half of a transaction. If it is not, the audit mends it.
            elif [run for run in runs if self.may_start(batch, state, run)]:
                batch.waiting.extend(runs)
                slots[batch] = self._leased(batch, slot, state.now)
            else:
                batch.write_s = -inf
                self.batches.append(batch)
        for batch, written in self._commit({b: Draft().put(slot) for b, slot in slots.items()}):
            (self.batches if written is True else again).append(batch)
            if written is not True:
                batch.waiting.clear()
        now = self.clock.now()
        late = {b.pk for b in self.batches if b in slots and audit.is_late(slots[b], now)}
        self.engine.hint([self.engine.wake(pk, now + LEASE + GRACE) for pk in sorted(late)])
        return again

    def _leased(self, batch: SlotBatch, slot: Slot, started_at: datetime) -> Slot:
        batch.leased_s = self.clock.monotonic_s()
        slot.owner, slot.started_at = self.owner, started_at
        slot.lease_until = self.clock.now() + LEASE
        return slot

    def _commit(self, drafts: dict[SlotBatch, Draft]) -> list[tuple[SlotBatch, Written]]:
        outcomes = list(zip(drafts, commit_each(self.engine, list(drafts.values())), strict=True))
        for batch, written in outcomes:
            slot = drafts[batch].puts.get(batch.key)
            if written is not True:
                batch.items = None  # The draft has changed them.
            elif isinstance(slot, Slot) and slot.lease_until:
                batch.write_s = batch.leased_s + LEASE_S / 4
                batch.lease_ends_s = batch.leased_s + (LEASE - GRACE).total_seconds()
            if isinstance(written, Exception):
                self._report(batch, written)
        return outcomes

    # Checking in, and finishing.

    def write(self, batches: list[SlotBatch]) -> None:
        if stale := [batch for batch in batches if batch.items is None]:
            try:
                self._read_runs(stale, self.engine.store.read(batch.key for batch in stale))
            except Unavailable as error:
                self._report(stale[0], error)
        drafts = {}
        for batch in batches:
            if batch.items is None:
                self._try_later(batch)
            elif draft := self._draft(batch, batch.items):
                drafts[batch] = draft
        finished = []
        for batch, written in self._commit(drafts):
            if written is not True:
                self._try_later(batch)
            elif not batch.running:
                self.batches.remove(batch)
                finished.append(batch)
            elif batch.rated and not batch.checked_in:
                self.engine.hint([self.engine.wake(batch.pk)])
            batch.checked_in |= written is True
        self._wake_lines([b for b in finished if Tenant.key_for(b.pk) not in drafts[b].puts])

    def _draft(self, batch: SlotBatch, items: Snapshot) -> Draft | None:
        """Record every run that is not running, and renew the slot or free it."""
        if (slot := self._mine(batch, items)) is None:  # Its runs are being recovered.
            if batch.running:
                self.stop(batch, Result(outcome="lost", error="stopped: its slot was taken away"))
            self.batches.remove(batch)
            return None
        if batch.running and batch.running.run.name in slot.stop:
            self.stop(batch, Result(outcome="cancelled"))
        draft, now, running = Draft(), self.clock.now(), batch.running
        for key in related(slot):
            if running and key.name == running.run.name:
                continue
            if isinstance(run := items[key], Run) and slot.holds(run):
                batch.settle(draft, run, now, self.slow or bool(running), slot)
            else:
                draft.check(key, run)
                if isinstance(run, Unreadable) and not run.newer:  # Another may wait for its end.
                    draft.put(repairing_walk(batch.pk, now))
        if running:
            batch.waiting.clear()
            slot.runs, slot.launched = [running.run.name], True
            if batch is self.in_worker:
                slot.progress = self.worker.progress(running.task) or slot.progress
            self._leased(batch, slot, running.started_at)
            lifecycle.return_permits(draft, slot, "start", running.started_at)
            return draft.put(slot)
        if not batch.attempted:
            lifecycle.withdraw(draft, slot)
            return draft
        slot.started_at = min(done.launched.started_at for done in batch.attempted.values())
        lifecycle.release(draft, slot, now)
        if batch.state and not (batch.checked_in or batch.failed_writes):
            audit.leave_agenda_with(slot, batch.state.tenant, draft)
        return draft

    def _try_later(self, batch: SlotBatch) -> None:
        """A finish is given up only when the audit must have recovered its runs."""
        now_s, batch.failed_writes = self.clock.monotonic_s(), batch.failed_writes + 1
        batch.write_s = now_s + (FRESH_S if batch.running else backoff_s(batch.failed_writes))
        if not batch.running:
            batch.finish_by_s = min(batch.finish_by_s, now_s + 2 * LEASE_S)
        if now_s >= batch.finish_by_s:
            self.batches.remove(batch)

    def _wake_lines(self, finished: list[SlotBatch]) -> None:
        """The tenant is read after its slot is free. A line that formed before then is seen here,
        and one that forms later is looked at by the round that forms it."""
        wanted = {
            batch.pk
            for batch in finished
            if batch.rated
            or not batch.attempted
            or (batch.state and needs_wakes(batch.state.tenant))
        }
        unsure = (Tenant.key_for(batch.pk) for batch in finished if batch.pk not in wanted)
        with suppress(Unavailable):  # The audit will come to it.
            tenants = self.engine.store.read(unsure).values()
            wanted |= {
                each.pk for each in tenants if isinstance(each, Tenant) and needs_wakes(each)
            }
        self.engine.hint([self.engine.wake(pk) for pk in sorted(wanted)])

    def _report(self, batch: SlotBatch, error: Exception) -> None:
        if batch.running:
            remedy = "the attempt is stopped unless a check-in succeeds within its lease"
            self.engine.telemetry.fault("check_in.failed", batch.pk, error, remedy)
        elif not batch.failed_writes:
            self.engine.telemetry.fault("execution.failed", batch.pk, error, "it is tried again")
