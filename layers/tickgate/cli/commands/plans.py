"""`tickgate plans`."""

from datetime import datetime, timedelta
from typing import Annotated

from rich.console import Group, RenderableType
from typer import Argument, BadParameter, Option, Typer

from tickgate import models
from tickgate.cli import arguments as takes
from tickgate.cli.arguments import Plan, duration
from tickgate.cli.files.applying import Options, apply_document
from tickgate.cli.files.document import read_document
from tickgate.cli.files.export import deliver, plan_caveats, plan_entry
from tickgate.cli.files.source import Source
from tickgate.cli.output import views
from tickgate.cli.output.layout import counted, facts, plain, relative, state, table, when, who
from tickgate.cli.rollouts import await_rollout, failures_of, progress_of
from tickgate.cli.session import Session, command
from tickgate.models.plans import Latest

app = Typer()

_WORST_FIRST: list[Latest]
_WORST_FIRST = ["failed", "skipped", "cancelled", "waiting", "running", "none", "succeeded"]
Timeout = Annotated[timedelta | None, duration("With --wait, exit 4 after this long.")]


def _facts(plan: models.Plan, now: datetime) -> RenderableType:
    rollout = plan.rollout
    summary = facts(
        plan=plain(plan.name, "bold"),
        tenants=f"{plan.tenants:,}",
        rollout=progress_of(rollout),
        finished=when(rollout.finished_at, now),
        failed_for=counted(rollout.failed, "tenant") if rollout.failed else None,
        concurrency=plan.limits.concurrency,
        **views.settings_of(plan),
        triggers=f"at most {plan.limits.triggers:,}",
        queue=plan.queue,
        jobs=", ".join(plan.jobs),
        calendars=", ".join(plan.calendars),
        changed=f"by {who(plan.changed)}",
    )
    parts: list[RenderableType] = [summary]
    if plan.triggers:
        rows = (
            (name, each.job, _schedule(each), each.calendar) for name, each in plan.triggers.items()
        )
        parts += ["", table("trigger~|job~|schedule~|calendar", rows)]
    if rollout.failures:
        parts += ["", table("failed for~|why~", ((f.tenant, f.error) for f in rollout.failures))]
    return Group(*parts)


def _schedule(trigger: models.TriggerSpec) -> str:
    """As it was written: in words, it would name one tenant's zone and one value of `H`."""
    fields = trigger.schedule.model_dump(mode="json", exclude_none=True)
    return " ".join(f"{name} {value}" for name, value in fields.items())


def _report(session: Session, plan: models.Plan, wait: bool, timeout: timedelta | None) -> None:
    if wait:
        plan = await_rollout(session, plan.name, timeout)
    session.show(plan, lambda: _facts(plan, session.clock.now()))
    if wait and plan.rollout.failed:
        raise session.fail(failures_of(plan)[0])


@command(app, "list")
def list_plans(session: Session) -> None:
    """List the plans, with their roll-outs."""
    plans = list(session.client.plans())
    rows = (
        (p.name, p.tenants, len(p.triggers), progress_of(p.rollout), p.rollout.failed or None)
        for p in plans
    )
    session.show(plans, lambda: table("plan~|tenants|triggers|rollout~|failed", rows, "No plans."))


@command(app, "show")
def show(session: Session, plan: Plan, wait: takes.Wait = False, timeout: Timeout = None) -> None:
    """Show a plan, how far its latest change has got, and whom that failed for."""
    _report(session, session.client.plan(plan), wait, timeout)


@command(app, "put")
def put(
    session: Session,
    plan: Plan,
    file: takes.File,
    dry_run: takes.DryRun = False,
    wait: takes.Wait = False,
) -> None:
    """Create a plan from a file of its fields, or replace it whole.

    The change reaches its tenants in the background.
    """
    source = Source.read(file)
    document = read_document(source, session.clock.now(), plan)
    apply_document(session, source, document, Options(dry_run=dry_run, wait=wait))


@command(app, "export")
def export(session: Session, plan: Plan, output: takes.Output = None) -> None:
    """Write a plan as a file for `plans put`."""
    found = session.client.plan(plan)
    deliver(session, plan_entry(found), plan_caveats(found), output)


@command(app, "trigger")
def trigger(
    session: Session,
    plan: Plan,
    name: Annotated[str, Argument(metavar="TRIGGER")],
    outcome: Annotated[Latest | None, Option(help="List only the tenants with this.")] = None,
    limit: takes.Limit = None,
) -> None:
    """Show how a trigger's latest occurrence went for each of the plan's tenants, worst first."""
    found, now = session.client.plan_trigger(plan, name, outcome=outcome), session.clock.now()
    worst_first = sorted(found.items, key=lambda each: _WORST_FIRST.index(each.outcome))
    with session.listing("tenants", worst_first, limit) as shown:
        counts = {each: f"{n:,}" for each in _WORST_FIRST if (n := found.counts.get(each))}
        rows = (
            (
                each.tenant,
                state(each.outcome),
                each.reason,
                each.run,
                each.scheduled_for,
                "paused" if each.paused else relative(each.next_fire_at, now),
                "detached" * each.detached,
            )
            for each in shown
        )
        session.show(
            found.model_copy(update={"items": shown}),
            lambda: Group(
                facts(**counts),
                "",
                table("tenant~|latest|why|run|due~|next|plan", rows, "No tenants."),
            ),
        )


@command(app, "move")
def move(
    session: Session,
    plan: Plan,
    to: Annotated[
        str | None,
        Option(metavar="PLAN", autocompletion=takes.plan_names, help="Its own name stops a move."),
    ] = None,
    off: Annotated[bool, Option("--off", help="Leave them with no plan.")] = False,
    wait: takes.Wait = False,
    timeout: Timeout = None,
    yes: takes.Yes = False,
) -> None:
    """Move all of a plan's tenants to another, in the background."""
    if (to is not None) == off:
        raise BadParameter("give either --to PLAN or --off")
    if to != plan:
        tenants = counted(session.client.plan(plan).tenants, "tenant")
        fate = (
            f"to {to}? They lose the triggers that it lacks."
            if to
            else "off it? They lose its triggers."
        )
        session.confirm(f"Move the {tenants} of plan {plan} {fate}", yes)
    _report(session, session.client.move_tenants(plan, to=to), wait, timeout)


@command(app, "delete")
def delete(session: Session, plan: Plan, yes: takes.Yes = False) -> None:
    """Erase a plan that has no tenants."""
    etag = session.client.plan(plan).etag
    session.confirm(f"Erase plan {plan}?", yes)
    session.client.delete_plan(plan, etag=etag)
    session.done({"deleted": plan}, f"Deleted plan {plan}.")
