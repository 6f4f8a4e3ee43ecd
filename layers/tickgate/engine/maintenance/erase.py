"""Erasing a deleted tenant's rows, a bounded number at a time."""

from tickgate.base.times import SECOND
from tickgate.engine.engine import Engine
from tickgate.policy.asking import asks
from tickgate.policy.audit import VISIBLE, overdue_at
from tickgate.records import Count, Credential, Draft, Key, Listing, Provision, Slot, Tenant

PAGE = 95
PAGES_PER_STEP = 30
MOST_LANES = 40
"""Its shares of any more are left to expire."""
PAUSE = 0.3 * SECOND
"""Between full pages, to stay within what one partition can write."""


def step(engine: Engine, tenant: Tenant, provision: Provision) -> Draft | None:
    """Once nothing else is left, gives the write that removes the tenant itself."""
    scheduler, name = tenant.address
    if _attempts_running(engine, tenant):
        return None
    if tenant.audit_at:  # The runs of a slot that has just gone may not be in view yet.
        engine.clock.sleep(VISIBLE)
    reminder = Provision.key_for(tenant.pk, Provision.ERASE)
    kept = (tenant.key, provision.key, reminder)
    for pk in (Credential.partition(scheduler, name), tenant.pk):
        if not _empty(engine, pk, kept, provision):
            return None
    draft = Draft().delete(tenant).delete(provision)
    for lane in list(tenant.asked)[:MOST_LANES]:
        draft.put(*asks(tenant.address, lane, engine.clock.now(), erased=True))
    draft.discard(reminder)
    draft.discard(Listing.key_for(Listing.partition(scheduler), name))
    draft.tally(Count.key_for(Listing.partition(scheduler)), -1)
    return draft


def _attempts_running(engine: Engine, tenant: Tenant) -> bool:
    """Ask them to stop. They must be gone before a new tenant of this id can take their slots."""
    now, running = engine.clock.now(), False
    for slot in engine.store.each(Slot, tenant.pk):
        if not isinstance(slot, Slot):
            continue
        if not slot.owner or overdue_at(slot) <= now:
            running |= not engine.commit(Draft().delete(slot))
        else:
            running = True
            if slot.stop != slot.runs:
                slot.stop = slot.runs
                engine.commit(Draft().put(slot))
    return running


def _empty(engine: Engine, pk: str, kept: tuple[Key, ...], provision: Provision) -> bool:
    cursor = None
    for _ in range(PAGES_PER_STEP):
        page = engine.store.versions(pk, cursor, PAGE)
        draft = Draft(deletes={key: version for key, version in page.items if key not in kept})
        if draft:
            # A provisioner that stalled here must not erase a tenant onboarded since.
            draft.check(provision.key, provision)
            if not engine.commit(draft):
                return False
        if not (cursor := page.next):
            return True
        engine.clock.sleep(PAUSE)
    return False
