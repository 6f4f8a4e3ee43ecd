from pathlib import Path

import pytest

from tickgate import Jobs, Snooze
from tickgate.errors import Conflict


@pytest.fixture
def pending(acme, tickgate):
    """After one run that has finished."""
    acme.enqueue("anything"), tickgate.advance()
    acme.update(limits={"concurrency": 0})
    runs = [
        acme.enqueue("anything", data={"n": 1}, key="in-line", priority=7),
        acme.enqueue("anything", data={"n": 2}, key="later", delay="2h"),
        *acme.enqueue_many(["anything"] * 26, delay="1h"),
    ]
    tickgate.advance("1s")
    acme.pause(), acme.update(limits={"concurrency": 5})
    return runs


def essence(runs):
    return sorted((r.id, r.key, r.priority, r.scheduled_for, r.data) for r in runs)


@pytest.mark.parametrize("read_in_bulk", [200, 1])
def test_a_paused_tenants_runs_move_once_however_often_the_file_is_applied(
    cli, pending, silo, tickgate, monkeypatch, read_in_bulk
):
    monkeypatch.setattr("tickgate.api.routes.holdings.MOST_OF_A_KIND", read_in_bulk)
    assert silo() == ""
    cli.writes.clear()
    cli("apply acme.yaml --scheduler silo")
    assert cli.writes == []

    silo.acme().resume(), tickgate.advance("3h")
    cli("apply acme.yaml --scheduler silo")
    moved = list(silo.acme().runs())
    assert essence(moved) == essence(pending)
    assert {(run.state, len(run.attempts)) for run in moved} == {("succeeded", 1)}


def test_applying_it_where_it_came_from_repeats_no_run(cli, acme, pending, tickgate):
    cli("export acme -o f.yaml")
    assert "29 unchanged" in cli("apply f.yaml").out
    acme.resume(), tickgate.advance("3h")
    cli("apply f.yaml")

    assert len(list(acme.runs())) == 1 + len(pending)


def test_a_key_gives_the_same_run_after_a_move(pending, silo):
    silo()

    assert (
        silo.acme().enqueue("anything", data={"n": 2}, key="later", delay="2h").id == pending[1].id
    )
    with pytest.raises(Conflict, match="different request"):
        silo.acme().enqueue("anything", key="later")


def test_a_key_that_was_used_at_the_silo_first_makes_no_second_run(pending, silo):
    silo.acme().onboard(queue="pooled")
    silo.acme().enqueue("anything", key="later", delay="1h")
    silo()

    assert [run.key for run in silo.acme().runs()].count("later") == 1


def test_a_snoozing_run_moves_with_its_checkpoint_and_its_time(acme, silo, tickgate):
    seen = []

    @Jobs().job("steps")
    def steps(ctx):
        seen.append((tickgate.now.hour, ctx.checkpoint))
        if not ctx.checkpoint:
            raise Snooze("2h", checkpoint={"page": 3})

    acme.enqueue(steps), tickgate.advance("1m"), acme.pause()
    silo(), silo.acme().resume(), tickgate.advance("3h")

    assert seen == [(0, None), (2, {"page": 3})]


def test_runs_that_may_have_left_the_history_are_not_enqueued(cli, pending, silo, tickgate):
    cli("export acme -o f.yaml")
    tickgate.clock.move_to(tickgate.now.replace(month=3))

    assert "remove `exported_at`" in cli("apply f.yaml --scheduler silo").err
    assert list(silo.acme().runs()) == []


def test_a_run_whose_job_is_missing_there_stops_the_move_before_any_write(cli, pending, silo, save):
    cli("export acme -o f.yaml")
    save(Path("f.yaml").read_text("utf-8").replace("job: anything", "job: gone", 1))

    assert "no job 'gone'" in cli("apply f.yaml --scheduler silo", 1).err
    assert cli.writes == []


def test_a_tenant_that_is_not_paused_exports_no_runs(cli, acme):
    acme.enqueue("anything", delay="1h")

    assert "runs" not in cli("export --json").json["tenants"]["acme"]
