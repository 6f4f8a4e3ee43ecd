import re

import pytest
from playwright.sync_api import expect

from tests.local.conftest import eventually
from tickgate import Cron

YEARLY = {"job": "report.build", "schedule": {"cron": "0 9 1 1 *"}}


@pytest.fixture
def pro(scheduler):
    """The plan's address. `acme` overrides its concurrency, and `globex` has its own `yearly`."""
    scheduler.put_plan(
        "pro", queue="pooled", limits={"concurrency": 20}, triggers={"yearly": YEARLY}
    )
    scheduler.tenant("acme").onboard(plan="pro", limits={"concurrency": 3, "groups": {"a.b": 1}})
    scheduler.tenant("globex").onboard(plan="pro")
    scheduler.tenant("initech").onboard(plan="pro")
    scheduler.tenant("globex").update_trigger("yearly", priority=5)
    return f"/{scheduler.name}/plans/pro"


def add_trigger(tab, name):
    tab.click("New trigger")
    for field, value in {"name": name, "job": "report.build", "cron": "H 2 * * *"}.items():
        tab.field(field).fill(value)
    tab.click("Save")


def rolled_out(scheduler):
    eventually(lambda: scheduler.plan("pro").rollout.state == "done")


def test_the_overview_leads_to_a_plans_settings_triggers_and_tenants(tab, scheduler, pro):
    scheduler.tenant("loner").onboard(queue="pooled")
    tab.sign_in(f"/{scheduler.name}")
    tab.click("Plans")
    expect(tab.cells("By name", "Plan", "Tenants", "Triggers")).to_have_text(["pro", "3", "1"])
    tab.click("pro")
    expect(tab.card("Settings").locator("[data-key=Concurrency] dd")).to_have_text("20")
    expect(tab.cells("Triggers", "Schedule")).to_have_text(["0 9 1 1 *"])
    expect(tab.rows("Tenants").locator("a")).to_have_text(["acme", "globex", "initech"])
    expect(tab.rows("Tenants").first).to_contain_text("own limits.concurrency")


def test_a_plan_is_made_given_a_trigger_and_deleted(tab, scheduler):
    tab.refusals = {422}
    tab.sign_in(f"/{scheduler.name}/plans")
    tab.click("New plan")
    tab.field("name").fill("free")
    tab.field("weight").fill("500")
    tab.click("Save")
    expect(tab.problem).to_contain_text("weight")
    tab.field("weight").fill("2")
    tab.field("jobs").fill(" report.*\n\n invoice.send \n")
    tab.click("Save")
    add_trigger(tab, "nightly")
    tab.click("Save and roll out")
    expect(tab.title).to_have_text("nightly")
    tab.click("free")
    add_trigger(tab, "nightly")
    expect(tab.problem).to_contain_text("There is a trigger of this name already")
    plan = scheduler.plan("free")
    assert (plan.weight, plan.allow.jobs) == (2, ["report.*", "invoice.send"])
    assert plan.triggers["nightly"].schedule == Cron("H 2 * * *")

    tab.go(f"/{scheduler.name}/plans/free/triggers/nightly", "nightly")
    tab.click("Remove")
    tab.click("Save and roll out")
    expect(tab.card("Triggers")).to_contain_text("This plan has no triggers")
    tab.click("Delete")
    tab.click("Delete", tab.dialog)
    expect(tab.card("By name")).to_contain_text("None yet")


def test_an_edit_counts_whom_it_would_change_before_anything_is_saved(tab, scheduler, pro):
    before = scheduler.plan("pro")
    tab.sign_in(f"{pro}/triggers/yearly/edit")
    tab.field("cron").fill("0 10 1 1 *")
    tab.click("Save")
    expect(tab.dialog).to_contain_text("2 of 3 tenants would change.")
    expect(tab.dialog).to_contain_text("1 would keep their own")
    tab.click("Go back")
    expect(tab.page.locator("dialog")).to_have_count(0)
    assert scheduler.plan("pro").etag == before.etag
    tab.click("Save")
    tab.click("Save and roll out")
    expect(tab.title).to_have_text("yearly")
    rolled_out(scheduler)
    tab.go(pro, "pro")
    expect(tab.page.locator(".figures .value")).to_have_text(["3", "Done", "3 / 3", "0"])
    assert scheduler.tenant("acme").trigger("yearly").schedule == Cron("0 10 1 1 *")


