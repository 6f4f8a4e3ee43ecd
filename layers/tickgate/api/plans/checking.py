"""Whether a plan can be written, and what it would do to its tenants."""

from collections.abc import Iterator
from contextlib import contextmanager

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.jobs import checked_job
from tickgate.api.operations.refusing import scheduling
from tickgate.api.operations.tenants import check_transient
from tickgate.api.operations.upsert import keys_for, upsert
from tickgate.api.plans.applying import Applier
from tickgate.api.plans.blueprint import Blueprint
from tickgate.api.plans.joining import as_the_plan
from tickgate.api.plans.rollout import in_batches, read_members
from tickgate.base.times import SECOND
from tickgate.errors import Invalid, QuotaExceeded, TickgateError, Unavailable
from tickgate.models.plans import MAX_PLAN_BYTES
from tickgate.records import (
    Calendar,
    Draft,
    Job,
    Listing,
    Membership,
    Plan,
    Tenant,
    UnreadableError,
)
from tickgate.records.plans import roster_of
from tickgate.schedules.budget import Budget
from tickgate.schedules.timetable import check_exclusions

NOBODY = "plan:"
"""The id of a tenant that has nothing but the plan. No real one has a colon."""
DRY_RUN_PAGE = 500
DRY_RUN_BYTES = 10_000_000
LONGEST_DRY_RUN = 10 * SECOND


def checked_plan(
    call: Call, asked: models.PlanSpec, old: models.PlanSpec | None
) -> tuple[models.PlanSpec, dict[str, str | None]]:
    """As it is to be stored, and by job any signing secret that had to be made.

    Each part is judged as it would be for a new tenant, by the same code.
    """
    if call.scheduler.transient:
        check_transient(asked)
        check_transient_plan(asked)
    call = call.about(NOBODY)
    pk, items, stamp = call.pk, call.items, call.stamp
    items[Tenant.key_for(pk)] = Tenant(pk=pk, spec=asked, changed=stamp, incarnation=NOBODY)
    jobs, secrets, searches = {}, {}, Budget(share=20)
    for name, job in asked.jobs.items():
        with _naming(f"jobs.{name}"):
            before = old.jobs.get(name) if old else None
            jobs[name], secrets[name] = checked_job(call, name, job, before)
        items[Job.key_for(pk, name)] = Job(pk=pk, name=name, spec=jobs[name], changed=stamp)
    spec = asked.model_copy(update={"jobs": jobs})
    if (size := len(spec.model_dump_json(exclude_defaults=True).encode())) > MAX_PLAN_BYTES:
        raise Invalid(f"body: expected a plan of at most {MAX_PLAN_BYTES} bytes, got {size}")
    for name, dates in spec.calendars.items():
        with _naming(f"calendars.{name}"), scheduling():
            check_exclusions(dates)
        items[Calendar.key_for(pk, name)] = Calendar(pk=pk, name=name, spec=dates, changed=stamp)
    call.read(key for name, each in spec.triggers.items() for key in keys_for(pk, name, each))
    for number, (name, trigger) in enumerate(spec.triggers.items()):
        with _naming(f"triggers.{name}"):
            if searches.spent:
                raise Invalid(
                    "schedule: those before it took too long to search", "invalid_schedule"
                )
            upsert(call, Draft(), name, trigger, created_before=number)
    return spec, secrets


@contextmanager
def _naming(field: str) -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except QuotaExceeded as error:
        raise Invalid(f"{field}: limits.triggers leaves no room for it", error.code) from None
    except TickgateError as error:
        detail = error.detail.replace("this tenant", "this plan")
        raise type(error)(f"{field}.{detail}", error.code) from None


def check_transient_plan(spec: models.PlanSpec) -> None:
    """A stored plan does not say whether it was given its `queue`."""
    check_transient(spec.model_copy(update={"queue": "pooled"}))
    for field in ("triggers", "calendars"):
        if getattr(spec, field):
            detail = f"{field}: a transient scheduler has only one-shot timers"
            raise Invalid(detail, "needs_durable")


def dry_run(call: Call, plan: Plan, cursor: str | None) -> tuple[models.DryRun, str | None]:
    """For a page of its tenants. Also gives the last of them, if more may follow."""
    call, blueprint, searches = as_the_plan(call), Blueprint(plan), Budget(share=30)
    roster = roster_of(call.scheduler.name, plan.name)
    page = call.store.page(Listing, roster, after=cursor, limit=DRY_RUN_PAGE)
    read_members(call, ids := [listing.key.name for listing in page.items])
    found, read_bytes = models.DryRun(), 0
    for id in in_batches(call, ids, blueprint):
        found = found.plus(_outcome(call.about(id), blueprint))
        read_bytes += plan.size_bytes
        late = call.engine.clock.now() > call.received_at + LONGEST_DRY_RUN
        if late or searches.spent or read_bytes > DRY_RUN_BYTES:
            return found, id
    return found, page.next


def _outcome(call: Call, blueprint: Blueprint) -> models.DryRun:
    changed = detached = False
    try:
        membership = call.find(Membership)
        if not membership or membership.plan != blueprint.name:
            return models.DryRun()
        step = Applier(call, membership, blueprint).apply(whole=True)
        changed, detached, errors = step.changed, step.detached, step.errors
    except Unavailable:
        raise
    except (TickgateError, UnreadableError) as error:
        errors = [str(error)]
    failures = [models.PlanFailure(tenant=call.address.tenant, error=each) for each in errors[:1]]
    return models.DryRun(
        tenants=1, changed=changed, detached=detached, failed=len(failures), failures=failures
    )
