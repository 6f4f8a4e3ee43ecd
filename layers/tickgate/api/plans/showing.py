"""A plan with its roll-out, and one of its triggers across its tenants."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import get_args

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of
from tickgate.api.operations.jobs import masked
from tickgate.api.operations.membership import is_attached
from tickgate.api.operations.paging import cursor_at
from tickgate.base.times import SECOND
from tickgate.models.plans import FAILURES_SHOWN, Latest
from tickgate.records import (
    Address,
    Count,
    Key,
    Listing,
    Membership,
    Plan,
    Record,
    Rollout,
    Run,
    Trigger,
    Unreadable,
)
from tickgate.records.plans import failing_under, roster_of

TENANTS_A_PAGE = 1000
TENANTS_A_READ = 100
MOST_BYTES = 20_000_000
LONGEST_PAGE = 10 * SECOND

_OUTCOMES: dict[str, Latest] = {
    "succeeded": "succeeded",
    "failed": "failed",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "reserved": "running",
}


def _masked(spec: models.PlanSpec, secrets: Mapping[str, str | None]) -> models.PlanSpec:
    jobs = {name: masked(job, secrets.get(name)) for name, job in spec.jobs.items()}
    return spec.model_copy(update={"jobs": jobs})


def plan_etag(plan: Plan) -> str:
    return etag_of(_masked(plan.spec, {}), plan.changed)


def roster_keys(call: Call, plan: str) -> list[Key]:
    return [kind.key_for(roster_of(call.scheduler.name, plan)) for kind in (Count, Rollout)]


def present_plan(
    call: Call, plan: Plan, new_secrets: Mapping[str, str | None] | None = None
) -> models.Plan:
    count_key, rollout_key = keys = roster_keys(call, plan.name)
    tenants, rollout = call.read(keys).count(count_key.pk), call.items[rollout_key]
    if not isinstance(rollout, Rollout):  # The rest of its transaction is not yet in view.
        rollout = Rollout(pk=rollout_key.pk, started_at=plan.changed.at, look_at=plan.changed.at)
    return models.Plan(
        **dict(_masked(plan.spec, new_secrets or {})),
        name=plan.name,
        tenants=tenants,
        rollout=_present_rollout(call, rollout, tenants),
        changed=plan.changed,
        etag=plan_etag(plan),
    )


def _present_rollout(call: Call, rollout: Rollout, tenants: int) -> models.Rollout:
    listed = failing_under(call.scheduler.name, rollout.plan)
    failing = sorted(call.store.members(listed)) if tenants else []
    sample = map(call.read(failing[:FAILURES_SHOWN]).get, failing[:FAILURES_SHOWN])
    failures = [*_still_failing(call, rollout)] + [
        models.PlanFailure(tenant=Address.of(each.pk).tenant, error=each.error)
        for each in sample
        if isinstance(each, Membership) and each.error
    ]
    left = tenants if rollout.moving else max(0, tenants - rollout.reached)
    return models.Rollout(
        state="running" if rollout.look_at else "done",
        reached=rollout.reached,
        total=rollout.reached + (left if rollout.look_at else 0),
        failed=len(failures) + len(failing[FAILURES_SHOWN:]),
        failures=failures[:FAILURES_SHOWN],
        moving=rollout.moving,
        moving_to=rollout.moving_to,
        started_at=rollout.started_at,
        finished_at=rollout.finished_at,
    )


def _still_failing(call: Call, rollout: Rollout) -> Iterator[models.PlanFailure]:
    keys = [Membership.key_for(call.about(each.tenant).pk) for each in rollout.failures]
    for failure, found in zip(rollout.failures, map(call.read(keys).get, keys), strict=True):
        unmoved = rollout.moving and isinstance(found, Membership) and found.plan == rollout.plan
        if unmoved or isinstance(found, Unreadable):
            yield failure


def across_tenants(
    call: Call, plan: str, trigger: str, wanted: Latest | None, cursor: str | None
) -> models.PlanTrigger:
    roster = roster_of(call.scheduler.name, plan)
    page = call.store.page(Listing, roster, after=cursor, limit=TENANTS_A_PAGE)
    ids, found = [listing.key.name for listing in page.items], list[models.TenantOccurrence]()
    while ids[len(found) :] and not (found and _has_read_enough(call)):
        found += _occurrences(call, ids[len(found) :][:TENANTS_A_READ], trigger)
    counts = Counter(each.outcome for each in found)
    return models.PlanTrigger(
        counts={outcome: counts[outcome] for outcome in get_args(Latest)},
        items=[each for each in found if wanted in (None, each.outcome)],
        next=cursor_at(found[-1].tenant if ids[len(found) :] else page.next),
    )


def _has_read_enough(call: Call) -> bool:
    size = sum(item.size_bytes for item in call.items.values() if isinstance(item, Record))
    return size > MOST_BYTES or call.engine.clock.now() > call.received_at + LONGEST_PAGE


def _occurrences(call: Call, ids: list[str], name: str) -> Iterator[models.TenantOccurrence]:
    keys = [Trigger.key_for(Address(call.scheduler.name, id).pk, name) for id in ids]
    triggers = [each for each in map(call.read(keys).get, keys) if isinstance(each, Trigger)]
    call.read(Run.key_for(each.pk, each.last_run) for each in triggers if each.last_run)
    for id, key in zip(ids, keys, strict=True):
        trigger = call.items[key]
        if isinstance(trigger, Trigger):
            yield _latest(call, id, trigger)
        else:
            yield models.TenantOccurrence(tenant=id, outcome="none")


def _latest(call: Call, tenant: str, trigger: Trigger) -> models.TenantOccurrence:
    run = call.items[Run.key_for(trigger.pk, trigger.last_run)] if trigger.last_run else None
    shown = models.TenantOccurrence(
        tenant=tenant,
        outcome="none",
        next_fire_at=trigger.fire_at,
        paused=bool(trigger.pause or trigger.held_by),
        detached=not is_attached(trigger),
    )
    latest: dict[str, object] = {}
    if trigger.fire_at and trigger.fire_at <= call.now:  # It is due, and has no run yet.
        reason = "paused" if shown.paused else "overlap" if trigger.blocked else None
        latest = {"outcome": "waiting", "reason": reason, "scheduled_for": trigger.fire_at}
    elif isinstance(run, Run):
        latest = {"outcome": _OUTCOMES.get(run.state, "waiting")}
        latest |= {"reason": None if run.wait else run.reason}
        latest |= {"run": run.name, "scheduled_for": run.scheduled_for}
    return shown.model_copy(update=latest)
