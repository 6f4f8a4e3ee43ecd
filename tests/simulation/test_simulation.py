"""The guarantees under faults. `SEEDS=40` replays one seed, and `SEEDS=0-1999` runs a range."""

import logging
import os
from collections import Counter

import pytest

from tests.simulation.checker import Checker
from tests.simulation.scenario import Scenario

FIRST, _, LAST = os.environ.get("SEEDS", "0-19").partition("-")


@pytest.fixture(autouse=True)
def quiet(monkeypatch):
    monkeypatch.setenv("POWERTOOLS_METRICS_DISABLED", "true")
    logging.disable(logging.NOTSET if FIRST and not LAST else logging.ERROR)
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.timeout(0)
def test_the_guarantees_hold_under_faults(tickgate_settings, capsys):
    seeds, injected, executions = range(int(FIRST), int(LAST or FIRST) + 1), Counter(), 0
    violations = []
    for seed in seeds:
        try:
            world, story = Scenario(tickgate_settings, seed).play()
            Checker(world, story).check()
        except Exception as error:
            error.add_note(f"replay with: SEEDS={seed} make soak")
            violations.append(error)
            with capsys.disabled():
                print(f"\nseed {seed}: {error!r:.300}")
            continue
        injected += world.injected
        executions += len(world.executions)
    with capsys.disabled():
        print(f"\n{len(seeds)} seeds, {executions} attempts, {injected.total()} faults")
        print(dict(injected.most_common()))
    if violations:
        raise violations[0]
    assert executions > len(seeds)


def test_a_seed_replays_exactly(tickgate_settings):
    def requests():
        world, _ = Scenario(tickgate_settings, 7).play()
        return [
            (each.operation, each.body | {"ClientRequestToken": ""})
            for each in world.table.requests[5:]
        ]

    assert requests() == requests()
