"""`tickgate triggers`."""

from datetime import datetime, timedelta
from typing import Annotated, Any

from rich.console import RenderableType
from rich.text import Text
from typer import Argument, BadParameter, Option, Typer

from tickgate import models
from tickgate.cli import arguments as takes
from tickgate.cli.arguments import Tenant, Trigger, duration, instant, named, past
from tickgate.cli.following import report
from tickgate.cli.output import views
from tickgate.cli.output.layout import (
    counted,
    facts,
    pause_of,
    plain,
    relative,
    state,
    table,
    when,
    who,
)
from tickgate.cli.session import Session, command
from tickgate.client import ABSENT
from tickgate.client.transport import given
from tickgate.errors import PreconditionFailed
from tickgate.models.triggers import Misfire, Overlap
from tickgate.schedules.specs import Cron, RRule

app = Typer()

Some = Annotated[
    list[str] | None, Argument(metavar="TRIGGER...", autocompletion=takes.trigger_names)
]
All = Annotated[bool, Option("--all", help="Every trigger of the tenant.")]


def _row(trigger: models.Trigger | models.BrokenTrigger, now: datetime) -> tuple[object, ...]:
    if isinstance(trigger, models.BrokenTrigger):
        return trigger.name, state("error"), None, trigger.error, None, None, None
    return (
        trigger.name,
        state(trigger.state),
        trigger.job,
        trigger.error or trigger.description,
        relative(trigger.next_fire_at, now),
        state(trigger.last_run.state) if trigger.last_run else None,
        views.plan_of(trigger),
    )


def _facts(trigger: models.Trigger, now: datetime) -> RenderableType:
    last = trigger.last_run
    return facts(
        trigger=plain(trigger.name, "bold"),
        state=state(trigger.state),
        error=trigger.error,
        paused=pause_of(trigger.pause),
        plan=views.plan_of(trigger),
        job=trigger.job,
        data=trigger.data,
        schedule=trigger.description,
        written_as=trigger.schedule.model_dump(mode="json", exclude_none=True),
        starts=trigger.start_at,
        ends=trigger.end_at,
        calendar=trigger.calendar,
        next=when(trigger.next_fire_at, now),
        last_run=last and Text.assemble(last.id, " ", state(last.state)),
        misfire=f"{trigger.misfire}, after {plain(trigger.misfire_after)}",
        overlap=trigger.overlap,
        jitter=trigger.jitter or None,
        priority=trigger.priority or None,
        changed=f"by {who(trigger.changed)}",
    )


@command(app, "list")
def list_triggers(
    session: Session, tenant: Tenant, prefix: takes.Prefix = None, limit: takes.Limit = None
) -> None:
    """List a tenant's triggers."""
    headers = "trigger~|state|job~|schedule~|next|last run|plan~"
    found = session.client.tenant(tenant).triggers(prefix)
    with session.listing("triggers", found, limit) as triggers:
        rows = (_row(trigger, session.clock.now()) for trigger in triggers)
        session.show(triggers, lambda: table(headers, rows, "No triggers."))


@command(app, "show")
def show(session: Session, tenant: Tenant, trigger: Trigger) -> None:
    """Show a trigger."""
    found = session.client.tenant(tenant).trigger(trigger)
    session.show(found, lambda: _facts(found, session.clock.now()))


@command(app, "upcoming")
def upcoming(session: Session, tenant: Tenant, trigger: Trigger, count: takes.Count = 5) -> None:
    """Show when it will fire, with its calendar and jitter."""
    found = session.client.tenant(tenant).upcoming(trigger, count)
    rows = ((at, relative(at, session.clock.now())) for at in found.next)
    session.show(found, lambda: table("fires at|from now", rows, "It has no more firings."))


