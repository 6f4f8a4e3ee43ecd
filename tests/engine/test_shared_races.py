"""A shared limit under races and damage: never one too many, and its capacity always comes back."""

import pytest

from tests.world.staging import finish, lose_reply, show_last
from tests.world.work import both, call, peak, query, work
from tickgate.base.times import MINUTE, SECOND
from tickgate.records import Ask, LimitState, Permit, Share, Slot, Tenant, messages
from tickgate.records.shared import limit_partition

DB = limit_partition("default", "db")


def grant(request):
    return request.writes(LimitState) and request.writes(Slot)


def enqueue(world, tenant, job, count=1):
    (client := world.client.tenant(tenant)).onboard(queue="pooled")
    return client.enqueue_many([job] * count)[-1]


def state_of(world, run):
    return world.client.tenant(run.tenant).run(run).state


def damage(world, kind, pk=DB):
    keys = [key for key in world.table.all_keys(pk) if key.sk.split("#")[0] == kind.KIND]
    assert keys
    for key in keys:
        raw = world.table.raw(*key)
        raw.pop("packed", None)
        world.table.write(key, raw | {"body": {"S": "{damaged"}})


@pytest.fixture
def db(world):
    world.client.put_shared_limit("db", concurrency=1)
    world.advance(1)


def test_of_two_rounds_that_see_one_free_permit_the_second_loses(world, db):
    def by_db(request):
        return any(verb == "Delete" and key.pk == DB for verb, key, _ in request.actions)

    world.client.put_shared_limit("vendor", rate={"count": 9, "per": 1})
    world.stall(by_db, 3)
    world.stall(by_db, 3)
    enqueue(world, "a", query.bind(seconds=10))
    world.advance(1)
    enqueue(world, "b", both.bind(seconds=10))  # The vendor's round admits it.
    world.advance("1m")
    assert (len(world.executions), peak(world.executions)) == (2, 1)


def test_a_round_that_read_a_limit_before_it_was_lowered_loses(world, db):
    world.stall(grant, 2)
    run = enqueue(world, "a", query)
    world.advance(1)
    world.holding = messages.Wake
    world.client.put_shared_limit("db", concurrency=0)
    world.advance(5)
    assert state_of(world, run) == "waiting"


def test_a_round_that_does_not_yet_see_a_permit_does_not_give_it_out_again(world, db):
    show_last(world, grant, Permit, seconds=2.5)
    enqueue(world, "a", query.bind(seconds=10))
    world.advance(1)
    enqueue(world, "b", query.bind(seconds=10))
    world.advance("1m")
    assert (len(world.executions), peak(world.executions)) == (2, 1)


def test_an_audit_that_does_not_yet_see_a_slot_leaves_its_permit(world, db):
    show_last(world, grant, Slot, seconds=14)
    enqueue(world, "a", query.bind(seconds=30))
    world.advance(11)
    enqueue(world, "b", query.bind(seconds=30))
    world.advance("3m")
    assert (len(world.executions), peak(world.executions)) == (2, 1)


def test_an_ask_that_shows_before_the_tenants_line_is_not_lost(world, db):
    def asks(request):
        return request.writes(Ask) and request.writes(Tenant)

    enqueue(world, "a", query)
    world.advance("2m")
    show_last(world, asks, Tenant, seconds=2.5)
    run = enqueue(world, "a", query)
    world.advance(0.5)
    world.mailbox.post(
        "wake", messages.Wake(pk=DB, at=world.now, keys=["ASK#a#db"]).model_dump_json(), world.now
    )
    world.advance("2m")
    assert state_of(world, run) == "succeeded"


@pytest.mark.parametrize("write", [grant, finish])
def test_a_write_that_is_sent_twice_counts_once(world, db, write):
    lose_reply(world, write, seconds=1)
    for tenant in "ab":
        enqueue(world, tenant, query.bind(seconds=2), 2)
    world.advance("3m")
    assert (len(world.executions), peak(world.executions)) == (4, 1)
    world.assert_settled()


@pytest.mark.parametrize("stop", ["pause", "cancel"])
def test_a_run_that_is_stopped_after_it_got_its_permit_gives_it_back(world, db, stop):
    world.holding = messages.Dispatch
    stopped = enqueue(world, "a", query)
    world.advance(1)
    run = enqueue(world, "b", query)
    world.tenant("a").pause() if stop == "pause" else world.tenant("a").cancel(stopped)
    world.release()
    world.advance(2)
    assert [each.run_id for each in world.executions] == [run.id]


def test_a_start_that_never_happened_spends_none_of_a_shared_rate(world):
    world.client.put_shared_limit("vendor", rate={"count": 1, "per": "1h"})
    world.holding = messages.Dispatch
    cancelled = enqueue(world, "a", call)
    world.advance(1)
    run = enqueue(world, "b", call)
    world.tenant("a").cancel(cancelled)
    world.release()
    world.advance(2)
    assert state_of(world, run) == "succeeded"


def test_starts_do_not_bunch_up_behind_a_slow_queue_under_a_shared_rate(world):
    world.client.put_shared_limit("vendor", rate={"count": 1, "per": 5})
    world.holding = messages.Dispatch
    for tenant in "abc":
        enqueue(world, tenant, call.bind(seconds=1))
    world.advance(8)
    world.release()
    world.advance(30)
    first, second, third = (each.started_at for each in world.executions)
    assert 5 * SECOND < second - first < 6 * SECOND
    assert 5 * SECOND < third - second < 6 * SECOND


def test_a_permit_comes_back_when_its_executor_dies(world, db):
    enqueue(world, "a", query.bind(seconds=20))
    world.advance(1)
    enqueue(world, "b", query.bind(seconds=1))
    world.clock.kill("dispatch")
    world.advance(13)
    assert [each.tenant for each in world.executions][:2] == ["a", "b"]
    assert peak(world.executions) == 1


