"""Jobs that keep their own record, so that tests need not take the scheduler's word."""

import json
import os
import time
from pathlib import Path

from tickgate import Context, Jobs, Retry

jobs = Jobs()
EDITION = 1


def record(event, ctx):
    note = {
        "event": event,
        "tenant": ctx.tenant,
        "run": ctx.run_id,
        "late_s": time.time() - ctx.scheduled_for.timestamp(),
        "executor": os.getppid(),
        "endpoint": os.environ["AWS_ENDPOINT_URL"],
        "edition": EDITION,
    }
    # One short append is atomic, so the file's order is the order of events.
    with Path("notes.jsonl").open("a") as notes:
        notes.write(json.dumps(note) + "\n")


@jobs.job("note")
def note(ctx: Context, *, seconds: float = 0, until: str = "", say: str = "") -> None:
    record("start", ctx)
    if say:
        print(say)
    time.sleep(seconds)
    while until and not Path(until).exists():
        time.sleep(0.02)
    record("end", ctx)


# Runs that must happen at most once are never batched, so each takes an executor of its own.
alone = jobs.job("alone", retry=Retry(attempts=1), recover=False)(note.function)
