"""Jobs that sleep, and note when they began and ended."""

import time
from pathlib import Path

from tickgate import Context, Jobs

jobs = Jobs()


def _sleep(ctx: Context, *, file: str, seconds: float, customer: int = 0) -> None:
    start_s = time.time()
    time.sleep(seconds)
    with Path(file).open("a") as notes:
        notes.write(f"{ctx.tenant} {start_s} {time.time()}\n")


query = jobs.job("query", shared_limits=["db"])(_sleep)
call = jobs.job("call", shared_limits=["vendor"])(_sleep)
sync = jobs.job("sync", concurrency=1, concurrency_by="customer", timeout="14m")(_sleep)
