"""The request log, read as the lives of runs and slots. The only part that knows any record."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import NamedTuple

from tests.simulation.aws.deployment import seconds
from tests.simulation.model.plans import SCHEDULER
from tests.world.table import size_of
from tests.world.work import peak
from tickgate.store.codec import decode

FINAL = ("succeeded", "failed", "cancelled", "skipped")


@dataclass
class Step:
    """One write of a run."""

    at: float
    began: float
    """When its writer's invocation began. Nothing that it decided by was read earlier."""
    state: str
    reason: str | None = None
    scheduled_for: float | None = None
    merged: int = 0
    trigger: str | None = None
    work: dict | None = None
    """Its job, data and priority."""
    until: float = inf


@dataclass(eq=False)
class Slot:
    pk: str
    runs: list
    work: dict
    """That of its first run."""
    at: float
    began: float
    started_at: float = inf
    freed_at: float = inf


class Attempt(NamedTuple):
    """What a job saw."""

    task: object
    start: float
    end: float
    outcome: str | None
    invoked: float
    slot: Slot | None
    first: bool
    """Of its invocation."""
    remote: bool


def kind_of(key):
    return key.sk.partition("#")[0]


def most_at_once(slots, start, end):
    """How many of them were taken together, at some instant of this stretch."""
    slots = [slot for slot in slots if slot.at <= end and start <= slot.freed_at]
    changes = [*((slot.at, -1) for slot in slots), *((slot.freed_at, 1) for slot in slots)]
    return max(accumulate(-freed for _, freed in sorted(changes)), default=0)


def slots_in(commit):
    return [decode(raw) for key, raw in commit.changes.items() if raw and kind_of(key) == "SLOT"]


class Trace:
    def __init__(self, world):
        self.world, self._read = world, 0
        self.steps = defaultdict(list)
        """By partition and run id."""
        self.slots = defaultdict(list)
        """By partition."""
        self.triggers = defaultdict(list)
        """By partition and name, for those of plans' tenants: each write's time, and its data."""
        self.ticks = []
        """For each, when the silence before it ended, and when the one after it began."""
        self._by_token, self._by_key, self._by_executor = {}, {}, {}

    def catch_up(self):
        for commit in self.world.commits[self._read :]:
            for key, raw in commit.changes.items():
                if kind_of(key) == "RUN" and raw:
                    self._run(commit, key, decode(raw))
                elif kind_of(key) == "TRIGGER" and key.pk.startswith(SCHEDULER):
                    self.triggers[key.pk, key.name].append(
                        (commit.at, raw and decode(raw).spec.data)
                    )
                elif kind_of(key) == "HEARTBEAT":
                    self.ticks.append((commit.at, commit.began))
            for key, raw in commit.changes.items():
                if kind_of(key) == "SLOT":
                    self._slot(commit, key, raw and decode(raw))
        self._read = len(self.world.commits)

    def _step(self, pk, run, step):
        if steps := self.steps[pk, run]:
            steps[-1].until = step.at
        steps.append(step)

    def _run(self, commit, key, run):
        facts = (
            run.state,
            run.reason,
            seconds(run.scheduled_for),
            run.missed.count if run.missed else 0,
        )
        work = {"job": run.job, "data": run.data, "priority": run.priority}
        self._step(key.pk, key.name, Step(commit.at, commit.began, *facts, run.trigger, work))

    def _slot(self, commit, key, record):
        slot = record and self._by_token.get(record.token)
        if (old := self._by_key.pop(key, None)) and old is not slot:
            old.freed_at = commit.at
        if record is None:
            return
        if slot is None:
            work = self.steps[key.pk, record.runs[0]][-1].work
            slot = Slot(key.pk, record.runs, work, commit.at, commit.began)
            self._by_token[record.token] = slot
            self.slots[key.pk].append(slot)
        self._by_key[key] = slot
        if record.owner and commit.actor.kind == "dispatch":
            slot.started_at = min(slot.started_at, commit.at)
            self._by_executor |= {(commit.actor, key.pk, run): slot for run in record.runs}

    def attempts(self):
        firsts = {}
        return [
            Attempt(
                each.task,
                seconds(each.started_at),
                seconds(each.ended_at),
                each.outcome,
                seconds(each.actor.began),
                self._by_executor.get((each.actor, f"{each.scheduler}#{each.tenant}", each.run_id)),
                firsts.setdefault(each.actor, each) is each,
                each.remote,
            )
            for each in self.world.executions
        ]

    def invocations(self):
        """The attempts of each that made more than one."""
        by_actor = defaultdict(list)
        for each in self.world.executions:
            by_actor[each.actor].append(each)
        return [attempts for attempts in by_actor.values() if len(attempts) > 1]

    def sizes_reached(self):
        writes = [each.changes.values() for each in self.world.commits]
        steps = [step for steps in self.steps.values() for step in steps if step.state == "waiting"]
        changes = sorted([*((step.at, 1) for step in steps), *((step.until, -1) for step in steps)])
        lines = {
            key.name.split("#")[0]
            for c in self.world.commits
            for key in c.changes
            if kind_of(key) == "WAIT"
        }
        shared = self.invocations()
        sizes = {
            "90 actions in a transaction": self.world.most_actions >= 90,
            "100 KB in a transaction": any(
                sum(map(size_of, filter(None, raws))) > 100_000 for raws in writes
            ),
            "100 runs waiting": any(n >= 100 for n in accumulate(by for _, by in changes)),
            "30 lines": len(lines) >= 30,
            "tenants in one invocation": any(len({e.tenant for e in each}) > 1 for each in shared),
            "calls at once": any(peak(each) > 1 for each in shared),
        }
        return [name for name, reached in sizes.items() if reached]
