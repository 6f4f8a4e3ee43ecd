"""A job for each length, because Tickgate learns how long each one takes."""

from benchmarks.peers.nodes import work
from tickgate import Context, Jobs

jobs = Jobs()


def _sleep(ctx: Context, *, name: str, job_ms: int) -> None:
    work(name, job_ms)


for _ms in (0, 5, 30, 31, 50, 100, 500, 1000, 2000):
    jobs.job(f"sleep-{_ms}")(_sleep)
    jobs.job(f"shared-{_ms}", shared_limits=["shared"])(_sleep)
