"""Two jobs, because Tickgate learns how long each one takes."""

from benchmarks.peers.nodes import work
from tickgate import Context, Jobs

jobs = Jobs()


@jobs.job("short")
def short(ctx: Context, *, name: str) -> None:
    work(name, 0)


@jobs.job("long")
def long(ctx: Context, *, name: str, seconds: int) -> None:
    work(name, seconds)
