"""What one tenant may do with its plan's triggers, jobs and calendars."""

import pytest

from tests.plans.shapes import LATER, MINUTELY, NIGHTLY, edition
from tests.world.work import work
from tickgate import Cron
from tickgate.errors import Conflict, Forbidden, NotFound
from tickgate.records import Replan

WRAPPER = {"target": {"type": "python", "job": "work"}}


def change(world, **plan):
    world.client.put_plan("pro", **plan)
    world.advance(10)
    assert world.client.plan("pro").rollout.state == "done"


@pytest.fixture
def acme(world, onboard):
    world.client.put_plan("pro", allow={"jobs": ["*"]}, triggers={"n": NIGHTLY})
    return onboard("acme", queue="pooled")


@pytest.fixture
def operator(world, acme):
    return world.client_for(acme.create_key("operator").key).tenant("acme")


def test_a_pause_survives_every_change_and_detaches_nothing(world, acme):
    acme.schedule("n", work, Cron("0 2 * * *"), paused=True)
    change(world, triggers={"n": LATER})
    trigger = acme.trigger("n")
    assert (trigger.state, trigger.detached, trigger.next_fire_at.hour) == ("paused", False, 4)


def test_a_trigger_that_starts_paused_stays_as_its_tenant_leaves_it(world, acme):
    change(world, triggers={"opt-in": NIGHTLY | {"paused": True}})
    assert acme.trigger("opt-in").paused
    acme.resume_trigger("opt-in")
    change(world, triggers={"opt-in": LATER | {"paused": True}})
    assert acme.trigger("opt-in").state == "active"


def test_an_admins_edit_detaches_until_it_is_reset(world, acme):
    assert not acme.schedule("n", work, Cron("0 2 * * *")).detached
    assert acme.update_trigger("n", priority=5).detached
    acme.update_trigger("n", priority=0)
    acme.pause_trigger("n")
    change(world, triggers={"n": LATER})
    trigger = acme.trigger("n")
    assert (trigger.plan, trigger.detached, trigger.next_fire_at.hour) == ("pro", True, 2)
    trigger = acme.reset_trigger("n")
    assert (trigger.detached, trigger.paused, trigger.next_fire_at.hour) == (False, True, 4)
    change(world, triggers={"n": edition(3)})
    assert acme.trigger("n").data == {"edition": 3}


def test_a_detached_trigger_becomes_the_tenants_own_when_the_plan_drops_it(world, acme):
    acme.update_trigger("n", priority=5)
    change(world)
    assert (acme.trigger("n").plan, acme.trigger("n").detached) == (None, False)
    with pytest.raises(Conflict, match="on no plan with a trigger 'n'"):
        acme.reset_trigger("n")
    acme.unschedule("n")


def test_a_name_that_is_taken_is_adopted_if_identical_and_otherwise_detached(world, acme, operator):
    before = operator.schedule("same", work, Cron("0 2 * * *"))
    operator.schedule("other", work, Cron("0 4 * * *"))
    change(world, allow={"jobs": ["*"]}, triggers={"same": NIGHTLY, "other": NIGHTLY})
    same, other = acme.trigger("same"), acme.trigger("other")
    assert (same.plan, same.detached, same.created_at) == ("pro", False, before.created_at)
    assert (other.plan, other.detached, other.next_fire_at.hour) == ("pro", True, 4)


def test_a_tenant_key_can_do_no_more_than_with_any_admins_trigger(acme, operator):
    for ask in (
        lambda: operator.update_trigger("n", priority=1),
        lambda: operator.pause_trigger("n"),
        lambda: operator.unschedule("n"),
        lambda: operator.reset_trigger("n"),
        lambda: operator.update(plan=None),
    ):
        with pytest.raises(Forbidden):
            ask()


def test_nothing_that_is_in_the_plan_can_be_deleted_for_one_tenant(world, acme):
    change(world, triggers={"n": NIGHTLY}, jobs={"n": WRAPPER}, calendars={"n": {}})
    for delete in (acme.unschedule, acme.delete_job, acme.delete_calendar):
        with pytest.raises(Conflict, match="is in plan 'pro'"):
            delete("n")


def test_jobs_and_calendars_are_detached_and_reset_like_triggers(world, acme):
    change(world, jobs={"j": WRAPPER}, calendars={"c": {}})
    acme.put_job("j", WRAPPER["target"], timeout=5)
    assert acme.put_calendar("c", cron="* * 1 * *").detached
    change(world, jobs={"j": WRAPPER | {"timeout": 9}}, calendars={"c": {"cron": "* * 2 * *"}})
    assert (acme.job("j").timeout.seconds, acme.calendar("c").cron) == (5, "* * 1 * *")
    assert acme.reset_job("j").timeout.seconds == 9
    assert acme.reset_calendar("c").cron == "* * 2 * *"


