"""Exact limits, and work that waits its turn."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.world.work import peak, report, serial, work
from tickgate import At, Every
from tickgate.base.times import EPOCH, HOUR, MINUTE, SECOND
from tickgate.models import Limits, Rate, Stamp, TenantSpec
from tickgate.policy import limits, rates
from tickgate.records import Tenant, messages


def most_in_a_window(times, length):
    return max(sum(start <= other <= start + length for other in times) for start in times)


def test_a_limit_is_reached_and_never_passed(world):
    acme = world.tenant(concurrency=3)
    runs = [acme.enqueue(work.bind(seconds=1 + n % 3)) for n in range(30)]
    world.advance(0.9)
    usage = acme.get().usage
    assert (usage.limit, usage.in_flight, usage.waiting) == (3, 3, 27)
    assert 0.8 < usage.oldest_wait <= 0.9
    assert {run.reason for run in acme.runs(state="waiting")} == {"concurrency_limit"}
    world.advance(25)
    assert peak(world.executions) == 3
    assert sorted(each.run_id for each in world.executions) == [run.id for run in runs]


def test_retries_recoveries_manual_runs_and_backfills_pass_the_same_gate(world):
    acme = world.tenant(concurrency=2, rate={"count": 5, "per": 10})
    start = world.now
    acme.schedule(
        "t", work.bind(seconds=2), Every(10), start_at=start - MINUTE, end_at=start + MINUTE
    )
    acme.backfill("t", start - MINUTE, start)
    for _ in range(3):
        acme.run_now("t")
        acme.enqueue(work.bind(seconds=2, fails=1))
        acme.enqueue(work.bind(seconds=2, crashes=1))
    world.advance("5m")
    assert {run.state for run in acme.runs()} == {"succeeded"}
    assert peak(world.executions) == 2
    assert most_in_a_window([each.started_at for each in world.executions], 10 * SECOND) == 5


def test_the_line_is_served_by_priority_and_then_oldest_first(world):
    acme = world.tenant(concurrency=0)
    for n, priority in enumerate([0, 5, 0, -1, 5, 1000]):
        acme.enqueue(work.bind(n=n, seconds=1), priority=priority)
    world.advance("1h")
    assert not world.executions and not world.mailbox
    acme.update(limits={"concurrency": 1})
    world.advance(10)
    assert [each.data["n"] for each in world.executions] == [5, 1, 4, 0, 2, 3]


def test_a_new_run_does_not_overtake_a_long_line(world):
    acme = world.tenant(concurrency=1)
    for n in range(12):
        acme.enqueue(work.bind(n=n, seconds=1))
        world.advance(0.25)
    world.advance(20)
    assert [each.data["n"] for each in world.executions] == list(range(12))


def test_triggers_due_together_start_by_priority(world):
    acme = world.tenant(concurrency=1)
    due = {"at": world.now + MINUTE}
    acme.schedule_many(
        {"name": f"t{n}", "job": "work", "schedule": due, "priority": n} for n in range(40)
    )
    world.advance("2m")
    assert [each.trigger for each in world.executions] == [f"t{n}" for n in reversed(range(40))]


def test_a_full_group_never_holds_up_the_tenants_other_work(world):
    acme = world.tenant(concurrency=3, groups={"reports": 1})
    for _ in range(40):
        acme.enqueue(report.bind(seconds=10))
    world.advance(2)
    other = acme.enqueue(work)
    world.advance(0.1)
    assert acme.run(other).state == "succeeded"
    assert {run.reason for run in acme.runs(state="waiting")} == {"group_limit"}
    world.advance("10m")
    assert peak([each for each in world.executions if each.job == "report"]) == 1
    world.assert_runs("acme", count=41)
    world.assert_settled()


def test_a_group_at_zero_holds_its_work_until_it_is_raised(world):
    acme = world.tenant(groups={"reports": 0})
    runs = [acme.enqueue(report.bind(seconds=5)) for _ in range(4)]
    world.advance("1d")
    assert {acme.run(run).state for run in runs} == {"waiting"}
    acme.update(limits={"groups": {"reports": 2}})
    world.advance(11)
    assert (len(world.executions), peak(world.executions)) == (4, 2)


def test_a_new_group_limit_counts_what_is_already_running(world, acme):
    for _ in range(2):
        acme.enqueue(report.bind(seconds=30))
    world.advance(1)
    acme.update(limits={"groups": {"reports": 2}})
    acme.enqueue(report.bind(seconds=1))
    world.advance(40)
    assert (len(world.executions), peak(world.executions)) == (3, 2)


def test_a_non_concurrent_job_never_overlaps_itself_across_its_triggers(world, acme):
    for name in "abc":
        acme.schedule(name, serial.bind(seconds=4), At(world.now + 5 * SECOND))
    world.advance(20)
    assert (len(world.executions), peak(world.executions)) == (3, 1)


def test_a_stored_job_can_have_both_a_group_and_a_limit_of_its_own(world):
    acme = world.tenant(groups={"reports": 3})
    acme.put_job("big", {"type": "python", "job": "report"}, concurrency=2, data={"seconds": 5})
    for _ in range(5):
        acme.enqueue("big")
        acme.enqueue(report.bind(seconds=5))
    world.advance(30)
    assert (len(world.executions), peak(world.executions)) == (10, 3)
    assert peak([each for each in world.executions if each.job == "big"]) == 2


def test_lowering_a_limit_lets_running_attempts_finish_and_admits_nothing_until_below_it(world):
    acme = world.tenant(concurrency=3)
    for seconds in (10, 20, 30, 1, 1):
        acme.enqueue(work.bind(seconds=seconds))
        world.advance(0.1)
    acme.update(limits={"concurrency": 1})
    world.advance(60)
    first, later = world.executions[:3], world.executions[3:]
    assert {each.outcome for each in world.executions} == {"succeeded"}
    assert later[0].started_at >= first[2].ended_at and peak(later) == 1


def test_work_held_by_a_limit_for_hours_does_not_misfire(world):
    acme = world.tenant(concurrency=0)
    acme.schedule(
        "t", work, Every("10m"), misfire="skip", overlap="buffer_all", end_at=world.now + 3 * HOUR
    )
    world.advance("4h")
    acme.update(limits={"concurrency": 5})
    world.advance("1m")
    world.assert_runs("acme", count=18)


def test_a_rate_held_line_says_why_and_sleeps_until_its_window_opens(world):
    acme = world.tenant(rate={"count": 3, "per": "1h"})
    for _ in range(7):
        acme.enqueue(work)
    world.advance("5m")
    assert [run.reason for run in acme.runs(state="waiting")] == ["rate_limit"] * 4
    with world.counting() as requests:
        world.advance("50m")
    assert not any("acme" in str(request.body) for request in requests)
    world.advance("66m")
    minutes = [
        round((each.started_at - world.executions[0].started_at) / MINUTE)
        for each in world.executions
    ]
    assert minutes == [0, 0, 0, 60, 60, 60, 120]


def test_a_slot_that_is_freed_unstarted_and_taken_again_in_one_round_counts_once(world):
    acme = world.tenant(rate={"count": 3, "per": "1h"})
    world.holding = messages.Dispatch
    acme.schedule("t", work, Every(3), overlap="cancel_previous", end_at=world.now + 6 * SECOND)
    world.advance(7)
    world.release()
    world.advance(1)
    for _ in range(3):
        acme.enqueue(work)
    world.advance(60)
    assert len(world.executions) == 3


def test_starts_do_not_bunch_up_behind_a_slow_queue(world):
    acme = world.tenant(rate={"count": 2, "per": 5})
    world.holding = messages.Dispatch
    for _ in range(6):
        acme.enqueue(work)
    world.advance(30)
    world.release()
    world.advance(30)
    assert len(world.executions) == 6
    assert most_in_a_window([each.started_at for each in world.executions], 5 * SECOND) == 2


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(1, 80), st.integers(1, 100), st.lists(st.floats(0, 3), min_size=100, max_size=200)
)
def test_no_window_holds_too_many_and_the_item_stays_small(count, per_s, gaps):
    limit, now, admitted = Rate(count=count, per=per_s), EPOCH + HOUR, []
    spec, stamp = TenantSpec(limits=Limits(rate=limit)), Stamp(key="k", admin=True, at=now)
    tenant = Tenant(pk="s#t", spec=spec, changed=stamp, incarnation="")
    for gap in gaps:
        now += gap * SECOND
        if limits.window_of(tenant).room(now) <= 0:
            opens_at = limits.window_of(tenant).opens_at(now)
            assert (
                opens_at <= admitted[-count] + limit.per * (1 + 1 / rates.ENTRIES) + 0.01 * SECOND
            )
            now = opens_at
        assert limits.window_of(tenant).room(now) > 0
        tenant.starting.append("0")
        limits.count_launch(tenant, "0", now, now)
        admitted.append(now)
        assert len(tenant.starts) <= rates.ENTRIES + 2
    assert most_in_a_window(admitted, limit.per) <= count


def test_one_tenants_flood_does_not_delay_another(world):
    flood, quiet = world.tenant("flood", concurrency=5), world.tenant("quiet")
    due = world.now + MINUTE
    item = {"job": "work", "schedule": {"at": due}, "misfire": "skip", "misfire_after": 1}
    flood.schedule_many({"name": f"t{n}", **item} for n in range(120))
    quiet.schedule("t", work, At(due + SECOND))
    world.advance("3m")
    (theirs,) = [each for each in world.executions if each.tenant == "quiet"]
    assert theirs.started_at - due < 1.1 * SECOND
    assert len({each.run_id for each in world.executions}) == len(world.executions) == 121


def test_slots_that_come_free_together_are_refilled_without_a_crowd_of_rounds(world):
    acme = world.tenant(concurrency=10)
    for _ in range(60):
        acme.enqueue(work.bind(seconds=1))
    world.advance(0.9)
    with world.counting() as requests:
        world.advance(6)
    assert len(world.executions) == 60
    assert len(requests) / 50 < 11
