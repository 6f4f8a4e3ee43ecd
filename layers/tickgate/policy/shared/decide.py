"""A shared limit's round: take permits back, let tenants join the line, and serve its front.

A tenant is served by an ordinary round of its own, with an offer of slots, in the limit's
transaction. So a permit never exists without its slot, and no permit waits to be used.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from tickgate.base.times import EPOCH, MINUTE, SECOND
from tickgate.policy import audit
from tickgate.policy.decide import Decision, RoundState, decide_into
from tickgate.policy.lines import Line
from tickgate.policy.shared import permits
from tickgate.policy.shared.limit import Limit
from tickgate.policy.shared.turns import Turns, kept_aside
from tickgate.policy.state import Offer
from tickgate.records import Ask, Draft, Key, Permit, Record, Snapshot
from tickgate.records.shared import limits_of

CLAIM = 2 * SECOND
"""Each returned permit and each ask sends a wake. If all began rounds, only one could win."""


class Gone(NamedTuple):
    """A tenant that has been deleted, and what was read in its place."""

    key: Key
    seen: Record | None


@dataclass
class LimitRound:
    own: Limit
    others: list[Limit] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    more_asks: bool = False
    horizons: dict[str, float] = field(default_factory=dict)
    audited: Snapshot | None = None
    """Its permits' slots, if their audit is due."""
    recount: dict[str, int] | None = None
    """How many tenants wait in each lane, if every share has been read."""
    tenants: dict[str, RoundState | Gone | None] = field(default_factory=dict)
    """Those whose turn it is. None for one that cannot be served just now."""


class LimitDecision(NamedTuple):
    draft: Draft
    after: Limit
    served: list[Decision]
    more: bool
    """Another round can do more at once. The limit stays claimed for it."""


def offers_for(before: LimitRound) -> dict[str, dict[str, Offer]]:
    """Which tenants `decide_for_limit` will want, and what it will offer each."""
    return _Deciding(before, Draft()).prepare()


def decide_for_limit(before: LimitRound) -> LimitDecision:
    return Draft.fitted(lambda draft: _Deciding(before, draft).decide())[1]


