import json

import pytest

from tickgate import Every

SECRET = "whsec_" + "QUJD" * 8


def acme_with(**sections):
    return json.dumps({"tenants": {"acme": sections}}, indent=1)


def hourly(job="anything", **fields):
    return {"job": job, "schedule": {"every": "1h"}, **fields}


def test_a_file_is_applied_and_applying_it_again_sends_no_write(cli, save, sample, tickgate):
    save(sample("tenants.yaml"))

    assert "+ trigger acme/weekly" in cli("apply f.yaml --dry-run").out
    assert cli.writes == []
    assert "6 created" in cli("apply f.yaml").out
    assert tickgate.client.tenant("acme").trigger("weekly").next_fire_at.hour == 8

    cli.writes.clear()
    assert cli("apply f.yaml").out == "6 unchanged. Nothing was written.\n"
    assert cli.writes == []


def test_the_diff_names_each_field_that_changes(cli, save, sample):
    cli(f"apply {save(sample('tenants.yaml'))}")
    save(sample("tenants.yaml").replace("concurrency: 4", "concurrency: 8").replace("90m", "2h"))

    assert cli("apply f.yaml").out.splitlines() == [
        "~ tenant acme",
        "    limits.concurrency: 4 -> 8",
        "~ trigger acme/often",
        '    schedule.every: "1h30m" -> "2h"',
        "2 updated, 4 unchanged.",
    ]


def test_a_file_saved_on_windows_means_the_same(cli, save, sample):
    cli(f"apply {save(sample('tenants.yaml'))}")
    windows = sample("tenants.yaml").replace("\n", "\r\n")

    assert "6 unchanged" in cli(f"apply {save(windows.encode('utf-8-sig'))}").out
    assert "f.yaml:19: this is not UTF-8" in cli(f"apply {save(windows.encode('cp1252'))}", 1).err


def test_tenants_may_be_called_no_and_007(cli, save):
    cli("apply " + save("tenants:\n  no: {queue: pooled}\n  007:\n"))

    assert [tenant["id"] for tenant in cli("tenants list --json").json] == ["007", "no"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("concurrency: 4", "concurency: 4", "7: acme.limits: unknown field 'concurency'; did you"),
        ("0 9 * * MON", "61 9 * * MON", "20: weekly: cron"),
        ("every: 90m", "every: 12:30", "24: often.schedule.every: expected a duration"),
        ("job: digest", "job: 12", "23: often.job: expected a valid string, got 12; put it in"),
        ("job: digest", "job: digets", "23: often: no job 'digets'"),
        ("report_id: 7, ", "", "19: weekly: job 'report.send' needs 'report_id'"),
        ("calendar: holidays", "calendar: holiday", "21: weekly: the tenant has no calendar"),
        ("python, job: report.send", "python, job: x", "14: digest: expected a job declared"),
        ("concurrency: 4", "min_interval: 2h", "24: often: limits.min_interval is 2h"),
        ("concurrency: 4", "triggers: 1", "16: limits.triggers is 1"),
        ("often:", "weekly:", "22: 'weekly' is on line 17 already"),
        ("globex:", "glo bex:", "25: name: expected 1 to 64"),
        ("tenants:", "tenant:", "2: expected `tenants:`, `plans:` or `shared_limits:` at the top"),
    ],
)
def test_a_fault_anywhere_is_given_its_line_and_nothing_is_written(
    cli, save, sample, old, new, cause
):
    save(sample("tenants.yaml").replace(old, new))

    assert f"f.yaml:{cause}" in cli("apply f.yaml", 1).err
    assert cli.writes == []


def test_what_only_the_api_knows_is_also_found_before_any_write(cli, acme, save, monkeypatch):
    acme.update(allow={"jobs": ["anything"]})
    monkeypatch.setenv("TICKGATE_KEY", acme.create_key("operator").key)
    save(acme_with(calendars={"c": {}}, triggers={"a": hourly(), "b": hourly("fail")}))

    assert "b: 'fail' is not in this tenant's allow.jobs" in cli("apply f.yaml", 1).err
    assert cli.writes == []
    assert "1 created" in cli(f"apply {save(acme_with(triggers={'a': hourly()}))}").out


