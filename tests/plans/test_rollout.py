"""Taking a change to every tenant, whatever happens on the way."""

from collections import Counter

import pytest

from tests.plans.shapes import LATER, MINUTELY, NIGHTLY, edition
from tests.world.staging import claim, show_last
from tests.world.table import timeout
from tickgate.errors import Conflict
from tickgate.records import Listing, Membership, Plan, Rollout, Trigger

IDS = ["a", "b", "c", "d", "e"]


@pytest.fixture
def tenants(world, onboard, monkeypatch):
    monkeypatch.setattr("tickgate.api.plans.rollout.PAGE", 2)
    put(world, 1)
    tenants = onboard(*IDS, queue="pooled")
    world.advance(15)
    return tenants


def put(world, number, name="pro", trigger=NIGHTLY, **settings):
    return world.client.put_plan(name, triggers={"n": edition(number, trigger)}, **settings)


def editions(world):
    return [trigger.spec.data["edition"] for trigger in world.table.records(Trigger)]


def writing(tenant):
    key = Membership.key_for(f"default#{tenant}")
    return lambda request: any(verb == "Put" and k == key for verb, k, _ in request.actions)


def damage(world, key):
    world.table.write(key, world.table.raw(*key) | {"body": {"S": "{"}})


def test_it_shows_how_far_it_has_got(world, tenants):
    rollout = put(world, 2).rollout
    assert (rollout.state, rollout.reached, rollout.total) == ("running", 0, 5)
    world.advance(2)
    world.stall(writing("c"), 5)
    world.advance(5)
    rollout = world.client.plan("pro").rollout
    assert (rollout.state, rollout.reached, rollout.total) == ("running", 2, 5)
    world.advance(10)
    rollout = world.client.plan("pro").rollout
    assert (rollout.state, rollout.reached, rollout.total, rollout.failed) == ("done", 5, 5, 0)
    assert editions(world) == [2] * 5
    world.advance("1m")
    world.assert_settled()


def test_a_dry_run_counts_whom_it_would_change_and_writes_nothing(world, tenants, monkeypatch):
    monkeypatch.setattr("tickgate.api.plans.checking.DRY_RUN_PAGE", 2)
    tenants[0].update_trigger("n", priority=1)
    tenants[1].update(weight=1, limits={"min_interval": "1h"})
    with world.counting() as requests:
        found = world.client.dry_run_plan("pro", triggers={"n": MINUTELY})
        weighed = world.client.dry_run_plan("pro", triggers={"n": edition(1)}, weight=2)
        same = world.client.dry_run_plan("pro", triggers={"n": edition(1)})
    assert (found.tenants, found.changed, found.detached, found.failed) == (5, 3, 1, 1)
    assert [each.tenant for each in found.failures] == ["b"]
    assert (weighed.changed, same.changed) == (4, 0)
    assert not any(request.actions for request in requests)


def test_tenants_share_its_requests(world, onboard):
    put(world, 1)
    onboard(*(f"t{n}" for n in range(40)), queue="pooled")
    world.advance(15)
    put(world, 2, weight=2)
    with world.counting() as requests:
        world.advance(2)
    assert editions(world) == [2] * 40
    assert len(requests) <= 12


@pytest.mark.parametrize("trouble", ["crash", "lost message", "damage"])
def test_the_tick_takes_it_up_again(world, tenants, trouble):
    def fail(_):
        raise timeout()

    if trouble == "crash":
        world.intercept(writing("c"), fail)
    put(world, 2)
    world.advance(8 if trouble == "crash" else 2)
    world.purge_queues()
    if trouble == "damage":
        damage(world, Rollout.key_for("default#plan:pro"))
    assert editions(world)[-1] == 1
    world.advance("70s")
    assert editions(world) == [2] * 5


