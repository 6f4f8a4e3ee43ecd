"""The days that a rule's BY parts allow. dateutil expands them, one year at a time.

Left to itself, dateutil iterates from DTSTART, and for ever if nothing matches.
"""

from bisect import bisect_left
from calendar import isleap
from collections.abc import Iterator
from datetime import MAXYEAR, date
from functools import lru_cache
from typing import NamedTuple

from dateutil import rrule

from tickgate.schedules.days import Weekday
from tickgate.schedules.wallclock import date_of, day_of


class DayFilter(NamedTuple):
    """An empty part allows every day."""

    months: tuple[int, ...]
    month_days: tuple[int, ...]
    year_days: tuple[int, ...]
    week_numbers: tuple[int, ...]
    weekdays: tuple[Weekday, ...]
    week_start: int

    def between(self, start: int, stop: int) -> Iterator[int]:
        for year in range(date_of(start).year, date_of(stop).year + 1):
            new_year = day_of(date(year, 1, 1))
            days = _days_into(self, _ALIKE[year])
            for index in range(bisect_left(days, start - new_year), len(days)):
                if new_year + days[index] >= stop:
                    return
                yield new_year + days[index]


def _shape(year: int) -> tuple[int, bool, bool]:
    """Years that agree on this have the same days, week numbers included."""
    return date(year, 1, 1).weekday(), isleap(year), isleap(year - 1)


_YEAR_OF_SHAPE = {_shape(year): year for year in range(2001, 2029)}
_ALIKE = {year: _YEAR_OF_SHAPE[_shape(year)] for year in range(1899, 2202)}


@lru_cache(maxsize=1024)
def _days_into(allowed: DayFilter, year: int) -> list[int]:
    new_year = date(year, 1, 1)
    weekdays = allowed.weekdays or [Weekday(number) for number in range(7)]
    # Given together, dateutil intersects MO and 1TU, where the RFC unites them.
    plain = [rrule.weekday(day.number) for day in weekdays if not day.nth]
    numbered = [rrule.weekday(day.number, day.nth) for day in weekdays if day.nth]
    return sorted(
        {
            (found.date() - new_year).days
            for group in filter(None, (plain, numbered))
            for found in rrule.rrule(
                rrule.YEARLY,
                dtstart=new_year,
                interval=MAXYEAR,  # There is no second year.
                wkst=allowed.week_start,
                bymonth=allowed.months or None,
                bymonthday=allowed.month_days or None,
                byyearday=allowed.year_days or None,
                byweekno=allowed.week_numbers or None,
                byweekday=group,
            )
        }
    )
