"""Plays many seeds, and says what they broke and what they reached.

`python -m tests.simulation.soak 0-1999` uses every core. Given one seed, it tells its story.
"""

import gc
import logging
import os
import sys
import time
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from multiprocessing import Pool
from typing import get_args

from moto import mock_aws

from tests.simulation.aws.chaos import INCIDENTS, ODDS
from tests.simulation.plan import THEMES
from tests.simulation.scenario import Scenario
from tests.simulation.timeline import timeline
from tests.simulation.users.user import ACTIONS
from tickgate.models.runs import Origin, Outcome, Reason, RunState
from tickgate_local import moto_patches
from tickgate_local.aws import resources
from tickgate_local.testing.kit import ADMIN_KEY

WHOLE_SOAK = 2000
"""So many seeds must reach everything."""
OF_A_TENANT = ["TRIGGER", "RUN", "SLOT", "BOOKING", "WAIT", "DEBOUNCED"]
OF_A_SHARED_LIMIT = ["LIMIT", "STATE", "PERMIT", "ASK", "SHARE"]
EVERYTHING = {
    "theme": list(THEMES),
    "action": [action.__name__ for action in ACTIONS],
    "route": sorted({route for routes in ACTIONS.values() for route in routes}),
    "fault": [*ODDS, *INCIDENTS],
    "damaged": [*OF_A_TENANT, *OF_A_SHARED_LIMIT],
    "state": [state for each in get_args(RunState) for state in get_args(each) or [each]],
    "reason": get_args(Reason),
    "origin": get_args(Origin),
    "outcome": get_args(Outcome),
    "size": [
        "90 actions in a transaction",
        "100 KB in a transaction",
        "100 runs waiting",
        "30 lines",
        "tenants in one invocation",
        "calls at once",
    ],
}


@dataclass
class Report:
    reached: Counter = field(default_factory=Counter)
    violations: dict = field(default_factory=lambda: defaultdict(dict))
    """For each check, the first violation of each seed."""

    def add(self, other):
        self.reached.update(other.reached)
        for check, seeds in other.violations.items():
            self.violations[check] |= seeds

    @property
    def unreached(self):
        rows = ((kind, name) for kind, names in EVERYTHING.items() for name in names)
        return [row for row in rows if not self.reached[row]]

    def table(self):
        totals = (
            f"{count:,.0f} {name}" for (kind, name), count in self.reached.items() if not kind
        )
        lines = [", ".join(totals)]
        for kind, names in EVERYTHING.items():
            lines += ["", kind, *(f"  {self.reached[kind, name]:>9,}  {name}" for name in names)]
        return "\n".join(lines)

    def failures(self):
        lines = []
        for check, seeds in sorted(self.violations.items()):
            lines.append(f"{check}: broken by {len(seeds)}: {sorted(seeds)[:20]}")
            lines += [
                f"  SEEDS={seed} make soak  # {seeds[seed]:.300}" for seed in sorted(seeds)[:3]
            ]
        return "\n".join(lines)


def play(settings, seed):
    """Gives the seed's report, and its scenario."""
    started_s, report, scenario = time.process_time(), Report(), Scenario(settings, seed)
    try:
        for check, found in scenario.play().violations.items():
            report.violations[check][seed] = found[0]
        report.reached.update(_reached(scenario))
    except Exception:
        report.violations["the_simulation_runs"][seed] = traceback.format_exc()[-300:]
        traceback.print_exc()
    report.reached["", "CPU seconds"] = time.process_time() - started_s
    return report, scenario


def _reached(scenario):
    world, trace, reached = scenario.world, scenario.checker.trace, scenario.reached
    totals = {"seeds": 1, "attempts": len(world.executions), "faults": len(world.injected)}
    totals |= {"calls": len(scenario.story.calls), "requests": world.requests.total()}
    reached.update({("", name): count for name, count in totals.items()})
    reached["theme", scenario.plan.theme] += 1
    reached.update(("fault", fault.name) for fault in world.injected)
    for steps in trace.steps.values():
        reached.update({("state", step.state) for step in steps})
        reached.update({("reason", step.reason) for step in steps})
    for run in (run for tenant in scenario.story.living for run in tenant.runs.values()):
        reached["origin", run["origin"]] += 1
        reached.update(("outcome", attempt["outcome"]) for attempt in run["attempts"])
    reached.update(("size", name) for name in trace.sizes_reached())
    return reached


@cache
def _settings():
    logging.disable(logging.CRITICAL)
    moto_patches.install()
    mock_aws().start()
    settings = resources.create(ADMIN_KEY)
    gc.freeze()
    return settings


def _report_of(seed):
    return play(_settings(), seed)[0]


def main(first, last=None):
    if last is None:
        report, scenario = play(_settings(), first)
        print(*timeline(scenario), sep="\n")
    else:
        report = Report()
        _settings()
        with Pool(int(os.environ.get("PROCESSES", os.cpu_count()))) as pool:
            for each in pool.imap(_report_of, range(first, last + 1)):
                report.add(each)
                for check, seeds in each.violations.items():
                    print(f"seed {min(seeds)} breaks {check}", file=sys.stderr)
        print(report.table())
    print(f"\n{report.failures() or 'No violation.'}")
    unreached = report.unreached if report.reached["", "seeds"] >= WHOLE_SOAK else []
    if unreached:
        print(f"Never reached: {unreached}")
    return bool(report.violations or unreached)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1].split("-"))))
