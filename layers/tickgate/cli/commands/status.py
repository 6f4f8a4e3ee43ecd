"""`tickgate status`."""

from itertools import islice

from rich.console import Group, RenderableType
from typer import Typer

from tickgate.base.times import HOUR
from tickgate.cli.files.holdings import if_offered
from tickgate.cli.output import views
from tickgate.cli.output.layout import counted, facts, pause_of, plain, state, when
from tickgate.cli.session import Session, command

app = Typer()

SHOWN = 10
SUMMED = 100
"""Of more tenants than this, only those that need attention are read."""


@command(app, "status")
def status(session: Session) -> None:
    """Show whether ticks are coming, who is waiting, and what failed in the last hour.

    Exits 1 if the ticks have stopped. A tenant's key sees its own tenant.
    """
    key, now = session.client.whoami(), session.clock.now()
    client = session.client.scheduler(key.scheduler or session.scheduler)
    if key.tenant:
        tenant = client.tenant(key.tenant).get()
        return session.show({"key": key, "tenant": tenant}, lambda: views.tenant_facts(tenant))
    scheduler = client.get()
    few = scheduler.tenants <= SUMMED
    tenants = session.gather("Reading tenants", client.tenants(attention=not few))
    held = [each for each in tenants if each.usage.waiting or each.state != "active"]
    held.sort(key=lambda tenant: -(tenant.usage.oldest_wait or 0))
    durable = scheduler.store == "durable"
    failures = list(islice(client.failures(now - HOUR), SHOWN)) if durable else []
    limits = if_offered(client.shared_limits()) or ()
    contended = [limit for limit in limits if limit.usage.waiting_tenants]
    totals = {
        "tenants": scheduler.tenants,
        "triggers": sum(each.usage.triggers for each in tenants) if few else None,
        "in_flight": sum(each.usage.in_flight for each in tenants) if few else None,
        "waiting": sum(each.usage.waiting for each in tenants),
    }
    trouble = views.tick_trouble(scheduler, session.clock.now()) if durable else None

    def view() -> RenderableType:
        parts: list[RenderableType] = [
            facts(
                scheduler=f"{scheduler.name} ({scheduler.store})",
                state=state(scheduler.state),
                paused="; ".join(filter(None, map(pause_of, scheduler.pauses))),
                last_tick=when(scheduler.last_tick_at, now),
                **{name: f"{total:,}" for name, total in totals.items() if total is not None},
                failures=None if failures else "none in the last hour",
            )
        ]
        if contended:
            parts += ["", views.shared_limit_table(contended)]
        if held:
            title = f"{counted(len(held), 'tenant')} waiting or not active"
            parts += ["", plain(title, "bold"), views.tenant_table(held[:SHOWN])]
        if failures:
            latest = views.run_table(failures, across_tenants=True, now=now)
            parts += ["", plain("Latest failures", "bold"), latest]
        return Group(*parts)

    health = {"healthy": not trouble, "key": key, "scheduler": scheduler}
    lists = {"shared_limits": contended, "held": held, "failures": failures}
    session.show(health | totals | lists, view)
    if trouble:
        raise session.fail(trouble)
    return None
