"""Work that nothing holds starts, whatever users have done to it meanwhile."""

from collections import Counter

import pytest

from tests.world import staging
from tests.world.work import once, peak, report, work
from tickgate import At, Cron, Every, Jobs, Retry
from tickgate.base.times import HOUR, MINUTE, SECOND
from tickgate.engine.planning.tick import tick
from tickgate.records import EndedPause, Run, Slot, Trigger, Wait, messages

PK = "default#acme"
PYTHON = {"type": "python", "job": "work"}


def deploy(world, remove=(), **options):
    """New code, in which each named job has these options."""
    for name in remove:
        del world.worker.jobs[name]
    for name, each in options.items():
        world.worker.jobs[name] = Jobs().job(name, **each)(work.function)
    world.publish()


def damage(world, key):
    raw = world.table.raw(*key)
    raw.pop("packed", None)
    world.table.write(None, raw | {"body": {"S": "{"}})


@pytest.mark.parametrize("ends_after", [5, 1000], ids=["ended", "blocked"])
def test_a_trigger_catches_up_behind_a_run_that_was_retried(world, acme, ends_after):
    end = world.now + ends_after * MINUTE
    acme.schedule("t", once.bind(fails=1), Every(60), overlap="buffer_all", end_at=end)
    world.advance(61)
    acme.update(limits={"concurrency": 0})
    acme.retry(next(acme.runs()))
    world.advance("15m")
    acme.update(limits={"concurrency": 1})
    world.advance(10)
    assert len({each.scheduled_for for each in world.executions}) == min(ends_after, 16)


def test_a_retried_run_passes_its_triggers_pause_and_goes_with_its_trigger(world, acme):
    acme.schedule("t", once.bind(fails=9), At(world.now))
    world.advance(1)
    (run,) = acme.runs()
    acme.pause_trigger("t")
    acme.retry(run)
    world.advance(1)
    acme.retry(run)
    acme.unschedule("t")
    assert (len(world.executions), acme.run(run).reason) == (2, "trigger_deleted")
    acme.retry(run)
    world.advance(1)
    assert len(world.executions) == 3


@pytest.mark.parametrize(("count", "deleted"), [(50, 25), (32, 5), (100, 70)])
def test_booked_triggers_with_two_claims_fire_after_some_are_deleted(world, count, deleted):
    acme = world.tenant(concurrency=100, groups={"g": 100})
    acme.put_job("both", PYTHON, group="g", concurrency=100)
    item = {"job": "both", "schedule": Cron("0 * * * *")}
    acme.schedule_many({"name": f"t{n}", **item} for n in range(count))
    world.advance("61m")
    for n in range(deleted):
        acme.unschedule(f"t{n * count // deleted}")
    world.executions.clear()
    world.advance("1h")
    assert len(world.executions) == count - deleted
    assert not world.faults


def test_a_full_batch_with_two_claims_and_keys_is_recovered(world):
    acme = world.tenant(concurrency=50, groups={"g": 50})
    acme.put_job("both", PYTHON, group="g", concurrency=50, data={"seconds": 0.01})
    world.batch("work", 25)
    acme.enqueue_many(["both"] * 25, key="k")
    world.advance(0.05)
    world.clock.kill("dispatch")
    world.advance(20)
    world.assert_runs("acme", count=25)


def test_a_run_that_waits_for_a_renamed_job_follows_its_trigger(world, acme):
    start = world.now
    acme.schedule("t", work.bind(old=1), Cron("0 * * * *"))
    deploy(world, remove=["work"], renamed={})
    world.advance("3h30m")
    assert {run.reason for run in acme.runs()} == {"job_missing", "overlap"}
    acme.update_trigger("t", job="renamed", data={"old": None, "new": 1})
    world.advance(1)
    assert [(each.job, each.data) for each in world.executions] == [("renamed", {"new": 1})] * 2
    world.advance("30m")
    assert world.executions[-1].started_at < start + 4 * HOUR + SECOND


def test_a_run_that_allow_no_longer_lists_follows_its_trigger(world, acme):
    acme.update(allow={"jobs": ["once", "work"]})
    theirs = world.client_for(acme.create_key("operator").key).tenant("acme")
    theirs.schedule("t", "once", At(world.now + SECOND))
    acme.update(allow={"jobs": ["work"]})
    world.advance("3h")
    theirs.update_trigger("t", job="work")
    world.advance(1)
    assert [each.job for each in world.executions] == ["work"]


