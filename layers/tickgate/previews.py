"""Looking at a schedule without storing it."""

from datetime import datetime

from tickgate.models import Preview
from tickgate.schedules.specs import Schedule
from tickgate.schedules.timetable import NeverFires, Timetable


def next_instants(schedule: Schedule, after: datetime, count: int) -> Preview:
    try:
        timetable = Timetable(schedule, created_at=after)
    except NeverFires as never:
        return Preview(next=[], description=str(never))
    return Preview(next=following(timetable, after, count), description=timetable.describe())


def following(timetable: Timetable, after: datetime, count: int) -> list[datetime]:
    instants: list[datetime] = []
    while len(instants) < count and (at := timetable.next_after(after)):
        instants.append(after := at)
    return instants