def test_prune_is_asked_for_confirmed_and_keeps_to_the_sections_named(cli, acme, save, tickgate):
    acme.schedule("old", "anything", Every("1h"))
    acme.put_calendar("kept")
    acme.update(limits={"concurrency": 3})
    tickgate.client.tenant("globex").schedule("other", "anything", Every("1h"))
    save(acme_with(timezone="Asia/Tokyo", triggers={"new": hourly()}))

    cli("apply f.yaml --prune", 2)
    assert cli.writes == []
    assert "see --prune" in cli("apply f.yaml").err
    assert "- trigger acme/old" in cli("apply f.yaml --prune", typed="y\n").out

    assert [each.name for each in (*acme.triggers(), *acme.calendars())] == ["new", "kept"]
    assert acme.get().limits.concurrency == 3
    assert tickgate.client.tenant("globex").get().usage.triggers == 1


def test_prune_refuses_to_take_a_job_from_a_trigger_that_stays(cli, acme, save):
    acme.put_job("mine", {"type": "python", "job": "anything"})
    acme.schedule("t", "mine", Every("1h"))

    assert "which trigger t uses" in cli(f"apply {save(acme_with(jobs={}))} --prune -y", 1).err


def test_after_a_refusal_nothing_is_pruned_and_the_outcome_is_honest(cli, acme, save, monkeypatch):
    acme.update(allow={"jobs": ["anything"]})
    monkeypatch.setenv("TICKGATE_KEY", acme.create_key("operator").key)
    cli("triggers create acme old --job anything --every 1h")
    job = {"target": {"type": "lambda", "function": "unlisted"}}
    save(acme_with(calendars={"c": {}}, jobs={"j": job}, triggers={}))

    outcome = cli("apply f.yaml --prune -y --json", 1)

    assert "allow.targets" in outcome.err
    assert (outcome.json["complete"], len(outcome.json["changes"])) == (False, 1)
    assert acme.trigger("old")


def test_apply_never_lifts_a_pause(cli, acme, save):
    acme.schedule("t", "anything", Every("1h"), paused=True)
    acme.pause()

    notes = cli(f"apply {save(acme_with(triggers={'t': hourly(priority=1)}))}").err

    assert "acme stays paused" in notes
    assert "tickgate triggers resume acme t" in notes
    assert (acme.trigger("t").paused, acme.trigger("t").priority) == (True, 1)


def test_secrets_are_sent_but_never_shown_unless_tickgate_made_them(cli, acme, save):
    def apply(**secrets):
        target = {"type": "http", "url": "https://hooks.example/in", **secrets}
        return cli(f"apply {save(acme_with(jobs={'hook': {'target': target}}))} --json")

    assert apply().json["secrets"]["acme/hook"].startswith("whsec_")
    assert apply().json["changes"] == []
    rotated = apply(secret=SECRET, headers={"Authorization": "Bearer hunter2"})
    assert len(rotated.json["changes"]) == 1
    assert SECRET not in rotated.out
    assert "hunter2" not in rotated.out
    assert apply(secret=SECRET, headers={"Authorization": "Bearer hunter2"}).json["changes"] == []


def test_many_triggers_go_in_bulk_and_show_progress(cli, acme, save, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    save(acme_with(triggers={f"t{n}": hourly() for n in range(110)}))

    assert "110/110" in cli("apply f.yaml").err
    cli("apply f.yaml")
    assert len(cli.writes) == 2


def test_data_that_goes_from_1_to_true_is_a_change(cli, save):
    cli("apply " + save(acme_with(triggers={"t": hourly(data={"x": 1})})))
    changed = cli("apply " + save(acme_with(triggers={"t": hourly(data={"x": True})})))

    assert "data.x: 1 -> true" in changed.out