@pytest.mark.parametrize("how", ["stored", "deleted", "hidden", "deployed"])
def test_a_run_that_a_group_holds_starts_when_its_job_leaves_the_group(world, how):
    acme = world.tenant(groups={"reports": 0})
    acme.put_job("stays", PYTHON, group="reports")
    job = "work" if how in ("stored", "deleted") else "report"
    if job == "work":
        acme.put_job(job, PYTHON, group="reports")
    acme.enqueue_many(["stays"] * 40)
    acme.enqueue(job)
    world.advance("1h")
    if how == "deleted":
        acme.delete_job(job)
    elif how == "deployed":
        deploy(world, report={})
    else:
        acme.put_job(job, PYTHON)
    world.advance(10)
    assert [each.job for each in world.executions] == [job]
    assert {run.reason for run in acme.runs(state="waiting")} == {"group_limit"}


def test_an_urgent_run_takes_the_next_free_slot_however_many_lines_there_are(world):
    acme = world.tenant(concurrency=20)
    for n in range(30):
        acme.put_job(f"j{n}", PYTHON, concurrency=1, data={"seconds": 1 + n / 30})
        acme.enqueue_many([f"j{n}"] * 4)
    world.advance(1.5)
    before = len(world.executions)
    acme.enqueue(work, priority=1000)
    world.advance(1)
    assert world.executions[before].job == "work"


def test_lines_are_served_oldest_first_across_all_of_them(world):
    acme = world.tenant(concurrency=30, groups={f"g{n}": 0 for n in range(30)})
    for n in range(30):
        acme.put_job(f"j{n}", PYTHON, group=f"g{n}", data={"seconds": 1})
    runs = [acme.enqueue(f"j{n * 7 % 30}") for n in range(60)]
    world.advance("2m")
    acme.update(limits={"concurrency": 1, "groups": None})
    world.advance("2m")
    assert [each.run_id for each in world.executions] == [run.id for run in runs]


@pytest.mark.parametrize("notice", [10, 600], ids=["a wake each", "from the tick"])
def test_a_flood_starts_in_order_of_priority_and_again_once_it_is_booked(world, notice):
    acme = world.tenant(concurrency=1)
    item = {"job": "work", "schedule": Every("1h"), "start_at": world.now + notice * SECOND}
    priorities = [1000 if n % 25 == 24 else -(n % 2) for n in range(75)]
    for n, priority in enumerate(priorities):
        acme.schedule(f"t{n}", priority=priority, **item)
    for _ in range(2):
        world.advance("1h")
        started = [priorities[int(each.trigger[1:])] for each in world.executions]
        assert started == sorted(priorities, reverse=True)
        world.executions.clear()


def test_delayed_runs_that_are_due_together_start_in_order_of_priority(world):
    acme, at = world.tenant(concurrency=1), world.now + MINUTE
    for n in range(60):
        acme.enqueue(work.bind(n=n), at=at, priority=n)
    world.advance("2m")
    assert [each.data["n"] for each in world.executions] == list(reversed(range(60)))


def test_slots_whose_runs_are_damaged_are_freed(world, acme):
    world.holding = messages.Dispatch
    runs = [acme.enqueue(work) for _ in range(12)]
    world.advance(1)
    for run in runs[:10]:
        damage(world, Run.key_for(PK, run.id))
    world.release()
    world.advance("3m")
    assert len(world.executions) == 2
    world.assert_settled()


def test_slots_of_a_later_releases_runs_do_not_keep_another_from_being_mended(world):
    acme = world.tenant(concurrency=12)
    world.holding = messages.Dispatch
    runs = [acme.enqueue(work) for _ in range(12)]
    world.advance(1)
    for run in runs[:11]:
        world.table.write(None, world.table.raw(PK, f"RUN#{run.id}") | {"format": {"N": "2"}})
    world.holding = ()
    world.advance("1m")
    assert (len(world.executions), len(world.table.records(Slot))) == (1, 11)


def test_a_damaged_slot_is_dropped_with_its_seat_and_its_run_recovered(world):
    acme = world.tenant(groups={"reports": 1})
    runs = [acme.enqueue(report.bind(seconds=5)) for _ in range(2)]
    world.advance(1)
    world.clock.kill("dispatch")
    damage(world, Slot.key_for(PK, "0"))
    world.advance("3m")
    assert {acme.run(run).state for run in runs} == {"succeeded"}
    assert peak(world.executions) == 1
    world.assert_settled()


