"""Keeping a long series of transactions within what one partition can write."""

from collections.abc import Callable
from datetime import datetime

from tickgate.base.clock import Clock
from tickgate.base.times import SECOND
from tickgate.engine.engine import backoff_s
from tickgate.engine.planning.flood import UNITS_PER_S
from tickgate.records import Draft
from tickgate.store.failures import Throttled

HEAD_START = 0.5 * SECOND
"""So much may be written at once, and a small request never waits."""
PATIENCE = 20 * SECOND
"""API Gateway gives a request 29 s."""


def write_units(draft: Draft) -> int:
    """At most, for a transaction: large items are stored compressed."""
    return 2 * (len(draft) + draft.size_bytes // 1024)


class Pace:
    def __init__(self, clock: Clock, began_at: datetime) -> None:
        self._clock, self._deadline = clock, began_at + PATIENCE
        self._paid_at = began_at
        """When the partition will have had time for all that was sent."""

    def send(self, draft: Draft, commit: Callable[[], bool]) -> bool:
        """Wait for room. Other requests share the partition, so back off too if it throttles."""
        self._paid_at = max(self._paid_at, self._clock.now())
        self._paid_at += write_units(draft) / UNITS_PER_S * SECOND
        self._wait_until(self._paid_at - HEAD_START)
        refusals = 0
        while True:
            try:
                return commit()
            except Throttled:
                if (now := self._clock.now()) >= self._deadline:
                    raise
                refusals += 1
                self._wait_until(now + backoff_s(4 + min(refusals, 3)) * SECOND)

    def _wait_until(self, instant: datetime) -> None:
        if (until := min(instant, self._deadline)) > (now := self._clock.now()):
            self._clock.sleep(until - now)
