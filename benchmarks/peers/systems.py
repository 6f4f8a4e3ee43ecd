"""Starting each system on an empty store, and one way to talk to them all."""

import json
import os
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from subprocess import PIPE
from typing import Any

from benchmarks.peers import install, stores
from benchmarks.peers.relay import HOST, Relay, relay_to
from benchmarks.peers.workloads import WORKLOADS, Workload
from benchmarks.processes import Tree, running

NODES = "benchmarks.peers.nodes"
STORE_KINDS = ("emulator", "postgresql", "ministack")
IDLE_S = 4
DRAIN_S = 0.3
"""For a peer to record the last outcomes."""


@dataclass(frozen=True)
class System:
    settings: str
    seed_ms: float
    """Roughly how long it takes to store a trigger."""
    patience_s: float = 30
    """How much longer than it should a workload may take, before its window is cut."""
    usual: Sequence[str] = tuple(WORKLOADS)
    """The workloads that it runs, unless both it and others are asked for by name."""


BURSTS = ("ordinary", "mixed", "burst")
DELAYED = ("ordinary", "midnight", "short-line", "burst")
NO_TRIGGERS = "stored delayed jobs, not triggers, run as coroutines in one process"

SYSTEMS = {
    "tickgate": System("`tickgate dev`, with its defaults and a data folder", 3, 60),
    "tickgate-ministack": System("the same handlers, with the table in ministack", 3, 60, BURSTS),
    "dbos": System("one queue, partitioned by tenant with a limit for each, polled every 10 ms", 4),
    "dbos-queues": System(
        "a queue with a limit for each tenant, polled every 250 ms", 8, usual=BURSTS
    ),
    "quartz": System("one clustered node, 50 threads, batched; limits only in lines", 3, 8),
    "apscheduler": System("autocommit, no grace time, a thread pool for each tenant; no ledger", 1),
    "pgqueuer": System(
        f"{NO_TRIGGERS}; a tenant's limit is the `concurrency_limit` of its own entrypoint, fixed"
        " in the worker's code; 1 to 10 managers and batches of 4 to 100, to suit the workload",
        0.3,
        usual=DELAYED,
    ),
    "procrastinate": System(
        f"{NO_TRIGGERS}; a tenant's limit of N is N locks, over which its jobs are dealt when"
        " stored; autocommit; 24 workers that poll every 50 ms or, for one tenant, N every 2 ms",
        0.5,
        usual=DELAYED,
    ),
}


class Node:
    """A running system. It answers each line of words with a line of JSON."""

    lead_in_s = 0.1
    """How long before a firing it starts to work on it."""

    def __init__(self, name: str, latency_ms: float, stack: ExitStack) -> None:
        self.name, self._latency_s, self._stack = name, latency_ms / 1000, stack
        self.hurried = False
        """Whether the relay leaves its delay out, as it does for the warm-up."""
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.notes = self.folder / "notes"
        self.notes.touch()
        self.trees: list[Tree] = []
        self._environment = os.environ | {"BENCH_NOTES": str(self.notes)}
        self._relay: Relay | None = None
        self._round_trips = 0

    def _use(self, store: stores.Store) -> int:
        self.trees.append(store.tree)
        self._relay = self._stack.enter_context(relay_to(store.port))
        return self._relay.port

    def _launch(self, command: Sequence[object], kind: str) -> Any:
        install.HOME.mkdir(parents=True, exist_ok=True)
        self._log = install.HOME / f"{self.name}.log"
        with self._log.open("w") as log:
            self._process = self._stack.enter_context(
                running(command, env=self._environment, stdin=PIPE, stdout=PIPE, stderr=log)
            )
        self.trees.append(Tree(self._process.pid, kind))
        return self._answer()

    def ask(self, *words: object) -> Any:
        print(*words, file=self._process.stdin, flush=True)
        return self._answer()

    def _answer(self) -> Any:
        assert self._process.stdout
        if not (line := self._process.stdout.readline()):
            raise RuntimeError(f"{self.name} has stopped: see {self._log}")
        return json.loads(line)

    def prepare(self, workload: Workload, tenants: Sequence[str]) -> None:
        self.ask("prepare", workload.limit, *tenants)
        if workload.shared:
            self.ask("share", workload.shared, *tenants)

    def seed(self, triggers: Sequence[str]) -> None:
        self.ask("seed", *triggers)

    def begin(self) -> None:
        if self._relay:
            self._relay.delay_s.value = 0 if self.hurried else self._latency_s
            self._round_trips = self._relay.round_trips.value

    def idle(self) -> float:
        """Gives the seconds that this stands for."""
        time.sleep(IDLE_S)
        return IDLE_S

    def drain(self) -> None:
        time.sleep(DRAIN_S)

    def end(self, complete: bool) -> dict[str, dict[str, float]]:
        """The `requests` since `begin`, and whatever else was counted."""
        if not self._relay:
            return {"requests": {}}
        self._relay.delay_s.value = 0
        return {"requests": {"store": self._relay.round_trips.value - self._round_trips}}


