from datetime import UTC, datetime

from playwright.sync_api import expect

from tickgate import Cron, Every

WEEKLY = Cron("0 9 * * MON", timezone="Asia/Tokyo")


def test_a_trigger_can_be_run_paused_and_resumed(tab, tenant):
    trigger = tenant.schedule("yearly", "report.build", Cron("0 9 1 1 *"))
    tab.open(tenant)
    row = tab.rows("Triggers")
    expect(row).to_contain_text(trigger.description)
    row.get_by_role("button", name="Run now").dblclick()
    expect(tab.page.get_by_role("link", name="See the run")).to_be_visible()
    [run] = tenant.runs()
    tenant.wait(run)
    tab.click("Pause", row)
    tab.page.keyboard.type("new tax rates\n")
    expect(row).to_contain_text("Paused")
    expect(row.get_by_role("link", name="Succeeded")).to_be_visible()
    expect(tab.card("Latest 1 run").get_by_role("img")).to_have_count(3)
    assert tenant.trigger("yearly").pause.reason == "new tax rates"
    tab.page.keyboard.press("Enter")  # The focus is back on the button, which now says Resume.
    expect(row).to_contain_text("Active")
    assert not tenant.trigger("yearly").paused


def test_why_it_did_not_run_is_two_clicks_from_the_overview(tab, tenant):
    tenant.schedule("often", "report.build", Every("1s"), paused=True)
    tenant.pause_trigger("often", "the warehouse is moving")
    tab.sign_in(f"/default?prefix={tenant.id}")
    tab.click(tenant.id)
    tab.click("Why?")
    answer = tab.card("Why did it run, or not?")
    expect(answer).to_contain_text("It was paused")
    expect(answer).to_contain_text("the warehouse is moving")


def test_another_time_is_read_in_the_browsers_zone(tab, tenant):
    tenant.put_calendar("holidays", dates=["2080-01-01"])
    tenant.schedule("weekly", "report.build", WEEKLY, calendar="holidays")
    tab.open(tenant, "/triggers/weekly")
    tab.field("at").fill("2080-01-01T09:00")
    tab.click("Explain")
    expect(tab.page.get_by_text("A calendar excluded it")).to_be_visible()
    tab.page.reload()
    expect(tab.field("at")).to_have_value("2080-01-01T09:00")


def test_next_times_keep_to_the_start_and_the_end(tab, tenant):
    start, end = (datetime(2080, 1, 1, hour, 7, tzinfo=UTC) for hour in (0, 2))
    tenant.schedule("hourly", "report.build", Every("1h"), start_at=start, end_at=end)
    tab.open(tenant, "/triggers/hourly")
    times = tab.card("Next times").get_by_role("listitem")
    expect(times).to_contain_text(["09:07:00", "10:07:00", "11:07:00"])
    expect(times).to_have_count(3)


def test_the_preview_follows_the_typing_and_a_new_trigger_replaces_none(tab, tenant):
    tab.refusals = {412, 422}
    tenant.update(timezone="Asia/Tokyo")
    taken = tenant.schedule("taken", "invoice.send", WEEKLY)
    tab.open(tenant, "/new-trigger")
    tab.field("cron").fill("61 * * * *")
    expect(tab.card("Preview")).to_contain_text("got 61")
    tab.field("cron").fill("30 6 * * *")
    expect(tab.card("Preview").get_by_role("listitem").first).to_contain_text("06:30:00")
    tab.field("timezone").fill("Europe/Paris")
    tab.field("kind").select_option("every")
    tab.field("every").fill("36h")
    tab.field("job").fill("report.build")
    tab.field("data").fill("{oops")
    tab.field("name").fill("taken")
    tab.click("Save")
    expect(tab.problem).to_contain_text("data: expected JSON")
    tab.field("data").fill("")
    tab.click("Save")
    expect(tab.problem).to_contain_text("of this name already")
    tab.field("name").fill("fresh")
    tab.click("Save")
    expect(tab.title).to_have_text("fresh")
    assert tenant.trigger("fresh").schedule == Every("36h")
    assert tenant.trigger("taken").etag == taken.etag


def test_an_edit_changes_only_what_was_edited(tab, tenant):
    tenant.put_calendar("holidays", dates=["2080-01-01"])
    before = tenant.schedule(
        "weekly",
        "report.build",
        Cron("0 9 * * MON", "Europe/Paris", "unix"),
        data={"id": 2**53 + 1, "ratio": 1.0, "none": None},
        start_at="2079-01-01T00:00:00Z",
        end_at="2081-01-01T00:00:00Z",
        calendar="holidays",
        misfire="skip",
        misfire_after="1h",
        overlap="allow",
        jitter="90s",
        priority=-3,
        paused=True,
    )
    tab.open(tenant, "/triggers/weekly/edit")
    tab.field("overlap").select_option("skip")
    tab.click("Save")
    expect(tab.title).to_have_text("weekly")
    expected, stamps = before.model_copy(update={"overlap": "skip"}), {"changed", "etag"}
    saved = tenant.trigger("weekly")
    assert saved.model_dump_json(exclude=stamps) == expected.model_dump_json(exclude=stamps)


def test_an_edit_does_not_overwrite_someone_elses(tab, tenant):
    tab.refusals = {412}
    tenant.schedule("weekly", "report.build", WEEKLY)
    tab.open(tenant, "/triggers/weekly/edit")
    tab.field("cron").fill("0 10 * * MON")
    theirs = tenant.update_trigger("weekly", priority=7)
    tab.refresh()
    tab.click("Save")
    expect(tab.page.get_by_text("has changed since you opened it")).to_be_visible()
    expect(tab.field("cron")).to_have_value("0 10 * * MON")
    assert tenant.trigger("weekly").etag == theirs.etag
    tab.click("Start again")
    expect(tab.field("priority")).to_have_value("7")
