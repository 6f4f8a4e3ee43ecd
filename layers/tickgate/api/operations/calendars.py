"""Writing and deleting a calendar, and knowing how many triggers use it."""

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of, reconsider
from tickgate.api.operations.membership import marks_of, membership_of
from tickgate.base.times import EPOCH
from tickgate.errors import Conflict
from tickgate.records import Calendar, Count, Draft, Key, Tally, Trigger
from tickgate.schedules.specs import Exclusions

SEARCHED_FOR_A_NAME = 50


def present_calendar(call: Call, calendar: Calendar) -> models.Calendar:
    spec, changed = calendar.spec, calendar.changed
    return models.Calendar(
        **dict(spec),
        **marks_of(membership_of(call), calendar),
        name=calendar.name,
        changed=changed,
        etag=etag_of(spec, changed),
    )


def users_key(pk: str, calendar: str) -> Key:
    return Count.key_for(pk, f"calendar#{calendar}")


def count_use(draft: Draft, pk: str, before: str | None, after: str | None) -> None:
    """A trigger goes from one calendar, or none, to another."""
    for name, by in ((before, -1), (after, +1)):
        if name and before != after:
            draft.tally(users_key(pk, name), by)


def count_users(call: Call, draft: Draft, calendar: Calendar) -> int | None:
    """As the draft leaves it, which then commits only if no more have come meanwhile.

    None if the count cannot be trusted: release 0.1.0 kept none, and a damaged trigger does not
    say which calendar it gave up.
    """
    beat = call.system.heartbeat
    upgraded_at = (call.now if beat.upgrade_from == "" else beat.upgraded_at) if beat else EPOCH
    if calendar.counted_since <= max(upgraded_at, call.tenant.repaired_at):
        return None
    key = users_key(call.pk, calendar.name)
    users = call.read([key]).count(call.pk, key.name) + draft.tallies.get(key, Tally(0)).by
    draft.tally(key, 0, at_most=users)
    return users


def store_calendar(call: Call, draft: Draft, name: str, spec: Exclusions) -> Calendar:
    """The caller has the triggers that use it planned again."""
    found = call.stored(Calendar, name)
    calendar = Calendar(pk=call.pk, name=name, spec=spec, changed=call.stamp)
    if found is None:
        key, calendar.counted_since = users_key(call.pk, name), call.now
        if left_over := call.read([key]).count(call.pk, key.name):
            draft.tally(key, -left_over)
    elif isinstance(found, Calendar):
        calendar.counted_since, calendar.unknown = found.counted_since, found.unknown
    calendar.version = found.version if found else None
    reconsider(call, draft.put(calendar), call.tenant)
    return calendar


def objection_to_deleting(call: Call, draft: Draft, calendar: Calendar) -> Conflict | None:
    if (users := count_users(call, draft, calendar)) == 0:
        return None
    some = call.store.page(Trigger, call.pk, limit=SEARCHED_FOR_A_NAME).items if users else None
    for stored in call.store.each(Trigger, call.pk) if some is None else some:
        trigger = None if stored.key in draft.deletes else draft.puts.get(stored.key, stored)
        if isinstance(trigger, Trigger) and trigger.spec.calendar == calendar.name:
            return _in_use(f"trigger {trigger.name!r} uses", calendar)
    return _in_use(f"{users} trigger(s) use", calendar) if users else None


def _in_use(who: str, calendar: Calendar) -> Conflict:
    return Conflict(f"{who} calendar {calendar.name!r}", "calendar_in_use")
