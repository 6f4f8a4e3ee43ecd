"""Which runs take a slot, and which wait in line."""

from collections import Counter
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from tickgate.base.times import MILLISECOND
from tickgate.base.tokens import new_token
from tickgate.models import JobSpec
from tickgate.models.runs import Reason
from tickgate.policy import audit, batching
from tickgate.policy.lifecycle import end_debounce, leave_line, move, turn_away
from tickgate.policy.limits import Capacity
from tickgate.policy.lines import Claim, key_value
from tickgate.policy.state import TenantState
from tickgate.records import Draft, Run, Seat, Slot, Unreadable, Wait
from tickgate.records.shared import lane_of

LAST_TURN = "9999"
"""Sorts after the turn of every run."""


class Front(NamedTuple):
    """The part of one line that a round has read."""

    waits: list[Wait]
    rest: str
    """No run behind these has an earlier turn."""


class Admission:
    """Serves the runs that came due, and the fronts of the lines, in order of turn."""

    def __init__(self, state: TenantState, draft: Draft, unread_priority: int | None) -> None:
        self.state, self.draft, self.tenant = state, draft, state.tenant
        self.capacity = Capacity(state)
        self.free = self.capacity.free_slots
        self.unread_priority = unread_priority
        """Work of this priority is due and not yet read, so nothing lower may take a slot."""
        self.unseen = {line: self.tenant.heads.get(line, "") for line in self.tenant.lines}
        """For each line, the earliest turn of a run that this round does not consider."""
        self.alike = Counter[object]()
        self.batches: dict[object, tuple[Slot, int]] = {}
        """For each kind of run, the slot that is being filled, and how many runs it takes."""
        self.taken: list[Slot] = []

    def serve(self, ready: list[Run], fronts: dict[str, Front]) -> None:
        """A ready run that the draft has no room for stays on the agenda."""
        served = self.draft.steps(sorted(ready, key=lambda run: run.turn))
        candidates = [*((run, None) for run in served), *self._first_in_line(fronts)]
        self.alike.update(self._kind(run) for run, _ in candidates)
        for run, wait in sorted(candidates, key=lambda candidate: candidate[0].turn):
            verdict = self.state.may_start(run)
            if isinstance(verdict, JobSpec) and not self._has_stale_job(run):
                self._place(run, wait, verdict)
            else:
                self._leave_line(wait)
                turn_away(self.state, self.draft, run, verdict)
        self._note_heads(fronts)

    def _first_in_line(self, fronts: dict[str, Front]) -> list[tuple[Run, Wait]]:
        state, draft = self.state, self.draft
        self._check_missing_heads(fronts)
        self.unseen |= {line: front.rest for line, front in fronts.items()}
        read = (wait for front in fronts.values() for wait in front.waits)
        waits = sorted((w for w in read if w.key not in draft.deletes), key=lambda w: w.turn)
        considered, heads = list(draft.steps(waits)), []
        for wait in reversed(waits[len(considered) :]):
            self.unseen[wait.line] = wait.turn
        for wait in considered:
            run = state.items[key := Run.key_for(wait.pk, wait.run)]
            if isinstance(run, Run) and run.state == "waiting" and run.wait:
                heads.append((run, wait))
            elif not (isinstance(run, Unreadable) and run.newer):
                draft.check(key, run)
                self._leave_line(wait)
            elif not wait.turn.startswith(LAST_TURN):  # A later release will serve it.
                last = replace(wait, name=f"{wait.line}#{LAST_TURN}#{wait.run}", version=None)
                draft.delete(wait).put(last)
        return heads

    def _check_missing_heads(self, fronts: dict[str, Front]) -> None:
        """A line's noted head that the read did not show has left, or is not yet visible."""
        for line, (waits, rest) in fronts.items():
            head = self.unseen.get(line)
            if head and head < (waits[0].turn if waits else rest):
                self.draft.check(Wait.key_for(self.tenant.pk, f"{line}#{head}"), None)

    def _has_stale_job(self, run: Run) -> bool:
        trigger = self.state.trigger_of(run) if run.lacks_job else None
        return trigger is not None and run.should_follow(trigger.spec)

    def _place(self, run: Run, wait: Wait | None, job: JobSpec) -> None:
        """Put the run in a batch, a slot or a line. `wait` is its place in line, if it has one."""
        if not run.missing_in_executor:
            run.job_missing_since = None
        capacity, kind, lane = self.capacity, self._kind(run), lane_of(job.shared_limits)
        claims, its_turn = capacity.claims(run, job), self._is_next(run, lane)
        has_room = its_turn and not capacity.closed() and capacity.is_offered(lane)
        batch, room = self.batches.get(kind, (None, 0))
        batch_size = batching.runs_per_slot(self.state, run, job, self.alike[kind], self.free)
        if its_turn and batch and batch_size > 1 and len(batch.runs) < room:
            self._reserve(run, wait, batch)
        elif has_room and not any(map(capacity.is_full, claims)):
            self._reserve(run, wait, slot := self._take_slot(run, job, claims, lane))
            if batch_size > 1:
                self.batches[kind] = slot, batch_size
        else:
            self._hold(run, wait, claims, lane, has_room)

    def _kind(self, run: Run) -> object:
        """Runs of one kind may share a slot."""
        job = self.state.job(run.job)
        return run.job, run.priority, job and job.concurrency_by and key_value(run, job)

    def _hold(
        self, run: Run, wait: Wait | None, claims: list[Claim], lane: str, has_room: bool
    ) -> None:
        """While lines are few a key has its own, full or not, so that no other waits behind it."""
        capacity = self.capacity
        key = next((claim for claim in claims if claim.scope == "key"), None)
        if key and not (has_room or capacity.can_spare_line(key, lane)):
            claims, key = [claim for claim in claims if claim is not key], None
        if full := next(filter(capacity.is_full, claims), None):
            self._line_up(run, wait, capacity.line_for(full, lane), "group_limit")
        elif wait is None or (lane and not capacity.is_lane(wait.line, lane)):
            reason = capacity.closed() or "concurrency_limit"
            self._line_up(run, wait, capacity.line_for(key, lane), reason)

    def _is_next(self, run: Run, lane: str) -> bool:
        """False if a run that this round has not read might come before it."""
        if self.unread_priority is not None and run.priority < self.unread_priority:
            return False
        turn, is_open = run.turn, self.capacity.is_open
        if not lane and self.capacity.is_kept_from(turn):
            return False
        return not any(first < turn and is_open(line) for line, first in self.unseen.items())

    def _take_slot(self, run: Run, job: JobSpec, claims: list[Claim], lane: str) -> Slot:
        """The slot and its seats are created on the condition that their names are free."""
        state = self.state
        seated = {seat for slot in state.slots.values() for seat in slot.seats}
        slot = Slot(
            pk=run.pk,
            name=_lowest_free("", state.slots.keys() | state.unreadable_slots),
            token=new_token(),
            job=run.job,
            runs=[],
            groups=[claim.name for claim in claims],
            seats=[_lowest_free(f"{claim.name}#", seated) for claim in claims if claim.limit],
            lane=lane,
            permits=list(state.offers[lane].permits) if lane else [],
            retry=job.retry,
            recover=job.recover,
            resend_at=state.now + audit.LEASE,
        )
        self.draft.put(slot, *(Seat(pk=run.pk, name=seat) for seat in slot.seats))
        self.capacity.occupy(slot)
        audit.note_taken(self.tenant, slot)
        self.taken.append(slot)
        return slot

    def _reserve(self, run: Run, wait: Wait | None, slot: Slot) -> None:
        due_at, now = run.due_at, self.state.now
        self.tenant.lateness_ms = (now - (wait.since if wait else due_at or now)) // MILLISECOND
        self._leave_line(wait)
        move(run, "reserved")
        end_debounce(self.draft, run)
        run.slot, run.token, run.due_at = slot.name, slot.token, due_at
        slot.runs.append(run.name)
        self.draft.put(run)

    def _line_up(self, run: Run, old: Wait | None, line: str, reason: Reason) -> None:
        tenant = self.tenant
        if old and old.line == line:
            return
        if not old:
            self.draft.note("run.waiting", run)
        self._leave_line(old)
        since = old.since if old else run.due_at or self.state.now
        wait = Wait(pk=run.pk, name=f"{line}#{run.turn}", job=run.job, since=since)
        move(run, "waiting", reason)
        run.wait = wait.name
        head = tenant.heads.get(line, "") if line in tenant.lines else LAST_TURN
        tenant.heads[line], tenant.lines[line] = min(head, run.turn), tenant.lines.get(line, 0) + 1
        self.draft.put(run, wait)

    def _leave_line(self, wait: Wait | None) -> None:
        self.tenant.busy_at = self.state.now
        if wait:
            leave_line(self.draft, self.tenant, wait)

    def _note_heads(self, fronts: dict[str, Front]) -> None:
        """Tell later rounds which line to read first."""
        tenant, draft = self.tenant, self.draft
        joined = [record for record in draft.puts.values() if isinstance(record, Wait)]
        for line in fronts.keys() & tenant.lines.keys():
            waits, rest = fronts[line]
            left = (w for w in (*waits, *joined) if w.line == line and w.key not in draft.deletes)
            tenant.heads[line] = min([rest, *(wait.turn for wait in left)])
            if not waits and rest == LAST_TURN and self.state.now > tenant.busy_at + audit.SETTLED:
                del tenant.lines[line], tenant.heads[line]  # Its count was wrong: it is empty.


def _lowest_free(stem: str, names: set[str]) -> str:
    return next(name for n in count() if (name := f"{stem}{n}") not in names)
