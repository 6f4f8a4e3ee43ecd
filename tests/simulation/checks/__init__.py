"""The checker. Each check is named for the rule that it holds, and yields what breaks it."""

import inspect
from collections import defaultdict

from tests.simulation.checks import (
    debouncing,
    firing,
    jobs,
    limits,
    outcomes,
    plans,
    queues,
    settling,
    sharing,
    stalls,
    stopping,
    timers,
)
from tests.simulation.model.plans import KINDS
from tests.simulation.model.rules import Rules
from tests.simulation.model.trace import Trace


def checks_in(*modules):
    """Their public generators."""
    return [
        function
        for module in modules
        for name, function in vars(module).items()
        if inspect.isgeneratorfunction(function) and not name.startswith("_")
    ]


class Checker:
    def __init__(self, world, story):
        self.world, self.story, self.trace = world, story, Trace(world)
        world.pollers = queues.Pollers(world)
        self.violations = defaultdict(list)
        """By check."""
        self.reasons_seen = set()
        self._calls_seen = 0

    def look(self):
        """For work that should have started. Nothing has been put right for it."""
        self._calls_seen = len(self.story.calls)
        for tenant in self.story.living:
            tenant.runs |= {run["id"]: run for run in self.listed(tenant, "runs")}
            tenant.shown = {each["name"]: each for each in self.listed(tenant, "triggers")}
        for member in self.story.plans.living:
            member.runs |= {run["id"]: run for run in self.listed(member, "runs")}
            member.shown = {"tenant": self.world.http("GET", member.path)[1]}
            for kind in KINDS:
                member.shown[kind] = {each["name"]: each for each in self.listed(member, kind)}
        self._run(stalls, plans)

    def look_if_quiet(self):
        """Before the next thing that a user does can end a stall."""
        since = self.world.time - stalls.PATIENCE_S
        rules, calls = Rules(self.world, self.story, self.trace), self.story.calls
        quiet = self.story.last_active < since and not rules.disturbed(since, rules.now)
        if quiet and len(calls) > self._calls_seen:
            self.look()

    def look_at_the_end(self):
        self._run(settling)

    def look_back(self):
        self._run(debouncing, firing, jobs, limits, outcomes, queues, sharing, stopping, timers)
        for check, what in self.story.surprises:
            self.violations[check].append(what)

    def _run(self, *modules):
        rules = Rules(self.world, self.story, self.trace)
        for check in checks_in(*modules):
            for violation in check(rules):
                self.violations[check.__name__].append(f"at {rules.now:.0f}: {violation}")

    def listed(self, tenant, what):
        cursor = ""
        while cursor is not None:
            _, page = self.world.http("GET", f"{tenant.path}/{what}?limit=1000&cursor={cursor}")
            yield from page["items"]
            cursor = page["next"]
