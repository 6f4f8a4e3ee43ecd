"""Exclusion calendars."""

from tickgate import models
from tickgate.api.http.routing import T, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.calendars import (
    objection_to_deleting,
    present_calendar,
    store_calendar,
)
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import check_editable
from tickgate.api.operations.membership import check_not_in_plan
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, listed
from tickgate.api.operations.refusing import scheduling
from tickgate.api.plans.joining import reset
from tickgate.engine.maintenance import replan
from tickgate.models.fields import Name
from tickgate.records import Calendar, Draft
from tickgate.schedules.specs import Exclusions
from tickgate.schedules.timetable import check_exclusions

CALENDAR = f"{T}/calendars/{{name}}"


@route("GET", f"{T}/calendars", Need.VIEWER, durable=True)
def list_calendars(
    call: Call, cursor: Cursor | None = None, limit: Limit = DEFAULT_LIMIT
) -> models.Page[models.Calendar]:
    page = listed(call, Calendar, call.pk, cursor, limit)
    return models.Page(
        items=[present_calendar(call, calendar) for calendar in page.items], next=page.next
    )


@route("GET", CALENDAR, Need.VIEWER, durable=True)
def get_calendar(call: Call, name: Name) -> models.Calendar:
    return present_calendar(call, call.get(Calendar, name))


@route("PUT", CALENDAR, Need.OPERATOR, 200, 201, durable=True)
def put_calendar(call: Call, name: Name, body: Exclusions) -> models.Calendar:
    """The triggers that use it have their next fire times worked out again."""
    with scheduling():
        check_exclusions(body)
    found = call.stored(Calendar, name)
    old = found if isinstance(found, Calendar) else None
    check_editable(call, old)
    if old and old.spec == body:
        return present_calendar(call, old)
    calendar = store_calendar(call, draft := Draft(), name, body)
    replan.request(call.engine, draft, call.pk, call.items)
    call.commit(draft)
    replan.step(call.engine, call.pk)
    call.status = 200 if found else 201
    return present_calendar(call, calendar)


@route("DELETE", CALENDAR, Need.OPERATOR, 204, durable=True)
def delete_calendar(call: Call, name: Name) -> None:
    """Refused while a trigger uses it."""
    calendar = call.get(Calendar, name)
    check_editable(call, calendar)
    check_not_in_plan(call, draft := Draft(), calendar.key)
    if objection := objection_to_deleting(call, draft, calendar):
        raise objection
    call.commit(draft.delete(calendar))


@route("POST", f"{CALENDAR}/reset", Need.ADMIN, durable=True)
def reset_calendar(call: Call, name: Name) -> models.Calendar:
    """Makes a detached calendar the plan's again."""
    reset(call, Calendar.key_for(call.pk, name))
    return present_calendar(call := call.afresh(), call.get(Calendar, name))
