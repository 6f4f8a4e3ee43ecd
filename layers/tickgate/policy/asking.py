"""A tenant's side of shared limits: when it joins their lines, and when it leaves them.

While `Tenant.asked` says so, each limit of the lane has the tenant in line, or an `Ask` that will
put it there. The tenant then needs no round of its own: the limit's rounds admit its runs.
"""

from datetime import datetime

from tickgate.base.times import END_OF_TIME, EPOCH, MINUTE
from tickgate.policy.limits import Capacity
from tickgate.policy.lines import Line
from tickgate.policy.state import TenantState
from tickgate.records import Address, Ask, Draft, Share, Tenant
from tickgate.records.draft import ANY_VERSION
from tickgate.records.shared import limit_partition, limits_of

ROOM_KEPT = MINUTE
"""A tenant that is always full of other work would never have a slot free when its turn came. So
after missing a turn it leaves its last slot for the next, for up to this long."""


def update(state: TenantState, draft: Draft, capacity: Capacity, got_on: bool) -> None:
    """After admission. `got_on` is whether that took a slot or moved a run."""
    tenant, wanted, closed = state.tenant, capacity.wanted_lanes(), capacity.closed()
    waiting = {Line.named(name).lane for name in tenant.lines}
    for lane, offer in state.offers.items():
        unused = capacity.offered.pop(lane)
        if unused < offer.slots:
            tenant.room_kept_until = EPOCH
        elif lane in wanted and closed:
            tenant.room_kept_until = END_OF_TIME
        can_go_on = lane in wanted and got_on and not closed
        tenant.asked[lane] = lane in waiting and (not unused or can_go_on)
    if not wanted:
        tenant.room_kept_until = EPOCH
    for lane in () if closed else capacity.unasked_lanes():
        if lane not in state.offers:  # Otherwise it would be offered again at once, to no end.
            tenant.asked[lane] = True
            draft.put(*asks(tenant.address, lane, state.now))
    if not closed:
        tenant.room_kept_until = min(tenant.room_kept_until, state.now + ROOM_KEPT)


def needs_wakes(tenant: Tenant) -> bool:
    """Whether it has a line that only its own rounds will look at when a slot comes free."""
    return any(not tenant.asked.get(Line.named(name).lane) for name in tenant.lines)


def asks(address: Address, lane: str, now: datetime, erased: bool = False) -> list[Ask]:
    name = Share.name_for(address.tenant, lane)
    partitions = (limit_partition(address.scheduler, limit) for limit in limits_of(lane))
    return [Ask(pk=pk, name=name, at=now, erased=erased, version=ANY_VERSION) for pk in partitions]