class _Deciding:
    def __init__(self, before: LimitRound, draft: Draft) -> None:
        self.before, self.draft, self.own = before, draft, before.own.copy()
        usable = (other.copy() for other in before.others if permits.are_beyond_doubt(other))
        self.limits = {limit.name: limit for limit in (self.own, *usable)}
        self.turns = Turns(self.own, self.limits, before.horizons)
        self.touched = {self.own.name: self.own}
        self.served: list[Decision] = []
        self.unfinished = False

    def prepare(self) -> dict[str, dict[str, Offer]]:
        before, own, draft = self.before, self.own, self.draft
        if not permits.are_all_known(own):
            return {}
        if before.recount is not None:
            own.state.waiting, own.state.counted_at = dict(before.recount), own.now
        collected = permits.collect(own, draft, before.audited or Snapshot())
        if collected and before.audited is not None:
            own.state.audited_at = own.now
        self.turns.admit_to_line(draft, asks := list(draft.steps(before.asks)))
        refiled = own.room > 0 and self.turns.refile(draft)
        self.unfinished = refiled or not collected or before.more_asks or asks != before.asks
        if not draft.keys.isdisjoint(before.audited or ()):
            self.unfinished = True  # It writes or checks a slot, as that tenant's own round might.
            return {}
        return {tenant: self._offers(lanes) for tenant, lanes in self.turns.allot(refiled).items()}

    def _offers(self, lanes: Counter[str]) -> dict[str, Offer]:
        return {
            lane: Offer(
                slots, [(n, kind) for n in limits_of(lane) for kind in self.limits[n].kinds]
            )
            for lane, slots in lanes.items()
        }

    def decide(self) -> LimitDecision:
        own, draft, offers = self.own, self.draft, self.prepare()
        for tenant in draft.steps(tenant for tenant in offers if tenant in self.before.tenants):
            self._serve(tenant, offers[tenant], self.before.tenants[tenant])
        more = self.unfinished or bool(offers and own.state.waiting and own.room > 0)
        own.state.claimed_until = own.now + CLAIM if more else EPOCH
        for limit in self.touched.values():
            if limit.room <= 0:
                limit.state.patient_until = None
            if not limit.state.doubted_at:
                limit.state.permits = limit.digest
            limit.state.look_at = _next_look(limit, limit is not own or own.sees_every_lane)
            draft.put(limit.state)
            if self.served:  # No slot is given out under settings that have since been changed.
                draft.check(limit.settings_key, limit.settings)
        return LimitDecision(draft, own, self.served, more)

    def _serve(
        self, tenant: str, offers: dict[str, Offer], state: RoundState | Gone | None
    ) -> None:
        own, draft = self.own, self.draft
        if isinstance(state, RoundState):
            return self._admit(tenant, replace(state, offers=offers))
        for share in (own.share_of(tenant, lane) for lane in offers):
            if state:
                draft.check(*state)
                own.place(draft, share, in_line=False)
                draft.delete(share)
            else:  # It keeps its place, and is tried less and less often.
                share.since = own.now if share.rests_until == EPOCH else share.since
                share.rests_until = own.now + min(max(own.now - share.since, SECOND), MINUTE)
                own.charge(share, own.unit_s)
                own.place(draft, share, in_line=True)
        return None

    def _admit(self, name: str, state: RoundState) -> None:
        draft, now = self.draft, self.own.now
        decision = decide_into(part := Draft(step_limit=draft.step_limit), state)
        tenant = decision.after.tenant
        draft.absorb(part)
        draft.check(tenant.key, tenant)  # An ask may show before the lines that it is for.
        self.served.append(decision)
        for lane in state.offers:
            taken = [slot for slot in decision.taken if slot.lane == lane]
            has_runs = any(Line.named(line).lane == lane for line in tenant.lines)
            is_busy = has_runs and not (tenant.asked[lane] or state.pause)
            for limit in (self.limits[each] for each in limits_of(lane)):
                self.touched[limit.name], share = limit, limit.share_of(name, lane)
                share.weight, share.since = tenant.spec.weight, now
                if limit is not self.own and share.in_line:
                    limit.state.front_s = max(limit.state.front_s, limit.progress_s(share))
                limit.place(draft, share, in_line=True)
                for slot in taken:
                    for kind in limit.kinds:
                        permit = Permit.of(slot, limit.name, kind, since=now)
                        limit.permits[permit.name] = permit
                        draft.put(permit)
                limit.charge(share, 0 if limit.charges_time else len(taken))
                share.busy = is_busy and bool(limit.patience) and bool(taken or not share.busy)
                share.rests_until = now + limit.patience if share.busy else EPOCH
                limit.place(draft, share, tenant.asked[lane] or share.busy)


def _next_look(limit: Limit, seen_front: bool) -> datetime | None:
    """It stays on the agenda while it has permits out, or tenants in line."""
    state, now, window, times = limit.state, limit.now, limit.window, list[datetime | None]()
    if state.doubted_at:
        times.append(now + SECOND)
    if limit.permits or state.claimed_until > now:
        next_audit = state.audited_at + audit.LEASE
        times.append(next_audit if next_audit > now else now + audit.LEASE)
    if state.waiting:
        quiet = now - state.busy_at
        times += [now + MINUTE, state.patient_until]
        times += (share.rests_until for share in limit.shares.values() if share.in_line)
        if window and (room := window.room(now)) <= kept_aside(limit):
            times.append(window.opens_at(now, wanted=max(room, 0) + 1))
        if limit.room > 0:  # The index may lag, or a lane's other limit have had room by now.
            times.append(now + max(quiet, audit.LEASE if seen_front else audit.FRESH))
    times = [at for at in times if at and at > now]
    if times and state.look_at and state.look_at > now:
        times.append(state.look_at)  # Its wake is on the way.
    return min(filter(None, times), default=None)
