"""A rate limit's window of starts, for a tenant and for a shared limit alike."""

from datetime import datetime
from typing import NamedTuple

from tickgate.base.times import MILLISECOND, epoch_ms, from_epoch_ms
from tickgate.models import Rate

ENTRIES = 32
"""Starts that are close in time share an entry of the window, which bears the time of the latest.
So a start may be remembered a little too long, and never too briefly."""


class Window(NamedTuple):
    """A slot counts from when it is taken until `per` after its launch, so that attempts cannot
    bunch up behind a slow queue."""

    rate: Rate
    starts: list[tuple[int, int]]
    """As (epoch ms, count)."""
    starting: int = 0
    """Slots that have been taken, and have not been seen to start."""

    def room(self, now: datetime) -> int:
        return self.rate.count - self.starting - sum(count for _, count in self._recent(now))

    def opens_at(self, now: datetime, wanted: int = 1) -> datetime | None:
        """When there can next be that much room. None if there never can."""
        short = wanted - self.room(now)
        if short <= 0:
            return now
        for at_ms, count in [*self._recent(now), (epoch_ms(now), self.starting)]:
            if (short := short - count) <= 0:
                return from_epoch_ms(at_ms + 2) + self.rate.per
        return None

    def with_start(self, at: datetime, now: datetime) -> list[tuple[int, int]]:
        width_ms = self.rate.per / MILLISECOND / ENTRIES
        entries: dict[float, tuple[int, int]] = {}
        for at_ms, count in sorted([*self._recent(now), (epoch_ms(at), 1)]):
            entries[at_ms // width_ms] = at_ms, count + entries.get(at_ms // width_ms, (0, 0))[1]
        return list(entries.values())

    def _recent(self, now: datetime) -> list[tuple[int, int]]:
        since_ms = epoch_ms(now - self.rate.per) - 1
        return [entry for entry in self.starts if entry[0] >= since_ms]
