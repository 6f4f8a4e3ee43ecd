"""The provisioner's messages. Those about plans are edits, and so are done by the API's code."""

from datetime import datetime, timedelta

from tickgate.api.operations.access import PLAN
from tickgate.api.operations.call import Call
from tickgate.api.plans import joining, rollout
from tickgate.base.times import SECOND
from tickgate.base.tokens import new_token
from tickgate.engine.engine import Engine
from tickgate.engine.maintenance import provision
from tickgate.records import Address, Draft, Membership, Rollout, Unreadable
from tickgate.records.messages import Maintenance


def maintain(engine: Engine, message: Maintenance) -> None:
    if not message.for_plan:
        provision.maintain(engine, message)
    elif not message.has_expired(engine.clock.now()):
        _follow_plan(engine, message.pk)


def _follow_plan(engine: Engine, pk: str) -> None:
    now, address = engine.clock.now(), Address.of(pk)
    items = engine.store.read(kind.key_for(pk) for kind in (Rollout, Membership))
    walk, membership = items.values()
    if isinstance(walk, Unreadable) and not walk.newer:
        again = Rollout(pk=pk, started_at=now, look_at=now, version=walk.version)
        engine.commit(Draft().put(again))
    elif isinstance(walk, Rollout) and _has_come(engine, walk.look_at):
        rollout.advance(_call(engine, address._replace(tenant="")), walk)
    elif isinstance(membership, Membership) and _has_come(engine, membership.look_at):
        joining.catch_up(_call(engine, address))


def _has_come(engine: Engine, at: datetime | None) -> bool:
    """It waits out up to a second, for a sender whose clock is ahead. Two messages for one page
    then run side by side, and the loser sends no next."""
    if at is None or (early := at - engine.clock.now()) > SECOND:
        return False
    if early > timedelta(0):
        engine.clock.sleep(early)
    return True


def _call(engine: Engine, address: Address) -> Call:
    return Call(engine, PLAN, address, {}, new_token(13), engine.clock.now())
