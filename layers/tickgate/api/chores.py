"""The provisioner's messages. Those about plans are edits, and so are done by the API's code."""

from tickgate.api.operations.access import PLAN
from tickgate.api.operations.call import Call
from tickgate.api.plans import joining, rollout
from tickgate.base.times import SECOND
from tickgate.base.tokens import new_token
from tickgate.engine.engine import Engine
from tickgate.engine.maintenance import provision
from tickgate.records import Address, Membership, Rollout
from tickgate.records.messages import Maintenance


def maintain(engine: Engine, message: Maintenance) -> None:
    now, address = engine.clock.now(), Address.of(message.pk)
    if message.expires_at and message.expires_at < now:
        return
    if not message.for_plan:
        provision.maintain(engine, message)
        return
    keys = [kind.key_for(message.pk) for kind in (Rollout, Membership)]
    for chore in engine.store.read(keys).values():
        if not (isinstance(chore, Rollout | Membership) and chore.look_at):
            continue
        if chore.look_at > now + SECOND:
            continue
        if chore.look_at > now:  # The sender's clock is ahead, or this is a second message.
            engine.clock.sleep(chore.look_at - now)
        if isinstance(chore, Rollout):
            rollout.advance(_call(engine, address._replace(tenant="")), chore)
        else:
            joining.catch_up(_call(engine, address))


def _call(engine: Engine, address: Address) -> Call:
    return Call(engine, PLAN, address, {}, new_token(13), engine.clock.now())
