"""What every system is asked to do. Each firing is an hourly cron trigger, or a delayed job."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import NamedTuple

QUIET = "quiet"
HOUR_AWAY_S = 3000


class Firing(NamedTuple):
    tenant: str
    after_s: int = 0
    job_ms: int = 0
    """How long its job sleeps, as one does that waits on a database or a URL."""


@dataclass(frozen=True)
class Workload:
    firings: list[Firing]
    limit: int = 10
    """For each tenant."""
    pooled: bool = False
    """Whether Tickgate's tenants share a queue, whatever the run's choice is."""
    http: bool = False
    """Whether its jobs are HTTP targets, which only Tickgate has."""
    shared: int | None = None
    """A limit for all its tenants together."""

    @property
    def is_idle(self) -> bool:
        return all(firing.after_s == HOUR_AWAY_S for firing in self.firings)

    @property
    def least_s(self) -> float:
        """How long it would take a perfect scheduler."""
        work_ms = Counter[str]()
        for firing in self.firings:
            work_ms[firing.tenant] += firing.job_ms
        work_s = max(work_ms.values()) / self.limit / 1000
        work_s = max(work_s, work_ms.total() / 1000 / (self.shared or inf))
        return max(firing.after_s for firing in self.firings) + work_s


def _spread(
    count: int,
    tenants: int,
    after_s: Callable[[int], int] = lambda _: 0,
    job_ms: Callable[[int], int] = lambda _: 0,
) -> Workload:
    return Workload([Firing(f"t{n % tenants}", after_s(n), job_ms(n)) for n in range(count)])


MIXED_MS = [5] * 6 + [30] * 12 + [100] * 8 + [500] * 4 + [2000]
"""Its length is prime, so that every tenant gets jobs of every length."""

WARM_UP = _spread(260, tenants=10, job_ms=lambda n: 0 if n < 200 else (30, 50)[n % 2])

WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "ordinary": lambda scale: _spread(600 * scale, 30 * scale, job_ms=lambda _: 30),
    "midnight": lambda scale: replace(
        _spread(300 * scale, 300 * scale, job_ms=lambda _: 30), pooled=True
    ),
    "webhooks": lambda scale: replace(WORKLOADS["ordinary"](scale), http=True),
    "slow-webhooks": lambda scale: replace(
        _spread(600 * scale, 30 * scale, job_ms=lambda _: 1000), http=True
    ),
    # A job that the warm-up has not run, and that Tickgate has therefore never timed.
    "first": lambda scale: _spread(600 * scale, 30 * scale, job_ms=lambda _: 31),
    "mixed": lambda scale: _spread(
        300 * scale, 30 * scale, job_ms=lambda n: MIXED_MS[n % len(MIXED_MS)]
    ),
    "short-line": lambda scale: Workload([Firing("line", job_ms=50)] * 200 * scale, limit=4),
    "burst": lambda scale: _spread(1000 * scale, 50 * scale),
    "noisy": lambda scale: Workload([Firing("noisy")] * 1000 * scale + [Firing(QUIET, 1)] * 5),
    "line": lambda scale: Workload([Firing("line", job_ms=1000)] * 24 * scale, limit=4),
    "shared": lambda scale: replace(
        _spread(600 * scale, 300 * scale, job_ms=lambda _: 1000), pooled=True, shared=20
    ),
    "shared-ceiling": lambda scale: replace(WORKLOADS["midnight"](scale), shared=20),
    "shared-backlog": lambda scale: replace(WORKLOADS["ordinary"](scale), shared=20),
    "steady": lambda scale: _spread(100 * scale, 50 * scale, lambda n: n // (20 * scale)),
    "lone": lambda scale: _spread(3, 3, lambda n: n),
    "idle": lambda scale: _spread(200 * scale, 10 * scale, lambda _: HOUR_AWAY_S),
    # On a Tickgate that has just started, and has run nothing at all.
    "cold": lambda scale: WORKLOADS["ordinary"](scale),
}
