"""So many tenants on one plan, and `acme`, which has so many triggers and finished runs."""

import json
from collections.abc import Iterable
from typing import Any

from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends
from moto.dynamodb.models.utilities import dynamo_json_dump

from tickgate import Abort, Context, Cron, Jobs
from tickgate.records import Count, Draft, Listing
from tickgate.records.plans import roster_of
from tickgate_local.aws.variables import REGION
from tickgate_local.testing.kit import Kit

FAILING_SHARE = 10
DAILY = "0 12 * * *"
PLAN: dict[str, Any] = {
    "queue": "pooled",
    "calendars": {"holidays": {"dates": ["2031-01-01"]}},
    "jobs": {"digest": {"target": {"type": "python", "job": "report"}}},
    "triggers": {"daily": {"job": "digest", "schedule": {"cron": DAILY}}},
}

jobs = Jobs()


@jobs.job("report")
def report(ctx: Context, *, command: str = "") -> None:
    pass


@jobs.job("broken")
def broken(ctx: Context) -> None:
    raise Abort("it always fails")


def populate(kit: Kit, size: int) -> None:
    kit.use(jobs)
    kit.client.put_shared_limit("db", concurrency=10)
    kit.client.put_plan("pro", **PLAN)
    kit.client.tenant("other-00000").update(plan="pro")
    acme = kit.client.tenant("acme")
    daily = {"job": report.name, "schedule": Cron(DAILY)}
    acme.schedule_many({"name": f"daily-{number}", **daily} for number in range(size))
    good, bad = acme.run_now("daily-0").id, acme.enqueue(broken).id
    kit.advance("5m")
    _copy(kit, "other-00000", (f"other-{number:05}" for number in range(1, size - 1)))
    directory = Draft()
    directory.tally(Count.key_for(Listing.partition("default")), size - 2)
    directory.tally(Count.key_for(roster_of("default", "pro")), size - 2)
    kit.engine.commit(directory)
    failures = size // FAILING_SHARE
    for run, count in ((good, size - failures), (bad, failures)):
        _copy(kit, run, (f"{run[:-6]}{number:06x}" for number in range(1, count)))


def failed_run(kit: Kit) -> str:
    run = kit.client.tenant("acme").enqueue(broken)
    kit.advance()
    return run.id


def _copy(kit: Kit, name: str, names: Iterable[str]) -> None:
    """The items whose key has this name, under others. Through the API it would take minutes."""
    table = dynamodb_backends[DEFAULT_ACCOUNT_ID][REGION].get_table(kit.engine.settings.table)
    rows = [
        dynamo_json_dump(item.attrs)
        for item in table.all_items()
        if item.range_key and name in item.hash_key.value + item.range_key.value
    ]
    for other in names:
        for row in rows:
            table.put_item(json.loads(row.replace(name, other)))