def test_with_every_queue_purged_the_ticks_alone_bring_shared_limits_work_to_its_end(world, db):
    for tenant in "abc":
        enqueue(world, tenant, query.bind(seconds=5))
    for _ in range(20):
        world.purge_queues()
        world.advance(31)
    assert (len(world.executions), peak(world.executions)) == (3, 1)


def test_an_erased_tenants_permit_and_place_go_and_it_leaves_nothing_behind(world, db):
    enqueue(world, "holder", query.bind(seconds=600))
    world.advance(1)
    enqueue(world, "waiter", query)
    run = enqueue(world, "zed", query)
    world.advance(1)
    for tenant in ("waiter", "holder"):
        world.tenant(tenant).delete()
    world.advance(15)
    assert state_of(world, run) == "succeeded"
    world.advance("3m")
    assert {key.sk for key in world.table.all_keys(DB)} == {"STATE", "SHARE#zed#db"}
    world.assert_settled()


def test_a_permit_comes_back_from_a_tenant_that_can_no_longer_be_audited(world, db):
    enqueue(world, "a", query.bind(seconds=600))
    world.advance(1)
    run = enqueue(world, "b", query)
    damage(world, Tenant, "default#a")
    world.expected_errors = (Exception,)
    world.clock.kill("dispatch")
    world.advance(35)
    assert state_of(world, run) == "succeeded"


def test_a_slot_whose_permit_was_taken_back_launches_nothing(world, db):
    world.holding = messages.Dispatch
    enqueue(world, "a", query.bind(seconds=5))
    world.advance(1)
    enqueue(world, "b", query.bind(seconds=5))
    world.advance("6m")
    world.release()
    world.advance("1m")
    assert [each.tenant for each in world.executions] == ["b", "a"]
    assert peak(world.executions) == 1


def test_a_slot_that_is_sent_again_as_it_loses_its_permit_does_not_keep_it(world, db):
    world.holding = messages.Dispatch
    enqueue(world, "a", query.bind(seconds=5), 2)
    world.advance(1)
    world.holding = (messages.Dispatch, messages.Wake)
    world.advance("6m")
    world.holding = messages.Dispatch
    world.deliver(next(each for each in world.held if each.message.pk == DB))
    world.advance(1)
    world.release()
    world.advance("2m")
    assert (len(world.executions), peak(world.executions)) == (2, 1)


def test_a_start_that_beats_the_audit_keeps_its_permit(world, db):
    world.holding = messages.Dispatch
    enqueue(world, "a", query.bind(seconds=30))
    world.advance(1)
    enqueue(world, "b", query.bind(seconds=5))
    world.before(grant, lambda: (world.release(), world.clock.sleep(SECOND)))
    world.advance("8m")
    assert [each.tenant for each in world.executions] == ["a", "b"]
    assert peak(world.executions) == 1


def test_a_job_that_gains_a_shared_limit_is_not_launched_without_it(world, acme):
    acme.put_job("sync", {"type": "python", "job": "work"})
    world.holding = messages.Dispatch
    run = acme.enqueue("sync")
    world.advance(1)
    acme.put_job("sync", {"type": "python", "job": "work"}, shared_limits=["db"])
    world.release()
    world.advance(10)
    assert acme.run(run).reason == "shared_limit"
    acme.put_job("sync", {"type": "python", "job": "work"})
    world.advance(10)
    assert acme.run(run).state == "succeeded"


@pytest.mark.parametrize("kind", [LimitState, Permit, Share])
def test_a_damaged_item_of_the_limits_own_costs_neither_exactness_nor_a_run(world, db, kind):
    for tenant in "abc":
        enqueue(world, tenant, query.bind(seconds=25))
    world.advance(2)
    damage(world, kind)
    world.advance("4m")
    assert (len(world.executions), peak(world.executions)) == (3, 1)
    world.assert_settled()


def test_a_rate_whose_window_was_damaged_counts_as_spent(world):
    world.client.put_shared_limit("vendor", rate={"count": 2, "per": "2m"})
    enqueue(world, "a", call, 4)
    world.advance(5)
    damage(world, LimitState, limit_partition("default", "vendor"))
    world.advance("5m")
    starts = [each.started_at for each in world.executions]
    assert len(starts) == 4
    assert starts[2] - starts[1] > 2 * MINUTE


def test_a_damaged_tenant_at_the_front_holds_up_no_other(world):
    enqueue(world, "a", query)
    world.advance(1)
    run = enqueue(world, "b", query)
    world.advance(1)
    damage(world, Tenant, "default#a")
    world.client.put_shared_limit("db", concurrency=1)
    world.advance(1)
    assert state_of(world, run) == "succeeded"


def test_a_tenant_whose_writes_always_conflict_holds_up_no_other(world):
    stuck = enqueue(world, "a", query)
    world.advance(1)
    run = enqueue(world, "b", query)
    world.advance(1)
    world.table.locked.add(Tenant.key_for("default#a"))
    world.client.put_shared_limit("db", concurrency=2)
    world.advance(2)
    assert state_of(world, run) == "succeeded"
    world.table.locked.clear()
    world.advance(10)
    assert state_of(world, stuck) == "succeeded"


def test_a_run_that_needs_no_shared_limit_makes_no_request_for_one(world, db, acme):
    world.advance("3m")
    with world.counting() as requests:
        acme.enqueue(work)
        world.advance(15)
    assert not any("limit" in str(request.body) for request in requests if not request.actions)
    assert {key.pk for request in requests for _, key, _ in request.actions} == {"default#acme"}
