import json
from pathlib import Path

import pytest
import yaml

from tickgate import Cron

PRO = """\
queue: pooled
limits: {concurrency: 20}
calendars:
  holidays: {dates: [2030-12-25]}
jobs:
  digest: {target: {type: python, job: report.send}, data: {report_id: 1}}
triggers:
  nightly: {job: digest, schedule: {cron: 0 2 * * *}, calendar: holidays}
  weekly: {job: anything, schedule: {cron: 0 9 * * MON}}
"""


def daily(hour, **fields):
    return {"job": "anything", "schedule": {"cron": f"0 {hour} * * *"}, **fields}


@pytest.fixture
def apply(cli, save):
    return lambda flags="", status=0, **file: cli(f"apply {save(json.dumps(file))} {flags}", status)


@pytest.fixture
def globex(cli, acme, save, tickgate):
    """It and acme are on `pro`."""
    cli(f"plans put pro {save(PRO, 'pro.yaml')}")
    cli("tenants update acme --plan pro --timezone Asia/Tokyo")
    cli("tenants create globex --plan pro")
    cli.writes.clear()
    return tickgate.client.tenant("globex")


def test_a_plan_is_put_rehearsed_changed_and_waited_for(cli, acme, globex, save):
    assert "Nothing was written" in cli("plans put pro pro.yaml").out
    save(PRO.replace("0 2 *", "0 3 *"))

    assert cli("plans put pro f.yaml --dry-run").out.splitlines()[:2] == [
        "~ plan pro  changes 2 of its 2 tenants",
        '    triggers.nightly.schedule.cron: "0 2 * * *" -> "0 3 * * *"',
    ]
    assert cli.writes == []
    cli("plans put pro f.yaml --wait")
    assert [each.trigger("nightly").next_fire_at.hour for each in (acme, globex)] == [18, 3]
    assert "cron 0 3 * * *" in cli("plans show pro").out
    assert cli("plans list").out.splitlines()[1].split() == ["pro", "2", "2", "done"]
    cli("plans export pro -o f.yaml")
    assert "1 unchanged" in cli("plans put pro f.yaml").out


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0 9 *", "61 9 *", "f.yaml:9: weekly: cron"),
        ("job: anything", "job: nothing", "f.yaml:9: pro: triggers.weekly.job"),
        ("limits", "limist", "f.yaml:2: pro: unknown field 'limist'; did you mean"),
        (PRO, "", "f.yaml is empty"),
    ],
)
def test_a_fault_in_a_plan_is_given_its_line(cli, save, old, new, cause):
    assert cause in cli(f"plans put pro {save(PRO.replace(old, new))}", 1).err
    assert cli.writes == []


def test_a_roll_out_shows_its_progress_and_whom_it_failed_for(cli, acme, globex, save):
    acme.update(limits={"triggers": 2})
    save(PRO + "  third: {job: anything, schedule: {every: 1d}}")

    assert "acme cannot take all of plan pro" in cli("plans put pro f.yaml").err
    assert "rolling out, at 0 of 2" in cli("plans show pro --wait --timeout 0s", 4).err
    waited = cli("plans show pro --wait", 1)
    assert "acme lacks some of plan pro" in waited.err and "limits.triggers" in waited.out
    assert "pro (in part)" in cli("tenants list").out


def test_a_trigger_is_seen_across_tenants_worst_first(cli, acme, globex, tickgate):
    globex.update_trigger("nightly", job="fail")
    tickgate.advance("19h")

    lines = [line.split() for line in cli("plans trigger pro nightly").out.splitlines()]
    assert lines[:2] == [["Failed", "1"], ["Succeeded", "1"]]
    assert (lines[4][0], lines[4][-1], lines[5][0]) == ("globex", "detached", "acme")
    failed = cli("plans trigger pro nightly --outcome failed --json").json["items"]
    assert [each["tenant"] for each in failed] == ["globex"]


def test_tenants_are_listed_and_moved_by_plan_which_can_then_go(cli, globex, save):
    cli(f"plans put free {save('queue: pooled')}")
    cli("plans delete pro -y", 1), cli("plans move pro", 2), cli("plans move pro --to free", 2)

    cli("plans move pro --to free --wait -y")
    assert len(cli("tenants list --plan free --json").json) == 2
    assert list(globex.triggers()) == []
    cli("plans delete pro -y")


def test_an_edit_detaches_and_a_reset_or_a_clear_returns_to_the_plan(cli, acme, globex):
    assert "triggers reset acme weekly" in cli("triggers update acme weekly --priority 1").err
    assert "pro, detached" in cli("triggers list acme").out
    assert cli("triggers reset acme weekly --json").json["priority"] == 0
    cli("calendars put acme holidays")
    assert "2030-12-25" in cli("calendars reset acme holidays").out
    cli("""jobs put acme digest --target '{"type": "python", "job": "anything"}'""")
    assert "report.send" in cli("jobs reset acme digest").out

    cli("tenants update acme --concurrency 1 --max-backlog 5")
    cli("tenants update acme --clear limits.concurrency")
    assert (acme.get().limits.concurrency, acme.get().limits.backlog) == (20, 5)


