"""Writing plans, and the settings that tenants take from them."""

import pytest

from tests.plans.shapes import NIGHTLY
from tests.world.work import work
from tickgate import Cron, models
from tickgate.client.transport import ABSENT
from tickgate.errors import Conflict, Forbidden, Invalid, NotFound, PreconditionFailed
from tickgate.records import Job, Membership, Plan

HOOK = {"type": "http", "url": "https://hooks.invalid/in", "headers": {"Authorization": "s3cret"}}


def test_a_new_tenant_has_its_plan_in_its_own_zone_when_the_call_returns(world, onboard):
    nightly = {"job": work.bind(kind="sales"), "schedule": Cron("H 2 * * *")}
    world.client.put_plan("pro", limits={"concurrency": 20}, weight=4, triggers={"n": nightly})
    tokyo, paris = onboard("a", timezone="Asia/Tokyo"), onboard("b", timezone="Europe/Paris")
    tenant, one, other = tokyo.get(), tokyo.trigger("n"), paris.trigger("n")
    assert (tenant.plan, tenant.limits.concurrency, tenant.weight) == ("pro", 20, 4)
    assert tenant.overrides == {"timezone": "Asia/Tokyo"}
    assert (one.plan, one.detached, one.data) == ("pro", False, {"kind": "sales"})
    assert (one.next_fire_at.hour, other.next_fire_at.hour) == (17, 1)
    assert one.next_fire_at.minute != other.next_fire_at.minute
    assert [each.id for each in world.client.tenants(plan="pro")] == ["a", "b"]


def test_an_identical_put_writes_nothing_and_etags_guard_the_rest(world):
    first = world.client.put_plan("pro", etag=ABSENT, triggers={"n": NIGHTLY})
    world.advance(1)
    with world.counting() as requests:
        assert world.client.put_plan("pro", triggers={"n": NIGHTLY}) == first
    assert not any(request.actions for request in requests)
    second = world.client.put_plan("pro", etag=first.etag, weight=2)
    for stale in (first.etag, ABSENT):
        with pytest.raises(PreconditionFailed):
            world.client.put_plan("pro", etag=stale)
    with pytest.raises(PreconditionFailed):
        world.client.delete_plan("pro", etag=first.etag)
    assert list(world.client.plans()) == [second]


@pytest.mark.parametrize(
    ("plan", "says"),
    [
        ({"triggers": {"n": NIGHTLY | {"job": "wrok"}}}, r'triggers\.n\.job: .*mean "work"'),
        ({"triggers": {"n": NIGHTLY | {"calendar": "c"}}}, r"triggers\.n\.calendar: this plan"),
        ({"triggers": {"n": NIGHTLY | {"schedule": {"cron": "61 * * * *"}}}}, r"triggers\.n\.sch"),
        ({"triggers": {"n": NIGHTLY | {"misfier": "skip"}}}, r"triggers\.n: unknown field"),
        ({"triggers": {"a b": NIGHTLY}}, r"triggers\.a b"),
        ({"triggers": {"n": NIGHTLY}, "limits": {"triggers": 0}}, r"triggers\.n: limits\.triggers"),
        ({"triggers": {"n": NIGHTLY}, "limits": {"min_interval": "2d"}}, r"n\.schedule: limits"),
        ({"triggers": {f"t{n}": NIGHTLY for n in range(51)}}, "triggers: .* at most 50"),
        (
            {"triggers": {f"t{n}": NIGHTLY | {"data": {"x": "x" * 30_000}} for n in range(5)}},
            "at most 131072 bytes",
        ),
        ({"jobs": {"j": {"target": {"type": "python", "job": "no"}}}}, r"jobs\.j\.target\.job"),
        ({"calendars": {"c": {"cron": "61 * * * *"}}}, r"calendars\.c\."),
        ({"plan": "other"}, "unknown field 'plan'"),
    ],
)
def test_a_plan_that_no_tenant_could_take_is_refused_by_its_field(world, plan, says):
    for ask in (world.client.put_plan, world.client.dry_run_plan):
        with pytest.raises(Invalid, match=says):
            ask("pro", **plan)
    assert not world.table.records(Plan)


def test_a_tenant_keeps_exactly_what_it_was_given_and_null_returns_to_the_plan(world, onboard):
    limits = {"concurrency": 20, "backlog": 7, "groups": {"a.b": 2, "c": 3}}
    world.client.put_plan("pro", limits=limits, allow={"jobs": ["x"]}, weight=4)
    acme = onboard("acme", limits=models.Limits(concurrency=10, groups={"a.b": 1}), weight=4)
    given = {"limits": {"concurrency": 10, "groups": {"a.b": 1}}, "weight": 4}
    assert acme.onboard(plan="pro").overrides == given
    world.client.put_plan("pro", limits=limits | {"backlog": 8}, allow={"jobs": ["y"]}, weight=9)
    world.advance(10)
    now = acme.get()
    assert (now.limits.concurrency, now.limits.backlog, now.weight) == (10, 8, 4)
    assert (now.limits.groups, now.allow.jobs) == ({"a.b": 1, "c": 3}, ["y"])
    now = acme.update(limits={"concurrency": None, "groups": {"a.b": None}})
    assert (now.limits.concurrency, now.limits.groups["a.b"]) == (20, 2)
    assert now.overrides == {"weight": 4}
    assert acme.onboard(weight=None).weight == 9
    now = acme.update(plan=None)
    assert (now.plan, now.overrides, now.limits, now.weight) == (None, {}, models.Limits(), 1)