@pytest.mark.parametrize("newer", [1, 3], ids=["back again", "onwards"])
def test_a_worker_that_stalls_never_puts_an_older_plan_over_a_newer(world, tenants, newer):
    world.stall(writing("c"), 30)
    put(world, 2)
    world.advance(10)
    put(world, newer)
    world.advance(40)
    assert editions(world) == [newer] * 5
    assert world.client.plan("pro").rollout.reached == 5


def test_a_tenant_that_joins_as_the_plan_changes_gets_the_change(world, tenants, onboard):
    def change():
        put(world, 2, weight=2)
        world.advance(15)

    world.before(writing("new"), change)
    assert onboard("new").get().weight == 2
    assert editions(world) == [2] * 6


def test_so_does_one_whose_place_on_the_roster_is_not_yet_in_view(world, tenants, onboard):
    onboard("0", queue="pooled")
    key = Listing.key_for("default#plan:pro", "0")
    listing = world.table.raw(*key)
    world.table.write(key, None)
    put(world, 2)
    world.advance(2.9)
    world.table.write(key, listing)
    world.advance(15)
    assert editions(world) == [2] * 6


def test_an_override_that_is_dropped_as_the_plan_changes_returns_to_the_new_plan(world, tenants):
    def change():
        put(world, 1, weight=7)
        world.advance(15)

    tenants[0].update(weight=3)
    world.before(writing("a"), change)
    assert tenants[0].update(weight=None).weight == 7


def test_a_reset_that_is_half_in_view_is_not_taken_for_a_detached_trigger(world, tenants):
    tenants[0].update_trigger("n", priority=1)
    show_last(world, writing("a"), Trigger, 2)
    world.spawn("api", lambda: tenants[0].reset_trigger("n"))
    world.advance(0.5)
    put(world, 2)
    world.advance("2m")
    assert editions(world) == [2] * 5


def test_an_onboarding_that_dies_half_way_is_finished_for_it(world, tenants, onboard):
    def fail(_):
        raise timeout()

    world.intercept(lambda request: request.writes(Trigger), fail)
    assert not list(onboard("new").triggers())
    world.advance(15)
    assert editions(world) == [1] * 6


@pytest.mark.parametrize("first", ["firing", "roll-out"])
def test_a_change_at_the_instant_of_a_firing_neither_repeats_nor_loses_it(world, tenants, first):
    put(world, 1, trigger=MINUTELY)
    world.advance_to("2030-01-07T00:00:59.5Z")
    world.stall(claim if first == "roll-out" else writing("a"), 2)
    world.advance(0.501 if first == "roll-out" else 0)
    put(world, 2, trigger=LATER)
    world.advance("3m")
    assert Counter(each.tenant for each in world.executions) == dict.fromkeys(IDS, 1)
    assert editions(world) == [2] * 5


def test_bad_tenants_are_listed_and_hold_up_nobody(world, tenants):
    tenants[0].update(limits={"min_interval": "1h"})
    damage(world, Trigger.key_for("default#b", "n"))
    damage(world, Membership.key_for("default#c"))
    put(world, 2, trigger=MINUTELY, weight=2)
    world.advance(15)
    rollout = world.client.plan("pro").rollout
    errors = {each.tenant: each.error for each in rollout.failures}
    assert (rollout.state, rollout.failed, sorted(errors)) == ("done", 3, ["a", "b", "c"])
    assert errors["a"].startswith("triggers.n: schedule: limits.min_interval")
    assert (tenants[0].get().plan_error, tenants[0].get().weight) == (errors["a"], 2)
    assert [each.trigger("n").data for each in tenants[3:]] == [{"edition": 2}] * 2
    tenants[0].update(limits=None)
    tenants[1].reset_trigger("n")
    tenants[2].onboard(plan="pro")
    assert editions(world) == [2] * 5
    plan = world.client.plan("pro")
    assert (plan.tenants, plan.rollout.failed) == (5, 0)


