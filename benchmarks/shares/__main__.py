"""Shares, rates and keys as the jobs saw them on `tickgate dev`: python -m benchmarks.shares

Options are passed on to `tickgate dev`, such as `--latency 5ms`.
"""

import itertools
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import loopback
from benchmarks.shares import declared
from benchmarks.tables import table
from tickgate import Client

WEIGHTS = (1, 2, 4)
HALF_A_MINUTE_S = 30
Row = tuple[str, str]


class Note(NamedTuple):
    tenant: str
    start_s: float
    end_s: float


class Trial:
    def __init__(self, client: Client, folder: str) -> None:
        self.client, self.file = client, Path(folder, "notes")
        self.file.touch()

    def backlog(self, tenant: str, job: str, count: int, weight: int = 1, **data: object) -> None:
        (client := self.client.tenant(tenant)).onboard(queue="pooled", weight=weight)
        client.enqueue_many([declared.jobs[job].bind(file=str(self.file), **data)] * count)

    @property
    def notes(self) -> list[Note]:
        lines = map(str.split, self.file.read_text().splitlines())
        return [Note(tenant, float(start), float(end)) for tenant, start, end in lines]

    def first_of(self, tenant: str) -> Note:
        while not (found := [note for note in self.notes if note.tenant == tenant]):
            time.sleep(0.1)
        return found[0]


def _peak(notes: list[Note]) -> int:
    steps = sorted(step for note in notes for step in ((note.start_s, 1), (note.end_s, -1)))
    return max(itertools.accumulate(change for _, change in steps))


def _points(by_tenant: Counter[str]) -> str:
    return ", ".join(f"{100 * by_tenant[f'w{w}'] / by_tenant.total():.1f}" for w in WEIGHTS)


def slot_time(trial: Trial, lengths_s: tuple[float, ...], limit: int = 5) -> Iterator[Row]:
    trial.client.put_shared_limit("db", concurrency=0)
    for weight, seconds in zip(WEIGHTS, lengths_s, strict=True):
        count = int(limit * weight / sum(WEIGHTS) * 50 / seconds)
        trial.backlog(f"w{weight}", "query", count, weight, seconds=seconds)
    time.sleep(5)
    trial.client.put_shared_limit("db", concurrency=limit)
    until_s = time.time() + HALF_A_MINUTE_S
    time.sleep(HALF_A_MINUTE_S + max(lengths_s) + 1)
    held = Counter[str]()
    for note in trial.notes:
        held[note.tenant] += max(0, min(note.end_s, until_s) - note.start_s)
    yield f"Slot time for weights 1, 2 and 4, with jobs of {lengths_s} s, %", _points(held)


def newcomer(trial: Trial) -> Iterator[Row]:
    trial.client.put_shared_limit("db", concurrency=5)
    trial.backlog("old", "query", 50, weight=100, seconds=4)
    trial.first_of("old")
    time.sleep(1)
    trial.backlog("new", "query", 1, seconds=0)
    asked_s, started_s = time.time(), trial.first_of("new").start_s
    time.sleep(4)
    old = [note for note in trial.notes if note.tenant == "old"]
    freed_s = min(note.end_s for note in old if note.end_s > asked_s)
    yield "Slots that a tenant has alone, of 5", str(_peak(old))
    yield "From a slot coming free to a newcomer's start, s", f"{started_s - freed_s:.2f}"


def rate(trial: Trial, count: int = 100, per_s: int = 60, windows: int = 3) -> Iterator[Row]:
    trial.client.put_shared_limit("vendor", rate={"count": 0, "per": per_s})
    for weight in WEIGHTS:
        trial.backlog(f"w{weight}", "call", 60 * weight, weight, seconds=0.3)
    time.sleep(5)
    trial.client.put_shared_limit("vendor", rate={"count": count, "per": per_s})
    time.sleep(windows * per_s)
    starts = sorted(note.start_s for note in trial.notes)
    most = max(sum(first <= other <= first + per_s for other in starts) for first in starts)
    cycles_s = [later - start for start, later in zip(starts, starts[count:], strict=False)]
    yield f"Most starts in a minute, under a rate of {count}", str(most)
    yield "Part of that rate in use, %", f"{100 * per_s * len(cycles_s) / sum(cycles_s):.1f}"
    yield "Starts for weights 1, 2 and 4, %", _points(Counter(n.tenant for n in trial.notes))


def busy_key(trial: Trial, behind: int = 10_000) -> Iterator[Row]:
    trial.backlog("acme", "sync", behind + 1, customer=0, seconds=600)
    acme = trial.client.tenant("acme")
    while acme.get().usage.waiting < behind:
        time.sleep(1)
    asked_s = time.time()
    acme.enqueue(declared.sync.bind(file=str(trial.file), customer=1, seconds=0))
    late_s = trial.first_of("acme").start_s - asked_s
    yield f"From enqueue to start, with {behind:,} runs behind another key, s", f"{late_s:.2f}"


TRIALS = [
    lambda trial: slot_time(trial, (1, 1, 1)),
    lambda trial: slot_time(trial, (2, 1, 0.25)),
    lambda trial: slot_time(trial, (0.25, 1, 2)),
    newcomer,
    rate,
    busy_key,
]


def main() -> None:
    from tickgate_local.dev.launch import running_dev

    loopback.confine()
    rows: list[Row] = []
    for measure in TRIALS:
        with (
            tempfile.TemporaryDirectory() as folder,
            running_dev("--data", folder, "--jobs", declared.__file__, *sys.argv[1:]) as client,
        ):
            rows += measure(Trial(client, folder))
        print(*rows[-1], file=sys.stderr, flush=True)
    print(table(["", "Measured"], rows))


if __name__ == "__main__":
    main()
