from playwright.sync_api import expect


def test_it_shows_a_tenants_limit_line_and_failures(tab, tenant):
    tenant.wait(tenant.enqueue("invoice.send"))
    tenant.update(limits={"concurrency": 0})
    for _ in range(3):
        tenant.enqueue("report.build")
    tab.sign_in(f"/default?prefix={tenant.id}")
    row = tab.rows("Tenants").first
    expect(row.locator("[data-label='In flight / limit']")).to_have_text("0 / 0")
    expect(row.locator("[data-label=Waiting]")).to_have_text("3")
    expect(row.locator("[data-label=Lateness] svg")).to_be_visible()
    expect(tab.page.locator(".figures time")).to_be_visible()
    tab.click("All failures")
    failure = tab.rows("Failed runs").filter(has_text=tenant.id)
    expect(failure).to_contain_text("ConnectionError: the mail server is down")


def test_requests_follow_the_page_and_not_the_number_of_tenants(tab, client):
    many = client.scheduler("many")
    many.create()
    for number in range(40):
        many.tenant(f"t{number:02}").onboard(queue="pooled")
    tab.sign_in("/many")
    expect(tab.rows("Tenants")).to_have_count(25)
    asked = {path.removeprefix("/v1/schedulers/") for path in tab.paths if "/many" in path}
    assert asked == {"many", "many/tenants", "many/shared-limits", "many/runs"}
    assert not any("cursor" in url for url in tab.requests)
    tab.click("Next page")
    expect(tab.rows("Tenants")).to_have_count(15)
    tab.page.get_by_label("Find by id prefix").fill(" t1")
    expect(tab.rows("Tenants").locator("a")).to_have_text([f"t1{digit}" for digit in range(10)])
    assert tab.page.url.endswith("#/many?prefix=t1")
    many.tenant("t17").pause()
    tab.page.get_by_label("Which tenants").select_option(label="Needing attention")
    expect(tab.rows("Tenants").locator("a")).to_have_text(["t17"])


def test_a_prefix_that_is_refused_says_why_and_can_be_corrected(tab, tenant):
    tab.refusals = {422}
    tab.sign_in()
    search = tab.page.get_by_label("Find by id prefix")
    search.fill("a b&c")
    expect(tab.card("Tenants")).to_contain_text("prefix: expected 1 to 64 letters")
    search.fill("nobody")
    expect(tab.card("Tenants")).to_contain_text("No tenant's id starts with that.")
