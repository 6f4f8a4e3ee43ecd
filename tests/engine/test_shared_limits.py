"""Limits across tenants: exact, fair by weight, and no dearer for a long line."""

from collections import Counter

import pytest

from tests.world.work import both, call, peak, query, work
from tickgate.base.times import MINUTE, SECOND


def backlog(world, tenant, job, count, **settings):
    client = world.client.tenant(tenant)
    client.onboard(queue="pooled", **settings)
    return client.enqueue_many([job] * count)


def slot_time(world, since, until):
    """Each tenant's part of it, in points."""
    held = Counter()
    for each in world.executions:
        overlap = min(each.ended_at, until) - max(each.started_at, since)
        held[each.tenant] += max(overlap / SECOND, 0)
    return {tenant: 100 * seconds / held.total() for tenant, seconds in held.items()}


def most_in_a_window(executions, per):
    starts = [each.started_at for each in executions]
    return max(sum(start <= other <= start + per for other in starts) for start in starts)


def test_many_tenants_reach_the_limit_and_never_pass_it(world):
    world.client.put_shared_limit("db", concurrency=5)
    for number in range(40):
        backlog(world, f"t{number}", query.bind(seconds=1), 2)
    world.advance(19)
    assert len(world.executions) == 80
    assert peak(world.executions) == 5
    assert len({each.tenant for each in world.executions[:40]}) == 40
    world.advance("3m")
    world.assert_settled()


@pytest.mark.parametrize("limit", [1, 4, 7])
@pytest.mark.parametrize("lengths", [(1, 1, 1), (2, 1, 0.5), (0.5, 1, 2)])
def test_slot_time_follows_the_weights_whatever_the_jobs_lengths(world, limit, lengths):
    world.client.put_shared_limit("db", concurrency=0)
    for weight, seconds in zip((1, 2, 4), lengths, strict=True):
        count = int(limit * weight / 7 * 45 / seconds) + 5
        backlog(world, f"w{weight}", query.bind(seconds=seconds), count, weight=weight)
    world.advance(10)
    world.client.put_shared_limit("db", concurrency=limit)
    began = world.now
    world.advance(30)
    fair = {f"w{weight}": 100 * weight / 7 for weight in (1, 2, 4)}
    assert slot_time(world, began, world.now) == pytest.approx(fair, abs=5)


def test_alone_a_tenant_has_everything_and_a_newcomer_has_the_next_free_slot(world):
    world.client.put_shared_limit("db", concurrency=4)
    backlog(world, "old", query.bind(seconds=20), 30, weight=100)
    world.advance(45)
    assert peak(world.executions) == 4
    backlog(world, "new", query.bind(seconds=1), 1)
    world.advance(20)
    freed = min(each.ended_at for each in world.executions[8:12])
    (newcomer,) = (each for each in world.executions if each.tenant == "new")
    assert newcomer.started_at - freed < SECOND


def test_what_a_tenant_had_while_alone_is_not_held_against_it(world):
    world.client.put_shared_limit("db", concurrency=2)
    backlog(world, "old", query.bind(seconds=300), 2)
    world.advance(295)
    for tenant in ("old", "new"):
        backlog(world, tenant, query.bind(seconds=1), 60)
    world.advance(20)
    began = world.now
    world.advance(20)
    assert slot_time(world, began, world.now) == pytest.approx({"old": 50, "new": 50}, abs=10)


def test_a_newcomer_is_owed_nothing_for_the_time_before_it_came(world):
    world.client.put_shared_limit("db", concurrency=2)
    backlog(world, "old", query.bind(seconds=2), 60)
    world.advance(30)
    backlog(world, "new", query.bind(seconds=2), 30)
    began = world.now
    world.advance(30)
    assert slot_time(world, began, world.now) == pytest.approx({"old": 50, "new": 50}, abs=10)


def test_tenants_with_long_attempts_do_not_hide_those_behind_them(world):
    world.client.put_shared_limit("db", concurrency=0)
    for number in range(25):
        backlog(world, f"slow{number}", query.bind(seconds=600), 2)
    for tenant in ("x", "y"):
        backlog(world, tenant, query.bind(seconds=2), 30, weight=2)
    world.advance(1)
    world.client.put_shared_limit("db", concurrency=26)
    world.advance(50)
    started = Counter(each.tenant for each in world.executions)
    assert min(started["x"], started["y"]) >= 10


def test_what_a_tenants_own_limit_leaves_unused_goes_to_the_others(world):
    world.client.put_shared_limit("db", concurrency=4)
    backlog(world, "heavy", query.bind(seconds=1), 30, weight=100, limits={"concurrency": 1})
    backlog(world, "light", query.bind(seconds=1), 75)
    world.advance(20)
    started = Counter(each.tenant for each in world.executions)
    assert started["heavy"] >= 12
    assert started.total() >= 72


def test_a_rate_is_never_passed_and_is_nearly_all_used_and_shared_by_weight(world):
    world.client.put_shared_limit("vendor", rate={"count": 0, "per": "1m"})
    for weight in (1, 2, 4):
        backlog(world, f"w{weight}", call.bind(seconds=1), 40 * weight, weight=weight)
    world.advance(5)
    world.client.put_shared_limit("vendor", rate={"count": 70, "per": "1m"})
    world.advance(3 * 60)
    assert most_in_a_window(world.executions, MINUTE) == 70
    started = Counter(each.tenant for each in world.executions)
    assert started == pytest.approx({"w1": 30, "w2": 60, "w4": 120}, abs=3)


