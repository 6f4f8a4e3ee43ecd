"""`tickgate export`."""

from itertools import chain
from typing import Annotated, Any

from typer import Argument, Typer

from tickgate import models
from tickgate.base.times import format_instant
from tickgate.cli.arguments import Output, tenant_ids
from tickgate.cli.files.changes import Note
from tickgate.cli.files.definitions import fields_of
from tickgate.cli.files.diff import once_each
from tickgate.cli.files.export import (
    deliver,
    plan_caveats,
    plan_entry,
    tenant_caveats,
    tenant_entry,
)
from tickgate.cli.files.holdings import Held, if_offered, read_held
from tickgate.cli.session import Session, command

app = Typer()


@command(app, "export")
def export(
    session: Session,
    ids: Annotated[
        list[str] | None, Argument(metavar="TENANT...", autocompletion=tenant_ids)
    ] = None,
    output: Output = None,
) -> None:
    """Write some tenants' definitions, or everyone's, as a file for `apply`.

    Keys and secrets are not in it. To move a tenant, pause it first: its direct runs that have
    yet to start are then in the file too.
    """
    client, now = session.client, session.clock.now()
    named = [client.tenant(id).get() for id in dict.fromkeys(ids or ())]
    found = named or session.gather("Listing tenants", client.tenants())
    plans = {plan.name: plan for plan in if_offered(client.plans()) or ()}
    entries: dict[str, Any] = {}
    notes: dict[str, list[Note]] = {}
    limits_named: set[str] = set()

    def add(held: Held) -> None:
        if (tenant := held.tenant) and tenant.state != "deleting":
            entries[held.id] = tenant_entry(tenant, held, now)
            notes[held.id] = tenant_caveats(tenant, held, plans.get(tenant.plan or ""), now)
            limits_named.update(name for job in held.jobs.values() for name in job.shared_limits)
        else:
            notes[held.id] = [Note("{tenant} is being deleted, and is left out", held.id)]

    active = read_held(client, [each.id for each in found if not each.pause])
    paused = read_held(client, [each.id for each in found if each.pause], runs=True)
    session.gather("Exporting", map(add, chain(active, paused)), len(found))

    limits = if_offered(client.shared_limits()) or []
    if named:
        plans = {name: plan for name, plan in plans.items() if any(t.plan == name for t in named)}
        declared = client.declared_jobs() if limits else ()
        limits_named.update(name for job in declared for name in job.shared_limits)
        limits = [limit for limit in limits if limit.name in limits_named]
    document = {
        "exact": True,
        "partial": bool(named and (plans or limits)),
        "exported_at": any("runs" in each for each in entries.values()) and format_instant(now),
        "shared_limits": {
            limit.name: fields_of(models.SharedLimitSpec, limit, exclude_defaults=True)
            for limit in limits
        },
        "plans": {name: plan_entry(plan) for name, plan in plans.items()},
    }
    document = {name: value for name, value in document.items() if value}
    document["tenants"] = {each.id: entries[each.id] for each in found if each.id in entries}
    said = [note for plan in plans.values() for note in plan_caveats(plan)]
    said += once_each(note for each in found for note in notes[each.id])
    deliver(session, document, said, output)
