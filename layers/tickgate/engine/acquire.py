"""A batch of wakes: rounds for each tenant in turn, for a bounded time."""

from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from tickgate.engine.engine import Engine, backoff_s
from tickgate.engine.queues import Letter
from tickgate.engine.round import Round
from tickgate.messages import Wake
from tickgate.times import SECOND

BUDGET = 1.2 * SECOND
"""Enough to wait out the part of a second that a queue's delay cannot express."""
MAX_FAILURES = 6
"""By then a tick has come and gone."""
MAX_MERGED_KEYS = 3000


def acquire(engine: Engine, wakes: Iterable[Wake]) -> None:
    clock, pending, losses = engine.clock, list(wakes), Counter[str]()
    engine.telemetry.count("Wakes", by=len(pending))
    deadline, unserved = clock.now() + BUDGET, {wake.pk for wake in pending}
    while pending:
        first, now = min(pending, key=lambda wake: wake.at), clock.now()
        if first.at > deadline or (now > deadline and first.pk not in unserved):
            break
        if first.at > now:
            clock.sleep(first.at - now)
            continue
        unserved.discard(first.pk)
        wake = _merge(first, pending, now)
        try:
            with engine.telemetry.traced(wake.pk):
                rest = Round(engine, wake).play()
        except Exception as error:  # One tenant's trouble must not stop the others.
            engine.telemetry.fault("round.failed", wake.pk, error, "it will be tried again")
            if wake.failures < MAX_FAILURES:
                wake.at, wake.failures = clock.now() + 2**wake.failures * SECOND, wake.failures + 1
                pending.append(wake)
            continue
        if rest is wake:
            losses[wake.pk] += 1
            wake.at = clock.now() + backoff_s(losses[wake.pk]) * SECOND
        if rest:
            pending.append(rest)
    # What is left goes to the back of the queue, behind other tenants.
    engine.queues.send(Letter(wake, wake.at) for wake in pending)


def _merge(first: Wake, pending: list[Wake], now: datetime) -> Wake:
    """Take one tenant's due wakes out of `pending`, as one."""
    pending.remove(first)
    for other in [wake for wake in pending if wake.pk == first.pk and wake.at <= now]:
        if len(first.keys) + len(other.keys) <= MAX_MERGED_KEYS:
            pending.remove(other)
            first.keys = list(dict.fromkeys(first.keys + other.keys))
            first.paced_until = max(
                filter(None, (first.paced_until, other.paced_until)), default=None
            )
            first.failures = max(first.failures, other.failures)
            first.asked_at = (
                first.asked_at and other.asked_at and max(first.asked_at, other.asked_at)
            )
    return first