def test_a_tenant_that_had_no_room_gets_the_trigger_once_it_has(world, tenants):
    tenants[0].update(limits={"triggers": 2})
    tenants[0].schedule("own", "work", {"cron": "0 0 1 1 *"})
    world.client.put_plan("pro", triggers={"n": NIGHTLY, "more": NIGHTLY})
    world.advance("10m")
    assert "limits.triggers" in str(tenants[0].get().plan_error)
    tenants[0].unschedule("own")
    world.advance("10m")
    assert tenants[0].trigger("more").plan == "pro"
    assert world.client.plan("pro").rollout.failed == 0


def test_a_tenant_that_is_deleted_on_the_way_is_left_alone(world, tenants):
    world.stall(writing("a"), 20)
    world.client.put_plan("pro", triggers={"more": NIGHTLY})
    world.advance(1)
    tenants[0].delete()
    world.advance("1m")
    assert world.table.all_keys("default#a") == []


@pytest.mark.parametrize("to", ["max", None])
def test_all_of_a_plans_tenants_can_be_moved(world, tenants, to):
    put(world, 9, name="max")
    assert world.client.move_tenants("pro", to=to).rollout.moving
    world.advance(1)
    with pytest.raises(Conflict, match="being moved"):
        world.client.move_tenants("max", to="pro")
    put(world, 2)
    world.before(writing("c"), lambda: put(world, 10, name="max"))
    world.advance(20)
    assert [each.get().plan for each in tenants] == [to] * 5
    assert editions(world) == ([10] * 5 if to else [])
    assert world.client.plan("max").tenants == (5 if to else 0)
    world.client.delete_plan("pro")
    assert [each.plan for each in world.table.records(Rollout)] == ["max"]


def test_a_worker_that_stalls_moves_nobody_once_the_move_has_ended(world, tenants):
    put(world, 7, "max")
    world.stall(writing("a"), 100)
    world.client.move_tenants("pro", to="max")
    world.advance(90)
    assert world.tenant("a").get().plan == "max"
    world.tenant("a").update(plan="pro")
    world.advance(30)
    assert world.tenant("a").get().plan == "pro"


def test_a_move_to_a_plan_that_has_gone_says_so_and_leaves_the_tenants_whole(world, tenants):
    put(world, 9, name="max")
    world.client.move_tenants("pro", to="max")
    world.client.delete_plan("max")
    put(world, 2)
    world.advance(20)
    assert "none named 'max'" in world.client.plan("pro").rollout.failures[0].error
    assert editions(world) == [2] * 5


def test_a_damaged_plan_changes_no_tenant_until_it_is_written_again(world, tenants):
    put(world, 2)
    damage(world, Plan.key_for(Plan.partition("default"), "pro"))
    world.advance(20)
    assert editions(world) == [1] * 5
    put(world, 3)
    world.advance(20)
    assert editions(world) == [3] * 5


def test_one_view_shows_what_became_of_a_trigger_for_each_tenant(world, tenants, monkeypatch):
    monkeypatch.setattr("tickgate.api.plans.showing.TENANTS_A_PAGE", 2)
    assert world.client.plan_trigger("pro", "n").counts["none"] == 5
    tenants[1].update_trigger("n", data={"aborts": True})
    tenants[2].update(limits={"concurrency": 0})
    tenants[3].pause()
    tenants[4].update_trigger("n", misfire="skip")
    tenants[4].pause_trigger("n")
    world.advance("3h")
    tenants[4].resume_trigger("n")
    world.advance(5)
    view = world.client.plan_trigger("pro", "n")
    assert +Counter(view.counts) == {"succeeded": 1, "failed": 1, "waiting": 2, "skipped": 1}
    reasons = [None, "aborted", None, "paused", "misfire"]
    assert [each.reason for each in view.items] == reasons
    (failed,) = world.client.plan_trigger("pro", "n", outcome="failed").items
    assert (failed.tenant, failed.detached) == ("b", True)
    assert tenants[1].run(failed.run).state == "failed"
