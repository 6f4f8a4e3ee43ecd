"""One workload on one running system, and the figures that come of it."""

import itertools
import math
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from benchmarks.peers.systems import STORE_KINDS, SYSTEMS, Node
from benchmarks.peers.workloads import QUIET, WARM_UP, Workload
from benchmarks.processes import Tree
from tickgate.cli import prices as cost

Figures = dict[str, Any]

TENANT_SEED_MS = 25

_tags = (f"w{number}" for number in itertools.count())


class TooSlowToSeed(Exception):
    """The triggers were not stored before they were due, so the window is void."""


class Due(NamedTuple):
    tenant: str
    at_s: int


class Note(NamedTuple):
    name: str
    start_s: float
    end_s: float


def warm_up(node: Node, allowance: float) -> None:
    node.hurried = True
    figures = measure(node, WARM_UP, 1, 2 * allowance)
    if figures["cut_after_s"] or figures["repeated"]:
        raise RuntimeError(f"{node.name} did not run each firing of its warm-up once")
    node.hurried = False


def measure(node: Node, workload: Workload, scale: int, allowance: float) -> Figures:
    """`allowance` multiplies the time for seeding."""
    system, tag = SYSTEMS[node.name], next(_tags)
    tenants = dict.fromkeys(f"{tag}-{firing.tenant}" for firing in workload.firings)
    node.prepare(workload, list(tenants))
    seed_ms = len(workload.firings) * system.seed_ms + len(tenants) * TENANT_SEED_MS
    seed_s = allowance * (0.5 + seed_ms / 1000)
    seeding_from_s = time.time()
    start_s = math.ceil(seeding_from_s + seed_s + node.lead_in_s)
    due = {
        f"{tag}-{number}": Due(f"{tag}-{firing.tenant}", start_s + firing.after_s)
        for number, firing in enumerate(workload.firings)
    }
    node.seed(
        [
            f"{name},{at.tenant},{at.at_s},{workload.limit},{firing.job_ms}"
            for (name, at), firing in zip(due.items(), workload.firings, strict=True)
        ]
    )
    seeded_s = time.time() - seeding_from_s
    for tree in node.trees:
        tree.forget_peaks()
    if not workload.is_idle:
        if (left_s := start_s - node.lead_in_s - time.time()) < 0:
            raise TooSlowToSeed
        time.sleep(left_s)

    skip = node.notes.stat().st_size
    node.begin()
    cpu_before, counts_before = _sum(node, Tree.cpu_ms), _sum(node, Tree.counts)
    figures: Figures = {"load": os.getloadavg()[0], "seeded_s": seeded_s}
    if workload.is_idle:
        shares, complete = node.idle() / 60, True
    else:
        window_s = workload.least_s + system.patience_s * math.sqrt(scale)
        complete = _wait(node, skip, len(due), until_s=start_s + window_s)
        figures["cut_after_s"] = None if complete else window_s
        if complete:
            node.drain()
    # The time of a process that has ended is rounded down, which can take a tiny total below zero.
    cpu_ms = {
        kind: max(0, ms - cpu_before.get(kind, 0)) for kind, ms in _sum(node, Tree.cpu_ms).items()
    }
    notes, memory_mb = _notes(node, skip), _sum(node, Tree.peak_mb)
    figures["processes"] = counts = _sum(node, Tree.counts)
    figures["processes_started"] = sum(counts.values()) - sum(counts_before.values())
    counted = node.end(complete)
    if complete:
        notes = _notes(node, skip)  # A second run of something may come late.
    if workload.is_idle:
        figures["repeated"] = len(notes)
        counted.pop("units", None)  # `benchmarks.cost` prices an idle month.
    else:
        figures |= timing(workload, due, notes, start_s)
        shares = max(1, len(notes))
    counted["cpu_ms"] = {**cpu_ms, **counted.get("cpu_ms", {})}
    return figures | _use(counted, shares) | _apart("memory_mb", memory_mb)


def _sum(node: Node, read: Callable[[Tree], Mapping[str, float]]) -> Mapping[str, float]:
    return cost.add_up(*((1, read(tree)) for tree in node.trees))


def _notes(node: Node, skip: int) -> list[Note]:
    lines = node.notes.read_bytes()[skip:].decode().split("\n")[:-1]
    return [Note(name, float(start), float(end)) for name, start, end in map(str.split, lines)]


def _wait(node: Node, skip: int, count: int, until_s: float) -> bool:
    while time.time() < until_s:
        time.sleep(0.1)
        lines = node.notes.read_bytes().count(b"\n", skip)
        if lines >= count and len({note.name for note in _notes(node, skip)}) >= count:
            return True
    return False


def timing(workload: Workload, due: dict[str, Due], notes: list[Note], start_s: int) -> Figures:
    runs = Counter(note.name for note in notes)
    first = {note.name: note.start_s for note in reversed(notes)}
    late_s = {name: first.get(name, math.inf) - each.at_s for name, each in due.items()}
    quiet_s = [late_s[name] for name, each in due.items() if each.tenant.endswith(QUIET)]
    figures: Figures = {
        "due": len(due),
        "ran": len(runs),
        "repeated": runs.total() - len(runs),
        "per_s": len(runs) / (max(first.values()) - start_s) if runs else 0,
        "p50_ms": _percentile_ms(list(late_s.values()), 0.5),
        "p99_ms": _percentile_ms(list(late_s.values()), 0.99),
        "peak_in_flight": _peak(due, notes, together=bool(workload.shared)),
    }
    if quiet_s:
        figures["quiet_ms"] = _percentile_ms(quiet_s, 0.5)
    if notes and (workload.shared or {firing.tenant for firing in workload.firings} == {"line"}):
        span_s = max(note.end_s for note in notes) - min(first.values())
        busy_s = sum(note.end_s - note.start_s for note in notes)
        figures["slots_busy_percent"] = (
            100 * busy_s / ((workload.shared or workload.limit) * span_s)
        )
    return figures


def _percentile_ms(late_s: list[float], share: float) -> float | None:
    """Over all that were due. None if the window was cut before so many had run."""
    value = sorted(late_s)[math.ceil(share * len(late_s)) - 1]
    return None if value == math.inf else 1000 * value


def _peak(due: dict[str, Due], notes: list[Note], together: bool) -> int:
    """The most jobs that ran at once, of one tenant or of all together."""
    steps = defaultdict(list)
    for note in notes:
        steps[together or due[note.name].tenant] += [(note.start_s, 1), (note.end_s, -1)]
    levels = (itertools.accumulate(step for _, step in sorted(each)) for each in steps.values())
    return max(map(max, levels), default=0)


def _apart(name: str, by_kind: Mapping[str, float]) -> Figures:
    store = sum(by_kind.get(kind, 0) for kind in STORE_KINDS)
    return {name: sum(by_kind.values()) - store, f"store_{name}": store, f"{name}_by_kind": by_kind}


def _use(counted: dict[str, dict[str, float]], shares: float) -> Figures:
    """For each firing or, when idle, each minute."""
    each = {name: cost.add_up((1 / shares, counts)) for name, counts in counted.items()}
    figures = _apart("cpu_ms", each.pop("cpu_ms")) | each
    figures["round_trips"] = sum(each["requests"].values())
    if "units" in each:
        figures["bill"] = cost.bill(cost.add_up((cost.MILLION, each["units"])))
        figures["dollars_per_million"] = sum(figures["bill"].values())
        figures["lambda_dollars"] = figures["bill"].get(cost.PRICES["gb_seconds"].item, 0)
    return figures
