"""Giving a tenant its own queue, polled while it is busy. A crash may repeat any step."""

from datetime import timedelta
from functools import cache, partial

from tickgate.base.times import EPOCH, MINUTE, SECOND
from tickgate.base.tokens import new_token
from tickgate.engine.engine import Engine
from tickgate.engine.maintenance import erase, replan
from tickgate.engine.maintenance.own_queue import MAX_RECEIVES, PROVISIONERS, OwnQueue
from tickgate.policy import traffic
from tickgate.records import Draft, Provision, Replan, Tenant
from tickgate.records.draft import copied
from tickgate.records.messages import Maintenance, Sweep
from tickgate.records.tenant import QUEUES_AGENDA

__all__ = ["MAX_RECEIVES", "PROVISIONERS", "maintain", "reconcile_message", "request"]

CLAIM = 1.5 * MINUTE
"""Longer than the provisioner's timeout."""
POLL = 3 * SECOND
"""Between looks at a mapping that is changing state."""
CHECK = 5 * MINUTE
"""Between looks at a mapping that is in use."""
DRAIN = 2 * MINUTE
"""A mapping outlives its use by this, which outlasts any round that may still send to its queue."""


def reconcile_message() -> str:
    """Sent to the wake queue after a deploy, this has every dedicated queue checked."""
    return Sweep(agenda=QUEUES_AGENDA).model_dump_json()


def request(engine: Engine, draft: Draft, pk: str) -> None:
    """Commit this with any change to what the tenant should have."""
    provision = engine.store.get(Provision, pk) or Provision(pk=pk, look_at=None)
    # Bringing a claim forward would start a second provisioner. This write alone makes the first
    # look again before it is done.
    if not provision.claimed:
        provision.look_at = engine.clock.now()
    draft.put(provision)


def maintain(engine: Engine, message: Maintenance) -> None:
    pk, now = message.pk, engine.clock.now()
    if message.has_expired(now):
        return
    busy = Provision.key_for(pk, Provision.BUSY)
    items = engine.store.read([Provision.key_for(pk), Replan.key_for(pk), busy])
    walk, provision = items.find(Replan, pk), items.find(Provision, pk)
    soon = now + SECOND  # The sender's clock may be ahead.
    if walk and walk.look_at <= soon:
        replan.step(engine, pk)
    draft = Draft()
    if reminder := items[busy]:
        draft.delete(reminder)
        if provision:  # As in `request`.
            provision.look_at = provision.look_at if provision.claimed else now
            draft.put(provision)
    if provision and (provision.look_at <= soon if provision.look_at else message.reconcile):
        provision.claimed, provision.look_at = new_token(), now + CLAIM
        if engine.commit(draft.put(provision)):
            Provisioner(engine, pk, provision.claimed).converge()
    elif draft:
        engine.commit(draft)


class Provisioner:
    def __init__(self, engine: Engine, pk: str, claim: str) -> None:
        self.engine, self.pk, self.claim = engine, pk, claim
        self.queue_named = cache(partial(OwnQueue, engine))

    def converge(self) -> None:
        """Each step is decided from the table, and ends with a write that records it."""
        for _ in range(20):
            items = self.engine.store.read([Provision.key_for(self.pk), Tenant.key_for(self.pk)])
            provision, tenant = items.find(Provision, self.pk), items.find(Tenant, self.pk)
            if not (provision and tenant) or provision.claimed != self.claim:
                return
            if self.engine.commit(self._step(tenant, provision)) and not provision.claimed:
                return

    def _step(self, tenant: Tenant, provision: Provision) -> Draft:
        draft, before = Draft().put(provision), copied(tenant)
        wanted = tenant.spec.queue == "dedicated" and not tenant.deleting
        if provision.queue_name and not (wanted or provision.retiring):
            # Messages left in the queue are lost with it, and the audit sends them again.
            provision.retiring, tenant.queue_url, tenant.has_queue = True, None, False
        elif provision.queue_name and provision.retiring:
            queue = self.queue_named(provision.queue_name)
            if provision.unmapped or queue.unmap():
                queue.delete()
                provision.queue_name, provision.retiring = None, False
            else:
                self._rest(provision, POLL)
        elif provision.queue_name:
            self._follow_traffic(tenant, provision, self.queue_named(provision.queue_name))
        elif wanted:
            # Never the same name twice: SQS blocks a deleted queue's name for a minute.
            stem = f"{self.engine.settings.queue_prefix}-{tenant.address.tenant[:32]}"
            provision.queue_name, provision.unmapped = f"{stem}-{new_token(12)}", True
        elif tenant.deleting and (last := erase.step(self.engine, tenant, provision)):
            provision.claimed = None
            return last
        elif tenant.deleting:
            self._rest(provision, SECOND)
        else:
            self._rest(provision, None)
            draft.delete(provision)
        if not provision.look_at:  # This is the last look, and it may have seen half of a change.
            draft.check(tenant.key, before)
        if tenant.deleting and provision.look_at and not provision.claimed:
            draft.put(Provision.reminder(self.pk, Provision.ERASE, provision.look_at))
        return draft if tenant == before else draft.put(tenant)

    def _follow_traffic(self, tenant: Tenant, provision: Provision, queue: OwnQueue) -> None:
        """Dispatches go to the queue only after its mapping is enabled, and stop before it goes."""
        url, now = queue.create(), self.engine.clock.now()
        tenant.has_queue = True
        if tenant.queue_url and tenant.busy_until == EPOCH:
            # Release 0.1.0 mapped it, and noted no traffic. If it is at work, it has time to show.
            tenant.busy_until = tenant.busy_at + traffic.QUIET
        if tenant.busy_until > now and not provision.unmapped:
            tenant.queue_url = url if queue.map() else None
            self._rest(provision, CHECK if tenant.queue_url else POLL)
        elif tenant.busy_until > now and queue.has_room_for_mapping():
            provision.unmapped = False
        elif tenant.queue_url:
            tenant.queue_url, provision.drained_at = None, now + DRAIN
            self._rest(provision, DRAIN)
        elif provision.drained_at > now + SECOND:
            self._rest(provision, provision.drained_at - now)
        else:
            # The audit sends again whatever is left in the queue, now to the pooled one.
            provision.unmapped = provision.unmapped or queue.unmap()
            self._rest(provision, None if provision.unmapped else POLL)

    def _rest(self, provision: Provision, until_next: timedelta | None) -> None:
        provision.claimed = None
        provision.look_at = self.engine.clock.now() + until_next if until_next else None