@command(app, create="Create a trigger.", update="Change the fields given, and keep the rest.")
def write(
    session: Session,
    tenant: Tenant,
    trigger: Trigger,
    job: Annotated[str | None, named("A job declared in code, or stored for the tenant.")] = None,
    data: takes.Data = None,
    cron: Annotated[str | None, Option(metavar="TEXT", help='Like "0 9 * * MON".')] = None,
    every: takes.Every = None,
    at: takes.At = None,
    rrule: takes.Rule = None,
    timezone: takes.Zone = None,
    dialect: takes.Dialect = None,
    start_at: Annotated[datetime | None, instant("Do not fire before this.")] = None,
    end_at: Annotated[datetime | None, instant("Do not fire after this.")] = None,
    calendar: Annotated[str | None, named("Do not fire at the times that it excludes.")] = None,
    misfire: Annotated[Misfire | None, Option(help="When it is found late.")] = None,
    misfire_after: Annotated[timedelta | None, duration("How late that is.")] = None,
    overlap: Annotated[Overlap | None, Option(help="When its last run is unfinished.")] = None,
    jitter: Annotated[timedelta | None, duration("Delay each firing by up to this.")] = None,
    priority: takes.Priority = None,
    paused: Annotated[bool, Option("--paused", help="Pause it as well.")] = False,
    clear: Annotated[
        list[str] | None, named("On update, reset this field, like end_at. Repeatable.")
    ] = None,
) -> None:
    schedule = given(cron=cron, every=every, at=at, rrule=rrule, timezone=timezone, dialect=dialect)
    fields = given(
        data=data,
        start_at=start_at,
        end_at=end_at,
        calendar=calendar,
        misfire=misfire,
        misfire_after=misfire_after,
        overlap=overlap,
        jitter=jitter,
        priority=priority,
        paused=paused or None,
    )
    client = session.client.tenant(tenant)
    if session.verb == "update":
        cleared: dict[str, Any] = dict.fromkeys(name.replace("-", "_") for name in clear or ())
        changes = cleared | fields | given(job=job, schedule=schedule or None)
        if (cron or rrule) and not timezone:
            # From cron to an RRULE or back, the API replaces the schedule whole.
            old = client.trigger(trigger)
            if isinstance(old.schedule, RRule if cron else Cron):
                schedule |= given(timezone=getattr(old.schedule, "timezone", None))
                changes["etag"] = old.etag
        written = client.update_trigger(trigger, **changes)
    elif job is None:
        raise BadParameter("a new trigger needs one", param_hint="--job")
    else:
        try:
            written = client.schedule(
                trigger, job, takes.schedule_of(**schedule), etag=ABSENT, **fields
            )
        except PreconditionFailed:
            raise session.fail(f"{trigger} exists; use `tickgate triggers update`") from None
    session.show(written, lambda: _facts(written, session.clock.now()))
    if written.detached:
        undo = f"tickgate triggers reset {tenant} {trigger}"
        session.note(f"it no longer follows plan {written.plan}; to undo that: {undo}")


@command(app, "pause")
def pause(
    session: Session,
    tenant: Tenant,
    names: Some = None,
    every: All = False,
    reason: takes.Reason = None,
) -> None:
    """Stop triggers from firing."""
    client, names = session.client.tenant(tenant), _chosen(session, tenant, names, every, False)
    steps = (client.pause_trigger(name, reason) for name in names)
    paused = session.gather("Pausing", steps, len(names))
    session.done(paused, f"Paused {counted(len(paused), 'trigger')}.")


@command(app, "resume")
def resume(session: Session, tenant: Tenant, names: Some = None, every: All = False) -> None:
    """Lift triggers' pauses. Their misfire policies decide about what was missed."""
    client, names = session.client.tenant(tenant), _chosen(session, tenant, names, every, True)
    resumed = session.gather("Resuming", map(client.resume_trigger, names), len(names))
    session.done(resumed, f"Resumed {counted(len(resumed), 'trigger')}.")
    if above := next((each.pause for each in resumed if each.pause), None):
        session.note(f"the tenant is still paused {pause_of(above)}")


def _chosen(
    session: Session, tenant: str, names: list[str] | None, every: bool, paused: bool
) -> list[str]:
    if bool(names) == every:
        raise BadParameter("name some triggers, or give --all")
    return names or [
        each.name
        for each in session.client.tenant(tenant).triggers()
        if isinstance(each, models.Trigger) and each.paused == paused
    ]


@command(app, "run")
def run(
    session: Session,
    tenant: Tenant,
    trigger: Trigger,
    follow: takes.Follow = False,
    timeout: takes.Timeout = None,
) -> None:
    """Make an extra run, now."""
    report(session, session.client.tenant(tenant).run_now(trigger), follow, timeout)


@command(app, "backfill")
def backfill(
    session: Session,
    tenant: Tenant,
    trigger: Trigger,
    start: Annotated[datetime, past("The start of the range.", "--from")],
    end: Annotated[datetime | None, past("Its end; now by default.", "--to")] = None,
) -> None:
    """Run the past occurrences that have no run."""
    made = session.client.tenant(tenant).backfill(trigger, start, end or session.clock.now())
    had = counted(made.existing, "occurrence")
    session.done(made, f"Made {counted(made.created, 'run')}; {had} had one already.")


@command(app, "reset")
def reset(session: Session, tenant: Tenant, trigger: Trigger) -> None:
    """Make a detached trigger its plan's again."""
    found = session.client.tenant(tenant).reset_trigger(trigger)
    session.show(found, lambda: _facts(found, session.clock.now()))


@command(app, "delete")
def delete(session: Session, tenant: Tenant, trigger: Trigger, yes: takes.Yes = False) -> None:
    """Erase a trigger, and cancel its runs that have not started."""
    session.confirm(f"Erase trigger {trigger} of {tenant}, and cancel its waiting runs?", yes)
    session.client.tenant(tenant).unschedule(trigger)
    session.done({"deleted": trigger}, f"Deleted trigger {trigger}.")
