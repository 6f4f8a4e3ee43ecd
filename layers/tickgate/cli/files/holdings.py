"""What tenants have now, read many at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from pydantic import ValidationError

from tickgate import models
from tickgate.base.validation import FROM_TICKGATE, word
from tickgate.cli.concurrency import batches, concurrently
from tickgate.client import Client
from tickgate.client.transport import segment
from tickgate.errors import NotFound, TickgateError
from tickgate.models.holdings import TENANTS_PER_REQUEST, Holdings, UnfinishedRun

T = TypeVar("T")
Json = dict[str, Any]

_NOT_OFFERED = ("forbidden", "needs_durable", "route_not_found")


@dataclass
class Held:
    """A tenant's holdings, by name."""

    id: str
    tenant: models.Tenant | None
    calendars: dict[str, models.Calendar]
    jobs: dict[str, models.StoredJob]
    triggers: dict[str, models.Trigger | models.BrokenTrigger]
    runs: list[UnfinishedRun]
    known_runs: set[str] = field(default_factory=set)
    """Those of a file's runs that it has already, in whatever state."""


def if_offered(items: Iterator[T]) -> list[T] | None:
    """None if the list is not for this key, for a transient scheduler, or in that release."""
    try:
        return list(items)
    except TickgateError as error:
        if error.code not in _NOT_OFFERED:
            raise
        return None


def read_held(client: Client, ids: Sequence[str], runs: bool = False) -> Iterator[Held]:
    """In any order."""
    for raw in raw_holdings(client, ids, runs):
        if "tenant" not in raw:
            raw["tenant"] = client.tenant(raw["id"]).get()
        try:
            found = Holdings.model_validate(raw, context=FROM_TICKGATE)
        except ValidationError as error:
            problem = word(error.errors()[0], raw["id"])
            advice = "check that the deployment is of this command's release"
            raise TickgateError(f"{problem}; {advice}", "unexpected_answer") from None
        yield Held(
            found.id,
            found.tenant,
            {calendar.name: calendar for calendar in found.calendars},
            {job.name: job for job in found.jobs},
            {trigger.name: trigger for trigger in found.triggers},
            found.runs,
        )


def raw_holdings(client: Client, ids: Sequence[str], runs: bool) -> Iterator[Json]:
    """As plain JSON, since the deployment may be of an older release than the client."""

    def together(some: Sequence[str]) -> list[Json]:
        found = if_offered(client.raw("holdings", tenants=",".join(some), runs=runs or None))
        return found or [{"id": id, "complete": False} for id in some]

    unread = []
    for each in concurrently(together, batches(ids, TENANTS_PER_REQUEST)):
        if each["complete"]:
            yield each
        else:
            unread.append(each)
    yield from concurrently(partial(_from_lists, client, runs), unread)


def _from_lists(client: Client, runs: bool, known: Json) -> list[Json]:
    def listed(what: str) -> list[Json] | None:
        return if_offered(client.raw(f"tenants/{segment(known['id'])}/{what}"))

    try:
        # Every key and scheduler has this list, so a refusal of it is an error.
        found = known | {"jobs": list(client.raw(f"tenants/{segment(known['id'])}/jobs"))}
        found |= {what: listed(what) or [] for what in ("calendars", "triggers")}
        found["runs"] = listed("unfinished-runs") if runs else []
        if found["runs"] is None:
            found["runs"] = [
                run | {"at": run["scheduled_for"], "movable": False}
                for run in listed("runs") or ()
                if not run["finished_at"]
            ]
    except NotFound as error:
        if error.code != "tenant_not_found":
            raise
        return [Holdings(id=known["id"]).model_dump()]
    return [found]
