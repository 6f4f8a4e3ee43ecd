"""`concurrency_by`: a limit for each value of one field, however many values there are."""

import uuid

import pytest

from tests.world.work import keyed, peak
from tickgate import Jobs
from tickgate.errors import Invalid
from tickgate.policy.limits import SPARE_LINES
from tickgate.records import Tenant

TENANT = Tenant.key_for("default#acme")


def of(world, customer):
    return [each for each in world.executions if each.data["customer"] == customer]


def test_each_value_has_the_limit_to_itself_and_runs_in_order(world, acme):
    runs = acme.enqueue_many(keyed.bind(customer=n % 3, seconds=2) for n in range(12))
    world.advance(1)
    assert acme.run(runs[-1]).reason == "group_limit"
    world.advance("2m")
    assert [peak(of(world, n)) for n in range(3)] == [1, 1, 1]
    assert peak(world.executions) == 3
    assert [each.run_id for each in of(world, 0)] == [run.id for run in runs[::3]]
    world.assert_settled()


def test_short_runs_of_one_value_that_share_a_slot_share_it_with_no_other(world, acme):
    world.batch("keyed", 25)
    acme.enqueue(keyed.bind(customer=1, seconds=30))
    world.advance(1)
    acme.enqueue_many(keyed.bind(customer=n % 2) for n in range(20))
    world.advance(5)
    assert (len(of(world, 0)), len(of(world, 1))) == (10, 1)


@pytest.mark.parametrize(
    "spellings", [(7, 7.0), (str(id := uuid.UUID(int=2**127 + 171)), str(id).upper(), id.hex)]
)
def test_spellings_of_one_value_are_one_value(world, acme, spellings):
    for customer in spellings:
        acme.enqueue("keyed", data={"customer": customer, "seconds": 5})
    world.advance("1m")
    assert (len(world.executions), peak(world.executions)) == (len(spellings), 1)


@pytest.mark.parametrize("while_full", [False, True])
def test_a_long_line_behind_one_value_delays_no_other(world, while_full):
    acme = world.tenant(concurrency=0 if while_full else 2)
    acme.enqueue_many([keyed.bind(customer="busy", seconds=600)] * 200)
    world.advance(10)
    acme.update(limits={"concurrency": 2})
    with world.counting() as requests:
        other = acme.enqueue(keyed.bind(customer="quiet"))
        world.advance(1)
    assert acme.run(other).state == "succeeded"
    assert len(requests) < 60


def test_any_number_of_values_keep_the_tenant_small_and_leave_nothing_behind(world):
    acme, most = world.tenant(concurrency=3), 0
    for _ in range(2):
        acme.enqueue_many(keyed.bind(customer=n // 2, seconds=1) for n in range(160))
        world.advance(8)
    while len(world.executions) < 320:
        most = max(most, len(world.table.get(TENANT).lines))
        world.advance(2)
    world.advance("2m")
    assert most <= SPARE_LINES + 2 * 3
    assert max(peak(of(world, n)) for n in range(80)) == 1
    assert not world.table.get(TENANT).lines
    world.assert_settled()


def test_a_value_and_a_shared_limit_hold_together_without_moving_runs_back_and_forth(world, acme):
    world.client.put_shared_limit("db", concurrency=2)
    acme.put_job("sync", {"type": "python", "job": "keyed"}, shared_limits=["db"])
    for n in range(45):
        acme.enqueue("sync", data={"customer": n % 3, "seconds": 1})
    world.advance(2)
    with world.counting() as requests:
        world.advance(30)
    assert (len(world.executions), peak(world.executions)) == (45, 2)
    assert [peak(of(world, n)) for n in range(3)] == [1, 1, 1]
    assert sum(len(request.actions) for request in requests) < 25 * 45


def test_runs_behind_a_value_start_when_their_job_stops_limiting_by_it(world, acme):
    acme.put_job("sync", {"type": "python", "job": "keyed"})
    for _ in range(3):
        acme.enqueue("sync", data={"customer": 1, "seconds": 600})
    world.advance(5)
    acme.put_job("sync", {"type": "python", "job": "keyed"}, concurrency_by=None, concurrency=3)
    world.advance(15)
    assert len(world.executions) == 3


def test_a_key_needs_a_limit_and_a_field_that_the_job_takes(acme):
    def sync(ctx, *, customer_id): ...

    with pytest.raises(ValueError, match="expected a `concurrency` too"):
        Jobs().job("sync", concurrency_by="customer_id")(sync)
    with pytest.raises(ValueError, match='did you mean "customer_id"'):
        Jobs().job("sync", concurrency=1, concurrency_by="customerid")(sync)
    with pytest.raises(Invalid, match="expected a `concurrency` too"):
        acme.put_job("sync", {"type": "python", "job": "work"}, concurrency_by="customer")