def test_an_export_has_only_what_is_the_tenants_own_and_moves_whole(cli, acme, globex, silo):
    acme.pause_trigger("nightly", "audit")
    acme.update_trigger("weekly", priority=1)
    acme.schedule("own", "digest", Cron("0 5 * * *"))

    tenants = cli("export --json").json["tenants"]
    assert tenants["globex"] == {"plan": "pro", "calendars": {}, "jobs": {}, "triggers": {}}
    assert tenants["acme"]["timezone"] == "Asia/Tokyo" and "limits" not in tenants["acme"]
    assert tenants["acme"]["triggers"]["nightly"].keys() == {"paused", "pause_reason", "due_from"}
    silo()
    assert [(t.name, t.plan, t.detached, t.paused) for t in silo.acme().triggers()] == [
        ("nightly", "pro", False, True),
        ("own", None, False, False),
        ("weekly", "pro", True, False),
    ]
    cli.writes.clear()
    cli("apply acme.yaml --prune"), cli("apply acme.yaml --prune --scheduler silo")
    assert cli.writes == []
    assert cli("export acme --scheduler silo").out == Path("acme.yaml").read_text("utf-8")


def test_one_tenants_export_never_changes_or_prunes_what_others_share(cli, globex, save):
    cli("export acme -o acme.yaml")
    cli(f"plans put pro {save(PRO.replace('20', '30', 1))} --wait")
    cli(f"plans put free {save('{}')}")
    cli.writes.clear()

    assert "plan pro differs here" in cli("apply acme.yaml --prune").err
    assert cli.writes == []


def test_prune_never_fights_a_plan(cli, apply, acme, globex, tickgate):
    acme.pause_trigger("nightly")
    acme.update_trigger("weekly", priority=1)
    acme.schedule("own", "anything", Cron("0 5 * * *"))
    bare = {"plans": {}, "tenants": {"acme": {"triggers": {}, "jobs": {}, "calendars": {}}}}

    pruned = apply("--prune -y", **bare)

    assert pruned.out.splitlines()[:2] == [
        "~ trigger acme/weekly  reset to plan pro",
        "- trigger acme/own",
    ]
    assert "plan pro; it stays, since it has 2 tenants" in pruned.err
    assert [(t.detached, t.paused) for t in acme.triggers()] == [(False, True), (False, False)]
    assert "Nothing was written" in apply("--prune -y", **bare).out


def test_a_file_turns_a_tenants_own_triggers_into_a_plans(apply, acme):
    apply(tenants={"acme": {"triggers": {"same": daily(2, paused=True), "other": daily(3)}}})
    created = acme.trigger("same").created_at
    plans = {"pro": {"triggers": {"same": daily(2), "other": daily(4)}}}

    apply("--prune -y", plans=plans, tenants={"acme": {"plan": "pro", "triggers": {}}})

    other, same = acme.triggers()
    assert (same.plan, same.detached, same.paused, same.created_at) == ("pro", False, True, created)
    assert (other.detached, other.next_fire_at.hour) == (False, 4)


@pytest.mark.parametrize("under_way", [False, True])
def test_a_tenant_keeps_the_old_time_in_the_file_that_changes_its_plan(
    apply, acme, tickgate, under_way
):
    apply(plans={"p": {"triggers": {"t": daily(2)}}}, tenants={"acme": {"plan": "p"}})
    file = {
        "plans": {"p": {"triggers": {"t": daily(3)}}},
        "tenants": {"acme": {"triggers": {"t": daily(2)}}},
    }
    if under_way:
        apply(plans=file["plans"])

    assert "detached from plan p" in apply(**file).out
    tickgate.advance("1m")
    assert (acme.trigger("t").detached, acme.trigger("t").next_fire_at.hour) == (True, 2)
    assert "Nothing was written" in apply(**file).out


def test_a_plan_is_pruned_once_the_file_has_moved_its_tenants(apply, globex, tickgate):
    tenants = {"acme": {"plan": "free"}, "globex": {"plan": None, "queue": "pooled"}}

    apply("--prune -y", plans={"free": {}}, tenants=tenants)

    assert [plan.name for plan in tickgate.client.plans()] == ["free"]
    assert (globex.get().plan, list(globex.triggers())) == (None, [])


def test_a_misspelt_plan_or_trigger_of_one_is_refused(cli, apply, globex):
    tenants = {"acme": {"plan": "pr"}, "globex": {"triggers": {"nighly": {"paused": True}}}}
    refusal = apply(status=1, tenants=tenants).err

    assert 'did you mean "pro"' in refusal and 'did you mean "nightly"' in refusal
    assert cli.writes == []


def test_a_tenants_key_applies_its_own_export_and_prunes_nothing_of_the_plan(
    cli, acme, globex, monkeypatch
):
    monkeypatch.setenv("TICKGATE_KEY", acme.create_key("operator").key)
    cli("export acme -o f.yaml")

    assert "plans" not in yaml.safe_load(Path("f.yaml").read_text("utf-8"))
    assert "1 unchanged" in cli("apply f.yaml --prune").out


def test_a_plans_secret_is_shown_once_and_its_mask_keeps_it(cli, apply):
    plans = {"p": {"jobs": {"hook": {"target": {"type": "http", "url": "https://hooks.example"}}}}}

    assert "whsec_" in apply(plans=plans).out
    assert "secrets are masked" in cli("export -o f.yaml").err
    assert "1 unchanged" in cli("apply f.yaml").out
