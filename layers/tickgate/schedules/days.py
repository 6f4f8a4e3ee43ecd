"""Days that are named by their place in a month or a week."""

from typing import NamedTuple

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


class MonthDay(NamedTuple):
    number: int
    """From the month's end if negative: -1 is the last day."""
    nearest_weekday: bool = False

    def within(self, first_weekday: int, length: int) -> list[int]:
        day = self.number if self.number > 0 else length + 1 + self.number
        if not 1 <= day <= length:
            return []
        weekday = (first_weekday + day - 1) % 7
        if not self.nearest_weekday or weekday < 5:
            return [day]
        friday, monday = day - (weekday - 4), day + (7 - weekday)
        # The nearest weekday never lies in another month.
        return [friday if (weekday == 5 and friday >= 1) or monday > length else monday]


class Weekday(NamedTuple):
    number: int
    """Monday is 0."""
    nth: int = 0
    """1 is the first, -1 the last, and 0 all of them."""

    def within(self, first_weekday: int, length: int) -> list[int]:
        days = list(range(1 + (self.number - first_weekday) % 7, length + 1, 7))
        return days[self.nth - (self.nth > 0) :][:1] if self.nth else days
