"""Jobs that misbehave, and that witness the guarantees with locks that only the kernel frees."""

import asyncio
import ctypes
import fcntl
import json
import os
import subprocess
import sys  # noqa: F401 (for the code that tests send)
import time
from contextlib import suppress
from pathlib import Path

from tickgate import Context, Jobs, Retry

LINGER_S = 150
"""Longer than any test waits, and short enough that a failed test leaves nothing for long."""

if Path("at-import").exists():
    exec(Path("at-import").read_text())

jobs = Jobs()


def record(event, ctx, **more):
    note = {
        "event": event,
        "tenant": ctx.tenant,
        "run": ctx.run_id,
        "recovering": ctx.recovering,
        "at_s": time.time(),
        "worker": os.getpid(),
        "executor": os.getppid(),
    }
    with Path("notes.jsonl").open("a") as notes:
        notes.write(json.dumps(note | more) + "\n")


def lock(*names):
    """The first that is free. A stopped process keeps it, and so does a forked child."""
    for name in names:
        fd = os.open(f"{name}.lock", os.O_CREAT)
        with suppress(BlockingIOError):
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return fd
        os.close(fd)
    return None


@jobs.job("act", retry=Retry(attempts=2, delay="1s"))
def act(ctx: Context, *, first: str = "", then: str = "", limit: int = 1) -> None:
    """Runs the code in `first` on the first attempt, and that in `then` on later ones."""
    seats = (f"{ctx.tenant}-{n}" for n in range(limit))
    locks = {"twice_at_once": lock(ctx.run_id), "over_the_limit": lock(*seats)}
    for violation, fd in locks.items():
        if fd is None:
            record(violation, ctx)
    try:
        record("start", ctx)
        exec(first if ctx.attempt == 1 and not ctx.recovering else then, globals(), {"ctx": ctx})
        record("end", ctx)
    finally:
        for fd in filter(None, locks.values()):
            os.close(fd)


def hang():
    time.sleep(LINGER_S)


def wait_for(file):
    while not Path(file).exists():
        time.sleep(0.02)


def hold_the_gil(seconds):
    ctypes.PyDLL(None).sleep(seconds)


def leave_children(ctx):
    """A fork, which holds the run's lock, and an orphan."""
    if not (child := os.fork()):
        hang()
        os._exit(0)
    orphan = subprocess.check_output(f"sleep {LINGER_S} >/dev/null & echo $!", shell=True)
    record("children", ctx, pids=[child, int(orphan)])


def fork(ctx, ending):
    """The child goes on into the worker's own code."""
    if not (child := os.fork()):
        return exec(ending)
    return record("reaped", ctx, status=os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


async def be_cancelled():
    asyncio.current_task().cancel()
    await asyncio.sleep(1)
