"""`tickgate dev` with the jobs that misbehave. Each fault gets a tenant of its own."""

import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from tests.local.conftest import Dev, eventually, processes

JOBS = Path(__file__).with_name("jobs.py")


class Stage(Dev):
    def __init__(self, folder, *arguments):
        shutil.copy(JOBS, folder)
        (folder / "notes.jsonl").touch()
        self._numbers = count()
        super().__init__(folder, folder / "dev.log", arguments, {})

    def tenant(self, limit=1, **options):
        """A new tenant, whose job `job` is `act` with these options."""
        name = f"tenant-{next(self._numbers)}"
        self.onboard(name, limit, queue="pooled")
        job = {"target": {"type": "python", "job": "act"}, "data": {"limit": limit}}
        self.call("PUT", f"{name}/jobs/job", job | options)
        return name

    def act(self, first="", then="", *, tenant=None, delay=None, **options):
        tenant = tenant or self.tenant(**options)
        return Run(self, tenant, self.enqueue(tenant, "job", delay, first=first, then=then))

    def signal(self, pid, number):
        assert pid in self.descendants(), f"process {pid} is not this dev's"
        os.kill(pid, number)

    def named(self, function):
        return sorted(pid for pid, name in self.descendants().items() if name == f"tg-{function}")

    def close(self):
        below = self.descendants()
        self.stop()
        print(self.output[-6000:])
        assert not self.notes("twice_at_once", "over_the_limit")
        assert_gone(*below)


@dataclass
class Run:
    stage: Stage
    tenant: str
    id: str

    def notes(self, *events):
        return [note for note in self.stage.notes(*events) if note["run"] == self.id]

    def first(self, event="start"):
        return eventually(lambda: self.notes(event))[0]

    def ends(self, state="succeeded"):
        """The outcome of each attempt, once the run has ended with the guarantees kept."""
        path = f"{self.tenant}/runs/{self.id}"
        eventually(lambda: self.stage.call("GET", path)["state"] in ("succeeded", "failed"), 90)
        run = self.stage.call("GET", path)
        self.errors = [attempt["error"] for attempt in run["attempts"]]
        assert run["state"] == state, run
        assert not self.notes("twice_at_once", "over_the_limit")
        return [attempt["outcome"] for attempt in run["attempts"]]


def assert_gone(*pids):
    eventually(lambda: not processes().keys() & pids, 20)


@pytest.fixture(scope="module")
def new_stage(tmp_path_factory):
    """Call it with the options of `tickgate dev`."""
    started = []

    def start(*arguments):
        started.append(Stage(tmp_path_factory.mktemp("stage"), *arguments))
        return started[-1]

    yield start
    with ExitStack() as stack:
        for stage in started:
            stack.callback(stage.close)
