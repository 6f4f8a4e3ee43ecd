from playwright.sync_api import expect

from tickgate import Client, Cron

YEARLY = Cron("0 9 1 1 *")


def actions(scope):
    return scope.locator(".actions > :is(button, a)")


def test_the_key_is_kept_in_session_storage_alone_until_signing_out(tab, dev):
    kept = "[Object.values(sessionStorage), localStorage.length, document.cookie]"
    tab.sign_in(key=f"  export TICKGATE_KEY={dev.key} ")
    expect(tab.title).to_have_text("Overview")
    tab.page.reload()
    expect(tab.title).to_have_text("Overview")
    assert tab.page.evaluate(kept) == [[dev.key], 0, ""]
    tab.click("Sign out")
    expect(tab.title).to_have_text("Sign in")
    assert tab.page.evaluate(kept) == [[], 0, ""]


def test_a_mangled_key_and_a_revoked_one_are_refused_with_the_cause(tab, tenant):
    tab.refusals = {401}
    key = tenant.create_key("viewer")
    tab.sign_in(key=f"“{key.key}”")
    expect(tab.page.locator(".notice")).to_contain_text("only ASCII")
    tab.sign_in(key=key.key)
    expect(tab.title).to_have_text(tenant.id)
    tenant.revoke_key(key.id)
    tab.refresh()
    expect(tab.page.locator(".notice")).to_contain_text("has been revoked")
    assert tab.page.evaluate("sessionStorage.length") == 0


def test_a_viewer_sees_its_own_tenant_and_is_offered_no_action(tab, tenant):
    tab.refusals = {403}
    tenant.schedule("yearly", "report.build", YEARLY)
    run, base = tenant.enqueue("report.build", delay="1h"), f"/default/tenants/{tenant.id}"
    tab.sign_in(key=tenant.create_key("viewer").key)
    expect(actions(tab.page)).to_have_text(["Why?", "All runs"])
    tab.go(f"{base}/runs/{run.id}", "report.build")
    expect(actions(tab.page)).to_have_count(0)
    tab.go(f"{base}/triggers/yearly/edit", "Not for this key")
    tab.go(base, tenant.id)
    tab.go("/default", "Not for this key")


def test_an_operator_is_offered_nothing_that_is_an_admins(tab, tenant, dev):
    key = tenant.create_key("operator").key
    own = Client(dev.url, key).tenant(tenant.id)
    tenant.schedule("admins", "report.build", YEARLY)
    tenant.schedule("admins-other-job", "invoice.send", YEARLY)
    own.schedule("own", "report.build", YEARLY)
    own.schedule("own-but-held", "report.build", YEARLY)
    tenant.pause_trigger("own-but-held")
    tenant.pause()
    tab.sign_in(key=key)
    offered = [
        ["Run now", "Why?"],
        ["Why?"],
        ["Run now", "Pause", "Edit", "Why?"],
        ["Run now", "Edit", "Why?"],
    ]
    for row, expected in enumerate(offered):
        expect(actions(tab.rows("Triggers").nth(row))).to_have_text(expected)
    expect(actions(tab.page.locator(".heading"))).to_have_count(0)
    for author, expected in ((own, ["Cancel run"]), (tenant, [])):
        run = author.enqueue("report.build", delay="1h")
        tab.go(f"/default/tenants/{tenant.id}/runs/{run.id}", "report.build")
        expect(tab.card("Details")).to_contain_text(run.id)
        expect(actions(tab.page)).to_have_text(expected)


def test_only_an_admin_of_all_schedulers_can_choose_one(tab, client):
    timers = client.scheduler("timers")
    timers.create("transient")
    timers.tenant("quick").onboard()
    tab.refusals = {422}
    tab.sign_in()
    tab.page.get_by_label("Scheduler").select_option("timers")
    tab.click("quick")
    expect(tab.page.get_by_text("keeps no history")).to_be_visible()
    tab.click("Sign out")
    tab.sign_in(key=timers.create_key().key)
    expect(tab.rows("Tenants")).to_contain_text(["quick"])
    expect(tab.page.get_by_label("Scheduler")).to_have_count(0)
