"""What holds wherever the user is: text stays text, input stays put, and errors say why."""

import re

import pytest
from playwright.sync_api import expect

from tests.local.conftest import eventually
from tickgate import Cron, Every

YEARLY = Cron("0 9 1 1 *")
HOSTILE = "\"'></pre><img src=x onerror=alert(1)><script>alert(2)</script>\u202e" + "W" * 150


@pytest.fixture(scope="module")
def hostile_pages(client):
    """Each page's address and title."""
    tenant, name = client.tenant("__proto__" + "W" * 55), "javascript:alert." + "W" * 111
    tenant.onboard(queue="pooled", limits={"groups": {name: 1}})
    tenant.put_job(name, {"type": "python", "job": "invoice.send"})
    run = tenant.wait(tenant.enqueue(name, data={"error": HOSTILE}, key=HOSTILE))
    tenant.schedule(name, "report.build", Every("1h"), data={HOSTILE: HOSTILE})
    tenant.pause_trigger(name, HOSTILE)
    tenant.pause(HOSTILE)
    base = f"/default/tenants/{tenant.id}"
    return [
        (base, tenant.id),
        ("/default?prefix=__", "Overview"),
        ("/default/runs", "Failures"),
        (f"{base}/triggers/{name}", name),
        (f"{base}/triggers/{name}/edit", f"Edit {name}"),
        (f"{base}/runs", f"Runs of {tenant.id}"),
        (f"{base}/runs/{run.id}", name),
    ]


@pytest.mark.parametrize("width", [360, 1200])
def test_hostile_text_stays_text_and_within_the_screen(tab, hostile_pages, width):
    tab.page.set_viewport_size({"width": width, "height": 800})
    tab.sign_in()
    expect(tab.title).to_have_text("Overview")
    for path, title in hostile_pages:
        tab.go(path, title)
        main = tab.page.locator("main")
        assert HOSTILE in main.text_content(), path
        assert main.locator("img, script, [href]:not([href^='#'])").count() == 0, path
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width, path


@pytest.mark.parametrize("width", [360, 1200])
def test_the_longest_names_of_plans_and_shared_limits_stay_within_the_screen(tab, scheduler, width):
    name, tenant = "javascript:alert." + "W" * 111, scheduler.tenant("W" * 64)
    scheduler.put_shared_limit(name, concurrency=0, rate={"count": 10**9, "per": "1h"})
    job = {"target": {"type": "python", "job": "report.build"}, "shared_limits": [name]}
    trigger = {"job": name, "schedule": {"at": "2020-01-01T00:00:00Z"}, "data": {HOSTILE: 1}}
    definitions = {"jobs": {name: job}, "triggers": {name: trigger}}
    scheduler.put_plan(name, queue="pooled", allow={"jobs": [HOSTILE]}, **definitions)
    tenant.onboard(plan=name, limits={"groups": {name: 1}}, allow={"targets": [HOSTILE]})
    eventually(lambda: scheduler.shared_limit(name).usage.waiters)
    tab.page.set_viewport_size({"width": width, "height": 800})
    tab.sign_in(f"/{scheduler.name}")
    for below, title in [
        ("", "Overview"),
        (f"/shared-limits/{name}", name),
        ("/plans", "Plans"),
        (f"/plans/{name}", name),
        (f"/plans/{name}/edit", f"Edit {name}"),
        (f"/plans/{name}/triggers/{name}", name),
        (f"/tenants/{tenant.id}", tenant.id),
        (f"/tenants/{tenant.id}/triggers/{name}", name),
        (f"/tenants/{tenant.id}/triggers/{name}/edit", f"Edit {name}"),
    ]:
        tab.go(f"/{scheduler.name}{below}", title)
        assert tab.page.locator("main img, main script").count() == 0, below
        assert tab.page.evaluate("document.documentElement.scrollWidth") <= width, below


def test_an_address_that_names_nothing_says_so(tab, tenant):
    tab.refusals = {404}
    tab.sign_in("/default/tenants/nobody")
    expect(tab.title).to_have_text("Not found")
    expect(tab.page.locator("main")).to_contain_text("nobody")
    for path in ("/default/tenants/..", "/default/tenants/%2e%2e", "/<img src=x>"):
        tab.go(f"/default/tenants/{tenant.id}/runs", f"Runs of {tenant.id}")
        tab.go(path, "Not found")
        expect(tab.page.locator("main")).to_contain_text("There is no page at this address")


def test_a_refresh_keeps_the_focus_the_caret_and_what_was_typed(tab, tenant):
    tenant.schedule("b-second", "report.build", YEARLY)
    tab.open(tenant)
    rows, search = tab.rows("Triggers"), tab.page.get_by_label("Find by name prefix")
    search.press_sequentially("b-")
    search.press("ArrowLeft")
    tenant.pause("a notice appears above the field")
    tab.refresh()
    expect(tab.state).to_have_text("Paused")
    expect(search).to_be_focused()
    assert search.evaluate("field => [field.value, field.selectionStart]") == ["b-", 1]

    button = rows.filter(has_text="b-second").get_by_role("button", name="Run now")
    button.focus()
    tenant.schedule("b-first", "report.build", YEARLY)
    tab.refresh()
    expect(rows).to_contain_text(["b-first", "b-second"])
    expect(button).to_be_focused()


def test_a_failed_refresh_keeps_the_page_and_the_next_one_mends_it(tab, tenant):
    tab.refusals = {429}
    tab.open(tenant)
    expect(tab.title).to_have_text(tenant.id)
    tab.page.route("**/v1/**", lambda route: route.fulfill(status=429, json={"message": "Slow"}))
    tab.refresh()
    trouble = tab.page.get_by_text("The API answered 429. What is shown may be out of date.")
    expect(trouble).to_be_visible()
    expect(tab.title).to_have_text(tenant.id)
    tab.page.unroute_all(behavior="wait")
    tab.refresh()
    expect(trouble).to_be_hidden()


def test_a_late_answer_does_not_replace_the_page_that_came_after(tab, tenant):
    held = []
    tab.page.route(re.compile(r"/v1/.*/runs\?limit=200"), lambda route: held.append(route))
    with tab.page.expect_request(re.compile("limit=200")):
        tab.open(tenant)
    tab.go("/default/runs", "Failures")
    with tab.page.expect_request_finished(lambda request: "limit=200" in request.url):
        held[0].continue_()
    tab.page.evaluate("fetch('healthz').then(() => null)")
    assert tab.title.text_content() == "Failures"


def test_the_keyboard_alone_leads_from_signing_in_to_an_explanation(tab, tenant, dev):
    def enter(text):
        focused = "document.activeElement.textContent"
        for _ in range(10):
            tab.page.keyboard.press("Tab")
            if tab.page.evaluate(focused) == text:
                return tab.page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {text}")

    tenant.schedule("yearly", "report.build", YEARLY)
    tab.page.goto(f"{dev.url}/#/default?prefix={tenant.id}")
    tab.page.keyboard.type(f"{dev.key}\n")
    expect(tab.title).to_have_text("Overview")
    enter(tenant.id)
    expect(tab.title).to_have_text(tenant.id)
    enter("Why?")
    expect(tab.page.get_by_text("It is still to come")).to_be_visible()


def test_the_colours_follow_the_system(tab, dev):
    def lightness(scheme):
        tab.page.emulate_media(color_scheme=scheme)
        colour = tab.page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    tab.page.goto(dev.url)
    assert lightness("dark") < 64 < 192 < lightness("light")