def test_one_limit_may_have_both_a_concurrency_and_a_rate(world):
    world.client.put_shared_limit("db", concurrency=2, rate={"count": 5, "per": 20})
    for tenant in "abc":
        backlog(world, tenant, query.bind(seconds=2), 5)
    world.advance(55)
    assert len(world.executions) == 15
    assert (peak(world.executions), most_in_a_window(world.executions, 20 * SECOND)) == (2, 5)


def test_a_job_under_two_limits_passes_both_and_holds_up_neither(world):
    world.client.put_shared_limit("db", concurrency=0)
    world.client.put_shared_limit("vendor", rate={"count": 6, "per": 10})
    for number in range(20):
        backlog(world, f"t{number}", both.bind(seconds=1), 1)
    backlog(world, "caller", call, 6)
    world.advance(3)
    assert [each.job for each in world.executions] == ["call"] * 6
    world.client.put_shared_limit("db", concurrency=2)
    world.advance(50)
    assert len(world.executions) == 26
    assert (peak(world.executions), most_in_a_window(world.executions, 10 * SECOND)) == (2, 6)
    world.advance("3m")
    world.assert_settled()


def test_a_job_under_two_limits_that_others_keep_full_does_not_starve(world):
    world.client.put_shared_limit("db", concurrency=1)
    world.client.put_shared_limit("vendor", rate={"count": 2, "per": 5})
    backlog(world, "querier", query.bind(seconds=1.7), 60)
    backlog(world, "caller", call, 60)
    world.advance(3)
    backlog(world, "needy", both.bind(seconds=1), 5)
    world.advance(60)
    started = Counter(each.tenant for each in world.executions)
    assert started["needy"] == 5
    assert min(started["querier"], started["caller"]) > 15


def test_a_rate_keeps_no_room_for_a_run_that_its_other_limit_will_hold_for_long(world):
    world.client.put_shared_limit("db", concurrency=5, rate={"count": 1, "per": "1h"})
    world.client.put_shared_limit("vendor", rate={"count": 1, "per": 2})
    backlog(world, "needy", both, 2)
    world.advance(3)
    backlog(world, "caller", call, 10)
    world.advance(30)
    assert len(world.executions) == 11


def test_a_rate_that_is_deleted_and_made_again_remembers_its_starts(world):
    world.client.put_shared_limit("vendor", rate={"count": 2, "per": "1h"})
    backlog(world, "acme", call, 4)
    world.advance(0.2)
    world.client.delete_shared_limit("vendor")
    world.advance(5)
    world.client.put_shared_limit("vendor", rate={"count": 2, "per": "1h"})
    world.advance(30)
    assert len(world.executions) == 2


def test_a_full_shared_limit_holds_up_no_other_work_of_the_tenant(world):
    world.client.put_shared_limit("db", concurrency=0)
    held = backlog(world, "acme", query, 40, limits={"concurrency": 1})
    world.advance(5)
    free = world.tenant().enqueue(work)
    world.advance(1)
    assert world.tenant().run(free).state == "succeeded"
    run = world.tenant().run(held[0])
    assert (run.state, run.reason, run.shared_limit) == ("waiting", "shared_limit", "db")


def test_a_tenant_that_is_always_full_of_later_work_still_takes_its_turn(world):
    world.client.put_shared_limit("db", concurrency=1)
    backlog(world, "rival", query.bind(seconds=1.3), 60)
    world.advance(1)
    (run,) = backlog(world, "acme", query, 1, limits={"concurrency": 1})
    backlog(world, "acme", work.bind(seconds=3), 30)
    world.advance(10)
    assert world.tenant().run(run).state == "succeeded"


def test_a_limit_that_does_not_exist_holds_the_run_and_says_so(world, acme):
    run = acme.enqueue(query)
    world.advance("5m")
    assert acme.run(run).shared_limit_error == "shared limit 'db' does not exist"
    world.client.put_shared_limit("db", concurrency=1)
    world.advance(1)
    assert acme.run(run).state == "succeeded"


def test_a_limit_that_is_lowered_or_made_again_counts_what_is_running(world):
    world.client.put_shared_limit("db", concurrency=3)
    backlog(world, "acme", query.bind(seconds=30), 6)
    world.advance(5)
    world.client.delete_shared_limit("db")
    world.advance(5)
    world.client.put_shared_limit("db", concurrency=2)
    world.advance("2m")
    assert len(world.executions) == 6
    assert peak(world.executions[2:]) == 2
    assert world.executions[3].started_at >= world.executions[1].ended_at


def test_a_long_line_of_tenants_costs_no_more_than_a_short_one(world):
    def requests_a_minute(tenants):
        world.client.put_shared_limit("db", concurrency=0)
        for number in tenants:
            backlog(world, f"t{number}", query.bind(seconds=20), 3)
        world.advance("4m")
        world.client.put_shared_limit("db", concurrency=2)
        world.advance(15)
        with world.counting() as requests:
            world.advance("1m")
        return len(requests)

    few = requests_a_minute(range(20))
    assert requests_a_minute(range(20, 220)) <= few * 1.05
