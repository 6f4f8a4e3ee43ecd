import re
import subprocess
import sys
from datetime import timedelta
from itertools import islice

import pytest

from tickgate import Client, Cron, Every, Jobs, errors
from tickgate.api.http.routing import ROUTES
from tickgate.client import ABSENT
from tickgate.client.transport import Transport
from tickgate_local.testing.kit import ADMIN_KEY

jobs = Jobs()


@jobs.job("work", group="heavy")
def work(ctx, *, n=0):
    pass


class Wire:
    """Passes requests on to the kit. Each of `faults` takes the place of one answer."""

    def __init__(self, kit):
        self.kit, self.sent, self.faults = kit, [], []
        self.client = Client(transport=Transport(self, ADMIN_KEY, sleep=kit.advance))

    def __call__(self, method, target, headers, body):
        self.sent.append((method, target))
        fault = self.faults.pop(0) if self.faults else None
        if fault == "refused":
            raise errors.Unavailable("refused", "not_connected")
        if isinstance(fault, tuple):
            return fault
        answer = self.kit.send(method, target, headers, body)
        if fault == "lost":
            raise errors.Unavailable("lost", "unreachable")
        return answer


@pytest.fixture
def wire(tickgate):
    tickgate.use(jobs)
    tickgate.client.tenant("acme")
    return Wire(tickgate)


@pytest.fixture
def acme(wire):
    return wire.client.tenant("acme")


def test_importing_the_client_loads_no_aws_library():
    script = "import sys; from tickgate import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    assert "tickgate.client" in loaded
    assert not {"boto3", "botocore", "aws_cdk", "jsii", "pynamodb", "typer"} & set(loaded)


PLAN = {
    "triggers": {"t": {"job": work, "schedule": Every("1h")}},
    "jobs": {"j": {"target": {"type": "python", "job": "work"}}},
    "calendars": {"c": {}},
}


def test_the_client_reaches_every_route(wire, acme, tickgate):
    client, other = wire.client, wire.client.scheduler("other")
    client.check_health(), client.openapi(), client.whoami(), client.preview(Every("1h"))
    other.create(), other.get(), other.pause(), other.resume(), other.delete()
    [*client.schedulers(), *client.tenants("ac"), *client.declared_jobs(), *client.failures()]
    for everywhere in (True, False):
        scope = {"all_schedulers": everywhere}
        client.create_key(**scope)
        client.revoke_key(next(client.keys(**scope)).id, **scope)
    acme.onboard(queue="pooled"), acme.update(timezone="UTC"), acme.get()
    acme.pause(), acme.resume(), acme.create_key("viewer"), acme.revoke_key(next(acme.keys()).id)
    acme.put_job("j", {"type": "python", "job": "work"}), acme.job("j"), [*acme.jobs()]
    acme.put_calendar("c"), acme.calendar("c"), [*acme.calendars()]
    acme.schedule("t", work, Every("1h")), acme.update_trigger("t", priority=1), acme.trigger("t")
    acme.schedule_many([{"name": "u", "job": "work", "schedule": Every("1h")}]), [*acme.triggers()]
    acme.pause_trigger("t"), acme.resume_trigger("t"), acme.run_now("t"), acme.explain("t")
    acme.backfill("t", tickgate.now, tickgate.now), acme.upcoming("t")
    acme.run(acme.retry(acme.cancel(acme.enqueue(work)))), [*acme.runs()]
    acme.enqueue_many([work]), [*client.holdings(["acme"])]
    acme.import_runs(run.model_dump(exclude={"movable"}) for run in acme.unfinished_runs())
    acme.unschedule("t"), acme.delete_job("j"), acme.delete_calendar("c")
    client.put_shared_limit("db", concurrency=1), client.shared_limit("db")
    [*client.shared_limits()], client.delete_shared_limit("db")
    client.put_plan("pro", **PLAN), client.dry_run_plan("pro"), client.plan("pro")
    acme.update(plan="pro"), [*client.plans()], client.plan_trigger("pro", "t")
    acme.reset_trigger("t"), acme.reset_job("j"), acme.reset_calendar("c"), acme.delete()
    client.move_tenants("pro", to=None), client.delete_plan("pro")

    def reached(route):
        path = re.sub(r"\{\w+\}", "[^/]+", route.path) + r"(\?.*)?"
        return any(route.method == verb and re.fullmatch(path, to) for verb, to in wire.sent)

    for_programs = [route for route in ROUTES if "dashboard" not in route.handler.__module__]
    assert [f"{each.method} {each.path}" for each in for_programs if not reached(each)] == []


