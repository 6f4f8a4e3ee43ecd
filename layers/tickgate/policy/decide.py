"""What one round does about one tenant. Pure: it reads a state, and gives a draft."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tickgate.policy import asking, audit, booking, damage, traffic
from tickgate.policy.admission import Admission, Front
from tickgate.policy.firing import fire
from tickgate.policy.state import TenantState
from tickgate.policy.timing import Gap
from tickgate.records import (
    Booking,
    Draft,
    Key,
    Record,
    Run,
    Slot,
    Trigger,
    Unreadable,
    UnreadableError,
)
from tickgate.schedules.budget import Budget


@dataclass
class RoundState(TenantState):
    woken: list[Key] = field(default_factory=list)
    """The page of the wake's keys that this round deals with."""
    due: list[Key] = field(default_factory=list)
    """The triggers and runs whose time has come, the most urgent first."""
    bookings: list[Key] = field(default_factory=list)
    overdue_slots: list[str] = field(default_factory=list)
    fronts: dict[str, Front] = field(default_factory=dict)
    outages: list[Gap] = field(default_factory=list)
    unread_priority: int | None = None
    """The highest that due work outside this round's page may have."""


class Decision(NamedTuple):
    draft: Draft
    after: RoundState
    """The tenant as it will be if the draft commits."""
    resent: list[Slot]
    taken: list[Slot]
    left: list[Key]
    """Due items that the draft had no room for."""
    more: bool
    """Another round, at once, could mend or admit more."""


def decide(state: RoundState) -> Decision:
    return Draft.fitted(lambda draft: decide_into(draft, state))[1]


def decide_into(draft: Draft, before: RoundState) -> Decision:
    state = before.copy()
    tenant = state.tenant
    damage.repair(state, draft, state.woken)
    audit.count_launches(state, draft)

    ready, unreached = _look_at_due(state, draft)

    # A cancellation just above may have emptied a slot.
    overdue = [s for s in state.slots.values() if s.name in state.overdue_slots or not s.runs]
    resent = [slot for slot in draft.steps(overdue) if audit.mend(state, draft, slot)]
    # A run that `mend` has just recovered is admitted again in this same transaction.
    ready |= {run.name: run for action, run in draft.events if action == "run.recovering"}

    priorities = [state.unread_priority, *(item.priority for item in unreached)]
    state.unread_priority = max((p for p in priorities if p is not None), default=None)
    admission = Admission(state, draft, state.unread_priority)
    admission.serve([run for run in ready.values() if not run.finished], state.fronts)
    asking.update(state, draft, admission.capacity, _made_progress(before, state, []))
    traffic.note(state, draft, admission.taken)

    left = _left_over(state, draft, [*unreached, *ready.values()])
    booking.make(state, draft)
    audit.schedule_next(state, draft, admission.capacity)
    if draft or tenant != before.tenant:
        # Under its version, so that no round commits over a pause, a limit or a round it missed.
        audit.note_only_slot(before, state)
        draft.put(tenant)
    watched = (slot for slot in state.slots.values() if slot.name not in state.queued_slots)
    unmended = any(audit.overdue_at(slot) <= state.now for slot in watched)
    can_admit = not admission.capacity.closed() and admission.capacity.open_lines()
    more = bool(unmended or can_admit) and _made_progress(before, state, resent)
    return Decision(draft, state, resent, admission.taken, left, more)


def _look_at_due(state: RoundState, draft: Draft) -> tuple[dict[str, Run], list[Trigger | Run]]:
    """Gives the runs that now want a slot, and the items that must wait for the next round."""
    ready: dict[str, Run] = {}
    queue = deque(item for key in state.due if isinstance(item := state.items[key], Trigger | Run))
    searches = Budget()
    for item in draft.steps(_emptying(queue)):
        try:
            ready |= {run.name: run for run in _look_at(state, draft, item)}
        except UnreadableError:
            continue  # It stays on the agenda, and a later tick brings it back.
        if isinstance(item, Trigger) and is_due(state, item):
            queue.appendleft(item)  # Each step takes one occurrence.
        if searches.spent:
            break
    return ready, list(queue)


def _emptying(queue: deque[Trigger | Run]) -> Iterator[Trigger | Run]:
    while queue:
        yield queue.popleft()


def is_due(state: TenantState, item: Record | Unreadable | None) -> bool:
    """A wake is a hint, and may be stale."""
    if isinstance(item, Trigger) and item.look_at:
        return True
    if not (isinstance(item, Trigger | Run | Booking) and (entry := item.entry)):
        return False
    if isinstance(item, Trigger) and item.held_by:
        return state.its_pause_has_ended(item)
    return entry.at <= state.now and not (isinstance(item, Run) and item.look_at is None)


def _look_at(state: RoundState, draft: Draft, item: Trigger | Run) -> list[Run]:
    if isinstance(item, Trigger):
        return fire(state, draft, item, state.outages)
    if item.look_at is None or item.look_at > state.now:
        return []  # An earlier step has moved it on.
    if item.tenant_incarnation not in (None, state.tenant.incarnation):
        draft.delete(item)
    elif item.state == "reserved":
        damage.check_reserved(state, draft, item)
    elif not (item.finished or item.buffered):
        return [item]
    else:
        return _look_at_its_trigger(state, draft, item)
    return []


def _look_at_its_trigger(state: RoundState, draft: Draft, run: Run) -> list[Run]:
    """The run has finished with another waiting behind it, or a repair has found it waiting."""
    trigger = state.find(Trigger, run.trigger) if run.trigger else None
    ready = fire(state, draft, trigger, state.outages) if trigger else []
    if run.buffered and not (trigger and run.name in trigger.open_runs):
        return [*ready, run]  # Its trigger was replaced, so admission cancels it.
    if run.finished or run.buffered:
        run.followed, run.look_at = False, None
        draft.put(run)
    return ready


def _left_over(state: RoundState, draft: Draft, items: list[Trigger | Run]) -> list[Key]:
    """Those that are still due, and that the commit will not wake. A booking stands for its own."""
    still_due = (item for item in items if is_due(state, item) and item.entry == item.filed)
    left = [item.key for item in still_due if not (isinstance(item, Run) and item.held_by)]
    for key in state.bookings:
        if isinstance(booked := state.items[key], Booking):
            settled, theirs = booking.settle(state, draft, booked, state.due), booked.keys
            left = [key if each in theirs else each for each in left] + [key] * (not settled)
    return list(dict.fromkeys(left))


def _made_progress(before: RoundState, after: RoundState, resent: list[Slot]) -> bool:
    def standing(state: RoundState) -> object:
        tenant = state.tenant
        return tenant.lines, tenant.heads, tenant.starting, tenant.busy_at, state.slots.keys()

    return bool(resent) or standing(before) != standing(after)
