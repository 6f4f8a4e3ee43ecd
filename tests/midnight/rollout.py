"""Change a plan while its tenants' triggers fire, under AWS's ceilings, and print a table."""

import argparse
import gc
import json
import logging
import random
from collections import Counter
from contextlib import closing
from datetime import datetime
from unittest.mock import patch

from greenlet import getcurrent
from moto import mock_aws

from tests.midnight.deployment import Limited
from tests.midnight.scenario import DEFAULTS, EVENING, MIDNIGHT
from tickgate.api.http.events import Request, event_of
from tickgate.base.times import MINUTE, SECOND
from tickgate.policy.concurrency import share_out
from tickgate.records import Trigger
from tickgate_local import moto_patches
from tickgate_local.aws import resources
from tickgate_local.testing.kit import ADMIN_KEY

QUOTA = 1000
PLANS = "/v1/schedulers/default/plans"
TENANTS_A_SECOND = 50
"""So many fire each second from midnight on, which is when the change is made."""
AN_ITEM = 0.001 * SECOND
"""What each item adds to a provisioner's request, its own CPU included. A transaction's items are
locked for that long."""


def plan(tenants, edition=1, holiday="2030-12-25", **settings):
    nightly = {
        "job": "work",
        "schedule": {"cron": f"{MIDNIGHT:%M %H} * * *"},
        "jitter": max(2, tenants // TENANTS_A_SECOND),
        "calendar": "holidays",
        "data": {"edition": edition},
    }
    calendars = {"holidays": {"dates": [holiday]}}
    return {"queue": "pooled", "triggers": {"nightly": nightly}, "calendars": calendars} | settings


def changes(tenants):
    return {
        "No change": ("PUT", "pro", plan(tenants)),
        "A trigger and a limit": ("PUT", "pro", plan(tenants, 2, limits={"concurrency": 20})),
        "A calendar": ("PUT", "pro", plan(tenants, holiday="2030-12-26")),
        "A move": ("POST", "pro/move", {"to": "max"}),
    }


class Changing(Limited):
    def __init__(self, settings, chance):
        self.asked = Counter()
        """The provisioner's requests to the table, and the items in them."""
        super().__init__(settings, chance, QUOTA, share_out(QUOTA, DEFAULTS))

    def _serve(self, request):
        if getattr(getcurrent(), "kind", None) == "chore":
            keys = sum(len(each["Keys"]) for each in request.body.get("RequestItems", {}).values())
            self.asked.update(requests=1, items=keys + len(request.actions))
            locked = {key for _, key, _ in request.actions} - self.table.locked
            self.table.locked |= locked
            self.clock.sleep((keys + len(request.actions)) * AN_ITEM)
            self.table.locked -= locked
        return super()._serve(request)

    def onboard(self, tenants):
        assert self.http("PUT", f"{PLANS}/pro", plan(tenants))[0] == 201
        assert self.http("PUT", f"{PLANS}/max", plan(tenants, edition=2))[0] == 201
        for number in range(tenants):
            path = f"/v1/schedulers/default/tenants/tenant-{number}"
            assert self.http("PUT", path, {"plan": "pro"})[0] == 201
        self.due = {each.pk.partition("#")[2]: each.fire_at for each in self.triggers}

    @property
    def triggers(self):
        return self.table.records(Trigger)

    def ask(self, method, path, body):
        headers = {"authorization": f"Bearer {ADMIN_KEY}"}
        request = Request(method, f"{PLANS}/{path}", headers, json.dumps(body).encode())
        assert self.account.invoke("api", "api", lambda each: each.api.handle(event_of(request)))

    @property
    def rollout(self):
        return self.http("GET", f"{PLANS}/pro")[1]["rollout"]

    @property
    def took_s(self):
        ended = datetime.fromisoformat(self.rollout["finished_at"])
        return max(0, (ended - MIDNIGHT).total_seconds())

    @property
    def lateness_s(self):
        late = {each.tenant: each.started_at - self.due[each.tenant] for each in self.executions}
        return {tenant: each.total_seconds() for tenant, each in late.items()}


def play(settings, tenants, change, usual_s=None):
    """`usual_s` is each tenant's lateness with no change."""
    chance = random.Random(0)
    with patch("tickgate.base.tokens.chance", chance), closing(Changing(settings, chance)) as world:
        world.onboard(tenants)
        world.start(first_tick_in=20 * SECOND)
        world.advance(EVENING)
        world.ask(*changes(tenants)[change])
        world.advance(tenants / TENANTS_A_SECOND + 10)
        while world.rollout["state"] != "done" and world.now < MIDNIGHT + 30 * MINUTE:
            world.advance(10)
        world.rows = rows(world, tenants, usual_s or world.lateness_s)
    if world.bugs:
        raise world.bugs[0]
    return world


def rows(world, tenants, usual_s):
    late_s, units = sorted(world.lateness_s.values()), world.throughput
    delay_s = max(each - usual_s[tenant] for tenant, each in world.lateness_s.items())
    edited = sum(each.spec.data["edition"] == 2 for each in world.triggers)
    return {
        "The roll-out took, s": f"{world.took_s:.0f}",
        "Tenants reached; failed": f"{world.rollout['reached']:,}; {world.rollout['failed']}",
        "Triggers with the new data": f"{edited:,}",
        "Its requests, and items in them, a tenant": (
            f"{world.asked['requests'] / tenants:.2f}; {world.asked['items'] / tenants:.1f}"
        ),
        "Attempts; tenants that had one": (f"{len(world.executions):,}; {len(late_s):,}"),
        "Lateness: p50, p99, worst, s": "; ".join(
            f"{late_s[int(share * (len(late_s) - 1))]:.2f}" for share in (0.5, 0.99, 1)
        ),
        "The most that it delayed a firing, s": f"{delay_s:.2f}",
        "Most write units a second": f"{units.peak['writes']:,}",
        "Requests that the table throttled": f"{units.throttled:,}",
    }


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.midnight.rollout", description=__doc__)
    parser.add_argument("--tenants", type=int, default=10_000)
    parser.add_argument("--change", action="append", choices=changes(0), help="all, if not given")
    given = parser.parse_args()
    logging.disable(logging.CRITICAL)
    gc.set_threshold(100_000)
    moto_patches.install()
    columns, usual_s = {}, None
    for change in dict.fromkeys(["No change", *(given.change or changes(0))]):
        with mock_aws():
            world = play(resources.create(ADMIN_KEY), given.tenants, change, usual_s)
        columns[change], usual_s = world.rows, usual_s or world.lateness_s
    print(f"| {given.tenants:,} tenants | {' | '.join(columns)} |\n|---|" + "---:|" * len(columns))
    for name in columns[change]:
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


if __name__ == "__main__":
    main()
