"""Results as Markdown, and as a chart: python -m benchmarks.peers.report RESULTS [--chart SVG]"""

import argparse
import json
import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.peers import chart
from benchmarks.tables import figure, table

Figures = dict[str, Any]

LATENESS = {"p50_ms": "p50 late, ms", "p99_ms": "p99 late, ms"}
USE = {
    "round_trips": "Round trips",
    "cpu_ms": "CPU, ms",
    "store_cpu_ms": "Store's CPU, ms",
    "memory_mb": "Memory, MB",
    "store_memory_mb": "Store's memory, MB",
}
PRICE = {"dollars_per_million": "$ a million, with the job", "lambda_dollars": "Of it, Lambda time"}
FIRING = {"per_s": "Firings/s", **LATENESS, **USE, **PRICE}
LINE = {"slots_busy_percent": "Slots busy, %", "peak_in_flight": "Most at once", **FIRING}
TABLES = {
    "ordinary": ("A burst of 30 ms jobs", FIRING),
    "midnight": ("One 30 ms job for each tenant, pooled on Tickgate", FIRING),
    "webhooks": ("A burst of webhooks that answer in 30 ms", FIRING),
    "slow-webhooks": ("A burst of webhooks that answer in 1 s", FIRING),
    "first": ("A burst of 31 ms jobs, the first time that the job runs", FIRING),
    "mixed": ("Jobs of 5 ms to 2 s", FIRING),
    "short-line": ("A line of 50 ms jobs", LINE),
    "burst": ("A burst of empty jobs", FIRING),
    "cold": ("A burst of 30 ms jobs, with no warm-up", FIRING),
    "noisy": ("Noisy neighbour", {"quiet_ms": "Quiet tenant late, ms", **FIRING}),
    "line": ("A line of 1 s jobs", LINE),
    "shared": ("1 s jobs of many tenants under one limit", LINE),
    "shared-ceiling": ("One 30 ms job for each tenant under one limit", LINE),
    "shared-backlog": ("A burst of 30 ms jobs under one limit", LINE),
    "steady": ("Steady load", FIRING),
    "lone": ("A lone firing", {name: FIRING[name] for name in FIRING if name != "per_s"}),
    "idle": ("Idle, for each minute", USE),
}
METHOD = """\
Round trips and CPU are for each firing, and include whatever polling fell in the window. The store
is PostgreSQL or, for Tickgate, the emulator of the table, the queues and Lambda. Tickgate's round
trips include a receive and a delete for each invocation, as Lambda's poller would make, its empty
polls when idle, and the audits that follow, which are run on a clock that is moved forward.
Dollars apply AWS's list prices to those requests and to the invocations' durations here, so they
include the job's own Lambda time, as well as the scheduler's.
A peer's idle minute is scaled up from a few seconds."""
PARTS = {
    "requests": "requests",
    "audit_requests": "  of which audits",
    "invocations": "invocations",
    "cpu_ms_by_kind": "CPU, ms",
    "processes": "processes",
    "writes": "write units",
    "bill": "$ a million",
}


def breakdown(result: Figures) -> str:
    """Where one window's requests, CPU and money went."""
    headline = ("per_s", "p50_ms", "p99_ms", "quiet_ms", "slots_busy_percent", "processes_started")
    summary = ", ".join(f"{name} {figure(result[name])}" for name in headline if name in result)
    lines = [f"{result['system']} {result['workload']} at {result['latency_ms']:g} ms: {summary}"]
    for name, label in PARTS.items():
        if parts := sorted(result.get(name, {}).items(), key=lambda part: -part[1]):
            listed = ", ".join(f"{kind} {figure(amount)}" for kind, amount in parts if amount)
            lines.append(f"  {label:<18}{figure(sum(result[name].values())):>7} = {listed}")
    return "\n".join(lines)


def medians(document: Mapping[str, Any]) -> list[Figures]:
    """One row for the repeats of each measurement."""
    groups = defaultdict(list)
    for result in document["results"]:
        groups[result["workload"], result["latency_ms"], result["system"]].append(result)
    return [
        repeats[0]
        | {
            name: median(math.inf if each[name] is None else each[name] for each in repeats)
            for name in TABLES[workload][1]
            if all(name in each for each in repeats)
        }
        | {"ran_once": _verdict(repeats)}
        for (workload, _, _), repeats in groups.items()
    ]


def _verdict(repeats: list[Figures]) -> str:
    if repeated := sum(each["repeated"] for each in repeats):
        return f"no: {repeated} too many"
    for each in repeats:
        if cut_s := each.get("cut_after_s"):
            return f"{each['ran']:,} of {each['due']:,}, cut at {cut_s:.0f} s"
    return "yes"


def markdown(document: Mapping[str, Any]) -> str:
    rows, loads = medians(document), [each["load"] for each in document["results"]]
    parts = [
        f"Taken at {document['taken_at']} on {document['machine']}, at scale {document['scale']},"
        f" with {document['queue']} queues, and a load of up to {max(loads, default=0):.1f}."
        f" Runs behind each median: {document.get('repeat', 1)}.",
        "\n".join(f"- **{name}**: {text}" for name, text in document["systems"].items()),
    ]
    for workload, (title, columns) in TABLES.items():
        cells = [
            [row["system"], f"{row['latency_ms']:g}", *map(row.get, columns), row["ran_once"]]
            for row in rows
            if row["workload"] == workload
        ]
        if cells:
            headers = ["System", "Round trip, ms", *columns.values(), "Each ran once"]
            parts += [f"### {title}", table(headers, cells)]
    return "\n\n".join([*parts, METHOD])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--chart", type=Path, metavar="SVG")
    options = parser.parse_args()
    document = json.loads(options.results.read_text())
    print(markdown(document))
    if options.chart:
        options.chart.write_text(chart.svg(medians(document)))


if __name__ == "__main__":
    main()
