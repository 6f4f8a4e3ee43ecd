"""What many waiting tenants and many keys cost: python -m benchmarks.shares.scale

The real engine runs on a fake clock, over the simulation's table. Only counts are measured.
"""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from moto import mock_aws

from benchmarks import loopback
from tests.simulation.aws.memory import MemoryTable
from tests.world.work import keyed, query
from tests.world.world import World
from tickgate.records import Tenant
from tickgate_local import moto_patches
from tickgate_local.aws import resources
from tickgate_local.testing.kit import ADMIN_KEY

KEYS, AT_A_TIME = 100_000, 1000


class Counting(World):
    table_type = MemoryTable
    requests = 0

    def _serve(self, request: Any) -> Any:
        self.requests += 1
        return super()._serve(request)

    def _cache(self) -> Any:
        return self._caches[0]


@contextmanager
def _world() -> Iterator[Counting]:
    with mock_aws():
        world = Counting(resources.create(ADMIN_KEY))
        world.engine.telemetry.quiet = True
        logging.disable(logging.INFO)
        yield world


def requests_a_minute(tenants: int) -> int:
    """While jobs of 10 s keep a limit of 2 full."""
    with _world() as world:
        world.client.put_shared_limit("db", concurrency=0)
        for number in range(tenants):
            world.tenant(f"t{number}").onboard(queue="pooled")
            world.tenant(f"t{number}").enqueue_many([query.bind(seconds=10)] * 2)
            world.advance(0.02)
        world.advance("5m")
        world.client.put_shared_limit("db", concurrency=2)
        world.advance(25)
        before = world.requests
        world.advance("1m")
        return world.requests - before


def left_by_keys() -> str:
    """Every tenth key has two runs, so that lines form."""
    with _world() as world:
        acme, most_lines = world.tenant(), 0
        for start in range(0, KEYS, AT_A_TIME):
            keys = range(start, start + AT_A_TIME)
            acme.enqueue_many(keyed.bind(customer=n) for n in sorted([*keys, *keys[::10]]))
            while len(world.executions) < AT_A_TIME * 1.1:
                world.advance(1)
                most_lines = max(
                    most_lines, len(world.table.get(Tenant.key_for("default#acme")).lines)
                )
            world.executions.clear()
        world.advance("5m")
        kinds = Counter(key.sk.partition("#")[0] for key in world.table.all_keys("default#acme"))
        return f"items left {dict(kinds)}, with at most {most_lines} lines at once"


if __name__ == "__main__":
    loopback.confine()
    moto_patches.install()
    for count in (50, 5000):
        print(
            f"{count:,} tenants waiting: {requests_a_minute(count)} requests a minute", flush=True
        )
    print(f"{KEYS:,} keys: {left_by_keys()}")
