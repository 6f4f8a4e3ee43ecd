"""Faults that take a lease or more to play out. All are set going first, so the waits overlap."""

import random
from signal import SIGCONT, SIGKILL, SIGSTOP

import pytest

from tests.faults.conftest import assert_gone
from tests.local.conftest import eventually, processes

CHILDREN_THEN_HANG = "leave_children(ctx); hang()"
AT_MOST_ONCE = {"recover": False, "retry": {"attempts": 1}}


@pytest.fixture(scope="module", autouse=True)
def stuck_import(new_stage):
    stage = new_stage("--in-memory", "--executors", 1, "--acquirers", 1)
    hang = "os.rename('at-import', 'imported'); Path('importer').write_text(str(os.getpid()));"
    hang += "time.sleep(LINGER_S)"
    return stage.act(f"Path('at-import').write_text({hang!r}); os._exit(1)")


@pytest.fixture(scope="module")
def staged(new_stage):
    """Each run by its fault, with another run of its tenant in line behind it."""
    stage = new_stage("--in-memory", "--executors", 8, "--acquirers", 2)
    runs = {"gil": stage.act("hold_the_gil(14)")}
    for victim, number, options in [
        ("executor", SIGSTOP, {}),
        ("executor", SIGKILL, {}),
        ("executor", SIGKILL, AT_MOST_ONCE),
        ("worker", SIGSTOP, {"timeout": "15s"}),
        ("worker", SIGKILL, {}),
    ]:
        run = stage.act(CHILDREN_THEN_HANG, **options)
        stage.signal(run.first("children")[victim], number)
        runs[victim, number, options == AT_MOST_ONCE] = run
    for run in runs.values():
        run.behind = stage.act(tenant=run.tenant)
    return runs


def assert_cleared_up(run):
    assert_gone(run.first()["worker"], *run.first("children")["pids"])
    assert run.behind.ends() == ["succeeded"]


@pytest.mark.parametrize("victim", ["worker", "executor"])
def test_after_kill_9_the_job_dies_with_its_children_and_is_recovered(staged, victim):
    run = staged[victim, SIGKILL, False]

    assert run.ends() == ["lost", "succeeded"]
    assert [note["recovering"] for note in run.notes("start")] == [False, True]
    assert_cleared_up(run)


def test_an_at_most_once_job_that_loses_its_executor_is_not_run_again(staged):
    run = staged["executor", SIGKILL, True]

    assert run.ends("failed") == ["lost"]
    assert_cleared_up(run)
    assert len(run.notes("start")) == 1


def test_a_stopped_executors_job_is_dead_before_it_is_recovered_and_its_return_changes_nothing(
    staged,
):
    run = staged["executor", SIGSTOP, False]
    assert run.ends() == ["lost", "succeeded"]
    assert_cleared_up(run)
    stage, executor = run.stage, run.first()["executor"]

    stage.signal(executor, SIGCONT)

    # Once it has taken new work, it has finished with the old.
    tenant = stage.tenant(limit=8, **AT_MOST_ONCE)
    probes = [stage.act("wait_for('probed')", tenant=tenant) for _ in range(8)]
    eventually(lambda: executor in {n["executor"] for p in probes for n in p.notes("start")})
    (stage.folder / "probed").touch()
    assert run.ends() == ["lost", "succeeded"]
    assert len(run.notes("start")) == 2


def test_a_job_that_holds_the_gil_for_longer_than_a_lease_runs_once(staged):
    run = staged["gil"]

    assert run.ends() == ["succeeded"]
    assert run.first("end")["at_s"] - run.first()["at_s"] >= 14
    assert run.behind.ends() == ["succeeded"]


def test_a_stopped_worker_keeps_its_slot_until_its_timeout_kills_it(staged):
    run = staged["worker", SIGSTOP, False]

    assert run.ends() == ["timed_out", "succeeded"]
    assert_cleared_up(run)


def test_a_worker_that_is_stopped_and_continued_finishes_its_one_attempt(staged):
    stage = staged["gil"].stage
    run = stage.act("wait_for('continued')")
    stage.signal(run.first()["worker"], SIGSTOP)
    (stage.folder / "continued").touch()
    behind = stage.act(tenant=run.tenant)
    stage.wait_for(run.tenant, behind.id, "waiting")

    stage.signal(run.first()["worker"], SIGCONT)

    assert run.ends() == behind.ends() == ["succeeded"]


def test_a_job_whose_guard_is_killed_does_not_run_on_unguarded(staged):
    stage = staged["gil"].stage
    run = stage.act("hang()")
    worker, executor = run.first()["worker"], run.first()["executor"]
    (guard,) = (p for p, (parent, _) in processes().items() if parent == executor and p != worker)

    stage.signal(guard, SIGKILL)

    assert run.ends() == ["lost", "succeeded"]
    assert_gone(worker)


def test_acquirers_killed_and_stopped_in_mid_round_lose_nothing_and_repeat_nothing(new_stage):
    # The latency makes a round long enough for a signal to land in it.
    stage = new_stage("--in-memory", "--executors", 4, "--acquirers", 4, "--latency", "10ms")
    tenant, chance, runs, stopped = stage.tenant(limit=2), random.Random(1), [], []
    for turn in range(12):
        runs += [stage.act("time.sleep(0.05)", tenant=tenant, delay=n % 2) for n in range(4)]
        victim = chance.choice(eventually(lambda: stage.named("acquirer")))
        if turn % 2 and victim not in stopped:
            stage.signal(victim, SIGKILL)
            assert_gone(victim)
        else:
            stage.signal(victim, SIGSTOP)
            stopped.append(victim)
        # The others have moved on by the time that it commits what it decided.
        if len(stopped) > 2:
            stage.signal(stopped.pop(0), SIGCONT)
    for victim in stopped:
        stage.signal(victim, SIGCONT)

    for run in runs:
        assert run.ends() == ["succeeded"]
        assert len(run.notes("start")) == 1


def test_an_import_that_hangs_is_killed_and_the_run_is_retried(stuck_import):
    assert stuck_import.ends() == ["lost", "failed", "succeeded"]
    assert "importing the jobs took over 30 s" in stuck_import.errors[1]
    assert_gone(int((stuck_import.stage.folder / "importer").read_text()))
