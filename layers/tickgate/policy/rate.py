"""A sliding-window rate limit in a bounded number of entries.

Admissions close in time share an entry, which bears the time of the latest. So an admission may
be remembered a little too long, and never too briefly: no window ever holds too many.
"""

from datetime import datetime

from tickgate.models import Rate
from tickgate.times import epoch_ms, from_epoch_ms

ENTRIES = 32

Window = list[tuple[int, int]]


def _length_ms(rate: Rate) -> int:
    return round(rate.per.total_seconds() * 1000)


def _live(window: Window, rate: Rate, now: datetime) -> Window:
    # Inclusive, so that a window closed at both ends is within the limit too.
    return [entry for entry in window if entry[0] + _length_ms(rate) >= epoch_ms(now) - 1]


def room(window: Window, rate: Rate, now: datetime) -> int:
    return max(0, rate.count - sum(count for _, count in _live(window, rate, now)))


def admit(window: Window, rate: Rate, now: datetime) -> Window:
    live, at_ms, count = _live(window, rate, now), epoch_ms(now), 1
    width_ms = _length_ms(rate) / ENTRIES
    while live and (live[-1][0] // width_ms >= at_ms // width_ms):
        latest_ms, earlier = live.pop()
        at_ms, count = max(at_ms, latest_ms), count + earlier
    return [*live, (at_ms, count)]


def opens_at(window: Window, rate: Rate, now: datetime) -> datetime | None:
    """When there is next room. None for a rate of zero."""
    if room(window, rate, now):
        return now
    live = _live(window, rate, now)
    held = sum(count for _, count in live)
    for at_ms, count in live:
        held -= count
        if held < rate.count:
            return from_epoch_ms(at_ms + _length_ms(rate) + 2)
    return None