def test_a_run_whose_place_in_line_is_damaged_still_has_its_turn(world):
    acme = world.tenant(concurrency=0)
    runs = [acme.enqueue(work) for _ in range(3)]
    world.advance(1)
    damage(world, world.table.records(Wait)[0].key)
    acme.update(limits={"concurrency": 1})
    world.advance(5)
    assert [each.run_id for each in world.executions] == [run.id for run in runs]


@pytest.mark.parametrize("how", ["replace", "delete"])
def test_the_buffered_runs_of_a_damaged_trigger_end_when_it_goes(world, acme, how):
    acme.schedule("t", work.bind(seconds=60), Every(10), overlap="buffer_all")
    world.advance(45)
    damage(world, Trigger.key_for(PK, "t"))
    if how == "replace":
        acme.schedule("t", work, Every("1d"))
    else:
        acme.unschedule("t")
    world.advance("2m")
    assert Counter(run.state for run in acme.runs()) == {"succeeded": 1, "cancelled": 3}
    world.assert_settled()


def test_a_blocked_trigger_goes_on_when_the_run_that_it_waits_for_is_damaged(world):
    acme = world.tenant(concurrency=0)
    acme.schedule("t", work, Every(60), overlap="buffer_all", end_at=world.now + 15 * MINUTE)
    world.advance("20m")
    damage(world, Run.key_for(PK, list(acme.runs())[-1].id))
    acme.update(limits={"concurrency": 1})
    world.advance("1m")
    assert len(world.executions) == 14


@pytest.mark.parametrize("kind", ["JOB", "CALENDAR"])
def test_a_trigger_shows_a_damaged_definition_and_fires_once_that_is_replaced(world, acme, kind):
    def define():
        acme.put_job("x", PYTHON)
        acme.put_calendar("x")

    define()
    acme.schedule("t", "x", At(world.now + MINUTE), calendar="x")
    damage(world, (PK, f"{kind}#x"))
    world.advance("2m")
    assert not world.executions
    assert kind == "JOB" or acme.trigger("t").state == "error"
    define()
    world.advance("2m")
    assert len(world.executions) == 1


def test_a_job_that_the_manifest_lists_and_no_executor_has_fails_after_a_day(world, acme):
    patient = Jobs().job("patient", retry=Retry(attempts=1))(work.function)
    run = acme.enqueue(patient)
    del world.worker.jobs["patient"]
    with world.counting() as requests:
        world.advance("1h")
    assert acme.run(run).reason == "job_missing" and len(requests) < 1500
    world.advance("24h")
    assert (acme.run(run).state, acme.run(run).attempts) == ("failed", [])


@pytest.mark.parametrize("level", ["trigger", "tenant"])
def test_resuming_again_and_again_adds_nothing_to_the_tick(world, acme, level):
    def cost_of_a_tick():
        with world.counting() as requests:
            tick(world.engine)
            world.advance(5)
        return len(requests)

    acme.schedule("t", work, Every("1d"))
    world.advance(1)
    before = cost_of_a_tick()
    for _ in range(50):
        acme.pause_trigger("t") if level == "trigger" else acme.pause()
        acme.resume_trigger("t") if level == "trigger" else acme.resume()
    assert cost_of_a_tick() == before


def test_wakes_die_out_after_a_held_trigger_is_moved_to_a_later_day(world, acme):
    acme.put_calendar("off")
    acme.schedule("t", work, Cron("0 1 * * *"), calendar="off")
    acme.pause()
    world.advance("2h")
    acme.put_calendar("off", dates=["2030-01-07"])
    acme.update(timezone="America/Lima")
    acme.resume()
    world.advance("1h")
    assert not world.mailbox and not world.table.records(EndedPause)
    world.advance("28h")
    assert [f"{each.started_at:%d %H}" for each in world.executions] == ["08 06"]


def test_a_run_is_not_set_aside_for_losing_to_a_half_visible_transaction(world):
    acme = world.tenant()
    acme.schedule("hourly", work.bind(seconds=4), Cron("0 * * * *"))
    staging.show_last(world, staging.claim, Slot, 2.9)
    world.advance(HOUR + SECOND / 10)

    run = acme.enqueue(work)
    world.advance("6s")

    assert (acme.run(run.id).state, world.faults) == ("succeeded", [])


def test_a_run_that_is_damaged_as_it_runs_does_not_strand_the_one_behind_it(world, acme):
    end = world.now + 12 * SECOND
    acme.schedule("t", work.bind(seconds=8), Every(5), end_at=end)
    world.advance(11)
    damage(world, Run.key_for("default#acme", world.executions[0].run_id))
    world.advance("5m")
    assert len(world.executions) == 2
