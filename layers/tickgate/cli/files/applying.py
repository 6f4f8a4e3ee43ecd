"""Applying a file: compare, check, show, and only then write."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from tickgate import models
from tickgate.cli.concurrency import batches, concurrently
from tickgate.cli.files.changes import Change, Note
from tickgate.cli.files.checks import scheduler_objections, tenant_objections
from tickgate.cli.files.diff import diff, once_each, summary
from tickgate.cli.files.document import Document
from tickgate.cli.files.holdings import Held, if_offered, read_held
from tickgate.cli.files.scheduler_changes import SchedulerChanges
from tickgate.cli.files.source import Source
from tickgate.cli.files.tenant_changes import TenantChanges
from tickgate.cli.files.writes import Writer
from tickgate.cli.output.layout import counted
from tickgate.cli.rollouts import await_rollout, failures_of
from tickgate.cli.session import Refused, Session
from tickgate.models.jobs import by_every_name
from tickgate.models.runs import RUNS_PER_REQUEST


@dataclass(frozen=True)
class Options:
    dry_run: bool = False
    prune: bool = False
    yes: bool = False
    wait: bool = False
    each: bool = False


def apply_document(session: Session, source: Source, document: Document, options: Options) -> None:
    writer, dry_run = Writer(session.client, source), options.dry_run
    key = session.client.whoami()
    scheduler, tenants = _compare(session, document, key, options.prune)
    _check(session, writer, key, scheduler, tenants)
    comparisons = (scheduler, *tenants)
    changes = [change for each in comparisons for change in each.changes]
    notes = [note for each in comparisons for note in each.notes]
    if changes and not session.as_json:
        session.out.print(diff(changes, options.each), soft_wrap=True)
    session.notes(list(map(str, notes)) if options.each else once_each(notes))
    erased = sum(change.action in ("delete", "reset") for change in changes)
    if erased and not dry_run:
        session.confirm(f"Erase {counted(erased, 'definition')}?", options.yes)
    finished = dry_run
    try:
        if not dry_run:
            _write(session, writer, scheduler, [each for each in tenants if each.changes])
            finished = not writer.problems
    finally:
        # Even after an interruption, people need to know what was done, and any new secret.
        made = changes if dry_run else writer.done
        unchanged = sum(each.unchanged for each in comparisons)
        unchanged += finished * (len(changes) - len(made))
        result = {"dry_run": dry_run, "complete": finished, "changes": made, "unchanged": unchanged}
        session.show(
            result | {"secrets": writer.secrets, "notes": list(map(str, notes))},
            lambda: summary(made, unchanged, dry_run, finished, writer.secrets),
        )
    if writer.problems:
        raise Refused(*writer.problems)
    if options.wait and not dry_run:
        plans = [await_rollout(session, name) for name in document.plans or ()]
        if failures := [failure for plan in plans for failure in failures_of(plan)]:
            raise Refused(*failures)


def _compare(
    session: Session, document: Document, key: models.ApiKey, prune: bool
) -> tuple[SchedulerChanges, list[TenantChanges]]:
    client, now, admin = session.client, session.clock.now(), key.role == "admin"
    limits = if_offered(client.shared_limits()) if document.shared_limits is not None else None
    plans = if_offered(client.plans())
    scheduler = SchedulerChanges(
        document,
        None if limits is None else {limit.name: limit for limit in limits},
        None if plans is None else {plan.name: plan for plan in plans},
        by_every_name(client.declared_jobs()) if admin else None,
        prune,
    )
    entries = {entry.id: entry for entry in document.tenants}

    def ask_about_runs(held: Held) -> Iterator[Held]:
        runs = entries[held.id].runs
        items = [{"id": id, "job": r.job, "at": r.at, "key": r.key} for id, r in runs.items()]
        for some in batches(items, RUNS_PER_REQUEST):
            held.known_runs.update(client.tenant(held.id).import_runs(some, dry_run=True).existing)
        yield held

    found = session.gather("Reading", read_held(client, list(entries)), len(entries))
    live = (each for each in found if admin and each.tenant and each.tenant.state != "deleting")
    with_runs = [each for each in live if entries[each.id].runs]
    session.gather("Reading runs", concurrently(ask_about_runs, with_runs), len(with_runs))
    held = {each.id: each for each in found}
    tenants = [TenantChanges(entry, held[id], scheduler, now) for id, entry in entries.items()]
    joined = Counter(each.plan_name or "" for each in tenants)
    joined.subtract(each.was.get("plan", "") for each in tenants)
    scheduler.add_deletions(joined, (job for t in tenants for job in t.outcome("job").values()))
    return scheduler, tenants


def _check(
    session: Session,
    writer: Writer,
    key: models.ApiKey,
    scheduler: SchedulerChanges,
    tenants: list[TenantChanges],
) -> None:
    transient = key.role == "admin" and session.client.get().store == "transient"
    objections = list(scheduler_objections(scheduler, key))
    objections += (each for found in tenants for each in tenant_objections(found, key, transient))
    if objections:
        raise Refused(*(writer.source.at(*each) for each in objections))
    for index, change in enumerate(scheduler.changes):
        if change.kind == "plan" and change.action != "delete":
            with writer.noting_refusal(change):
                scheduler.changes[index] = _with_its_reach(session, scheduler, change)
    changed = [each for each in tenants if each.changes]
    session.gather("Checking", concurrently(writer.rehearse, changed), len(changed))
    if writer.problems:
        raise Refused(*writer.problems)


def _with_its_reach(session: Session, scheduler: SchedulerChanges, change: Change) -> Change:
    found = session.client.dry_run_plan(change.name, **scheduler.body_of(change.name))
    scheduler.notes += (
        Note(f"{{tenant}} cannot take all of plan {change.name}: {each.error}", each.tenant)
        for each in found.failures
    )
    if not found.tenants:
        return change
    parts = [f"changes {found.changed:,} of its {counted(found.tenants, 'tenant')}"]
    parts += [f"{found.detached:,} detached"] * bool(found.detached)
    parts += [f"fails for {found.failed:,}"] * bool(found.failed)
    return replace(change, effect="; ".join(parts))


def _write(
    session: Session, writer: Writer, scheduler: SchedulerChanges, tenants: list[TenantChanges]
) -> None:
    writer.change_scheduler(scheduler, deleting=False)
    # These tenants' changes were worked out against the new plan, so it must reach them first.
    for plan in sorted({each.plan_name or "" for each in tenants if each.awaits_plan}):
        if not writer.problems:
            await_rollout(session, plan)
    with closing(concurrently(writer.change_tenant, tenants)) as steps:
        session.gather("Applying", steps, sum(len(each.changes) for each in tenants))
    writer.change_scheduler(scheduler, deleting=True)