def test_pages_are_fetched_only_as_they_are_needed(wire, acme):
    names = [f"t{n:03}" for n in range(120)]
    acme.schedule_many({"name": name, "job": "work", "schedule": {"every": 60}} for name in names)
    wire.sent.clear()

    triggers = acme.triggers()
    assert wire.sent == []
    first = list(islice(triggers, 100))
    assert len(wire.sent) == 1
    assert [each.name for each in (*first, *triggers)] == names
    assert len(list(acme.triggers("t11"))) == 10


@pytest.mark.parametrize(
    "write",
    [
        lambda tenant: tenant.enqueue(work),
        lambda tenant: tenant.run_now("t"),
        lambda tenant: tenant.retry("1"),
        lambda tenant: tenant.create_key("viewer"),
    ],
)
def test_a_write_that_is_not_repeatable_is_never_sent_twice(wire, acme, write):
    for fault in ("lost", (504, b"Gateway Timeout")):
        wire.sent, wire.faults = [], [fault]
        with pytest.raises(errors.Unavailable):
            write(acme)
        assert len(wire.sent) == 1


@pytest.mark.parametrize(
    ("fault", "key"), [("refused", None), ((429, b"Slow down"), None), ("lost", "k")]
)
def test_a_run_is_asked_for_again_only_when_that_cannot_double_it(wire, acme, fault, key):
    wire.faults = [fault]

    run = acme.enqueue(work, delay="1h", key=key)

    assert len(wire.sent) == 2
    assert [each.id for each in acme.runs()] == [run.id]


def test_a_delete_whose_reply_was_lost_is_not_a_404(wire, acme):
    acme.schedule("t", work, Every("1h"))
    wire.faults = ["lost"]
    acme.unschedule("t")

    wire.faults = ["refused"]
    with pytest.raises(errors.NotFound):
        acme.unschedule("t")


def test_a_conditional_write_whose_reply_was_lost_is_not_blamed_on_someone_else(wire, acme):
    wire.faults = ["lost"]
    with pytest.raises(errors.Unavailable):
        acme.schedule("t", work, Every("1h"), etag=ABSENT)

    with pytest.raises(errors.PreconditionFailed):
        acme.schedule("t", work, Every("2h"), etag=ABSENT)
    acme.unschedule("t", etag=acme.trigger("t").etag)


def test_retries_end_and_keep_the_doubt_that_a_lost_reply_left(wire, acme):
    wire.faults = ["lost", *[(429, b"")] * 9]

    with pytest.raises(errors.Unavailable, match="lost"):
        acme.pause()
    assert len(wire.sent) == 4


def test_refusals_are_typed_and_are_not_retried(wire, acme):
    acme.update(limits={"triggers": 0})
    for error, code, ask in [
        (errors.NotFound, "trigger_not_found", lambda: acme.trigger("t")),
        (errors.Invalid, "unknown_job", lambda: acme.enqueue("wrok")),
        (errors.QuotaExceeded, "quota_exceeded", lambda: acme.schedule("t", work, Every(9))),
    ]:
        wire.sent.clear()
        with pytest.raises(error) as raised:
            ask()
        assert (raised.value.code, len(wire.sent)) == (code, 1)


@pytest.mark.parametrize("answer", [(200, b"<html>"), (200, b"{}"), (302, b"")])
def test_an_answer_from_something_else_is_a_typed_error(wire, acme, answer):
    wire.faults = [answer]

    with pytest.raises(errors.TickgateError, match="check the URL"):
        acme.get()


