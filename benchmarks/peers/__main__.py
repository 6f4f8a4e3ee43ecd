"""Run the same workloads on each system in turn, and write the figures as JSON."""

import argparse
import itertools
import json
import os
import platform
import signal
import sys
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import loopback
from benchmarks.peers import install, report
from benchmarks.peers.systems import SYSTEMS, started
from benchmarks.peers.window import Figures, TooSlowToSeed, measure, warm_up
from benchmarks.peers.workloads import WORKLOADS

TICKGATE_ONLY = ("webhooks", "slow-webhooks", "first", "cold")
MOST_ALLOWANCE = 30


def _positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, got {number}")
    return number


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SYSTEMS, help="default: all")
    add("--workload", nargs="+", choices=WORKLOADS, help="default: those usual for each system")
    add("--latency", nargs="+", type=int, default=[5, 0], metavar="MS", help="default: 5 0")
    add("--repeat", type=_positive, default=3, help="for medians, each on a new store. Default: 3")
    add("--scale", type=_positive, default=1, help="multiplies triggers and tenants")
    add("--queue", choices=["dedicated", "pooled"], default="dedicated", help="Tickgate's tenancy")
    add("--output", type=Path, default=install.HOME / "results.json")
    options = parser.parse_args()
    if not all(0 <= ms < 1000 for ms in options.latency):
        parser.error("--latency: expected milliseconds, from 0 to 999")
    return options


def _wanted(system: str, options: argparse.Namespace) -> list[str]:
    usual = SYSTEMS[system].usual
    names = [name for name in options.workload or usual if name in usual or options.only]
    if not system.startswith(("tickgate", "dbos")):
        names = [name for name in names if not WORKLOADS[name](1).shared]
    return [name for name in names if system.startswith("tickgate") or name not in TICKGATE_ONLY]


def _series(
    system: str, latency_ms: float, names: list[str], options: argparse.Namespace
) -> Iterator[Figures]:
    """One start serves many workloads, until a window leaves work behind."""
    pending, allowance = list(names), 1
    while pending:
        try:
            with started(system, latency_ms, options.queue) as node:
                if pending != ["cold"]:
                    warm_up(node, allowance)
                while pending:
                    workload = WORKLOADS[pending[0]](options.scale)
                    figures = measure(node, workload, options.scale, allowance)
                    where = {"system": system, "workload": pending.pop(0), "latency_ms": latency_ms}
                    yield where | figures
                    if figures.get("cut_after_s"):
                        break
        except TooSlowToSeed:
            if (allowance := allowance * 3) > MOST_ALLOWANCE:
                raise
            print(f"{system}: seeding overran, so it starts again", file=sys.stderr)


def main() -> None:
    options, began_s = _options(), time.monotonic()
    loopback.confine()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the servers are stopped.
    systems = options.only or list(SYSTEMS)
    if peers := {name for name in systems if not name.startswith("tickgate")}:
        install.postgresql()
        (install.quartz if "quartz" in peers else install.python)()
    results: list[Figures] = []
    document = {
        "taken_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": f"{os.cpu_count()} {platform.machine()} cores",
        "python": platform.python_version(),
        "scale": options.scale,
        "queue": options.queue,
        "repeat": options.repeat,
        "systems": {name: SYSTEMS[name].settings for name in systems},
        "results": results,
    }
    options.output.parent.mkdir(parents=True, exist_ok=True)
    for _, latency_ms, system in itertools.product(range(options.repeat), options.latency, systems):
        wanted = _wanted(system, options)
        warm = [name for name in wanted if name != "cold"]
        cold = ["cold"] * ("cold" in wanted)
        for names in (warm, cold):
            for figures in _series(system, latency_ms, names, options):
                results.append(figures)
                print(report.breakdown(figures), file=sys.stderr, flush=True)
                options.output.write_text(json.dumps(document, indent=1))
    print(report.markdown(document))
    print(f"Wrote {options.output} after {time.monotonic() - began_s:.0f} s.", file=sys.stderr)
    for each in results:
        if each["repeated"] or (each.get("cut_after_s") and each["system"] not in peers):
            sys.exit(
                f"{each['system']} did not run every firing of {each['workload']} exactly once"
            )


if __name__ == "__main__":
    main()
