"""Shared limits through the API: who may set and see them, and what they show."""

import json

import pytest

from tests.world.work import call, query
from tickgate import At, Jobs
from tickgate.errors import Forbidden, Invalid, NotFound, PreconditionFailed

HOOK = {"type": "http", "url": "https://hooks.example.com/x"}


def test_a_limit_shows_what_is_in_use_who_holds_it_and_who_waits(world):
    world.client.put_shared_limit("db", concurrency=2)
    for tenant, count in (("a", 3), ("b", 2)):
        world.tenant(tenant).onboard(weight=count)
        world.tenant(tenant).enqueue_many([query.bind(seconds=100)] * count)
        world.advance(20)
    (limit,) = world.client.shared_limits()
    usage = limit.usage
    assert (usage.in_flight, usage.waiting_tenants, round(usage.oldest_wait)) == (2, 2, 40)
    assert [(h.tenant, h.in_flight, round(h.held_for)) for h in usage.holders] == [("a", 2, 40)]
    waiters = [(w.tenant, w.weight, w.runs, round(w.oldest_wait)) for w in usage.waiters]
    assert waiters == [("b", 2, 2, 20), ("a", 3, 1, 40)]


def test_its_metrics_carry_its_name(world, acme, capsys):
    world.client.put_shared_limit("vendor", rate={"count": 1, "per": "1h"})
    acme.enqueue_many([call] * 2)
    world.engine.telemetry.quiet = False
    world.advance(90)
    world.engine.telemetry.flush()
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines() if "Shared" in line]
    last = lines[-1]
    assert last["shared_limit"] == "default/vendor"
    assert (last["SharedStarts"], last["SharedWaitingTenants"]) == ([1], [1])
    assert max(last["SharedWait"]) >= 60_000


def test_explain_names_it_and_tells_a_tenants_key_nothing_of_the_others(world, acme):
    world.client.put_shared_limit("db", concurrency=1)
    world.tenant("rival").onboard()
    world.tenant("rival").enqueue(query.bind(seconds=100))
    acme.schedule("nightly", query, At(world.now.replace(second=30)))
    world.advance(40)
    viewer = world.client_for(acme.create_key("viewer").key)
    answer = viewer.tenant("acme").explain("nightly")
    assert (answer.cause, answer.run.reason) == ("limit", "shared_limit")
    assert "'db'" in answer.detail
    assert "rival" not in answer.model_dump_json()
    with pytest.raises(Forbidden):
        viewer.shared_limit("db")


def test_an_operator_can_neither_drop_a_shared_limit_nor_name_one(world, acme):
    acme.update(allow={"jobs": ["query"], "targets": ["*"]})
    operator = world.client_for(acme.create_key("operator").key).tenant("acme")
    with pytest.raises(Forbidden, match="shared_limits"):
        operator.put_job("mine", {"type": "python", "job": "query"}, shared_limits=[])
    with pytest.raises(Forbidden, match="shared_limits"):
        operator.put_job("hook", HOOK, shared_limits=["db"])
    operator.put_job("mine", {"type": "python", "job": "query"})
    run = operator.enqueue("mine")
    world.advance(5)
    assert operator.run(run).shared_limit == "db"


def test_a_job_names_at_most_two_of_which_one_limits_concurrency(world, acme):
    for name in ("db", "cache"):
        world.client.put_shared_limit(name, concurrency=1)
    with pytest.raises(Invalid, match="at most two"):
        acme.put_job("hook", HOOK, shared_limits=["a", "b", "c"])
    with pytest.raises(Invalid, match="at most one may limit concurrency"):
        acme.put_job("hook", HOOK, shared_limits=["db", "cache"])
    with pytest.raises(Invalid, match="job 'both' also names 'db'"):
        world.client.put_shared_limit("vendor", concurrency=1)


def test_an_identical_put_writes_nothing_and_an_etag_guards_an_edit(world):
    limit = world.client.put_shared_limit("db", concurrency=1)
    with world.counting() as requests:
        assert world.client.put_shared_limit("db", concurrency=1).etag == limit.etag
    assert not any(request.actions for request in requests)
    world.client.put_shared_limit("db", concurrency=2, etag=limit.etag)
    with pytest.raises(PreconditionFailed):
        world.client.delete_shared_limit("db", etag=limit.etag)
    world.client.delete_shared_limit("db")
    with pytest.raises(NotFound):
        world.client.shared_limit("db")
    with pytest.raises(Invalid, match="`concurrency`, `rate` or both"):
        world.client.put_shared_limit("db")


def test_a_transient_scheduler_refuses_all_of_it(world):
    (timers := world.client.scheduler("timers")).create("transient")
    (acme := timers.tenant("acme")).onboard()
    for refused in (
        lambda: timers.put_shared_limit("db", concurrency=1),
        lambda: acme.update(weight=2),
        lambda: acme.enqueue(query),
    ):
        with pytest.raises(Invalid) as caught:
            refused()
        assert caught.value.code == "needs_durable"


def test_an_operators_wrapper_gains_a_shared_limit_with_the_code_that_it_calls(world, acme):
    acme.update(allow={"jobs": ["work"]})
    operator = world.client_for(acme.create_key("operator").key).tenant("acme")
    operator.put_job("mine", {"type": "python", "job": "work"})
    (deployed := Jobs()).job("work", shared_limits=["db"])(lambda ctx: None)
    world.use(deployed)
    world.advance(2)
    run = operator.enqueue("mine")
    world.advance(5)
    assert operator.run(run).shared_limit == "db"
