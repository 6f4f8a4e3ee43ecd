"""`tickgate shared-limits`."""

from typing import Annotated

from rich.console import Group, RenderableType
from typer import BadParameter, Option, Typer

from tickgate import models
from tickgate.cli.arguments import Rate, SharedLimit, Yes, rate_of
from tickgate.cli.output import views
from tickgate.cli.output.layout import counted, facts, plain, seconds, table, who
from tickgate.cli.session import Session, command

app = Typer()


def _facts(limit: models.SharedLimit) -> RenderableType:
    usage = limit.usage
    parts: list[RenderableType] = [
        facts(
            shared_limit=plain(limit.name, "bold"),
            slots=None if limit.concurrency is None else f"{views.slots_of(limit)} in use",
            rate=limit.rate and f"{views.rate_in_words(limit.rate)}, {usage.starts:,} used",
            waiting=counted(usage.waiting_tenants, "tenant"),
            changed=f"by {who(limit.changed)}",
        )
    ]
    if usage.holders:
        rows = ((each.tenant, each.in_flight, seconds(each.held_for)) for each in usage.holders)
        parts += ["", table("held by~|slots|longest", rows)]
    if usage.waiters:
        line = ((w.tenant, w.weight, w.runs, seconds(w.oldest_wait)) for w in usage.waiters)
        parts += ["", table("in line~|weight|runs|oldest", line)]
    if (more := usage.waiting_tenants - len(usage.waiters)) > 0:
        parts.append(plain(f"and {more:,} more", "dim"))
    return Group(*parts)


@command(app, "list")
def list_limits(session: Session) -> None:
    """List the shared limits, with their use."""
    limits = list(session.client.shared_limits())
    session.show(limits, lambda: views.shared_limit_table(limits))


@command(app, "show")
def show(session: Session, name: SharedLimit) -> None:
    """Show what is in use, who holds it, and who waits."""
    limit = session.client.shared_limit(name)
    session.show(limit, lambda: _facts(limit))


@command(app, "put")
def put(
    session: Session,
    name: SharedLimit,
    concurrency: Annotated[
        int | None, Option(metavar="N", help="Attempts in flight at once. 0 holds everything.")
    ] = None,
    rate: Rate = None,
) -> None:
    """Create a shared limit, or replace it whole."""
    starts = None if rate is None else rate_of(rate)
    if concurrency is None and starts is None:
        raise BadParameter("give --concurrency, --rate or both")
    limit = session.client.put_shared_limit(name, concurrency=concurrency, rate=starts)
    session.show(limit, lambda: _facts(limit))


@command(app, "delete")
def delete(session: Session, name: SharedLimit, yes: Yes = False) -> None:
    """Erase a shared limit. The runs of jobs that still name it wait."""
    session.confirm(f"Erase shared limit {name}? Jobs that still name it will not run.", yes)
    session.client.delete_shared_limit(name)
    session.done({"deleted": name}, f"Deleted shared limit {name}.")
