"""A walk through one tenant's triggers, a transaction at a time.

It works out fire times again after a change of zone or calendar, and has a round look at whatever
has no place on the agenda while it waits for something else.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial

from tickgate.base.times import SECOND
from tickgate.engine.engine import Engine
from tickgate.policy import timing
from tickgate.policy.audit import VISIBLE
from tickgate.records import (
    Calendar,
    Draft,
    Record,
    Replan,
    Run,
    Snapshot,
    Tenant,
    Trigger,
    Unreadable,
    UnreadableError,
)
from tickgate.records.draft import copied
from tickgate.schedules.budget import Budget
from tickgate.schedules.timetable import ScheduleError

PAGE = 900
PAUSE = SECOND
"""Between transactions, since each may take half of what the partition can write in that time."""


def request(engine: Engine, draft: Draft, pk: str, items: Snapshot) -> None:
    """Commit this with the change itself, so that the walk cannot be forgotten."""
    key = Replan.key_for(pk)
    draft.put(restarted(pk, engine.store.read([key], items)[key], engine.clock.now() + PAUSE))


def restarted(pk: str, old: Record | Unreadable | None, at: datetime) -> Replan:
    walk = Replan(pk=pk, look_at=at, version=old.version if old else None)
    if isinstance(old, Replan):
        walk.refile, walk.check_runs = old.refile, old.check_runs
    return walk


def step(engine: Engine, pk: str) -> None:
    store, searches = engine.store, Budget()
    for _ in engine.tries(5):
        items = store.read([Replan.key_for(pk), Tenant.key_for(pk)])
        walk, tenant, now = items.find(Replan, pk), items.find(Tenant, pk), engine.clock.now()
        if not (walk and tenant):
            engine.commit(Draft().delete(walk) if walk else Draft())
            return
        kind: type[Run | Trigger] = Run if walk.check_runs else Trigger
        page = store.page(kind, pk, after=walk.cursor, limit=PAGE, backwards=walk.check_runs)
        read = [item for item in page.items if isinstance(item, Run | Trigger)]
        calendars = (t.spec.calendar for t in read if isinstance(t, Trigger) and t.spec.calendar)
        store.read((Calendar.key_for(pk, name) for name in calendars), into=items)
        changed, cursor = [], page.next
        for item, write in _revised(read, walk, tenant, items, now):
            changed += [item] * write
            if searches.spent or len(changed) == Draft.step_limit:
                cursor = item.name
                break
        if not walk.check_runs:
            _wake_tenant(engine, tenant, read)
        if (
            engine.commit(Draft.fitted(partial(_write, walk, changed, cursor, now))[0])
            or searches.spent
        ):
            return


def _revised(
    read: list[Run | Trigger], walk: Replan, tenant: Tenant, items: Snapshot, now: datetime
) -> Iterator[tuple[Run | Trigger, bool]]:
    """Each item as it should be, and whether it must be written."""
    for item in read:
        if isinstance(item, Run):
            stranded = bool(item.held_by) or item.buffered or item.state == "reserved"
            item.look_at, item.held_by = now, None
            yield item, stranded
            continue
        new = _replanned(item, tenant.spec.timezone, items, now)
        if item.blocked or item.open_runs[1:] or (item.held_by and new != item):
            new.look_at = item.look_at or (None if walk.last_pass and new == item else now)
        yield new, walk.refile or new != item


def revised(old: Trigger, zone: str, items: Snapshot, now: datetime) -> Trigger:
    """What a walk would make of one trigger, for a writer that knows all that it would change."""
    new = _replanned(old, zone, items, now)
    if old.blocked or old.held_by:
        new.look_at = now
    return new


def _replanned(old: Trigger, zone: str, items: Snapshot, now: datetime) -> Trigger:
    trigger, name = copied(old), old.spec.calendar
    with suppress(UnreadableError):  # The round that fires it reports that.
        calendar = items.find(Calendar, old.pk, name) if name else None
        try:
            if calendar or (old.zone != zone and not name):
                timing.replan(trigger, zone, calendar.spec if calendar else None, now)
        except ScheduleError as error:
            trigger = copied(old)
            trigger.zone, trigger.error = zone, str(error)
    return trigger


def _wake_tenant(engine: Engine, tenant: Tenant, read: list[Run | Trigger]) -> None:
    """Mend what release 0.1.0 left: lines off the agenda, and priorities that were not noted."""
    ranks = any(item.priority for item in read) and not tenant.uses_priorities
    if ranks or (tenant.lines and not tenant.entry and not tenant.deleting):
        tenant.uses_priorities |= ranks
        tenant.audit_at, tenant.held_by = engine.clock.now(), None
        engine.commit(Draft().put(tenant))


def _write(
    old: Replan, changed: list[Run | Trigger], cursor: str | None, now: datetime, draft: Draft
) -> None:
    written, walk = list(draft.steps(changed)), copied(old)
    walk.cursor = written[-1].name if written != changed else cursor
    walk.look_at = now + PAUSE
    if walk.cursor:
        pass
    elif walk.check_runs:
        walk.check_runs = False
    elif not walk.last_pass:
        walk.last_pass, walk.refile, walk.look_at = True, False, now + VISIBLE
    else:
        draft.put(*written).delete(walk)
        return
    draft.put(*written, walk)