def test_bad_settings_and_names_are_refused_before_any_request():
    with pytest.raises(errors.Invalid, match="starts with https://"):
        Client("example.com", "key")
    with pytest.raises(errors.Unauthorized) as raised:
        Client(key="hunter2\nsecond line")
    assert "hunter2" not in str(raised.value)
    with pytest.raises(errors.Invalid, match="expected a name"):
        Client(key="key").tenant("../other")


def test_an_update_replaces_the_schedule_and_takes_a_bound_job(acme):
    acme.schedule("t", work.bind(n=1), Cron("0 9 * * *", "Asia/Tokyo", "unix"))

    updated = acme.update_trigger("t", schedule=Cron("0 0 9 * * ?"), job=work.bind(n=2))

    assert (updated.schedule, updated.data) == (Cron("0 0 9 * * ?"), {"n": 2})


def test_none_overrides_an_option_that_a_stored_job_would_inherit(acme):
    target = {"type": "python", "job": "work"}

    assert acme.put_job("a", target).group == "heavy"
    assert acme.put_job("b", target, group=None).group is None


def test_a_long_timedelta_is_understood_wherever_it_is(acme):
    year = timedelta(days=400)

    assert acme.update(limits={"min_interval": year}).limits.min_interval == year


def test_waiting_moves_the_kits_clock(acme, tickgate):
    start, run = tickgate.now, acme.enqueue(work, delay="20s")

    with pytest.raises(TimeoutError, match="still scheduled"):
        acme.wait(run, timeout="10s")
    assert timedelta(seconds=5) < tickgate.now - start < timedelta(seconds=10.01)
    assert [seen.state for seen in acme.watch(run)] == ["scheduled", "succeeded"]


def test_slow_requests_count_towards_the_timeout(wire, acme, monkeypatch):
    run = acme.enqueue(work, delay="1h")
    wire.sent.clear()
    slow = type("Time", (), {"monotonic": lambda: 4 * len(wire.sent)})
    monkeypatch.setattr("tickgate.client.tenant.time", slow)

    with pytest.raises(TimeoutError):
        acme.wait(run, timeout="10s")
    assert len(wire.sent) == 3


def test_onboarding_again_replaces_the_settings_that_are_given_and_keeps_the_rest(acme):
    acme.onboard(timezone="Asia/Tokyo", limits={"groups": {"heavy": 1}}, allow={"jobs": ["work"]})

    tenant = acme.onboard(limits={"concurrency": 2})

    assert (tenant.timezone, tenant.queue, tenant.allow.jobs) == ("Asia/Tokyo", "pooled", ["work"])
    assert (tenant.limits.concurrency, tenant.limits.groups) == (2, {})
    assert acme.onboard(allow={}, etag=tenant.etag).timezone == "Asia/Tokyo"
    assert acme.get().allow.jobs == []
    for etag in (tenant.etag, ABSENT):
        with pytest.raises(errors.PreconditionFailed):
            acme.onboard(etag=etag)


def test_onboarding_keeps_a_setting_that_is_changed_between_its_read_and_its_write(wire, tickgate):
    def send(method, *request):
        answer = wire(method, *request)
        if len(wire.sent) == 2:
            assert method == "GET"
            tickgate.client.tenant("acme").update(timezone="Asia/Tokyo")
        return answer

    acme = Client(transport=Transport(send, ADMIN_KEY)).tenant("acme")
    tenant = acme.onboard(limits={"concurrency": 2})

    assert (tenant.timezone, tenant.limits.concurrency) == ("Asia/Tokyo", 2)


def test_onboarding_outlasts_a_lost_reply(wire):
    wire.faults = ["lost"]

    assert wire.client.tenant("new").onboard(timezone="Asia/Tokyo").timezone == "Asia/Tokyo"


def test_creating_a_scheduler_again_keeps_its_store(wire):
    timers = wire.client.scheduler("timers")
    timers.create("transient")

    assert timers.create().store == "transient"
    assert wire.client.scheduler("other").create().store == "durable"