def test_a_default_counts_as_given_only_if_it_was(world, onboard):
    world.client.put_plan("pro", limits={"concurrency": 20, "backlog": 7})
    given = onboard("given", plan=None, limits={"concurrency": 10})
    silent = onboard("silent", plan=None, limits={"backlog": 5})
    assert [each.pk for each in world.table.records(Membership)] == ["default#given"]
    assert given.onboard(plan="pro").limits == models.Limits(concurrency=10, backlog=7)
    assert silent.onboard(plan="pro").limits == models.Limits(concurrency=20, backlog=5)


def test_the_kits_own_choice_of_queue_is_no_override(world):
    world.client.put_plan("pro")
    assert world.client.tenant("acme").onboard(plan="pro").overrides == {}


@pytest.mark.parametrize(
    ("patch", "says"),
    [
        ({"plan": "por"}, 'none named .* mean "pro"'),
        ({"wieght": None}, "unknown field 'wieght'"),
        ({"limits": {"rate": {"count": 5}}}, r"limits\.rate\.per: required"),
    ],
)
def test_a_tenants_bad_settings_are_refused(world, onboard, patch, says):
    world.client.put_plan("pro", limits={"rate": {"count": 1, "per": 60}})
    acme = onboard("acme")
    for ask in (acme.update, acme.onboard):
        with pytest.raises(Invalid, match=says):
            ask(**patch)


def test_a_plan_in_use_cannot_be_deleted(world, onboard):
    world.client.put_plan("pro")
    leaves, goes = onboard("leaves", "goes")
    for leave in (lambda: leaves.update(plan=None), goes.delete):
        with pytest.raises(Conflict, match="move its"):
            world.client.delete_plan("pro")
        leave()
    world.client.delete_plan("pro")
    with pytest.raises(NotFound):
        list(world.client.tenants(plan="pro"))


def test_of_a_deletion_and_an_onboarding_only_one_wins(world, onboard):
    world.client.put_plan("pro")
    world.before(lambda r: r.writes(Membership), lambda: world.client.delete_plan("pro"))
    with pytest.raises(Invalid, match="none named"):
        onboard("acme")
    world.client.put_plan("pro")
    world.before(lambda r: r.writes(Plan, "Delete"), lambda: onboard("acme"))
    with pytest.raises(Conflict):
        world.client.delete_plan("pro")


def test_a_transient_scheduler_keeps_only_what_it_can_and_takes_its_plans_when_it_goes(world):
    fast = world.client.scheduler("fast")
    fast.create("transient")
    for refused in ({"triggers": {"n": NIGHTLY}}, {"weight": 2}, {"queue": "dedicated"}):
        with pytest.raises(Invalid) as refusal:
            fast.put_plan("pro", **refused)
        assert refusal.value.code == "needs_durable"
    fast.put_plan("pro", jobs={"j": {"target": {"type": "python", "job": "work"}}})
    acme = fast.tenant("acme")
    assert (acme.onboard(plan="pro").queue, acme.get().overrides) == ("pooled", {})
    acme.enqueue("j")
    world.advance(5)
    assert len(world.executions) == 1
    acme.delete()
    world.advance(10)
    fast.delete()
    fast.create()
    assert not list(fast.plans())


def test_a_plans_secrets_reach_its_tenants_jobs_and_no_answer(world, onboard):
    made = world.client.put_plan("pro", jobs={"hook": {"target": HOOK}}).jobs["hook"].target.secret
    acme = onboard("acme", allow={"targets": ["*"]})
    shown = world.client.plan("pro")
    answers = shown.model_dump_json() + acme.job("hook").model_dump_json()
    assert made.startswith("whsec_") and made not in answers and "s3cret" not in answers
    assert world.client.put_plan("pro", jobs=shown.jobs).etag == shown.etag
    (job,) = world.table.records(Job)
    assert (job.spec.target.secret, job.spec.target.secret_headers) == (made, HOOK["headers"])
    elsewhere = shown.jobs["hook"].target.model_dump() | {"url": "https://other.invalid/"}
    with pytest.raises(Invalid, match=r"jobs\.hook\.target\.secret_headers"):
        world.client.put_plan("pro", jobs={"hook": {"target": elsewhere}})
    with pytest.raises(Forbidden):
        world.client_for(acme.create_key("operator").key).tenant("acme").put_job("hook", HOOK)