def test_a_tenant_keys_job_never_takes_over_the_plans_trigger(world, acme, operator):
    operator.put_job("j", {"type": "python", "job": "work"}, data={"mine": 1})
    change(world, jobs={"j": WRAPPER}, triggers={"t": NIGHTLY | {"job": "j"}})
    assert "jobs.j: a tenant key wrote" in acme.get().plan_error
    assert not list(acme.triggers())
    acme.reset_job("j")
    assert (acme.trigger("t").plan, acme.get().plan_error) == ("pro", None)


def test_a_plans_calendar_moves_its_triggers_without_a_walk_through_the_others(world, acme):
    plan = {"triggers": {"n": NIGHTLY | {"calendar": "c"}}}
    change(world, **plan, calendars={"c": {"dates": ["2030-01-07"]}})
    assert acme.trigger("n").next_fire_at.day == 8
    with world.counting() as requests:
        change(world, **plan, calendars={"c": {}})
    assert acme.trigger("n").next_fire_at.day == 7
    assert not any(request.writes(Replan) for request in requests)
    acme.schedule("own", work, Cron("0 2 * * *"), calendar="c")
    change(world, **plan, calendars={"c": {"dates": ["2030-01-07"]}})
    assert [each.next_fire_at.day for each in acme.triggers()] == [8, 8]


def test_a_calendar_leaves_with_the_plan_unless_the_tenant_uses_it(world, acme):
    triggers = {name: NIGHTLY | {"calendar": name} for name in ("kept", "gone")}
    change(world, triggers=triggers, calendars={"kept": {}, "gone": {}})
    acme.schedule("own", work, Cron("0 2 * * *"), calendar="kept")
    change(world)
    assert [(each.name, each.plan) for each in acme.calendars()] == [("kept", None)]


def test_changing_plan_swaps_triggers_and_edits_those_in_both(world, acme):
    change(world, triggers={"old": MINUTELY, "both": MINUTELY}, limits={"concurrency": 0})
    world.advance("1m")
    acme.pause_trigger("both")
    room = {"concurrency": 0, "triggers": 2}
    world.client.put_plan("max", triggers={"both": LATER, "new": NIGHTLY}, limits=room)
    assert acme.update(plan="max").plan_error is None
    both, new = acme.triggers()
    assert (both.plan, both.paused, both.schedule.cron) == ("max", True, "0 4 * * *")
    assert (new.name, acme.get().usage.triggers) == ("new", 2)
    assert {run.trigger: run.state for run in acme.runs()} == {
        "old": "cancelled",
        "both": "waiting",
    }
    assert [(each.name, each.tenants) for each in world.client.plans()] == [("max", 1), ("pro", 0)]
    acme.update(plan=None)
    with pytest.raises(NotFound):
        acme.trigger("both")


def test_a_trigger_that_leaves_the_plan_takes_all_its_runs_out_of_line(world, acme):
    change(world, triggers={"n": MINUTELY | {"overlap": "allow"}}, limits={"concurrency": 0})
    world.advance("3m")
    change(world, limits={"concurrency": 0})
    assert [run.reason for run in acme.runs()] == ["trigger_deleted"] * 3


def test_the_largest_plan_arrives_and_leaves_in_several_transactions(world, acme):
    world.client.put_plan(
        "max",
        jobs={f"j{n}": WRAPPER for n in range(20)},
        calendars={f"c{n}": {} for n in range(20)},
        triggers={
            f"t{n}": edition("x" * 2000) | {"job": f"j{n % 20}", "calendar": f"c{n % 20}"}
            for n in range(50)
        },
    )
    assert acme.update(plan="max").usage.triggers == 50
    assert acme.update(plan=None).usage.triggers == 0
    assert not [*acme.jobs(), *acme.calendars()]


def test_a_trigger_that_cannot_follow_the_plan_keeps_the_job_that_it_had(world, acme):
    change(world, jobs={"old": WRAPPER}, triggers={"n": NIGHTLY | {"job": "old"}})
    acme.update(limits={"min_interval": "1h"})
    change(world, triggers={"n": MINUTELY})
    assert acme.trigger("n").state == "active"
    acme.update(limits=None)
    assert not list(acme.jobs())


def test_a_schedule_that_has_ended_troubles_neither_the_plan_nor_a_later_tenant(world, onboard):
    plan = {"triggers": {"n": NIGHTLY | {"end_at": "2030-01-07T03:00:00Z"}}}
    first = world.client.put_plan("pro", **plan)
    world.advance("2d")
    assert world.client.put_plan("pro", **plan).etag == first.etag
    assert onboard("late").trigger("n").state == "finished"
