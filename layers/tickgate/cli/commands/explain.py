"""`tickgate explain`."""

import shlex
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Annotated

from rich.console import Group, RenderableType
from rich.text import Text
from typer import Argument, BadParameter, Typer

from tickgate import models
from tickgate.base.times import format_instant
from tickgate.base.validation import suggestion
from tickgate.cli.arguments import Tenant, instant, trigger_names
from tickgate.cli.output import views
from tickgate.cli.output.layout import (
    counted,
    facts,
    gist,
    pause_of,
    plain,
    state,
    table,
    when,
    who,
)
from tickgate.cli.session import Session, command
from tickgate.client import TenantClient
from tickgate.errors import Forbidden, NotFound

app = Typer()

TRIGGERS_EXPLAINED = 50
NAMES_COMPARED = 1000


@command(app, "explain")
def explain(
    session: Session,
    tenant: Tenant,
    trigger: Annotated[
        str | None, Argument(metavar="TRIGGER", autocompletion=trigger_names)
    ] = None,
    at: Annotated[
        datetime | None, instant("An occurrence, like 2027-03-01T09:00+01:00; else the latest.")
    ] = None,
) -> None:
    """Say why a trigger did or did not run, and what can be done about it.

    Without a trigger, explain each of the tenant's whose latest occurrence has not succeeded.
    """
    client = session.client.tenant(tenant)
    if trigger is not None:
        _one(session, client, trigger, at)
    elif at:
        raise BadParameter("name the trigger too", param_hint="--at")
    else:
        _all(session, client)


def _one(session: Session, client: TenantClient, name: str, at: datetime | None) -> None:
    tenant, now = client.get(), session.clock.now()
    try:
        trigger = client.trigger(name)
    except NotFound as error:
        names = [each.name for each in islice(client.triggers(), NAMES_COMPARED)]
        raise session.fail(error.detail + suggestion(name, names)) from None
    found = client.explain(name, at)
    shared = _shared_limit(session, found.run)

    def view() -> RenderableType:
        run, limited = found.run, found.cause == "limit"
        context = facts(
            due=when(found.at, now),
            run=run and Text.assemble(run.id, " ", state(run.state)),
            next_attempt=run and when(run.next_attempt_at, now),
            set_by=who(found.by) if found.cause != "paused" else None,
            tenant=views.load_of(tenant) if limited else None,
            rate_limit=views.rate_in_words(tenant.limits.rate) if limited else None,
            groups=tenant.limits.groups if limited else None,
            paused_now=pause_of(trigger.pause) if found.cause != "paused" else None,
            job=trigger.job,
            schedule=trigger.description,
            next=when(trigger.next_fire_at, now),
        )
        parts: list[RenderableType] = [plain(found.detail, "bold"), "", context]
        if shared:
            parts += ["", views.shared_limit_table([shared])]
        if run and any(attempt.error for attempt in run.attempts):
            parts += ["", views.attempt_table(run)]
        return Group(*parts)

    session.show(found, view)
    if found.cause == "pending" and session.client.whoami().role == "admin":
        for trouble in filter(
            None, [views.tick_trouble(session.client.get(), session.clock.now())]
        ):
            session.note(trouble)
    if not session.as_json:
        for words in _remedies(session, found, tenant, trigger):
            session.note(words, "try", "cyan")


def _shared_limit(session: Session, run: models.Run | None) -> models.SharedLimit | None:
    """The one that the run waits for, if it exists and this key may see it."""
    if run and run.shared_limit and not run.shared_limit_error:
        with suppress(Forbidden, NotFound):
            return session.client.shared_limit(run.shared_limit)
    return None


def _remedies(
    session: Session, found: models.Explanation, tenant: models.Tenant, trigger: models.Trigger
) -> Iterator[str]:
    def line(*words: str) -> str:
        elsewhere = ("--scheduler", session.scheduler) * (session.scheduler != "default")
        return shlex.join(("tickgate", *words, *elsewhere))

    run, at = found.run, format_instant(found.at)
    if trigger.paused:
        yield line("triggers", "resume", tenant.id, trigger.name)
    if tenant.pause and tenant.pause.prefix:
        prefix = tenant.pause.prefix
        yield f"tickgate schedulers resume {session.scheduler} --prefix {prefix}"
    elif tenant.pause:
        yield line("tenants", "resume", tenant.id)
    if run and run.shared_limit:
        if session.client.whoami().role == "admin":
            verb, *rest = ("put", "--concurrency", "N") if run.shared_limit_error else ("show",)
            yield line("shared-limits", verb, run.shared_limit, *rest)
    elif found.cause == "limit":
        yield line("runs", "list", tenant.id, "--state", "running")
    elif found.cause == "job_missing":
        yield line("jobs", "list")
    elif run and run.state in ("failed", "cancelled"):
        yield line("runs", "retry", tenant.id, run.id)
    elif run and (run.state == "skipped" or run.missed) and found.cause != "ran":
        yield line("triggers", "backfill", tenant.id, trigger.name, "--from", at, "--to", at)
    elif found.cause in ("overlap", "not_scheduled"):
        yield line("runs", "list", tenant.id, "--trigger", trigger.name)


def _all(session: Session, client: TenantClient) -> None:
    tenant, now = client.get(), session.clock.now()
    triggers = session.gather("Reading triggers", client.triggers(), tenant.usage.triggers)
    suspects = [each for each in triggers if _suspect(each, now)]
    some = suspects[:TRIGGERS_EXPLAINED]
    answers = session.gather("Asking", (_ask(client, each, now) for each in some), len(some))
    found = {each.name: answer for each, answer in zip(some, answers, strict=True)}
    rows = ((name, each.at, gist(each.detail, 300)) for name, each in found.items())
    summary = facts(
        tenant=Text.assemble((tenant.id, "bold"), " ", state(tenant.state)),
        paused=pause_of(tenant.pause),
        load=views.load_of(tenant),
        triggers=f"{len(triggers) - len(suspects):,} of {len(triggers):,} need no attention",
    )
    parts = [summary, "", table("trigger~|due|why~", rows)] if found else [summary]
    session.show(found, lambda: Group(*parts))
    if left := len(suspects) - len(some):
        session.note(f"{counted(left, 'more trigger')} went unexplained; ask for them by name")


def _suspect(trigger: models.Trigger | models.BrokenTrigger, now: datetime) -> bool:
    if isinstance(trigger, models.BrokenTrigger) or trigger.state in ("error", "paused"):
        return True
    overdue = trigger.next_fire_at is not None and trigger.next_fire_at < now
    return overdue or (trigger.last_run is not None and trigger.last_run.state != "succeeded")


def _ask(
    client: TenantClient, trigger: models.Trigger | models.BrokenTrigger, now: datetime
) -> models.Explanation:
    if trigger.error:
        return models.Explanation(at=now, cause="error", detail=trigger.error)
    return client.explain(trigger.name)
