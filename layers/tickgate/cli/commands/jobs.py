"""`tickgate jobs`."""

import sys
from contextlib import redirect_stdout
from datetime import timedelta
from typing import Annotated, Any

from rich.console import RenderableType
from typer import Argument, Option, Typer

from tickgate import models
from tickgate.cli.arguments import AnyTenant, Data, Name, Tenant, Yes, duration, json_object, named
from tickgate.cli.files.holdings import raw_holdings
from tickgate.cli.misfits import misfits
from tickgate.cli.output import views
from tickgate.cli.output.layout import facts, plain, table, who
from tickgate.cli.session import Session, command
from tickgate.client.transport import given
from tickgate.jobs.loading import load, not_included
from tickgate.models.jobs import by_every_name

app = Typer()

OPTIONS = "attempts|timeout|group|concurrency|shared limits~"


def _options(job: models.JobOptions) -> tuple[object, ...]:
    shared = " ".join(job.shared_limits)
    return job.retry.attempts, job.timeout, job.group, _concurrency(job), shared


def _concurrency(job: models.JobOptions) -> object:
    return f"{job.concurrency} per {job.concurrency_by}" if job.concurrency_by else job.concurrency


def _arguments(job: models.DeclaredJob) -> str:
    optional = ["..."] if job.optional is None else job.optional
    return " ".join([*job.required, *(f"[{name}]" for name in optional)])


def _facts(job: models.StoredJob) -> RenderableType:
    return facts(
        job=plain(job.name, "bold"),
        plan=views.plan_of(job),
        target=job.target.model_dump(mode="json", exclude_none=True),
        data=job.data,
        retry=f"{job.retry.attempts} attempts, the second after {plain(job.retry.delay)}",
        timeout=job.timeout,
        recover="yes" if job.recover else "no",
        group=job.group,
        concurrency=_concurrency(job),
        shared_limits=", ".join(job.shared_limits),
        changed=f"by {who(job.changed)}",
    )


@command(app, "list")
def list_jobs(session: Session, tenant: AnyTenant = None) -> None:
    """List the jobs declared in code, or those stored for a tenant."""
    if tenant is None:
        declared = list(session.client.declared_jobs())
        rows = [(j.name, " ".join(j.aliases), _arguments(j), *_options(j)) for j in declared]
        none = "No jobs are declared in code."
        session.show(declared, lambda: table(f"job|aliases|data~|{OPTIONS}", rows, none))
    else:
        stored = list(session.client.tenant(tenant).jobs())
        rows = [(job.name, job.target.type, *_options(job), views.plan_of(job)) for job in stored]
        none = "No stored jobs. Without a tenant, this lists those declared in code."
        session.show(stored, lambda: table(f"job|target|{OPTIONS}|plan", rows, none))


@command(app, "check")
def check(
    session: Session,
    source: Annotated[str, Argument(metavar="JOBS", help="A module or file, as for `dev --jobs`.")],
    runs: Annotated[bool, Option("--runs", help="Also read the history, for runs.")] = False,
) -> None:
    """List the triggers that this code could not run. Use it before you deploy."""
    sys.path.insert(0, "")
    try:
        with redirect_stdout(sys.stderr):
            code = load(source)
    except Exception as error:
        raise session.fail(f"cannot import the jobs in {source}: {error!r}") from None
    session.notes([not_included(*each) for each in sorted(code.left_out().items())])
    client, declared = session.client, by_every_name(code.describe())
    ids = [tenant["id"] for tenant in client.raw("tenants")]
    lists = (list(misfits(each, declared)) for each in raw_holdings(client, ids, runs))
    found = [each for some in session.gather("Checking", lists, len(ids)) for each in some]
    found.sort(key=lambda misfit: misfit.tenant)
    none = "This code can run every trigger" + " and unfinished run" * runs + "."
    shown = [each._asdict() for each in found]
    session.show(shown, lambda: table("tenant|kind|name|problem~", found, none))
    if found:
        raise session.fail()


@command(app, "show")
def show(session: Session, tenant: Tenant, name: Name) -> None:
    """Show a stored job."""
    job = session.client.tenant(tenant).job(name)
    session.show(job, lambda: _facts(job))


@command(app, "put")
def put(
    session: Session,
    tenant: Tenant,
    name: Name,
    target: Annotated[Any, json_object('Like \'{"type": "python", "job": "report.send"}\'.')],
    data: Data = None,
    retry: Annotated[Any, json_object('Like \'{"attempts": 3, "delay": "1m"}\'.')] = None,
    timeout: Annotated[timedelta | None, duration("For one attempt.")] = None,
    recover: Annotated[bool | None, Option(help="Run a lost attempt again.")] = None,
    group: Annotated[str | None, named("Its execution group.")] = None,
    concurrency: Annotated[int | None, Option(metavar="N", help="Its own limit.")] = None,
    concurrency_by: Annotated[
        str | None, Option(metavar="FIELD", help="Apply that limit to each value of this field.")
    ] = None,
    shared_limit: Annotated[
        list[str] | None, named("A shared limit that its runs count against. Up to two.")
    ] = None,
) -> None:
    """Store a job for a tenant, or replace it whole."""
    options = given(
        data=data,
        retry=retry,
        timeout=timeout,
        recover=recover,
        group=group,
        concurrency=concurrency,
        concurrency_by=concurrency_by,
        shared_limits=shared_limit,
    )
    job = session.client.tenant(tenant).put_job(name, target, **options)
    session.show(job, lambda: _facts(job))


@command(app, "reset")
def reset(session: Session, tenant: Tenant, name: Name) -> None:
    """Make a detached job its plan's again."""
    found = session.client.tenant(tenant).reset_job(name)
    session.show(found, lambda: _facts(found))


@command(app, "delete")
def delete(session: Session, tenant: Tenant, name: Name, yes: Yes = False) -> None:
    """Erase a stored job. Its triggers stay."""
    client = session.client.tenant(tenant)
    etag = client.job(name).etag
    session.confirm(f"Erase job {name} of {tenant}? Its runs will wait a day, then fail.", yes)
    client.delete_job(name, etag=etag)
    session.done({"deleted": name}, f"Deleted job {name}.")