class Peer(Node):
    def __init__(self, name: str, latency_ms: float, stack: ExitStack) -> None:
        super().__init__(name, latency_ms, stack)
        self._store = stack.enter_context(stores.postgresql())
        address = f"{HOST}:{self._use(self._store)}/postgres?sslmode=disable"
        if name == "quartz":
            level = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
            command = ["java", "-Xmx512m", level, "-cp", install.quartz(), "QuartzNode"]
            schema = "org/quartz/impl/jdbcjobstore/tables_postgres.sql"
            stores.sql(self._store.port, zipfile.Path(install.jar("quartz2"), schema).read_text())
        else:
            command = [install.python(), "-m", f"{NODES}.{name.partition('-')[0]}_node"]
        self._launch([*command, address, name], "scheduler")

    def seed(self, triggers: Sequence[str]) -> None:
        super().seed(triggers)
        stores.sql(self._store.port, "VACUUM ANALYZE")


class Tickgate(Node):
    lead_in_s = 1.2
    """A wake comes up to a second early."""

    def __init__(self, name: str, latency_ms: float, stack: ExitStack, queue: str) -> None:
        super().__init__(name, latency_ms, stack)
        self._queue = queue
        command = [sys.executable, "-m", f"{NODES}.tickgate_node", self.folder, latency_ms]
        if name.endswith("ministack"):
            command.append(f"http://{HOST}:{self._use(stack.enter_context(stores.ministack()))}")
        self.variables: dict[str, str] = self._launch(command, "emulator")

    @cached_property
    def _receiver_url(self) -> str:
        """It stands for a tenant's server, so its CPU and memory are not counted."""
        command = [sys.executable, "-m", f"{NODES}.receiver"]
        receiver = running(command, env=self._environment, stdin=PIPE, stdout=PIPE)
        return str(json.loads(self._stack.enter_context(receiver).stdout.readline()))

    def prepare(self, workload: Workload, tenants: Sequence[str]) -> None:
        self.ask("prepare", "pooled" if workload.pooled else self._queue, workload.limit, *tenants)
        if workload.shared:
            self.ask("share", workload.shared, *tenants)
        if workload.http:
            self.ask("aim", self._receiver_url, *tenants)

    def begin(self) -> None:
        super().begin()
        self.ask("begin")

    def idle(self) -> float:
        return float(self.ask("minute"))

    def drain(self) -> None:
        self.ask("drain")

    def end(self, complete: bool) -> dict[str, dict[str, float]]:
        counted: dict[str, dict[str, float]] = self.ask("end", *["audit"] * complete)
        counted["requests"] |= super().end(complete)["requests"]
        if self._relay:
            del counted["units"]  # The meter cannot see into another table.
        return counted


@contextmanager
def started(name: str, latency_ms: float, queue: str) -> Iterator[Node]:
    with ExitStack() as stack:
        if name.startswith("tickgate"):
            yield Tickgate(name, latency_ms, stack, queue)
        else:
            yield Peer(name, latency_ms, stack)
