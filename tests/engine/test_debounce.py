"""Debounce: calls with one key give one run, with the last call's data."""

import pytest

from tests.world.staging import claim, show_last
from tests.world.work import keyed, serial, work
from tickgate.base.times import SECOND
from tickgate.errors import Forbidden, Invalid
from tickgate.records import Run

DOC = {"key": "doc-1", "wait": "30s"}


def versions(world):
    return [each.data.get("version") for each in world.executions]


def test_each_call_replaces_the_data_and_moves_the_run(world, acme):
    first = acme.enqueue(work.bind(version=1), debounce=DOC)
    world.advance(20)
    last = acme.enqueue(work.bind(version=2), debounce=DOC)
    assert (last.id, last.scheduled_for) == (first.id, world.now + 30 * SECOND)
    world.advance(29)
    assert not world.executions
    world.advance("2m")
    assert versions(world) == [2]
    world.assert_settled()


@pytest.mark.parametrize(("given", "longest_s"), [({}, 300), ({"max_wait": "50s"}, 50)])
def test_calls_that_never_stop_do_not_put_it_off_past_max_wait(world, acme, given, longest_s):
    began = world.now
    while not world.executions:
        acme.enqueue(work, debounce=DOC | given)
        world.advance(7)
    assert (world.executions[0].started_at - began) // SECOND == longest_s


def test_keys_are_for_each_tenant_and_job(world, acme):
    (other := world.client.tenant("other")).onboard()
    calls = [(acme, work, "a"), (acme, work, "b"), (acme, serial, "a"), (other, work, "a")]
    runs = [tenant.enqueue(job, debounce=DOC | {"key": key}) for tenant, job, key in calls]
    assert len({run.id for run in runs}) == 4


def test_a_run_that_is_due_keeps_its_time_and_still_takes_the_data(world):
    acme = world.tenant(concurrency=0)
    first = acme.enqueue(work.bind(version=1), debounce=DOC)
    world.advance(40)
    again = acme.enqueue(work.bind(version=2), debounce=DOC)
    assert (again.id, again.scheduled_for) == (first.id, first.scheduled_for)
    acme.update(limits={"concurrency": 1})
    world.advance(1)
    assert versions(world) == [2]


def test_once_the_run_has_a_slot_or_is_cancelled_a_call_makes_another(world, acme):
    running = acme.enqueue(work.bind(version=1, seconds=60), debounce=DOC)
    world.advance(31)
    cancelled = acme.cancel(acme.enqueue(work.bind(version=2), debounce=DOC))
    last = acme.enqueue(work.bind(version=3), debounce=DOC)
    world.advance("3m")
    assert len({running.id, cancelled.id, last.id}) == 3
    assert versions(world) == [1, 3]
    world.assert_settled()


def test_a_call_that_races_the_round_that_admits_its_run_is_not_lost(world, acme):
    acme.enqueue(work.bind(version=1), debounce=DOC)
    world.before(claim, lambda: acme.enqueue(work.bind(version=2), debounce=DOC))
    world.advance("2m")
    assert not world.staged
    assert versions(world) == [2]


def test_of_two_first_calls_at_once_the_second_joins_the_first(world, acme):
    for version in (1, 2):
        world.spawn("user", lambda v=version: acme.enqueue(work.bind(version=v), debounce=DOC))
    world.advance("2m")
    assert len(world.executions) == 1


def test_new_data_takes_the_run_out_of_its_old_values_line(world, acme):
    acme.enqueue(keyed.bind(customer=1, seconds=600))
    acme.enqueue(keyed.bind(customer=1), debounce=DOC)
    world.advance(40)
    run = acme.enqueue(keyed.bind(customer=2), debounce=DOC)
    world.advance(1)
    assert acme.run(run).state == "succeeded"


def test_a_repeated_call_with_a_key_does_not_bring_old_data_back(world, acme):
    for version in (1, 2, 3, 2):
        acme.enqueue(work.bind(version=version), debounce=DOC, key=f"call-{version}")
    world.advance("1m")
    assert versions(world) == [3]


def test_a_bulk_request_may_name_one_key_twice(world, acme):
    items = [{"job": "work", "data": {"version": n}, "debounce": DOC} for n in range(25)]
    status, page = world.http("POST", "runs/bulk", {"items": items})
    assert (status, len({run["id"] for run in page["items"]})) == (201, 1)
    world.advance("1m")
    assert versions(world) == [24]


def test_a_tenants_key_cannot_change_an_admins_run(world, acme):
    acme.update(allow={"jobs": ["work"]})
    acme.enqueue(work, debounce=DOC)
    operator = world.client_for(acme.create_key("operator").key).tenant("acme")
    with pytest.raises(Forbidden):
        operator.enqueue(work, debounce=DOC)


def test_what_cannot_be_kept_is_refused(world, acme):
    with pytest.raises(Invalid, match="`delay` or `debounce`"):
        acme.enqueue(work, delay=5, debounce=DOC)
    with pytest.raises(Invalid, match="max_wait to be at least wait"):
        acme.enqueue(work, debounce=DOC | {"max_wait": 5})
    (timers := world.client.scheduler("timers")).create("transient")
    timers.tenant("acme").onboard()
    with pytest.raises(Invalid, match="debounce needs a durable"):
        timers.tenant("acme").enqueue(work, debounce=DOC)


def test_a_call_that_does_not_yet_see_the_pending_run_still_joins_it(world, acme):
    show_last(world, lambda request: request.writes(Run), Run, seconds=1)
    for version in (1, 2):
        world.spawn("user", lambda v=version: acme.enqueue(work.bind(version=v), debounce=DOC))
        world.advance(0.5)
    world.advance("2m")
    assert versions(world) == [2]
