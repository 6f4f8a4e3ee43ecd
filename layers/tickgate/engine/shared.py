"""Reading a shared limit, for its rounds and for the API."""

from collections.abc import Iterable

from tickgate.base.times import END_OF_TIME, EPOCH, SECOND
from tickgate.engine.engine import Engine
from tickgate.policy.shared import permits
from tickgate.policy.shared.limit import Limit
from tickgate.records import (
    LimitState,
    Permit,
    Share,
    SharedLimit,
    Snapshot,
    Unreadable,
    UnreadableError,
)
from tickgate.records.shared import lane_agenda, limit_partition


def read_limit(engine: Engine, scheduler: str, name: str, items: Snapshot) -> Limit:
    """The state is read first, so the permits are at least as new as its version."""
    pk = limit_partition(scheduler, name)
    key, state_key = SharedLimit.key_in(scheduler, name), LimitState.key_for(pk)
    engine.store.read([key, state_key], into=items)
    settings, found, now = items[key], items[state_key], engine.clock.now()
    if isinstance(found, Unreadable) and found.newer:
        raise UnreadableError(found)
    state = found if isinstance(found, LimitState) else LimitState(pk=pk)
    known = settings if isinstance(settings, SharedLimit | Unreadable) else None
    limit = Limit(name, now, key, known, state, {})
    for permit in engine.store.each(Permit, pk):
        if isinstance(permit, Unreadable):  # Its name is all that an audit needs.
            permit = Permit(pk=pk, name=permit.key.name, version=permit.version, since=now)
        limit.permits[permit.name] = permit
    if isinstance(found, Unreadable):
        state.version = found.version
        permits.rebuild(limit)
    return limit


def read_front(engine: Engine, pk: str, lane: str, count: int) -> tuple[list[str], float | None]:
    """The names of a lane's first shares, and the turn of the last if there are more. May lag."""
    page = engine.store.agenda(lane_agenda(pk, lane), since=EPOCH, until=END_OF_TIME, limit=count)
    last_s = (page.items[-1][1] - EPOCH) / SECOND if page.next and page.items else None
    return [key.name for key, _ in page.items], last_s


def read_shares(engine: Engine, limit: Limit, names: Iterable[str]) -> None:
    """These, and their tenants' shares in the limit's other lanes."""
    pk, names = limit.state.pk, sorted(names)
    beside = (
        Share.name_for(n.partition("#")[0], lane) for n in names for lane in limit.state.waiting
    )
    wanted = (Share.key_for(pk, name) for name in (*names, *beside) if name not in limit.shares)
    for key, share in engine.store.read(wanted).items():
        if isinstance(share, Unreadable):
            # It starts again as a newcomer, and may be counted twice.
            share = Share(pk=pk, name=key.name, version=share.version, since=limit.now)
            limit.damaged.append(key.name)
        if isinstance(share, Share):
            limit.shares[key.name] = share
