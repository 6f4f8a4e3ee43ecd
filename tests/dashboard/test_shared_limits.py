import pytest
from playwright.sync_api import expect

from tests.local.conftest import eventually


def sharing(scheduler, id, job="report.build", **settings):
    """A tenant whose job `sync` needs the shared limit `postgres`."""
    tenant = scheduler.tenant(id)
    tenant.onboard(queue="pooled", **settings)
    tenant.put_job("sync", {"type": "python", "job": job}, shared_limits=["postgres"])
    return tenant


@pytest.fixture
def contended(scheduler):
    """`hog` holds the only slot, and `patient` has two runs in line."""
    scheduler.put_shared_limit("postgres", concurrency=1)
    hog, patient = sharing(scheduler, "hog", "report.slow"), sharing(scheduler, "patient", weight=4)
    held = hog.enqueue("sync")
    eventually(lambda: hog.run(held).state == "running")
    run, _ = (patient.enqueue("sync") for _ in range(2))
    eventually(lambda: [w.runs for w in scheduler.shared_limit("postgres").usage.waiters] == [2])
    yield patient, run
    hog.cancel(held)


def test_the_overview_leads_to_who_holds_a_limit_and_who_waits(tab, scheduler, contended):
    tab.sign_in(f"/{scheduler.name}")
    expect(tab.cells("Shared limits", "In flight / limit")).to_have_text(["1 / 1"])
    expect(tab.cells("Shared limits", "Waiting")).to_have_text(["1 tenant"])
    tab.click("postgres")
    expect(tab.cells("Who holds it", "Tenant", "Slots")).to_have_text(["hog", "1"])
    waiting = tab.cells("Who waits", "Tenant", "Runs", "Weight")
    expect(waiting).to_have_text(["patient", "2", "4"])
    expect(tab.cells("Who waits", "Oldest wait")).to_contain_text(["s"])
    tab.click("patient")
    expect(tab.cells("Newest first", "Detail")).to_have_text(
        ["Held by shared limit 'postgres'"] * 2
    )
    tab.click("sync")
    tab.click("See who holds it")
    expect(tab.title).to_have_text("postgres")


def test_a_tenants_key_sees_the_limits_name_and_nobody_else(tab, scheduler, contended):
    patient, run = contended
    base, main = f"/{scheduler.name}/tenants/patient", tab.page.locator("main")
    tab.sign_in(key=patient.create_key("operator").key)
    for path, title in [(f"{base}/runs/{run.id}", "sync"), (base, "patient")]:
        tab.go(path, title)
        expect(main).to_contain_text("Held by shared limit 'postgres'")
        assert "hog" not in main.text_content()
        assert tab.page.locator("[href*=shared-limit]").count() == 0
    expect(tab.page.locator(".heading")).to_contain_text("weight 4")
    expect(tab.page.locator(".heading button")).to_have_text(["Pause"])
    assert not any("shared-limits" in path and "/v1/" in path for path in tab.paths)
    tab.refusals = {403}
    for below in ("shared-limits", "shared-limits/postgres", "new-shared-limit"):
        tab.go(base, "patient")
        tab.go(f"/{scheduler.name}/{below}", "Not for this key")


def test_a_limit_that_does_not_exist_is_named_and_can_be_made_from_there(tab, scheduler):
    tenant = sharing(scheduler, "acme")
    tenant.schedule("once", "sync", {"at": "2020-01-01T00:00:00Z"})
    eventually(lambda: [run.state for run in tenant.runs()] == ["waiting"])
    [run] = tenant.runs()
    tab.sign_in(f"/{scheduler.name}/tenants/acme/triggers/once")
    expect(tab.card("Why did it run, or not?")).to_contain_text("'postgres' does not exist")
    expect(tab.page.get_by_role("link", name="Create postgres")).to_be_visible()
    tab.click("See the run")
    expect(tab.page.locator(".heading")).to_contain_text("Shared limit 'postgres' does not exist")
    tab.click("Create postgres")
    tab.field("concurrency").fill("5")
    tab.click("Save")
    assert tenant.wait(run).state == "succeeded"


def test_a_limit_is_created_edited_and_deleted(tab, scheduler):
    tab.refusals = {412, 422}
    tab.sign_in(f"/{scheduler.name}")
    expect(tab.title).to_have_text("Overview")
    expect(tab.card("Shared limits")).to_have_count(0)
    tab.click("Shared limits")
    tab.click("New shared limit")
    tab.field("name").fill(" vendor ")
    tab.click("Save")
    expect(tab.problem).to_contain_text("`concurrency`, `rate` or both")
    tab.field("count").fill("100")
    tab.click("Save")
    expect(tab.problem).to_contain_text("rate.per")
    tab.field("per").fill("1m")
    tab.click("Save")
    expect(tab.page.locator(".figures")).to_contain_text("Starts per 1m0 / 100")

    tab.click("Edit")
    tab.field("concurrency").fill("0")
    scheduler.put_shared_limit("vendor", rate={"count": 7, "per": "1h"})
    tab.click("Save")
    tab.click("Start again")
    expect(tab.field("count")).to_have_value("7")
    tab.field("concurrency").fill("0")
    tab.click("Save")
    expect(tab.page.get_by_text("it holds every run")).to_be_visible()
    saved = scheduler.shared_limit("vendor")
    assert (saved.concurrency, saved.rate.count) == (0, 7)

    tab.click("Delete")
    tab.click("Delete", tab.dialog)
    expect(tab.card("By name")).to_contain_text("None yet")
    assert list(scheduler.shared_limits()) == []


def test_an_admin_sets_a_tenants_weight_and_nothing_else(tab, tenant):
    tab.open(tenant)
    tab.click("Set weight")
    tab.field("weight").fill("40")
    tab.page.keyboard.press("Enter")
    expect(tab.page.locator(".heading")).to_contain_text("weight 40")
    saved = tenant.get()
    assert (saved.weight, saved.limits.concurrency) == (40, 3)
