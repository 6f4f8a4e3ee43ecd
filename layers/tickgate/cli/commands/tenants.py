"""`tickgate tenants`."""

from datetime import timedelta
from typing import Annotated, Any

from typer import BadParameter, Option, Typer

from tickgate.cli import arguments as takes
from tickgate.cli.arguments import Limit, Prefix, Reason, Tenant, Yes, Zone, duration, named
from tickgate.cli.output import views
from tickgate.cli.output.layout import counted, pause_of
from tickgate.cli.session import Session, command
from tickgate.client import ABSENT
from tickgate.client.transport import given
from tickgate.errors import PreconditionFailed

app = Typer()


def _count(help: str) -> Any:
    return Option(metavar="N", help=help)


def _plan(help: str) -> Any:
    return Option("--plan", metavar="PLAN", autocompletion=takes.plan_names, help=help)


def _patterns(what: str) -> Any:
    return Option(metavar="PATTERN", help=f"The {what} that its own keys may use. Repeatable.")


@command(app, "list")
def list_tenants(
    session: Session,
    prefix: Prefix = None,
    attention: Annotated[
        bool, Option("--attention", help="Only those with runs in line, or that are not active.")
    ] = False,
    plan: Annotated[str | None, _plan("Only those on this plan.")] = None,
    limit: Limit = None,
) -> None:
    """List tenants, with their load."""
    found = session.client.tenants(prefix, attention=attention, plan=plan)
    with session.listing("tenants", found, limit) as tenants:
        session.show(tenants, lambda: views.tenant_table(tenants))


@command(app, "show")
def show(session: Session, tenant: Tenant) -> None:
    """Show a tenant's settings and load."""
    found = session.client.tenant(tenant).get()
    session.show(found, lambda: views.tenant_facts(found))


@command(app, create="Onboard a tenant.", update="Change the settings given, and keep the rest.")
def write(
    session: Session,
    tenant: Tenant,
    plan: Annotated[str | None, _plan("Its plan. The other settings override the plan's.")] = None,
    concurrency: Annotated[int | None, _count("Attempts in flight at once.")] = None,
    rate: takes.Rate = None,
    group: Annotated[
        list[str] | None,
        Option(metavar="NAME=N", help="An execution group's limit, or none. Repeatable."),
    ] = None,
    max_triggers: Annotated[int | None, _count("The most triggers it may have.")] = None,
    max_backlog: Annotated[int | None, _count("The most runs that may be yet to start.")] = None,
    min_interval: Annotated[timedelta | None, duration("How often a trigger may fire.")] = None,
    weight: Annotated[int | None, _count("Its part of each shared limit, 1 to 100.")] = None,
    queue: Annotated[str | None, named("dedicated or pooled.")] = None,
    timezone: Zone = None,
    allow_job: Annotated[list[str] | None, _patterns("jobs")] = None,
    allow_target: Annotated[list[str] | None, _patterns("targets")] = None,
    clear: Annotated[
        list[str] | None,
        named("On update, drop the plan, or a setting like limits or limits.rate. Repeatable."),
    ] = None,
) -> None:
    limits = given(
        concurrency=concurrency,
        groups=dict(map(_group, group)) if group else None,
        triggers=max_triggers,
        backlog=max_backlog,
        min_interval=min_interval,
    ) | ({} if rate is None else {"rate": takes.rate_of(rate)})
    allow = given(jobs=allow_job, targets=allow_target)
    settings = given(
        plan=plan,
        limits=limits or None,
        allow=allow or None,
        weight=weight,
        queue=queue,
        timezone=timezone,
    )
    client = session.client.tenant(tenant)
    if session.verb == "update":
        for path in clear or ():
            _clear(settings, path)
        written = client.update(**settings)
    else:
        try:
            written = client.onboard(etag=ABSENT, **settings)
        except PreconditionFailed:
            raise session.fail(f"tenant {tenant} exists; use `tickgate tenants update`") from None
    session.show(written, lambda: views.tenant_facts(written))


def _clear(patch: dict[str, Any], path: str) -> None:
    *parents, name = path.split(".", 2)
    for parent in parents:
        if not isinstance(patch := patch.setdefault(parent, {}), dict):
            raise BadParameter(f"{parent} is also being set or cleared", param_hint="--clear")
    if patch.setdefault(name, None) is not None:
        raise BadParameter(f"{path} is also being set", param_hint="--clear")


def _group(text: str) -> tuple[str, int | None]:
    name, _, limit = (part.strip() for part in text.partition("="))
    if not limit.isdecimal() and limit != "none":
        raise BadParameter(f"expected a limit like reports=1, got {text!r}", param_hint="--group")
    return name, None if limit == "none" else int(limit)


@command(app, "pause")
def pause(session: Session, tenant: Tenant, reason: Reason = None) -> None:
    """Start nothing more for a tenant. Running attempts finish."""
    session.done(session.client.tenant(tenant).pause(reason), f"Paused tenant {tenant}.")


@command(app, "resume")
def resume(session: Session, tenant: Tenant) -> None:
    """Lift a tenant's pause."""
    resumed = session.client.tenant(tenant).resume()
    session.done(resumed, f"Tenant {tenant} is {resumed.state}.")
    if resumed.pause:
        session.note(f"its scheduler has paused it: {pause_of(resumed.pause)}")


@command(app, "delete")
def delete(session: Session, tenant: Tenant, yes: Yes = False) -> None:
    """Erase a tenant, with its keys, triggers and history."""
    client = session.client.tenant(tenant)
    triggers = counted(client.get().usage.triggers, "trigger")
    session.confirm(f"Erase tenant {tenant}, its {triggers}, its keys and its history?", yes)
    client.delete()
    session.done({"deleted": tenant}, f"Tenant {tenant} is being erased. Its keys no longer work.")
