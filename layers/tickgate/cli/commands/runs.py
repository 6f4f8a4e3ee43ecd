"""`tickgate runs`."""

from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

from tickgate.cli import arguments as takes
from tickgate.cli.arguments import Follow, Run, Tenant, Timeout, duration, named, past
from tickgate.cli.following import Listing, changes, report
from tickgate.cli.output import views
from tickgate.cli.session import Session, command
from tickgate.client.transport import given
from tickgate.models.runs import RunState

app = Typer()


@command(app, "list")
def list_runs(
    session: Session,
    tenant: takes.AnyTenant = None,
    wanted: Annotated[RunState | None, Option("--state", help="Only runs in this state.")] = None,
    trigger: Annotated[str | None, named("Only this trigger's runs.")] = None,
    job: Annotated[str | None, named("Only this job's runs.")] = None,
    since: Annotated[datetime | None, past("Only later runs.")] = None,
    limit: Annotated[int, Option("--limit", "-n", min=0, metavar="N", help="0 for all.")] = 20,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Go on to print a line for each change.")
    ] = False,
) -> None:
    """List a tenant's runs, newest first. Without a tenant, list everyone's failures."""
    watched: Listing
    if tenant is not None:
        watched = partial(session.client.tenant(tenant).runs, trigger=trigger, job=job, since=since)
        runs = watched(state=wanted)
    elif trigger or job or wanted not in (None, "failed"):
        raise BadParameter("name a tenant; only failures are listed across tenants")
    else:
        watched = partial(session.client.failures, since)
        runs = watched()
    with session.listing("runs", runs, limit, end="latest") as shown:
        if follow:
            # To see a run enter a state, it has to be watched beforehand.
            for run in chain(reversed(shown), changes(session, watched, shown)):
                if wanted in (None, run.state):
                    session.show(run, partial(views.run_line, run))
        session.show(shown, lambda: views.run_table(shown, across_tenants=tenant is None))


@command(app, "show")
def show(
    session: Session, tenant: Tenant, run: Run, follow: Follow = False, timeout: Timeout = None
) -> None:
    """Show a run and its attempts."""
    report(session, session.client.tenant(tenant).run(run), follow, timeout)


@command(app, "enqueue")
def enqueue(
    session: Session,
    tenant: Tenant,
    job: Annotated[str, Argument(metavar="JOB")],
    data: takes.Data = None,
    at: takes.At = None,
    delay: Annotated[timedelta | None, duration("Run it after this long.")] = None,
    key: Annotated[str | None, Option(metavar="TEXT", help="The same key, the same run.")] = None,
    priority: takes.Priority = None,
    debounce: Annotated[
        str | None, Option(metavar="KEY", help="Calls with this key give one run. Needs --wait.")
    ] = None,
    wait: Annotated[timedelta | None, duration("Run it this long after the last call.")] = None,
    max_wait: Annotated[
        timedelta | None, duration("But no later than this after the first; 10 waits by default.")
    ] = None,
    follow: Follow = False,
    timeout: Timeout = None,
) -> None:
    """Run a job once."""
    joining = given(key=debounce, wait=wait, max_wait=max_wait)
    if joining and (debounce is None or wait is None):
        raise BadParameter("to debounce, give both --debounce KEY and --wait DURATION")
    run = session.client.tenant(tenant).enqueue(
        job, data=data, at=at, delay=delay, key=key, priority=priority, debounce=joining or None
    )
    report(session, run, follow, timeout)


@command(app, "cancel")
def cancel(session: Session, tenant: Tenant, run: Run) -> None:
    """Cancel a run. A running attempt is stopped within a few seconds."""
    found = session.client.tenant(tenant).cancel(run)
    session.done(found, f"Run {run} is {'cancelled' if found.finished_at else 'being stopped'}.")


@command(app, "retry")
def retry(
    session: Session,
    tenant: Tenant,
    run: Run,
    data: takes.Data = None,
    follow: Follow = False,
    timeout: Timeout = None,
) -> None:
    """Give a failed or cancelled run a new allowance of attempts, and perhaps new data."""
    report(session, session.client.tenant(tenant).retry(run, data=data), follow, timeout)
