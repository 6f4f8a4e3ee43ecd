"""`tickgate calendars`."""

from typing import Annotated

from rich.console import RenderableType
from typer import Option, Typer

from tickgate import models
from tickgate.cli.arguments import Name, Tenant, Yes
from tickgate.cli.output import views
from tickgate.cli.output.layout import facts, plain, table, who
from tickgate.cli.session import Session, command

app = Typer()


def _times(calendar: models.Calendar) -> str | None:
    return "; ".join(calendar.cron) if isinstance(calendar.cron, tuple) else calendar.cron


def _facts(calendar: models.Calendar) -> RenderableType:
    return facts(
        calendar=plain(calendar.name, "bold"),
        plan=views.plan_of(calendar),
        dates=", ".join(map(str, calendar.dates)),
        times=_times(calendar),
        changed=f"by {who(calendar.changed)}",
    )


@command(app, "list")
def list_calendars(session: Session, tenant: Tenant) -> None:
    """List a tenant's calendars."""
    calendars = list(session.client.tenant(tenant).calendars())
    rows = [(each.name, len(each.dates), _times(each), views.plan_of(each)) for each in calendars]
    session.show(calendars, lambda: table("calendar|dates|times~|plan", rows, "No calendars."))


@command(app, "show")
def show(session: Session, tenant: Tenant, name: Name) -> None:
    """Show what a calendar excludes."""
    calendar = session.client.tenant(tenant).calendar(name)
    session.show(calendar, lambda: _facts(calendar))


@command(app, "put")
def put(
    session: Session,
    tenant: Tenant,
    name: Name,
    date: Annotated[
        list[str] | None, Option(metavar="YYYY-MM-DD", help="A day to exclude. Repeatable.")
    ] = None,
    cron: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Times to exclude. Repeatable.")
    ] = None,
) -> None:
    """Create a calendar, or replace it whole."""
    calendar = session.client.tenant(tenant).put_calendar(name, dates=date or (), cron=cron)
    session.show(calendar, lambda: _facts(calendar))


@command(app, "reset")
def reset(session: Session, tenant: Tenant, name: Name) -> None:
    """Make a detached calendar its plan's again."""
    found = session.client.tenant(tenant).reset_calendar(name)
    session.show(found, lambda: _facts(found))


@command(app, "delete")
def delete(session: Session, tenant: Tenant, name: Name, yes: Yes = False) -> None:
    """Erase a calendar that no trigger uses."""
    client = session.client.tenant(tenant)
    etag = client.calendar(name).etag
    session.confirm(f"Erase calendar {name} of {tenant}?", yes)
    client.delete_calendar(name, etag=etag)
    session.done({"deleted": name}, f"Deleted calendar {name}.")
