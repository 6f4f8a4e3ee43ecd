from pathlib import Path

from tickgate import At, Cron, Every, RRule


def test_an_export_applies_unchanged_here_and_is_the_same_from_there(cli, save, sample, silo):
    cli(f"apply {save(sample('tenants.yaml'))}")
    cli("triggers pause acme often --reason 'audit: 12:30'")
    cli("""jobs put acme plain --target '{"type": "python", "job": "fail"}' --retry '{}'""")
    silo()
    cli.writes.clear()

    cli("apply acme.yaml --prune")
    cli(f"apply {save(cli('export --json').out)} --prune")
    assert cli.writes == []
    assert cli("export acme --scheduler silo").out == Path("acme.yaml").read_text("utf-8")
    assert silo.acme().job("plain").retry.attempts == 5


def test_a_move_shifts_no_schedule_that_counts_from_its_creation(acme, silo, tickgate):
    tickgate.advance("17m5s")
    for name, schedule in {
        "every": Every("25h"),
        "rate": Cron("rate(27 hours)"),
        "fortnight": RRule("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO;BYHOUR=9"),
        "thrice": RRule("FREQ=DAILY;COUNT=3"),
    }.items():
        acme.schedule(name, "anything", schedule)
    tickgate.advance("1d11h3m")

    assert silo() == ""
    assert [each.next_fire_at for each in silo.acme().triggers()] == [
        each.next_fire_at for each in acme.triggers()
    ]


def test_a_rule_whose_times_cannot_be_kept_is_named(cli, acme):
    rule = "RRULE:FREQ=DAILY;BYHOUR=9;COUNT=3\nEXDATE:20300107T090000Z"
    acme.schedule("odd", "anything", RRule(rule))

    assert "odd: would fire at other times" in cli("export").err


def test_a_one_shot_that_has_fired_does_not_fire_again_after_a_move(acme, silo, tickgate):
    acme.schedule("done", "anything", At("2030-01-07T00:01Z"))
    acme.schedule("ahead", "anything", At("2030-01-07T02:00Z"))
    tickgate.advance("1h")

    assert "acme/done has fired already" in silo()
    tickgate.advance("2h")
    assert [run.trigger for run in silo.acme().runs()] == ["ahead"]


def test_a_move_keeps_pauses_and_says_what_it_leaves_behind(acme, silo, tickgate):
    acme.schedule("hourly", "anything", Cron("H * * * *"))
    acme.schedule("off", "anything", Every("1d"), paused=True)
    acme.pause("moving")
    acme.run_now("hourly")
    tickgate.advance("2h")

    notes = silo()

    assert "hourly: H keeps its value only" in notes
    assert "leaves behind 1 unfinished run" in notes
    assert "tickgate triggers backfill acme hourly --from 2030-01-07T0" in notes
    assert silo.acme().get().pause.reason == "moving"
    assert [each.paused for each in silo.acme().triggers()] == [False, True]


def test_masked_secrets_stay_here_and_must_be_filled_in_elsewhere(cli, acme, silo):
    headers = {"Authorization": "Bearer hunter2"}
    acme.put_job("hook", {"type": "http", "url": "https://hooks.example", "headers": headers})

    refusal = silo(status=1)

    assert "fill the secret in" in refusal
    assert "fill in the value of Authorization" in refusal
    cli("apply acme.yaml")
    assert cli.writes == []


def test_a_transient_scheduler_exports_and_applies(cli):
    cli("schedulers create timers --transient"), cli("tenants create acme --scheduler timers")
    cli("export --scheduler timers -o f.yaml")

    assert "1 unchanged" in cli("apply f.yaml --scheduler timers").out


def test_an_export_puts_back_the_settings_as_they_were(cli, acme):
    acme.update(weight=4)
    cli("shared-limits put db --concurrency 5")
    cli("export -o f.yaml")
    acme.update(weight=9, timezone="Asia/Tokyo", limits={"concurrency": 1})
    cli("shared-limits put db --rate 1/h")

    assert "2 updated" in cli("apply f.yaml").out
    assert acme.get().overrides == {"queue": "pooled", "weight": 4}
    assert cli("shared-limits show db --json").json["concurrency"] == 5


def test_a_tenants_key_exports_what_it_may_read(cli, acme, monkeypatch):
    cli("shared-limits put db --concurrency 5")
    acme.schedule("t", "anything", Every("1h"))
    acme.enqueue("anything", delay="1h"), acme.pause()
    monkeypatch.setenv("TICKGATE_KEY", acme.create_key("operator").key)

    assert "leaves behind 1 unfinished run" in cli("export acme -o f.yaml").err
    assert "shared_limits" not in Path("f.yaml").read_text("utf-8")
    assert "2 unchanged" in cli("apply f.yaml --prune").out
