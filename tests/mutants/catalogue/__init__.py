"""Every mutant, by the part of the system that it changes."""

from pathlib import Path

from tests.mutants.catalogue import (
    api,
    checks,
    execution,
    firing,
    jobs,
    limits,
    plans,
    queues,
    rounds,
    shared,
    store,
)
from tests.mutants.mutant import MUTANTS

__all__ = [
    "MUTANTS",
    "SUITES",
    "api",
    "checks",
    "execution",
    "firing",
    "jobs",
    "limits",
    "plans",
    "queues",
    "rounds",
    "shared",
    "store",
]

SUITES = [Path(__file__).parents[2] / name for name in ("engine", "api", "jobs", "plans")]
