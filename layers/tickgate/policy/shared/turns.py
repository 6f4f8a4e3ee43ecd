"""Whose turn it is at a shared limit: the tenant that has had least, for its weight."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from math import inf

from tickgate.base.times import EPOCH
from tickgate.policy.shared.limit import HEAD_START_S, MOST_CREDIT_S, Limit
from tickgate.records import Ask, Draft, Share
from tickgate.records.shared import limits_of

MOST_SLOTS = 16
MOST_TENANTS = 10
"""With their runs and permits, about as many as one transaction holds."""


class Turns:
    """`limits` has this limit, and each other that one of its lanes needs and that can be used.

    `horizons` has, for each lane that was read only in part, the turn at which that part ends.
    """

    def __init__(
        self, own: Limit, limits: Mapping[str, Limit], horizons: Mapping[str, float]
    ) -> None:
        self.own, self.limits, self.horizons = own, limits, horizons

    @property
    def waiting(self) -> list[Share]:
        now = self.own.now
        return [s for s in self.own.shares.values() if s.in_line and s.rests_until <= now]

    def admit_to_line(self, draft: Draft, asks: list[Ask]) -> None:
        own = self.own
        self._advance_front()
        for name in draft.steps(own.damaged):
            own.place(draft, own.shares[name], in_line=True)
        for ask in asks:
            draft.delete(ask)
            if ask.name != Ask.SETTINGS:
                tenant, _, lane = ask.name.partition("#")
                share = own.share_of(tenant, lane)
                share.rests_until, share.busy = EPOCH, False
                own.place(draft, share, in_line=not ask.erased)
                if ask.erased:
                    draft.delete(share)
        self._advance_front()

    def _advance_front(self) -> None:
        """A lane that its other limit holds is no measure of where this one has got to."""
        own, room = self.own, self._room() | {self.own.name: 1}
        moving = (own.progress_s(s) for s in self.waiting if _fits(s.lane, room))
        own.state.front_s = max(own.state.front_s, min(moving, default=0))

    def refile(self, draft: Draft) -> bool:
        """Move back those whose long attempts have cost them their place. True if any have."""
        own = self.own
        late = [s for s in self.waiting if s.turn_s <= self._horizon_s(s) < own.turn_s(s)]
        for share in draft.steps(late):
            own.place(draft, share, in_line=True)
        return bool(late)

    def _horizon_s(self, share: Share) -> float:
        """No tenant that has not been read comes before this."""
        unread_s = max(self.horizons.get(share.lane, inf), self.own.state.front_s - MOST_CREDIT_S)
        return unread_s + 2 * HEAD_START_S

    def allot(self, refiled: bool) -> dict[str, Counter[str]]:
        """How many slots to offer, by tenant and then by lane, in order of turn."""
        own, room, waiting = self.own, self._room(), self.waiting
        turn_s = {share.tenant: own.turn_s(share) for share in waiting}
        offers: dict[str, Counter[str]] = {}

        def order(share: Share) -> tuple[float, datetime]:
            return turn_s[share.tenant], share.since

        for _ in range(MOST_SLOTS):
            share = self._next(sorted(waiting, key=order), room)
            if share is None or (share.tenant not in offers and len(offers) == MOST_TENANTS):
                break
            # An index that lags may hide those who come first. That is no reason to serve nobody.
            if turn_s[share.tenant] > self._horizon_s(share) and (offers or refiled):
                break
            if self._waits_for_one_before(turn_s[share.tenant]):
                break
            offers.setdefault(share.tenant, Counter())[share.lane] += 1
            turn_s[share.tenant] += own.unit_s / share.weight
            for name in limits_of(share.lane):
                room[name] -= 1
        return offers

    def _waits_for_one_before(self, turn_s: float) -> bool:
        """A rate's room tends to come all at once, and would go to whoever had slots free just
        then, whatever their weights. So each time that it has been spent, it will wait a little."""
        own, state = self.own, self.own.state
        busy = (s for s in own.shares.values() if s.busy and s.rests_until > own.now)
        if not any(own.turn_s(share) < turn_s for share in busy):
            return False
        state.patient_until = state.patient_until or own.now + own.patience
        return own.now < state.patient_until

    def _next(self, in_order: list[Share], room: dict[str, int]) -> Share | None:
        kept = 0
        for share in in_order:
            if _fits(share.lane, room | {self.own.name: room[self.own.name] - kept}):
                return share
            if self._keeps_room_for(share.lane):
                kept = kept_aside(self.own)
        return None

    def _keeps_room_for(self, lane: str) -> bool:
        """Two busy limits might never have room at the same moment. So the one that loses less by
        it, a rate, leaves some for a tenant whose turn has come and whom the other holds."""
        needed = [self.limits.get(name) for name in limits_of(lane)]
        usable = [limit for limit in needed if limit and limit.may_soon_have_room]
        if len(usable) < len(needed):
            return False
        return min(usable, key=lambda limit: (not limit.charges_time, limit.name)) is not self.own

    def _room(self) -> dict[str, int]:
        return {name: limit.room for name, limit in self.limits.items()}


def kept_aside(limit: Limit) -> int:
    return max(1, limit.window.rate.count // 10) if limit.window else 1


def _fits(lane: str, room: Mapping[str, int]) -> bool:
    return all(room.get(name, 0) > 0 for name in limits_of(lane))
