"""A small roll-out. `python -m tests.midnight.rollout` plays the full ones."""

from tests.midnight.rollout import play


def test_a_change_in_mid_burst_reaches_each_tenant_and_each_fires_once(tickgate_settings):
    world = play(tickgate_settings, 120, "A trigger and a limit")
    assert {each.spec.data["edition"] for each in world.triggers} == {2}
    assert len(world.executions) == len(world.lateness_s) == 120
    assert not world.throughput.throttled
