"""Requests that write more than a partition takes in a second."""

from collections import Counter
from math import ceil
from secrets import token_urlsafe

import pytest

from tests.world.table import size_of
from tests.world.work import work
from tickgate import Every
from tickgate.base.times import MINUTE


class Partition:
    """It takes so many write units in each second of the clock, and throttles the rest."""

    def __init__(self, world, units=1000):
        self.world, self.units, self.used, self.throttled = world, units, Counter(), 0
        self._serve, world.table.serve = world.table.serve, self.serve

    def serve(self, request):
        second, sizes = int(self.world.now.timestamp()), map(self._size, request.actions)
        units = sum(2 * ceil(size / 1024) for size in sizes)
        if units and self.used[second] + units > self.units:
            self.throttled += 1
            raise request.refusal("ThrottlingError")
        self.used[second] += units
        return self._serve(request)

    def _size(self, action):
        _, key, part = action
        return max(1, size_of(part.get("Item") or self.world.table.raw(*key) or {}))


def large(name):
    data = {"incompressible": token_urlsafe(15_000)}
    return {"name": name, "job": "work", "schedule": {"every": "1d"}, "data": data}


def test_a_bulk_write_keeps_within_the_partition(world, acme):
    partition = Partition(world)
    _, answer = world.http("POST", "triggers", {"items": [large(f"t{n}") for n in range(60)]})
    assert {item["result"] for item in answer["items"]} == {"created"}
    assert (partition.throttled, partition.used.total() > 1500) == (0, True)


def test_a_small_one_does_not_wait(world, acme):
    began = world.now
    acme.schedule_many({"name": f"t{n}", "job": "work", "schedule": Every(60)} for n in range(60))
    assert world.now == began


def test_a_backfill_and_a_deletion_wait_out_a_partition_that_others_are_using(world, acme):
    acme.schedule("t", work, Every("1m"), start_at=world.now - 200 * MINUTE)
    partition = Partition(world, units=250)
    span = {"from": (world.now - 199 * MINUTE).isoformat(), "to": world.now.isoformat()}
    status, answer = world.http("POST", "triggers/t/backfill", span)
    assert (status, answer["created"]) == (200, 200)
    by_the_backfill = partition.throttled
    assert world.http("DELETE", "triggers/t")[0] == 204
    assert partition.throttled > by_the_backfill > 0
    assert Counter(run.state for run in acme.runs()) == {"cancelled": 200}


def test_it_gives_up_before_the_gateway_would(world, acme):
    Partition(world, units=0)
    began = world.now
    assert world.http("POST", "triggers", {"items": [large("t")]})[0] == 503
    assert (world.now - began).total_seconds() == pytest.approx(20)
