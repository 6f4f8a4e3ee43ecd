"""Reading all that many tenants have, and moving a tenant's runs between deployments."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from tickgate import models
from tickgate.api.http.routing import S, T, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.calendars import present_calendar
from tickgate.api.operations.call import Call
from tickgate.api.operations.jobs import present_job
from tickgate.api.operations.paging import (
    DEFAULT_LIMIT,
    MAX_BYTES,
    Cursor,
    Limit,
    collect,
    cursor_at,
)
from tickgate.api.operations.presenting import present_triggers
from tickgate.api.operations.submitting import requested_run, submit
from tickgate.api.operations.tenants import present_tenant
from tickgate.base.times import EPOCH
from tickgate.errors import Invalid
from tickgate.models.fields import Id
from tickgate.models.holdings import (
    TENANTS_PER_REQUEST,
    Holdings,
    IdentifiedRun,
    Imported,
    RunImport,
    UnfinishedRun,
)
from tickgate.policy.lifecycle import receipt_of
from tickgate.records import (
    Calendar,
    Count,
    Draft,
    Job,
    Membership,
    Receipt,
    Record,
    Run,
    Tenant,
    Trigger,
    Unreadable,
)
from tickgate.schedules.budget import Budget
from tickgate.store import Page

FIRST_READ = 20
"""Items. A small tenant has no more, and in a larger one the rest is read kind by kind."""
MOST_OF_A_KIND = 200

_ID = TypeAdapter[str](Id)


def _check_ids(text: str) -> str:
    if len(ids := text.split(",")) > TENANTS_PER_REQUEST:
        raise ValueError(f"expected at most {TENANTS_PER_REQUEST} ids, got {len(ids)}")
    for id in ids:
        _ID.validate_python(id)
    return text


@route("GET", f"{S}/holdings", Need.ADMIN)
def list_holdings(
    call: Call,
    tenants: Annotated[str, AfterValidator(_check_ids)],
    runs: bool = False,
    cursor: Cursor | None = None,
    limit: Limit = DEFAULT_LIMIT,
) -> models.Page[Holdings]:
    """The settings and definitions of up to 100 `tenants`, whose ids are joined by commas.

    With `runs`, also their unfinished runs.
    """
    ids = sorted(set(tenants.split(","))) if call.scheduler else ()
    calls = [call.about(id) for id in ids if id > (cursor or "")]
    call.read(kind.key_for(each.pk) for each in calls for kind in (Tenant, Count, Membership))
    items: list[Holdings] = []
    size_bytes, searches = 0, Budget(share=3)
    for each in calls:
        if len(items) == limit or size_bytes > MAX_BYTES or searches.spent:
            return models.Page(items=items, next=cursor_at(items[-1].id))
        holdings, its_bytes = _holdings(each, runs)
        items.append(holdings)
        size_bytes += its_bytes
    return models.Page(items=items)


def _holdings(call: Call, runs: bool) -> tuple[Holdings, int]:
    """With the size of what was read for them."""
    id, stored = call.address.tenant, call.items[Tenant.key_for(call.pk)]
    if stored is None:
        return Holdings(id=id), 0
    tenant = present_tenant(call, call.tenant)
    found, whole = _read(call, [Calendar, Job, *[Run] * runs, Trigger])
    size_bytes = sum(each.size_bytes for each in (stored, *found) if isinstance(each, Record))
    whole &= size_bytes <= MAX_BYTES
    triggers = [replace(each, last_run=None) for each in found if isinstance(each, Trigger)]
    if not whole or len(shown := _present_triggers(call, triggers, found)) < len(triggers):
        return Holdings(id=id, tenant=tenant, complete=False), size_bytes
    broken = [
        models.BrokenTrigger(name=each.key.name, state="error", error=each.problem)
        for each in found
        if isinstance(each, Unreadable) and each.key == Trigger.key_for(call.pk, each.key.name)
    ]
    holdings = Holdings(
        id=id,
        tenant=tenant,
        calendars=[present_calendar(call, each) for each in found if isinstance(each, Calendar)],
        jobs=[present_job(call, each) for each in found if isinstance(each, Job)],
        triggers=[*shown, *broken],
        runs=[_present(each) for each in found if isinstance(each, Run) and not each.finished],
    )
    return holdings, size_bytes


def _read(call: Call, kinds: list[type[Record]]) -> tuple[list[Record | Unreadable], bool]:
    """The records of these kinds, and whether those are all."""
    # Its runs sort between its jobs and its triggers, so one read takes both only if it has none.
    first = kinds if call.tenant.busy_at == EPOCH else [Calendar, Job]
    found, reached = call.store.span(first, call.pk, FIRST_READ)
    stem, _, name = (reached or "").partition("#")
    for kind in kinds:
        if kind not in first or (reached and stem <= kind.KIND):
            after = name if kind in first and stem == kind.KIND else None
            page = call.store.page(kind, call.pk, after=after, limit=MOST_OF_A_KIND)
            found += page.items
            if page.next:
                return found, False
    return found, True


def _present_triggers(
    call: Call, triggers: list[Trigger], found: list[Record | Unreadable]
) -> list[models.Trigger]:
    """Every job and calendar has been read, so one that was not found does not exist."""
    for spec in (trigger.spec for trigger in triggers):
        call.items[Job.key_for(call.pk, spec.job)] = None
        call.items[Calendar.key_for(call.pk, spec.calendar or "")] = None
    call.items.update({each.key: each for each in found})
    return present_triggers(call, triggers)


def _present(run: Run) -> UnfinishedRun:
    return UnfinishedRun(
        id=run.name,
        job=run.job,
        at=(run.look_at if run.attempts else None) or run.scheduled_for,
        data=run.data,
        priority=run.priority,
        key=run.request_key,
        fingerprint=run.fingerprint,
        checkpoint=run.checkpoint,
        snoozes=run.snoozes,
        movable=run.origin == "direct" and not run.slot,
    )


@route("GET", f"{T}/unfinished-runs", Need.ADMIN, durable=True)
def list_unfinished_runs(
    call: Call, cursor: Cursor | None = None, limit: Limit = DEFAULT_LIMIT
) -> models.Page[UnfinishedRun]:
    """Oldest first. This reads the whole history, so a page may be empty and have a `next`."""

    def fetch(after: str | None, count: int) -> Page[Run | Unreadable]:
        return call.store.page(Run, call.pk, after=after, limit=count)

    page = collect(fetch, cursor, limit, lambda run: isinstance(run, Run) and not run.finished)
    runs = [_present(run) for run in page.items if isinstance(run, Run)]
    return models.Page(items=runs, next=page.next)


@route("POST", f"{T}/unfinished-runs", Need.ADMIN, durable=True)
def import_runs(call: Call, body: RunImport) -> Imported:
    """Makes each run under its own id, unless the tenant has a run of that id or that key.

    If any is refused, none is made.
    """
    keys = [item.key for item in body.items if item.key]
    if len({item.id for item in body.items}) < len(body.items) or len(set(keys)) < len(keys):
        raise Invalid("items: an id or a key is in this request twice")
    receipts = [Receipt.key_for(call.pk, Receipt.name_for(key)) for key in keys]
    call.read([*receipts, *(Run.key_for(call.pk, item.id) for item in body.items)])
    call.read(
        Run.key_for(call.pk, r.run) for k in receipts if isinstance(r := call.items[k], Receipt)
    )
    new = {item.id: item for item in body.items if not _exists(call, item)}
    if new and not body.dry_run:
        draft = Draft()
        submit(call, [_make(call, draft, item) for item in new.values()], draft)
    return Imported(created=list(new), existing=[i.id for i in body.items if i.id not in new])


def _receipt(call: Call, item: IdentifiedRun) -> Receipt | None:
    return call.find(Receipt, Receipt.name_for(item.key)) if item.key else None


def _exists(call: Call, item: IdentifiedRun) -> bool:
    receipt = _receipt(call, item)
    names = [item.id, *([receipt.run] if receipt else [])]
    return any(call.items[Run.key_for(call.pk, name)] for name in names)


def _make(call: Call, draft: Draft, item: IdentifiedRun) -> Run:
    call.job(item.job, item.data)
    run = replace(
        requested_run(call, item.job, item.at),
        name=item.id,
        data=item.data,
        priority=item.priority,
        request_key=item.key,
        # Without one, the key still makes no second run: any request with it is refused.
        fingerprint=item.key and (item.fingerprint or item.id),
        checkpoint=item.checkpoint,
        snoozes=item.snoozes,
    )
    if old := _receipt(call, item):  # Its run has expired.
        draft.check(Run.key_for(call.pk, old.run), None)
    draft.put(*(replace(new, version=old.version if old else None) for new in receipt_of(run)))
    return run
