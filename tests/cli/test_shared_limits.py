import pytest

from tickgate import Every


@pytest.fixture
def contended(cli, acme, tickgate):
    """acme holds the one slot of `db`, and globex waits for it."""
    cli("shared-limits put db --concurrency 1")
    tickgate.takes("anything", "4m")
    cli("tenants create globex --queue pooled --weight 4")
    target = """--target '{"type": "python", "job": "anything"}'"""
    for tenant in ("acme", "globex"):
        cli(f"jobs put {tenant} query {target} --shared-limit db")
    acme.enqueue("query")
    tickgate.client.tenant("globex").schedule("t", "query", Every("1m"))
    tickgate.advance("90s")
    tickgate.tick()


def words(text):
    return [line.split() for line in text.splitlines()]


def test_a_shared_limit_is_put_replaced_listed_and_deleted(cli):
    assert "0/5 in use" in cli("shared-limits put db --concurrency 5").out
    assert cli("shared-limits put db --rate 100/m --json").json["concurrency"] is None
    assert "0/100 per 1m" in cli("shared-limits list").out
    assert "--concurrency, --rate or both" in cli("shared-limits put db --rate none", 2).err
    cli("shared-limits delete db", 2), cli("shared-limits delete db -y")
    assert "No shared limits" in cli("shared-limits list").out


def test_show_and_status_say_who_holds_a_limit_and_who_waits(cli, contended):
    cli("shared-limits put idle --concurrency 1")
    shown, status = words(cli("shared-limits show db").out), cli("status").out

    assert ["acme", "1", "1m30s"] in shown
    assert ["globex", "4", "1", "30s"] in shown
    assert ["db", "1/1", "1", "30s"] in words(status)
    assert "idle" not in status


def test_runs_and_explain_name_the_limit_and_say_when_it_is_gone(cli, contended):
    assert "shared_limit db" in cli("runs list globex").out
    explained = cli("explain globex t")
    assert ["db", "1/1", "1", "30s"] in words(explained.out)
    assert "tickgate shared-limits show db" in explained.err

    cli("shared-limits delete db -y")
    assert "shared limit 'db' does not exist" in cli("runs list globex").out
    assert "tickgate shared-limits put db" in cli("explain globex t").err


def test_explain_tells_a_tenants_key_only_the_limits_name(cli, contended, tickgate, monkeypatch):
    monkeypatch.setenv("TICKGATE_KEY", tickgate.client.tenant("globex").create_key("viewer").key)
    explained = cli("explain globex t")

    assert "shared limit 'db'" in explained.out
    assert "1/1" not in explained.out and explained.err == ""


def test_a_job_is_limited_by_a_field_of_its_data(cli, acme):
    target = """--target '{"type": "python", "job": "anything"}'"""

    assert (
        "2 per user" in cli(f"jobs put acme j {target} --concurrency 2 --concurrency-by user").out
    )


def test_debounced_calls_give_one_run_with_the_last_data(cli, acme):
    for n in (1, 2):
        cli(f"""runs enqueue acme anything --data '{{"n": {n}}}' --debounce doc --wait 30s""")

    assert [run.data for run in acme.runs()] == [{"n": 2}]
    assert "--wait" in cli("runs enqueue acme anything --debounce doc", 2).err


def test_a_file_creates_changes_and_prunes_shared_limits(cli, save, tickgate):
    cli("apply " + save("shared_limits:\n  db: {concurrency: 5}\n  old: {concurrency: 1}"))
    save("shared_limits:\n  db: {concurrency: 8}\n  api: {rate: {count: 9, per: 1m}}")
    cli.writes.clear()

    assert cli("apply f.yaml --prune --dry-run").out.splitlines()[:4] == [
        "~ shared limit db",
        "    concurrency: 5 -> 8",
        "+ shared limit api",
        "- shared limit old",
    ]
    assert cli.writes == []
    cli("apply f.yaml --prune -y")
    cli(f"apply {save('tenants: {}')} --prune -y")
    limits = tickgate.client.shared_limits()
    assert {each.name: each.concurrency for each in limits} == {"api": None, "db": 8}


def test_prune_keeps_a_limit_that_runs_depend_on(cli, contended, save):
    assert "it is in use" in cli(f"apply {save('shared_limits: {}')} --prune -y").err
    assert cli("shared-limits show db")


def test_a_tenants_key_cannot_apply_a_shared_limit(cli, acme, save, monkeypatch):
    monkeypatch.setenv("TICKGATE_KEY", acme.create_key("operator").key)
    save("tenants: {}\nshared_limits:\n  db: {concurrency: 5}")

    assert "f.yaml:2: shared_limits: this needs an admin's key" in cli("apply f.yaml", 1).err
