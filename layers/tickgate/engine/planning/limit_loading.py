"""What a shared limit's round reads: its permits, the front of its line, and those tenants."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import Any

from tickgate.engine.engine import Engine
from tickgate.engine.planning.round import load
from tickgate.engine.shared import read_front, read_limit, read_shares
from tickgate.engine.system import System
from tickgate.policy import audit
from tickgate.policy.admission import LAST_TURN
from tickgate.policy.decide import RoundState
from tickgate.policy.lines import Line
from tickgate.policy.shared import permits
from tickgate.policy.shared.decide import Gone, LimitRound, offers_for
from tickgate.policy.shared.limit import Limit
from tickgate.policy.state import Offer, related
from tickgate.records import (
    Address,
    Ask,
    Run,
    Share,
    Snapshot,
    Tenant,
    Unreadable,
    Wait,
)
from tickgate.records.messages import Wake
from tickgate.records.shared import limits_of

ASKS = 25
FRONT = 20
"""Of each lane. A round serves fewer, but the index may still show some just served."""
ALONE, PASSED_OVER = 2, 4
"""After so many losses that no other round of the limit explains, one tenant's writes must be the
cause. So the round serves only the first, and in the end passes it over."""


def load_limit(engine: Engine, scheduler: str, name: str, items: Snapshot) -> LimitRound:
    own = read_limit(engine, scheduler, name, items)
    state, pk, now = LimitRound(own), own.state.pk, own.now
    reads: list[Callable[[], Any]] = [partial(engine.store.page, Ask, pk, limit=ASKS)]
    reads += (partial(read_front, engine, pk, lane, FRONT) for lane in own.state.waiting)
    page, *fronts = engine.clock.at_once(call, reads)
    state.asks, state.more_asks = [_readable(ask, own) for ask in page.items], bool(page.next)
    if now >= own.state.audited_at + audit.LEASE:
        held = [permit for permit in own.permits.values() if not permit.returned_at]
        state.audited = engine.store.read(map(permits.slot_of, held))
    returned = permits.to_collect(own, state.audited or Snapshot())[: permits.MOST_COLLECTED]

    names = {ask.name for ask in state.asks if ask.name != Ask.SETTINGS}
    names |= {Share.name_for(permit.tenant, permit.lane) for permit in returned if permit.lane}
    for lane, (front, horizon_s) in zip(own.state.waiting, fronts, strict=True):
        names.update(front)
        if horizon_s is not None:
            state.horizons[lane] = horizon_s
    read_shares(engine, own, names)
    if _has_lost_count(own):
        state.recount = _recount(engine, own)

    lanes = sorted(
        {share.lane for share in own.shares.values()} | {n.partition("#")[2] for n in names}
    )
    others = dict.fromkeys(other for lane in lanes for other in limits_of(lane) if other != name)
    state.others = [read_limit(engine, scheduler, other, items) for other in others]
    return state


def _readable(ask: Ask | Unreadable, limit: Limit) -> Ask:
    if isinstance(ask, Ask):
        return ask
    return Ask(pk=ask.key.pk, name=ask.key.name, version=ask.version, at=limit.now)


def _has_lost_count(limit: Limit) -> bool:
    """A lane that is counted has long shown nobody, or something was damaged.

    In either case nothing has been written for so long that every share is in view.
    """
    is_quiet = limit.now > max(limit.state.counted_at, limit.state.busy_at) + audit.SETTLED
    return (is_quiet and not limit.sees_every_lane) or permits.were_damaged(limit)


def _recount(engine: Engine, limit: Limit) -> dict[str, int]:
    lanes: dict[str, list[str]] = {}
    for share in engine.store.each(Share, limit.state.pk):
        if isinstance(share, Unreadable) or share.in_line:
            lanes.setdefault(share.key.name.partition("#")[2], []).append(share.key.name)
    read_shares(engine, limit, {name for names in lanes.values() for name in names[:FRONT]})
    return {lane: len(names) for lane, names in lanes.items()}


def load_tenants(
    engine: Engine, system: System, state: LimitRound, items: Snapshot, trouble: int
) -> None:
    offers = offers_for(state)
    if trouble >= ALONE:
        offers = dict(list(offers.items())[:1])
    scheduler = Address.of(state.own.state.pk).scheduler
    keys = {name: Tenant.key_for(Address(scheduler, name).pk) for name in offers}
    engine.store.read(keys.values(), into=items)
    tenants = [tenant for key in keys.values() if isinstance(tenant := items[key], Tenant)]
    _read_heads(engine, items, tenants)
    for other in state.others:
        wanted = ((name, lane) for name in offers for lane in offers[name])
        names = {Share.name_for(*each) for each in wanted if other.name in limits_of(each[1])}
        read_shares(engine, other, names)

    def load_one(name: str) -> RoundState | Gone | None:
        tenant = items[keys[name]]
        if isinstance(tenant, Unreadable) or trouble >= PASSED_OVER:
            return None
        if isinstance(tenant, Tenant) and not tenant.deleting:
            return _tenant_state(engine, system, tenant, items, offers[name])
        return Gone(keys[name], tenant)

    # Each has queries of its own, and the limit's free slots stand idle meanwhile.
    state.tenants = dict(zip(keys, engine.clock.at_once(load_one, keys), strict=True))


def _read_heads(engine: Engine, items: Snapshot, tenants: list[Tenant]) -> None:
    """The run at the head of a lane is most likely all that its tenant's round will want."""
    heads = [
        (Wait.key_for(t.pk, f"{line}#{turn}"), Run.key_for(t.pk, turn.partition("#")[2]))
        for t in tenants
        for line, turn in list(t.heads.items())[:2]
        if Line.named(line).lane and turn != LAST_TURN
    ]
    engine.store.read((key for pair in heads for key in pair), into=items)
    runs = [run for _, key in heads if isinstance(run := items[key], Run)]
    engine.store.read((key for each in (*tenants, *runs) for key in related(each)), into=items)


def _tenant_state(
    engine: Engine, system: System, tenant: Tenant, items: Snapshot, offers: dict[str, Offer]
) -> RoundState:
    own = Snapshot({key: item for key, item in items.items() if key.pk == tenant.pk})
    now, pause = engine.clock.now(), system.pause_over(tenant)
    state = RoundState(now, tenant, own, system.catalogue, pause, offers=offers)
    load(engine, Wake(pk=tenant.pk, at=now), system, state)
    return state
