"""Many direct runs in one request."""

import pytest

from tests.world.table import timeout
from tests.world.work import work
from tickgate.errors import Conflict, QuotaExceeded
from tickgate.records import Run


def numbered(count):
    return [work.bind(n=n) for n in range(count)]


def test_they_run_once_each_in_order_and_take_a_write_for_every_25(world):
    acme = world.tenant(concurrency=1)
    with world.counting() as requests:
        runs = acme.enqueue_many(numbered(60), delay=5)
    assert sum(request.writes(Run) for request in requests) == 3
    world.advance(30)
    assert [each.run_id for each in world.executions] == [run.id for run in runs]
    assert [each.data["n"] for each in world.executions] == list(range(60))


def test_a_key_makes_asking_again_harmless(world, acme):
    first = acme.enqueue_many(numbered(20), key="k")
    again = acme.enqueue_many(numbered(30), key="k")
    assert [run.id for run in again[:20]] == [run.id for run in first]
    with pytest.raises(Conflict, match=r"items\.0: key 'k/0'"):
        acme.enqueue_many([work], key="k")
    world.advance(30)
    world.assert_runs("acme", count=30)


@pytest.mark.parametrize(
    ("bad", "detail"),
    [
        ({"job": "wrok"}, "items.1: job: expected one declared"),
        ({"job": "work", "delay": "soon"}, "items.1.delay: expected a duration"),
        ({"job": "work", "key": "k"}, "items.1: key: 'k' is in this request twice"),
    ],
)
def test_one_bad_item_is_named_and_none_is_made(world, acme, bad, detail):
    status, problem = world.http("POST", "runs/bulk", {"items": [{"job": "work", "key": "k"}, bad]})
    assert (status, problem["detail"][: len(detail)]) == (422, detail)
    assert not list(acme.runs())


@pytest.mark.parametrize("count", [0, 26])
def test_a_request_has_from_1_to_25(world, acme, count):
    assert world.http("POST", "runs/bulk", {"items": [{"job": "work"}] * count})[0] == 422


def test_they_all_count_against_the_backlog(world):
    acme = world.tenant(backlog=10)
    with pytest.raises(QuotaExceeded):
        acme.enqueue_many(numbered(11))
    assert len(acme.enqueue_many(numbered(10))) == 10


def test_a_tenant_key_may_use_only_what_is_allowed(world, acme):
    acme.update(allow={"jobs": ["work"]})
    key, items = acme.create_key("operator").key, [{"job": "work"}, {"job": "once"}]
    assert world.http("POST", "runs/bulk", {"items": items}, key=key)[0] == 403
    assert not list(acme.runs())


def test_a_write_whose_reply_is_lost_is_not_made_twice(world, acme):
    def applied_but_timed_out(request):
        world.table.execute(request)
        raise timeout()

    world.intercept(lambda request: request.writes(Run), applied_but_timed_out)
    assert len(acme.enqueue_many(numbered(3), key="k")) == len(list(acme.runs())) == 3
