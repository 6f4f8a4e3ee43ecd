"""A calendar cannot be deleted while a trigger uses it."""

from dataclasses import replace

import pytest

from tests.world.work import work
from tickgate import Every
from tickgate.base.times import EPOCH
from tickgate.errors import Conflict
from tickgate.records import SYSTEM, Calendar, Draft, Heartbeat, Trigger


@pytest.fixture
def acme(world, acme):
    world.advance(1)
    acme.put_calendar("off")
    return acme


def hourly(name, **options):
    return {"name": name, "job": "work", "schedule": Every("1h"), **options}


def test_neither_answer_reads_every_trigger(world, acme):
    acme.put_calendar("other")
    users = [hourly(name, calendar="off") for name in "xyz"]
    acme.schedule_many([*(hourly(f"t{n}") for n in range(60)), *users])
    with world.counting() as requests, pytest.raises(Conflict, match=r"3 trigger\(s\) use"):
        acme.delete_calendar("off")
    assert [each.body["Limit"] for each in requests if each.operation == "Query"] == [50]
    acme.unschedule("x")
    acme.update_trigger("y", calendar=None)
    acme.update_trigger("z", calendar="other")
    with world.counting() as requests:
        acme.delete_calendar("off")
    assert not [each for each in requests if each.operation == "Query"]


def test_a_trigger_that_takes_it_up_just_then_keeps_it(world, acme):
    def use():
        acme.schedule("t", work, Every("1h"), calendar="off")

    world.before(lambda request: request.writes(Calendar, "Delete"), use)
    with pytest.raises(Conflict, match="trigger 't' uses"):
        acme.delete_calendar("off")


@pytest.mark.parametrize("written", ["before the upgrade", "during a rollback"])
def test_a_trigger_that_release_0_1_0_wrote_keeps_it_too(world, acme, written):
    acme.schedule("t", work, Every("1h"))
    world.advance("2m")
    (trigger,), (calendar,) = world.table.records(Trigger), world.table.records(Calendar)
    trigger.spec = trigger.spec.model_copy(update={"calendar": "off"})
    if written == "before the upgrade":
        dropped = replace(calendar, counted_since=EPOCH)
    else:
        dropped = replace(world.engine.store.get(Heartbeat, SYSTEM), upgrade_from="")
    assert world.engine.commit(Draft().put(trigger, dropped))
    for _ in ("until the next tick", "and after it"):
        world.engine.system.forget()
        with pytest.raises(Conflict, match="trigger 't' uses"):
            acme.delete_calendar("off")
        world.tick()
        world.advance(10)
    acme.unschedule("t")
    acme.delete_calendar("off")
    acme.put_calendar("off")
    acme.schedule("t", work, Every("1h"), calendar="off")
    with pytest.raises(Conflict):
        acme.delete_calendar("off")


def test_it_can_go_once_a_damaged_trigger_that_used_it_has(world, acme):
    acme.schedule("t", work, Every("1h"), calendar="off")
    key = Trigger.key_for("default#acme", "t")
    world.table.write(key, world.table.raw(*key) | {"body": {"S": "{"}})
    acme.unschedule("t")
    acme.delete_calendar("off")
    assert not list(acme.calendars())
