"""The resources that more than one command shows."""

import json
from collections.abc import Iterable
from datetime import datetime

from rich.console import Group, RenderableType
from rich.text import Text

from tickgate import models
from tickgate.base.times import MINUTE
from tickgate.cli.output.layout import (
    clipped,
    facts,
    gist,
    pause_of,
    plain,
    relative,
    roughly,
    seconds,
    state,
    table,
    when,
    who,
)

SILENCE = 3 * MINUTE
"""Ticks come every minute, and each plans this far ahead."""


def load_of(tenant: models.Tenant) -> str:
    usage = tenant.usage
    oldest = f", the oldest for {seconds(usage.oldest_wait)}" if usage.oldest_wait else ""
    return f"{usage.in_flight} of {usage.limit} slots in use, {usage.waiting} waiting{oldest}"


def rate_in_words(rate: models.Rate | None) -> str | None:
    return f"{rate.count} per {plain(rate.per)}" if rate else None


def settings_of(spec: models.TenantSpec) -> dict[str, object]:
    """Those that a tenant and a plan show alike."""
    return {
        "rate_limit": rate_in_words(spec.limits.rate),
        "weight": spec.weight,
        "groups": spec.limits.groups,
        "backlog": f"at most {spec.limits.backlog:,}",
        "min_interval": spec.limits.min_interval,
        "time_zone": spec.timezone,
        "allowed_jobs": ", ".join(spec.allow.jobs),
        "allowed_targets": ", ".join(spec.allow.targets),
    }


def plan_of(definition: models.Trigger | models.StoredJob | models.Calendar) -> str | None:
    return definition.plan and definition.plan + ", detached" * definition.detached


def tenant_facts(tenant: models.Tenant) -> RenderableType:
    return facts(
        tenant=plain(tenant.id, "bold"),
        state=state(tenant.state),
        paused=pause_of(tenant.pause),
        plan=tenant.plan,
        plan_error=tenant.plan_error,
        overrides=tenant.overrides if tenant.plan else None,
        load=load_of(tenant),
        lateness=seconds(tenant.usage.lateness),
        triggers=f"{tenant.usage.triggers:,} of at most {tenant.limits.triggers:,}",
        queue=queue_of(tenant),
        **settings_of(tenant),
        changed=f"by {who(tenant.changed)}",
    )


def queue_of(tenant: models.Tenant) -> str:
    if tenant.queue == "pooled":
        return "pooled"
    return "dedicated, in use" if tenant.usage.own_queue else "dedicated, pooled until busy"


def tenant_table(tenants: Iterable[models.Tenant], empty: str = "No tenants.") -> RenderableType:
    rows = (
        (
            tenant.id,
            state(tenant.state),
            tenant.plan and tenant.plan + " (in part)" * bool(tenant.plan_error),
            f"{tenant.usage.in_flight}/{tenant.usage.limit}",
            tenant.usage.waiting,
            seconds(tenant.usage.oldest_wait or None),
            tenant.usage.triggers,
            tenant.queue,
            gist(tenant.pause.reason) if tenant.pause else None,
        )
        for tenant in tenants
    )
    return table("tenant~|state|plan~|slots|waiting|oldest|triggers|queue|paused for~", rows, empty)


def slots_of(limit: models.SharedLimit) -> str | None:
    return None if limit.concurrency is None else f"{limit.usage.in_flight}/{limit.concurrency}"


def shared_limit_table(limits: Iterable[models.SharedLimit]) -> RenderableType:
    rows = (
        (
            limit.name,
            slots_of(limit),
            limit.rate and f"{limit.usage.starts}/{rate_in_words(limit.rate)}",
            limit.usage.waiting_tenants,
            seconds(limit.usage.oldest_wait),
        )
        for limit in limits
    )
    return table("shared limit~|slots|starts|tenants waiting|oldest", rows, "No shared limits.")


def _reason_of(run: models.Run) -> str | None:
    return run.shared_limit_error or " ".join(filter(None, (run.reason, run.shared_limit))) or None


def why(run: models.Run) -> str:
    """In a few words, why it waits or went wrong."""
    error = run.attempts[-1].error if run.attempts else None
    if run.state == "running":
        return gist(progress_of(run))
    failure = error if run.state in ("failed", "retrying") else None
    return gist(run.data_error or failure or _reason_of(run))


def progress_of(run: models.Run) -> str | None:
    if (progress := run.progress) is None:
        return None
    total = "" if progress.total is None else f" of {progress.total:,}"
    return f"{progress.done:,}{total} {progress.note or ''}".strip()


def _result_of(run: models.Run) -> str | None:
    if run.result_dropped:
        return "dropped: it was over 32 KB, or was not JSON"
    return None if run.result is None else json.dumps(run.result, ensure_ascii=False)


def run_table(
    runs: Iterable[models.Run], *, across_tenants: bool = False, now: datetime | None = None
) -> RenderableType:
    """With `now`, times are relative, which leaves more room for the errors."""
    rows = (
        (
            run.tenant if across_tenants else None,
            run.id,
            relative(run.scheduled_for, now) if now else run.scheduled_for,
            run.trigger or run.job,
            None if across_tenants else state(run.state),
            clipped(why(run)),
        )
        for run in runs
    )
    return table("tenant~|run|due~|trigger/job~|state|why~", rows, "No runs.")


def attempt_table(run: models.Run) -> RenderableType:
    rows = (
        (
            attempt.number,
            attempt.started_at,
            attempt.finished_at and roughly(attempt.finished_at - attempt.started_at),
            state(attempt.outcome or "running"),
            clipped(gist(attempt.error)),
        )
        for attempt in run.attempts
    )
    return table("attempt|started|took|outcome|error~", rows)


def run_facts(run: models.Run, now: datetime) -> RenderableType:
    missed = run.missed
    summary = facts(
        run=plain(run.id, "bold"),
        state=state(run.state),
        reason=_reason_of(run),
        job=run.job,
        trigger=run.trigger,
        parent=run.parent,
        data=run.data,
        data_error=run.data_error,
        progress=progress_of(run),
        result=_result_of(run),
        due=when(run.scheduled_for, now),
        missed=missed and f"{missed.count}, from {plain(missed.first)} to {plain(missed.last)}",
        next_attempt=when(run.next_attempt_at, now),
        finished=when(run.finished_at, now),
        key=run.key,
        requested=run.requested and f"by {who(run.requested)}",
        cancelled=run.cancelled and f"by {who(run.cancelled)}",
    )
    if not run.attempts:
        return summary
    error = (run.attempts[-1].error or "").strip()
    in_full: list[RenderableType] = ["", plain(error)] if error else []
    return Group(summary, "", attempt_table(run), *in_full)


def run_line(run: models.Run) -> Text:
    return Text("  ").join(
        [
            plain(run.scheduled_for, "dim"),
            plain(run.tenant),
            plain(run.id),
            plain(run.trigger or run.job),
            state(run.state),
            plain(why(run)),
        ]
    )


def tick_trouble(scheduler: models.Scheduler, now: datetime) -> str | None:
    last = scheduler.last_tick_at
    if last is None:
        return "there has been no tick yet, so triggers do not fire"
    if now - last > SILENCE:
        return f"the last tick was {relative(last, now)}, so triggers are not firing on time"
    return None
