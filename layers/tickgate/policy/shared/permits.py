"""Taking a shared limit's permits back: from the slots that return them, and those that cannot."""

from dataclasses import replace

from tickgate.base.times import MINUTE, epoch_ms
from tickgate.models.jobs import LONGEST_TIMEOUT
from tickgate.policy import audit
from tickgate.policy.shared.limit import LEAST_CHARGE_S, Limit
from tickgate.records import Address, Draft, Key, Permit, Share, Slot, Snapshot, Unreadable
from tickgate.records.draft import copied

LONGEST_UNSTARTED = audit.LONGEST_RESEND
"""A slot that no executor has started by then gives its permits up, and its run lines up again."""
LONGEST_HELD = LONGEST_UNSTARTED + LONGEST_TIMEOUT + MINUTE
MOST_COLLECTED = 25
DOUBT = audit.VISIBLE + audit.GRACE


def slot_of(permit: Permit) -> Key:
    holder = Address.of(permit.pk)._replace(tenant=permit.tenant)
    return Slot.key_for(holder.pk, permit.slot)


def are_all_known(limit: Limit) -> bool:
    """Whether every permit has been read. Until then the limit admits nothing."""
    state = limit.state
    if state.permits == limit.digest or were_damaged(limit):
        state.doubted_at = None
        return True
    state.doubted_at = state.doubted_at or limit.now
    return False


def are_beyond_doubt(limit: Limit) -> bool:
    """Another limit's round may then add to them. Only its own round ends a doubt."""
    return limit.state.permits == limit.digest and not limit.state.doubted_at


def were_damaged(limit: Limit) -> bool:
    """A read may show half of a transaction. If the permits still differ from their digest once
    any such must have passed, they themselves are the truth."""
    since = limit.state.doubted_at
    return limit.state.permits != limit.digest and since is not None and limit.now > since + DOUBT


def rebuild(limit: Limit) -> None:
    """Its state was damaged. The starts that it knew of are lost, so a rate counts as spent."""
    state, window = limit.state, limit.window
    state.permits, state.waiting = "unknown", {limit.name: 1}
    state.starts = [(epoch_ms(limit.now + audit.GRACE), window.rate.count)] if window else []


def collect(limit: Limit, draft: Draft, slots: Snapshot) -> bool:
    """`slots` are those that an audit has read. False if the draft had no room for it all."""
    ended = to_collect(limit, slots)
    for permit in draft.steps(ended[:MOST_COLLECTED]):
        _remove(
            limit, draft, permit if permit.returned_at else _reclaim(limit, draft, permit, slots)
        )
    return not any(permit.name in limit.permits for permit in ended)


def to_collect(limit: Limit, slots: Snapshot) -> list[Permit]:
    return [p for p in limit.permits.values() if p.returned_at or _is_abandoned(limit, p, slots)]


def _is_abandoned(limit: Limit, permit: Permit, slots: Snapshot) -> bool:
    """The tenant's own audit comes first, so this takes only what that never will."""
    if (key := slot_of(permit)) not in slots:
        return False
    slot, age = slots[key], limit.now - permit.since
    if isinstance(slot, Unreadable):
        return not slot.newer and age > LONGEST_HELD
    if not (isinstance(slot, Slot) and slot.token == permit.token):
        return True
    if slot.lease_until:
        return limit.now > audit.overdue_at(slot) + audit.LEASE
    return age > LONGEST_UNSTARTED


def _reclaim(limit: Limit, draft: Draft, permit: Permit, slots: Snapshot) -> Permit:
    """Never on a read alone: the slot is checked, or else loses its right to launch a job."""
    key = slot_of(permit)
    slot, never_started = draft.puts.get(key) or slots[key], False
    if isinstance(slot, Slot) and slot.token == permit.token:
        slot, never_started = copied(slot), not slot.started_at
        slot.lane = ""
        slot.permits = [each for each in slot.permits if each != (limit.name, permit.kind)]
        draft.put(slot)
    else:
        draft.check(key, slot)
    return replace(permit, returned_at=limit.now, launched=not never_started)


def _remove(limit: Limit, draft: Draft, permit: Permit) -> None:
    state, returned_at = limit.state, permit.returned_at or limit.now
    share = limit.shares.get(Share.name_for(permit.tenant, permit.lane))
    del limit.permits[permit.name]
    draft.delete(permit)
    state.busy_at = limit.now
    if permit.kind == "start":
        if permit.launched and (window := limit.window):
            state.starts = window.with_start(returned_at, limit.now)
        elif permit.launched:  # The rate has been deleted, and may be made again.
            state.starts = sorted([*state.starts, (epoch_ms(returned_at), 1)])
        return
    if permit.launched:
        held_s = max((returned_at - permit.since).total_seconds(), LEAST_CHARGE_S)
        state.usual_s += (held_s - state.usual_s) / 8
    if share:
        limit.charge(share, limit.contested_s(permit))
        limit.place(draft, share, share.in_line)
