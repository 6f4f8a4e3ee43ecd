"""A batch of wakes: rounds for each tenant or shared limit in turn, for a bounded time."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

from tickgate.base.times import MINUTE, SECOND
from tickgate.engine.engine import Engine, backoff_s
from tickgate.engine.planning.flood import page_of
from tickgate.engine.planning.limit_round import limit_round
from tickgate.engine.planning.round import Continue, Decided, Outcome, Retry, begin, commit
from tickgate.engine.queues import OutgoingMessage
from tickgate.engine.system import HORIZON
from tickgate.engine.wakes import KEYS_PER_WAKE
from tickgate.errors import Unavailable
from tickgate.policy.state import related
from tickgate.records import Record, Snapshot, Tenant
from tickgate.records.messages import Wake
from tickgate.records.shared import limit_at

BUDGET = 1.2 * SECOND
"""Enough to wait out the part of a second that a queue's delay cannot express."""
WORTH_SENDING = 0.4
"""Rounds that fill this much of a transaction wait for no more."""


def acquire(engine: Engine, wakes: Iterable[Wake]) -> None:
    """Serve each wake at its time. Every tenant that is due gets one round, even past `BUDGET`."""
    clock, losses, outbox = engine.clock, Counter[str](), list[OutgoingMessage]()
    # Whatever is further off than this will be woken by a tick.
    pending = [wake for wake in wakes if wake.at < clock.now() + 2 * HORIZON]
    engine.telemetry.count("Wakes", by=len(pending))
    deadline, unserved = clock.now() + BUDGET, {wake.pk for wake in pending}
    while pending:
        first, now = min(pending, key=lambda wake: wake.at), clock.now()
        if first.at > deadline or (now > deadline and first.pk not in unserved):
            break
        if first.at > now:
            clock.sleep(first.at - now)
            continue
        pending.sort(key=lambda wake: wake.at)
        tenants = {wake.pk: None for wake in pending if wake.at <= now}
        due = [_merge(pk, pending, now) for pk in tenants if now <= deadline or pk in unserved]
        unserved -= tenants.keys()
        for wake, outcome in _rounds(engine, due, outbox):
            match outcome:
                case Exception():
                    pending += _after_failure(engine, wake, outcome)
                case Continue(rest):
                    pending.append(rest)
                case Retry(again):
                    losses[wake.pk] += 1
                    again.at = clock.now() + backoff_s(losses[wake.pk]) * SECOND
                    pending.append(again)
    engine.hint(outbox)
    # What is left goes to the back of the queue, behind other tenants.
    engine.queues.send(OutgoingMessage(wake, wake.at) for wake in pending)


def _rounds(
    engine: Engine, wakes: list[Wake], outbox: list[OutgoingMessage]
) -> Iterator[tuple[Wake, Outcome | Exception]]:
    """One for each tenant. Small ones commit together, and one's trouble does not stop the rest."""
    for wake in (wake for wake in wakes if limit_at(wake.pk)):  # Their slots are the scarcest.
        try:
            yield wake, limit_round(engine, wake)
        except Exception as error:
            yield wake, error
    wakes = [wake for wake in wakes if not limit_at(wake.pk)]
    ahead = _read_ahead(engine, wakes) if len(wakes) > 1 else {}
    ready: list[Decided] = []
    for wake in wakes:
        begun: Decided | Outcome | Exception
        try:
            with engine.telemetry.traced(wake.pk):
                begun = begin(engine, wake, ahead.get(wake.pk, Snapshot()))
        except Exception as error:
            begun = error
        if isinstance(begun, Decided):
            ready.append(begun)
        else:
            yield wake, begun
        fullness = sum(each.decision.draft.fullness for each in ready)
        if fullness >= WORTH_SENDING or wake is wakes[-1]:
            outcomes = commit(engine, ready, outbox)
            yield from zip([each.wake for each in ready], outcomes, strict=True)
            ready = []


def _after_failure(engine: Engine, wake: Wake, error: Exception) -> list[Wake]:
    engine.telemetry.fault("round.failed", wake.pk, error, "it will be tried again")
    now, wait = engine.clock.now(), 2**wake.failures * SECOND
    if wait > MINUTE:  # A tick has sent the same wake again by now.
        return []
    failed = {"failures": wake.failures + 1, "failing_since": wake.failing_since or now}
    return [wake.model_copy(update=failed | {"at": now + wait})]


def _read_ahead(engine: Engine, wakes: list[Wake]) -> dict[str, Snapshot]:
    """What several tenants' rounds will want, in shared requests. Each reads what it then lacks."""
    items, by_tenant = Snapshot(), {wake.pk: Snapshot() for wake in wakes}
    with suppress(Unavailable):
        keys = [*map(Tenant.key_for, by_tenant), *(key for wake in wakes for key in page_of(wake))]
        engine.store.read(keys, into=items)
        records = [item for item in items.values() if isinstance(item, Record)]
        more = (key for record in records for key in related(record) if key.pk == record.pk)
        engine.store.read(more, into=items)
    for key, item in items.items():
        by_tenant[key.pk][key] = item
    return by_tenant


def _merge(pk: str, pending: list[Wake], now: datetime) -> Wake:
    """Take one tenant's due wakes out of `pending`, as one."""
    first, *others = (wake for wake in pending if wake.pk == pk and wake.at <= now)
    pending.remove(first)
    for other in others:
        if len(first.keys) < 2 * KEYS_PER_WAKE:
            pending.remove(other)
            both = first, other
            first.ranked = all(w.ranked for w in both if w.keys) and bool(first.keys or other.keys)
            first.keys = list(dict.fromkeys(first.keys + other.keys))
            first.paced_until = max(filter(None, (w.paced_until for w in both)), default=None)
            if other.failures > first.failures:
                first.failures, first.failing_since = other.failures, other.failing_since
            first.asked_at = (
                first.asked_at and other.asked_at and max(first.asked_at, other.asked_at)
            )
    return first