def test_tenants_that_refuse_a_change_are_named_before_and_after(tab, scheduler, pro):
    scheduler.tenant("initech").update(limits={"min_interval": "2d"})
    tab.sign_in(f"{pro}/triggers/yearly/edit")
    tab.field("cron").fill("0 9 * * *")
    tab.click("Save")
    expect(tab.dialog).to_contain_text("1 would lack some of the plan.initech: ")
    tab.click("Save and roll out")
    expect(tab.title).to_have_text("yearly")
    rolled_out(scheduler)
    tab.go(f"/{scheduler.name}/plans", "Plans")
    expect(tab.cells("By name", "Roll-out")).to_have_text(["1 failed"])
    tab.click("pro")
    error, failures = scheduler.tenant("initech").get().plan_error, "Tenants that lack some of it"
    expect(tab.cells(failures, "Tenant", "Error")).to_have_text(["initech", error])
    tab.click("initech")
    expect(tab.page.locator(".notice.bad")).to_contain_text(error)


def test_an_edit_keeps_all_that_was_not_edited(tab, scheduler):
    hook = {"type": "python", "job": "invoice.send"}
    trigger = YEARLY | {"data": {"id": 2**53 + 1, "ratio": 1.0}, "calendar": "off", "paused": True}
    before = scheduler.put_plan(
        "pro",
        queue="pooled",
        timezone="Asia/Tokyo",
        weight=4,
        limits={
            "concurrency": 0,
            "rate": {"count": 5, "per": "90s"},
            "groups": {"reports": 2},
            "triggers": 7,
            "backlog": 8,
            "min_interval": "1m",
        },
        allow={"jobs": ["report.*", "mail"], "targets": ["https://example.com/*"]},
        triggers={"yearly": trigger},
        jobs={"mail": {"target": hook, "concurrency": 2}},
        calendars={"off": {"dates": ["2080-01-01"]}},
    )
    tab.sign_in(f"/{scheduler.name}/plans/pro")
    for button, title in (("Edit settings", "pro"), ("Edit", "yearly")):
        tab.click(button)
        tab.click("Save")
        tab.click("Save and roll out")
        expect(tab.title).to_have_text(title)
        assert scheduler.plan("pro").model_dump_json() == before.model_dump_json()


def test_an_edit_does_not_overwrite_someone_elses(tab, scheduler, pro):
    tab.refusals = {412}
    tab.sign_in(pro)
    add_trigger(tab, "nightly")
    expect(tab.dialog).to_be_visible()
    theirs = scheduler.put_plan("pro", queue="pooled", weight=9)
    tab.click("Save and roll out")
    expect(tab.problem).to_contain_text("This plan has changed since you opened it")
    assert scheduler.plan("pro").etag == theirs.etag


