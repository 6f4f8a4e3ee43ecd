"""One round for one shared limit: load, decide, commit in one transaction, and only then send."""

from tickgate.base.times import SECOND
from tickgate.engine.engine import Engine
from tickgate.engine.planning import flood
from tickgate.engine.planning.limit_loading import load_limit, load_tenants
from tickgate.engine.planning.round import Continue, Done, Outcome, Retry, send_slots
from tickgate.policy import audit
from tickgate.policy.asking import needs_wakes
from tickgate.policy.shared.decide import CLAIM, decide_for_limit
from tickgate.records import (
    Address,
    Ask,
    Draft,
    Key,
    LimitState,
    Permit,
    SharedLimit,
    Snapshot,
    Unreadable,
)
from tickgate.records.messages import Wake
from tickgate.records.shared import limit_at


def limit_round(engine: Engine, wake: Wake) -> Outcome:
    scheduler, name = Address.of(wake.pk).scheduler, limit_at(wake.pk) or ""
    own = [LimitState.key_for(wake.pk), SharedLimit.key_in(scheduler, name)]
    named = [Key(wake.pk, sk) for sk in wake.keys]
    system, items = engine.system.survey(scheduler, [*own, *named])
    if not _claim(engine, wake, items, called_for=any(items[key] for key in named)):
        # The round that is under way may have begun too early to do what this was planned for.
        found, now = items[own[0]], engine.clock.now()
        is_due = isinstance(found, LimitState) and found.look_at and found.look_at <= now
        return Continue(Wake(pk=wake.pk, at=now + audit.FRESH)) if is_due else Done()
    state = load_limit(engine, scheduler, name, items)
    versions = " ".join(str(limit.state.version) for limit in (state.own, *state.others))
    stuck = wake.stuck if versions == wake.lost_on else 0
    load_tenants(engine, system, state, items, trouble=stuck + 2 * wake.failures)

    draft, after, served, more = decide_for_limit(state)
    if not engine.commit(draft):
        if stuck > flood.MAX_STUCK:
            engine.telemetry.fault("item.set_aside", wake.pk, "its round never commits", "it waits")
            return Done()
        return Retry(wake.model_copy(update={"keys": [], "stuck": stuck + 1, "lost_on": versions}))
    send_slots(engine, served)
    # An executor that finished just before its tenant left the line saw no need to wake it.
    again = (each.after.tenant for each in served if each.more or needs_wakes(each.after.tenant))
    engine.hint([engine.wake(tenant.pk) for tenant in again])
    waits_ms = [each.after.tenant.lateness_ms or 0 for each in served if each.taken]
    engine.telemetry.shared_limit(after, waits_ms)
    if more or _has_been_called_for(engine, wake.pk):
        # The partition must keep room for executors, whose finishes return its permits.
        units = 2 * sum(key.pk == wake.pk for key in draft.keys)
        at = after.now + units / flood.UNITS_PER_S * SECOND
        return Continue(Wake(pk=wake.pk, at=at, paced_until=after.state.claimed_until))
    return Done()


def _claim(engine: Engine, wake: Wake, items: Snapshot, called_for: bool) -> bool:
    """Whether this wake is to have a round. `paced_until` marks one that must, and its claim.

    Whoever has the claim looks for new work after giving it up, so the other wakes can be dropped.
    """
    found, now = items[key := LimitState.key_for(wake.pk)], engine.clock.now()
    if isinstance(found, Unreadable):
        return True
    state = found if isinstance(found, LimitState) else LimitState(pk=wake.pk)
    if now < state.claimed_until:
        return wake.paced_until == state.claimed_until
    if not (called_for or wake.paced_until or (state.look_at and state.look_at <= now)):
        return False
    state.claimed_until = wake.paced_until = now + CLAIM
    if engine.commit(Draft().put(state)):
        items[key] = state
        return True
    items[key] = latest = engine.store.read([key])[key]
    return not (isinstance(latest, LimitState) and now < latest.claimed_until)


def _has_been_called_for(engine: Engine, pk: str) -> bool:
    """By a wake that was dropped during the claim."""
    entries = [each.entry for each in engine.store.each(Permit, pk) if isinstance(each, Permit)]
    returned = any(entry.at <= engine.clock.now() for entry in entries if entry)
    return returned or bool(engine.store.page(Ask, pk, limit=1).items)
