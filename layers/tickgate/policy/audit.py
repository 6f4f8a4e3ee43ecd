"""Keeping a tenant's ledger true, and deciding when to look at it again.

The ledger is the tenant's `Slot` items. Every round audits it, and nothing else recovers a run.
"""

from datetime import datetime

from tickgate.base.times import END_OF_TIME, EPOCH, MINUTE, SECOND
from tickgate.policy import lifecycle
from tickgate.policy.limits import Capacity, count_launch
from tickgate.policy.state import TenantState
from tickgate.records import Draft, Run, Slot, Tenant, Unreadable

LEASE = 10 * SECOND
"""How long a slot may go without a word from an executor, whether or not it has started."""
GRACE = 2 * SECOND
"""Covers a second's difference between clocks, each way."""
FRESH = SECOND / 4
"""An executor launches a run only this soon after a read that allowed it. So once this has passed
since a pause or a cancellation was written, no executor can still be acting on an older read."""
VISIBLE = 3 * SECOND
"""Once one item of a transaction shows, the guarantees assume that the rest do within this."""
SETTLED = MINUTE
"""A round that began this long ago has committed and shows in full, or never will."""
LONGEST_RESEND = 5 * MINUTE
FEW_SLOTS = 2
"""Checking that up to this many slots are absent costs less than one more audit."""


def overdue_at(slot: Slot) -> datetime:
    """When a round steps in: to free an empty slot, recover a leased one, or resend any other."""
    if not slot.runs:
        return EPOCH
    return slot.lease_until + GRACE if slot.lease_until else slot.resend_at


def may_be_queued(slot: Slot, now: datetime) -> bool:
    """Whether a backlog in its queue would explain why it is overdue."""
    return bool(slot.runs) and not slot.started_at and now < slot.resend_at + LONGEST_RESEND


def is_late(slot: Slot, now: datetime) -> bool:
    """An audit may have left it to the tick, so the executor that starts it asks for the next."""
    return now >= slot.resend_at - GRACE


def count_launches(state: TenantState, draft: Draft) -> None:
    """Move into the rate window each slot whose job has been launched, or that is gone."""
    tenant, now = state.tenant, state.now
    known = [(n, state.slots.get(n)) for n in tenant.starting if n not in state.unreadable_slots]
    for name, slot in draft.steps((n, slot) for n, slot in known if slot is None or slot.launched):
        draft.check(Slot.key_for(tenant.pk, name), slot)
        count_launch(tenant, name, (slot and slot.started_at) or now, now)


def mend(state: TenantState, draft: Draft, slot: Slot) -> bool:
    """Recover an overdue slot's runs and free it. True if it never started: send it again.

    The slot's version stands for its token and lease: if its executor checks in first, none of
    this commits.
    """
    now = state.now
    runs = {key: state.items[key] for key in (Run.key_for(slot.pk, name) for name in slot.runs)}
    if any(isinstance(run, Unreadable) and run.newer for run in runs.values()):
        return False  # The release that wrote the run needs the slot to recover it.
    held = [run for run in runs.values() if isinstance(run, Run) and slot.holds(run)]
    for key in runs.keys() - {run.key for run in held}:
        draft.check(key, runs[key])
    if held and not slot.started_at:
        slot.runs = [run.name for run in held]
        slot.resend_at = now + min(LEASE * 2 ** min(slot.sends, 10), LONGEST_RESEND)
        slot.sends += 1
        draft.put(slot)
        return True
    for run in held:
        lifecycle.conclude(draft, run, lifecycle.LOST, slot.started_at or now, now, slot)
    if not slot.started_at and slot.name in state.tenant.starting:
        state.tenant.starting.remove(slot.name)  # Nothing started, so none of the rate is spent.
    lifecycle.release(draft, slot, now)
    del state.slots[slot.name]
    return False


def note_taken(tenant: Tenant, slot: Slot) -> None:
    tenant.lately_taken = sorted({*tenant.lately_taken, slot.name})[: FEW_SLOTS + 1]


def note_only_slot(before: TenantState, after: TenantState) -> None:
    """Spare a tenant that fires seldom its audit. A busier one shares each audit among firings."""
    tenant, was = after.tenant, before.tenant
    quiet = not was.entry and was.busy_at < after.now - 2 * LEASE
    alone = len(after.slots) == 1 and not (tenant.lines or tenant.starting)
    tenant.only_slot = next(iter(after.slots.values())).token if quiet and alone else None


def leave_agenda_with(slot: Slot, tenant: Tenant, draft: Draft) -> None:
    """The tenant's version shows that no round has taken another slot or formed a line since."""
    if tenant.only_slot == slot.token:
        tenant.only_slot, tenant.audit_at, tenant.lately_taken = None, None, []
        draft.put(tenant)


def schedule_next(state: TenantState, draft: Draft, capacity: Capacity) -> None:
    """Keep the tenant on the agenda for as long as it may have slots, or runs that can start."""
    tenant, now = state.tenant, state.now
    times = [at for slot in state.slots.values() if (at := overdue_at(slot)) > now]
    if (capacity.open_lines() or capacity.unasked_lanes()) and (opens_at := capacity.opens_at()):
        times.append(opens_at if opens_at > now else now + LEASE)
    if taken := state.slots.keys() | state.unreadable_slots:
        if taken == state.queued_slots and not times:
            return  # It stays overdue, which costs no write, and each tick has another look.
        times.append(now + LEASE)
    planned = None if tenant.held_by else tenant.audit_at
    if planned and planned > now and (times or planned <= now + SETTLED):
        times.append(planned)  # Its wake is on the way. Putting it off would only cost another.
    if min(times, default=END_OF_TIME) > tenant.busy_at + SETTLED:
        times += _unless_ledger_is_whole(state, draft)
    if times or not tenant.lines:
        tenant.audit_at, tenant.held_by = min(times, default=None), None
        return
    # Its lines wait for a shared limit's round, a resume or a change of limits. A change to its
    # own settings wakes it.
    # A resume from above, or a deploy that changes a job's limits, finds it in that held list.
    held_by = state.pause.id if state.pause else state.catalogue.revision
    if tenant.held_by != held_by:
        tenant.audit_at, tenant.held_by = now, held_by


def _unless_ledger_is_whole(state: TenantState, draft: Draft) -> list[datetime]:
    """A slot that an earlier round took may not show yet, and nobody would audit it.

    So check that those slots are absent. If they are many, give the time when all will show.
    """
    tenant = state.tenant
    if state.now < (settled_at := tenant.busy_at + SETTLED):
        if len(tenant.lately_taken) > FEW_SLOTS:
            return [settled_at]
        for name in tenant.lately_taken:
            if name not in state.slots and name not in state.unreadable_slots:
                draft.check(Slot.key_for(tenant.pk, name), None)
    tenant.lately_taken = []
    return []