def test_a_trigger_shows_each_tenants_latest_outcome_worst_first(tab, scheduler):
    def once(job):
        return {"job": job, "schedule": {"at": "2020-01-01T00:00:00Z"}}

    scheduler.put_plan("pro", queue="pooled", triggers={"once": once("report.build")})
    scheduler.tenant("a-fine").onboard(plan="pro")
    scheduler.tenant("b-held").onboard(plan="pro", limits={"concurrency": 0})
    broken = scheduler.tenant("c-broken")
    broken.onboard(queue="pooled")
    broken.schedule("once", **once("invoice.send"))
    broken.update(plan="pro")
    expected = {"succeeded": 1, "failed": 1, "waiting": 1}.items()
    eventually(lambda: expected <= scheduler.plan_trigger("pro", "once").counts.items())
    tab.sign_in(f"/{scheduler.name}/plans/pro/triggers/once")
    expect(tab.page.locator(".figures .value")).to_have_text(["1", "1", "1", "0"])
    listed = tab.cells("Tenants, worst first", "Tenant", "Outcome")
    expect(listed).to_have_text(["c-broken", "Failed", "b-held", "Waiting", "a-fine", "Succeeded"])
    tab.page.locator(".figures [href$=failed]").click()
    expect(listed).to_have_text(["c-broken", "Failed"])
    expect(tab.page.locator(".figures .value")).to_have_text(["1", "1", "1", "0"])
    tab.cells("Tenants, worst first", "Its run").get_by_role("link").click()
    expect(tab.card("Errors")).to_contain_text("the mail server is down")


def test_counts_add_up_every_page_of_a_large_plan(tab, pro):
    """The API's pages hold hundreds of tenants, so its one page is served twenty times."""

    def repeat(route):
        url, _, cursor = route.request.url.partition("?cursor=")
        number, page = int(cursor or 0), route.fetch(url=url).json()
        for item in page.get("items", []):
            item["tenant"] += f"-{number}"
        route.fulfill(json=page | {"next": str(number + 1) if number < 19 else None})

    tab.page.route(re.compile(r"/v1/.*/plans/pro/(dry-run|triggers/)"), repeat)
    tab.sign_in(f"{pro}/triggers/yearly")
    expect(tab.page.get_by_label("Outcome")).to_contain_text("None (60)")
    expect(tab.rows("Tenants, worst first")).to_have_count(50)
    expect(tab.page.get_by_label("Refresh every 60 s")).to_be_checked()
    tab.click("Next page")
    expect(tab.rows("Tenants, worst first")).to_have_count(10)
    tab.click("Edit")
    tab.field("cron").fill("0 10 1 1 *")
    tab.click("Save")
    expect(tab.dialog).to_contain_text("40 of 60 tenants would change.")
    expect(tab.dialog).not_to_contain_text("Still counting")


def test_a_tenant_drops_an_override_and_changes_plan(tab, scheduler, pro):
    scheduler.put_plan("free", queue="pooled", limits={"concurrency": 1})
    acme, overrides = scheduler.tenant("acme"), "Overrides of its plan"
    tab.sign_in(f"/{scheduler.name}/tenants/acme")
    shown = tab.cells(overrides, "Setting", "Value")
    expect(shown).to_have_text(["limits.concurrency", "3", "limits.groups.a.b", "1"])
    tab.click("Use the plan's", tab.rows(overrides).last)
    tab.click("Use the plan's", tab.dialog)
    expect(shown).to_have_text(["limits.concurrency", "3"])
    tab.click("Change plan")
    tab.field("plan").select_option("free")
    tab.click("Move")
    expect(tab.page.locator(".heading")).to_contain_text("Plan free")
    expect(tab.card("Triggers")).to_contain_text("This tenant has no triggers")
    assert acme.get().overrides == {"limits": {"concurrency": 3}}
    tab.click("Change plan")
    tab.field("plan").select_option(label="No plan")
    tab.click("Move")
    expect(tab.page.get_by_role("status")).to_contain_text("acme is now on no plan")
    assert acme.get().plan is None


def test_a_plan_in_use_offers_to_move_its_tenants_before_it_can_be_deleted(tab, scheduler, pro):
    scheduler.put_plan("free", queue="pooled")
    tab.sign_in(pro)
    offered = tab.page.locator(".heading button")
    expect(offered).to_have_text(["Move tenants"])
    tab.click("Move tenants")
    tab.field("plan").select_option("free")
    tab.click("Move")
    expect(tab.page.locator(".figures")).to_contain_text("Move to free")
    rolled_out(scheduler)
    tab.refresh()
    expect(offered).to_have_text(["Delete"])
    assert scheduler.plan("free").tenants == 3


