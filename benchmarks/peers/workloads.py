"""What every system is asked to do. Each firing is an hourly cron trigger of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

QUIET = "quiet"
HOUR_AWAY_S = 3000


class Firing(NamedTuple):
    tenant: str
    after_s: int = 0


@dataclass(frozen=True)
class Workload:
    firings: list[Firing]
    limit: int = 10
    """For each tenant."""
    job_s: int = 0

    @property
    def is_idle(self) -> bool:
        return all(firing.after_s == HOUR_AWAY_S for firing in self.firings)

    @property
    def least_s(self) -> float:
        """How long it would take a perfect scheduler."""
        work_s = len(self.firings) * self.job_s / self.limit
        return max(firing.after_s for firing in self.firings) + work_s


def _spread(count: int, tenants: int, after_s: Callable[[int], int] = lambda _: 0) -> Workload:
    return Workload([Firing(f"t{n % tenants}", after_s(n)) for n in range(count)])


WARM_UP = _spread(200, tenants=10)

WORKLOADS: dict[str, Callable[[int], Workload]] = {
    "burst": lambda scale: _spread(1000 * scale, 50 * scale),
    "noisy": lambda scale: Workload([Firing("noisy")] * 1000 * scale + [Firing(QUIET, 1)] * 5),
    "line": lambda scale: Workload([Firing("line")] * 24 * scale, limit=4, job_s=1),
    "steady": lambda scale: _spread(100 * scale, 50 * scale, lambda n: n // (20 * scale)),
    "lone": lambda scale: _spread(3, 3, lambda n: n),
    "idle": lambda scale: _spread(200 * scale, 10 * scale, lambda _: HOUR_AWAY_S),
    # The burst again, on a Tickgate that has run nothing, and so knows no job to be short.
    "cold": lambda scale: WORKLOADS["burst"](scale),
}
