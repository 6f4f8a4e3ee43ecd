"""Sets of times and days, in plain English. A set that restricts nothing is an empty phrase."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise, product

from tickgate.schedules.days import MONTHS, WEEKDAYS, MonthDay, Weekday

_UNITS_MS = {
    "day": 86_400_000,
    "hour": 3_600_000,
    "minute": 60_000,
    "second": 1000,
    "millisecond": 1,
}


def phrase(*parts: str) -> str:
    return " ".join(filter(None, parts))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def duration(length: timedelta) -> str:
    """As it reads after "every"."""
    rest_ms, parts = length // timedelta(milliseconds=1), []
    for unit, size_ms in _UNITS_MS.items():
        count, rest_ms = divmod(rest_ms, size_ms)
        parts += [counted(count, unit)] if count else []
    return parts[0].removeprefix("1 ") if len(parts) == 1 else _listed(parts)


def moment(shown: datetime) -> str:
    time = _clock(shown.hour, shown.minute, shown.second)
    return f"{shown.day} {MONTHS[shown.month - 1]} {shown.year} at {time}"


def runs(values: Sequence[int], name: Callable[[int], str] = str, word: str = "and") -> str:
    """Such as "1, 2 and 5 to 9", or "0, 3, 6 and so on to 57"."""
    steps = {b - a for a, b in pairwise(values)}
    if len(values) > 6 and len(steps) == 1 and steps != {1}:
        return f"{', '.join(map(name, values[:3]))} and so on to {name(values[-1])}"
    parts = []
    for run in _runs(values):
        parts += [f"{name(run[0])} to {name(run[-1])}"] if len(run) > 2 else list(map(name, run))
    return _listed(parts, word)


def months(numbers: Sequence[int]) -> str:
    return f"in {runs(numbers, lambda n: MONTHS[n - 1])}" if 0 < len(numbers) < 12 else ""


def placed(preposition: str, places: Sequence[int], noun: str) -> str:
    """Such as "on the 1st and last day of the year"."""
    ordered = sorted(places, key=lambda place: (place < 0, place))
    return f"{preposition} the {runs(ordered, _ordinal)} {noun}" if places else ""


def days(
    month_days: Sequence[MonthDay],
    weekdays: Sequence[Weekday],
    *,
    either: bool = False,
    period: str = "month",
) -> str:
    numbers = [day.number for day in month_days if not day.nearest_weekday]
    plain = [day.number for day in weekdays if not day.nth]
    by_date = [placed("", numbers, "day").strip()] if numbers else []
    by_date += [
        "the last weekday" if n == -1 else f"the weekday nearest the {_ordinal(n)} day"
        for n, nearest_weekday in month_days
        if nearest_weekday
    ]
    any_date = not month_days or set(numbers) >= set(range(1, 32))
    any_weekday = not weekdays or len(plain) == 7
    if either and (any_date or any_weekday):
        return ""
    word = "and" if either or any_date else "or"
    by_week = [runs(plain, WEEKDAYS.__getitem__, word)] if plain else []
    by_week += [f"the {_ordinal(nth)} {WEEKDAYS[n]} of the {period}" for n, nth in weekdays if nth]
    parts = [] if any_date else [f"on {_listed(by_date)} of the month"]
    parts += [] if any_weekday else [f"on {_listed(by_week, word)}"]
    return (" and " if either else " if it falls ").join(parts)


def times(hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int]) -> str:
    if len(hours) * len(minutes) * len(seconds) <= 6:
        return "at " + _listed([_clock(*time) for time in product(hours, minutes, seconds)])
    by_second = "" if list(seconds) == [0] else _cycle(seconds, "second", 60)
    by_minute, by_hour = _cycle(minutes, "minute", 60), _hours(hours)
    if len(minutes) == 60 and by_second:
        return phrase(
            by_second, "" if by_second.startswith("every") else "of every minute", by_hour
        )
    if by_minute.startswith("at"):
        hourly = _cycle(hours, "hour", 24)
        hourly = hourly if hourly.startswith("every") else phrase("every hour", by_hour)
        if list(minutes) == [0] and not by_second:
            return hourly.replace(":59", ":00")
        by_hour = f"of {hourly}"
    return phrase(by_second and f"{by_second},", by_minute, by_hour)


def limits_of_time(
    hours: Sequence[int], minutes: Sequence[int], seconds: Sequence[int], *, finest_free: int
) -> str:
    """The times, after words that already say "every" so many of `finest_free` seconds."""
    if finest_free > 3600:
        return times(hours, minutes, seconds)
    show_minutes = len(minutes) < 60 or finest_free > 60
    show_seconds = len(seconds) < 60 if finest_free == 1 else list(seconds) != [0]
    return phrase(
        _at(minutes, "minute") if show_minutes else "",
        _at(seconds, "second") if show_seconds else "",
        _hours(hours),
    )


def _cycle(values: Sequence[int], unit: str, size: int) -> str:
    steps = {b - a for a, b in pairwise([*values, values[0] + size])}
    if len(steps) > 1 or len(values) == 1 or values[0]:
        return _at(values, unit)
    step = steps.pop()
    return f"every {unit if step == 1 else counted(step, unit)}"


def _at(values: Sequence[int], unit: str) -> str:
    return f"at {unit}{'s' if len(values) > 1 else ''} {runs(values)}"


def _hours(hours: Sequence[int]) -> str:
    spans = [f"{_clock(run[0], 0, 0)} to {_clock(run[-1], 59, 0)}" for run in _runs(hours)]
    if len(spans) > 3:
        return f"in hours {runs(hours)}"
    return "" if len(hours) == 24 else f"from {_listed(spans)}"


def _runs(values: Sequence[int]) -> list[list[int]]:
    groups = groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    return [[value for _, value in group] for _, group in groups]


def _listed(parts: Sequence[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _clock(hour: int, minute: int, second: int) -> str:
    return f"{hour:02}:{minute:02}" + (f":{second:02}" if second else "")


def _ordinal(n: int) -> str:
    if n < 0:
        return "last" if n == -1 else f"{_ordinal(-n)}-last"
    return f"{n}{'th' if 11 <= n % 100 <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"