def test_a_move_under_way_shows_its_progress_and_can_be_stopped(tab, scheduler, pro):
    """A move of three tenants is over too soon to be seen, so the plan's answer is altered."""

    def halfway(route):
        plan = route.fetch().json()
        plan["rollout"] |= {"state": "running", "moving": True, "reached": 1500, "total": 3000}
        route.fulfill(json=plan)

    tab.page.route("**/v1/**/plans/pro", halfway)
    tab.sign_in(pro)
    expect(tab.page.locator(".figures")).to_contain_text("Move to no planRunning")
    expect(tab.page.locator(".figures")).to_contain_text("1,500 / 3,000")
    with tab.page.expect_request("**/move") as asked:
        tab.click("Stop the move")
    assert asked.value.post_data_json == {"to": "pro"}
    expect(tab.page.get_by_role("status")).to_contain_text("Stopped the move")
    tab.page.unroute_all(behavior="wait")


def test_a_transient_schedulers_plan_is_made_edited_and_joined(tab, client):
    tab.refusals = {422}
    timers = client.scheduler("planned-timers")
    timers.create("transient")
    timers.tenant("quick").onboard()
    tab.sign_in("/planned-timers/new-plan")
    tab.field("name").fill("basic")
    tab.click("Save")
    tab.click("Edit settings")
    tab.field("timezone").fill("Asia/Tokyo")
    tab.click("Save")
    tab.click("Save and roll out")
    expect(tab.title).to_have_text("basic")
    tab.go("/planned-timers/tenants/quick", "quick")
    tab.click("Change plan")
    tab.field("plan").select_option("basic")
    tab.click("Move")
    expect(tab.page.locator(".heading")).to_contain_text("Plan basic")
    assert timers.tenant("quick").get().timezone == "Asia/Tokyo"


def test_an_edit_warns_that_it_detaches_a_trigger_and_reset_undoes_it(tab, scheduler, pro):
    acme = scheduler.tenant("acme")
    tab.sign_in(f"/{scheduler.name}/tenants/acme")
    expect(tab.rows("Triggers").locator(".badge")).to_have_text(["Active", "Plan pro"])
    tab.click("Edit")
    expect(tab.page.locator(".notice")).to_contain_text(
        "An edit detaches this trigger from plan pro"
    )
    tab.field("cron").fill("0 10 1 1 *")
    tab.click("Save")
    expect(tab.page.locator("main .notice")).to_contain_text("Detached from plan pro")
    tab.click("acme")
    expect(tab.rows("Triggers").locator(".badge")).to_have_text(["Active", "Detached"])
    acme.pause_trigger("yearly")
    tab.click("Reset")
    tab.click("Reset", tab.dialog)
    expect(tab.rows("Triggers").locator(".badge")).to_have_text(["Paused", "Plan pro"])
    assert acme.trigger("yearly").schedule == Cron("0 9 1 1 *")


def test_a_tenants_key_sees_its_plans_name_and_is_offered_nothing_of_it(tab, scheduler, pro):
    tab.refusals = {403}
    for id in ("acme", "globex"):
        base = f"/{scheduler.name}/tenants/{id}"
        tab.sign_in(key=scheduler.tenant(id).create_key("operator").key)
        expect(tab.page.locator(".heading")).to_contain_text("Plan pro")
        expect(tab.page.locator("main button")).to_have_text(["Pause"])
        assert tab.page.locator("[href*=plans]").count() == 0
        tab.go(f"{base}/triggers/yearly", "yearly")
        expect(tab.page.locator("main")).to_contain_text("from plan pro")
        assert tab.page.locator("[href*=plans]").count() == 0
        tab.go(f"{pro}/triggers/yearly", "Not for this key")
        tab.click("Sign out")
