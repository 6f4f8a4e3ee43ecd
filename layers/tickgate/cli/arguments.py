"""The arguments and options that several commands take, and their completion."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic_core import from_json
from typer import Argument, BadParameter, Context, Option

from tickgate.base.times import parse_duration, parse_instant
from tickgate.cli.session import Session
from tickgate.client import Client
from tickgate.client.transport import given
from tickgate.errors import TickgateError
from tickgate.models import PreviewRequest
from tickgate.models.fields import check_json
from tickgate.schedules.specs import Schedule

T = TypeVar("T")

COMPLETIONS = 100


def _reading(parse: Callable[[str], T]) -> Callable[[str], T]:
    def read(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise BadParameter(str(error)) from None

    return read


def _object(text: str) -> dict[str, Any]:
    expected = f"""expected a JSON object like '{{"id": 7}}', got {text!r:.80}"""
    try:
        value = from_json(text)
    except ValueError as error:
        raise ValueError(f"{expected}: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(expected)
    return check_json(value)


def _past(text: str) -> datetime:
    try:
        return Session.clock.now() - parse_duration(text.removesuffix("ago"))
    except ValueError:
        return parse_instant(text)


def instant(help: str, *flags: str) -> Any:
    return Option(*flags, parser=_reading(parse_instant), metavar="INSTANT", help=help)


def past(help: str, *flags: str) -> Any:
    help += " An instant, or how long ago, like 2h."
    return Option(*flags, parser=_reading(_past), metavar="WHEN", help=help)


def duration(help: str) -> Any:
    return Option(parser=_reading(parse_duration), metavar="DURATION", help=help)


def json_object(help: str) -> Any:
    return Option(parser=_reading(_object), metavar="JSON", help=help)


def named(help: str, *flags: str) -> Any:
    return Option(*flags, metavar="NAME", help=help)


def rate_of(text: str) -> dict[str, Any] | None:
    count, _, per = (part.strip() for part in text.partition("/"))
    if count.isdecimal() and per:
        return {"count": int(count), "per": f"1{per}" if per.isalpha() else per}
    if text != "none":
        raise BadParameter(f"expected a rate like 100/1h, got {text!r}", param_hint="--rate")
    return None


def _completing(names: Callable[[Client, str, str], Iterable[str]]) -> Callable[..., list[str]]:
    def complete(ctx: Context, incomplete: str) -> list[str]:
        scheduler = ctx.params.get("scheduler") or os.environ.get("TICKGATE_SCHEDULER")
        try:
            client = Client(ctx.params.get("url"), scheduler=scheduler or "default", timeout_s=1)
            return list(
                islice(names(client, ctx.params.get("tenant") or "", incomplete), COMPLETIONS)
            )
        except TickgateError:
            return []

    return complete


tenant_ids = _completing(lambda client, _, start: (each.id for each in client.tenants(start)))
trigger_names = _completing(
    lambda client, tenant, start: (each.name for each in client.tenant(tenant).triggers(start))
)
_run_ids = _completing(lambda client, tenant, _: (each.id for each in client.tenant(tenant).runs()))
plan_names = _completing(lambda client, *_: (each.name for each in client.plans()))
_limit_names = _completing(lambda client, *_: (each.name for each in client.shared_limits()))

Tenant = Annotated[str, Argument(metavar="TENANT", autocompletion=tenant_ids)]
AnyTenant = Annotated[str | None, Argument(metavar="TENANT", autocompletion=tenant_ids)]
Trigger = Annotated[str, Argument(metavar="TRIGGER", autocompletion=trigger_names)]
Run = Annotated[str, Argument(metavar="RUN", autocompletion=_run_ids)]
Plan = Annotated[str, Argument(metavar="PLAN", autocompletion=plan_names)]
SharedLimit = Annotated[str, Argument(metavar="NAME", autocompletion=_limit_names)]
Name = Annotated[str, Argument(metavar="NAME")]

Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Write here, not to the screen.")
]
File = Annotated[str, Argument(metavar="FILE", help="YAML, or - for standard input.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check and show, but write nothing.")]
Wait = Annotated[
    bool, Option("--wait", help="Wait for plans to reach their tenants; exit 1 if some fail.")
]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Reason = Annotated[str | None, Option(metavar="TEXT", help="Shown to whoever asks why.")]
Limit = Annotated[
    int | None,
    Option("--limit", "-n", min=0, metavar="N", help="0 for all. On a terminal, 50 by default."),
]
Prefix = Annotated[str | None, Option(metavar="TEXT", help="Only names that start with this.")]
Data = Annotated[Any, json_object("The job's arguments.")]
Rate = Annotated[str | None, Option(metavar="N/DURATION", help="Like 100/1h, or none.")]
Priority = Annotated[int | None, Option(metavar="N", help="Higher goes first.")]
Count = Annotated[int, Option("--count", "-n", min=1, max=100, metavar="N", help="How many.")]
Follow = Annotated[
    bool, Option("--follow", "-f", help="Wait for the run to end; exit 1 unless it succeeds.")
]
Timeout = Annotated[timedelta | None, duration("With --follow, exit 4 after this long.")]

Every = Annotated[timedelta | None, duration("A fixed rate, like 5m.")]
At = Annotated[datetime | None, instant("Once, like 2027-03-01T09:00:00Z.")]
Rule = Annotated[str | None, Option(metavar="RULE", help="An RFC 5545 recurrence rule.")]
Zone = Annotated[str | None, Option(metavar="ZONE", help="An IANA name, like Europe/Paris.")]
Dialect = Annotated[str | None, named("unix, quartz or eventbridge, if the cron is ambiguous.")]


def schedule_of(**fields: Any) -> Schedule:
    return PreviewRequest.model_validate({"schedule": given(**fields)}).schedule
