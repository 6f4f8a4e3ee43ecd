import json
from threading import Barrier

import pytest

from tickgate import Every
from tickgate.cli.concurrency import THREADS, concurrently
from tickgate.cli.files.holdings import read_held
from tickgate.errors import Invalid


def fleet(cron="H 2 * * *", **odd_one):
    entry = {"queue": "pooled", "triggers": {"n": {"job": "anything", "schedule": {"cron": cron}}}}
    return json.dumps({"tenants": {f"t{n:02}": entry for n in range(12)} | odd_one})


def test_a_change_to_many_tenants_is_said_once_and_an_exception_by_itself(cli, save, tickgate):
    cli(f"apply {save(fleet())}")
    save(fleet("H 3 * * *", t11={"weight": 2}))

    assert len(cli("apply f.yaml --dry-run --each").out.splitlines()) == 25
    assert cli("apply f.yaml").out.splitlines() == [
        "~ trigger n of 11 tenants (t00, t01, t02, t03, t04, ...)",
        '    schedule.cron: "H 2 * * *" -> "H 3 * * *"',
        "~ tenant t11",
        "    weight: 1 -> 2",
        "12 updated, 11 unchanged.",
    ]
    assert tickgate.client.tenant("t10").trigger("n").next_fire_at.hour == 3


def test_tenants_are_read_many_to_a_request_and_a_note_is_said_once(cli, save, monkeypatch):
    cli(f"apply {save(fleet())}")
    monkeypatch.setattr("tickgate.cli.files.holdings.TENANTS_PER_REQUEST", 6)
    cli.reads.clear()

    (note,) = cli("export -o f.yaml").err.splitlines()
    assert "and so for 11 more tenants" in note
    assert "24 unchanged" in cli("apply f.yaml").out
    assert sum("/holdings" in each for each in cli.reads) == 4
    assert not any("/tenants/" in each for each in cli.reads)


@pytest.mark.parametrize("has_run", [False, True])
@pytest.mark.parametrize(
    "bounds",
    [{"FIRST_READ": n} for n in (1, 4, 10, 100)]
    + [{"MOST_OF_A_KIND": 1, "FIRST_READ": 1}, {"MAX_BYTES": 1}],
    ids=str,
)
def test_the_bulk_read_gives_what_the_lists_do_wherever_it_is_cut(
    acme, tickgate, monkeypatch, bounds, has_run
):
    if has_run:
        acme.enqueue("anything"), tickgate.advance("1m")
    for name in "ab":
        acme.put_calendar(name)
        acme.put_job(name, {"type": "http", "url": "https://hooks.example"})
        acme.schedule(name, name, Every("1h"), calendar=name)
        acme.enqueue("anything", delay="1h")
    for name, value in bounds.items():
        monkeypatch.setattr(f"tickgate.api.routes.holdings.{name}", value)

    held = {each.id: each for each in read_held(tickgate.client, ["acme", "nobody"], runs=True)}

    assert held["nobody"].tenant is None
    assert held["acme"].tenant == acme.get()
    for section in ("calendars", "jobs", "triggers"):
        assert list(getattr(held["acme"], section).values()) == list(getattr(acme, section)())
    assert [run.id for run in held["acme"].runs] == sorted(
        r.id for r in acme.runs(state="scheduled")
    )


@pytest.mark.parametrize(
    ("ids", "cause"), [("a,b#c", "tenants.*letters, digits"), ("a," * 100 + "a", "at most 100 ids")]
)
def test_the_bulk_read_refuses_bad_ids(tickgate, ids, cause):
    with pytest.raises(Invalid, match=cause):
        list(tickgate.client.raw("holdings", tenants=ids))


def test_requests_overlap_and_none_begins_after_one_fails():
    together, begun = Barrier(THREADS, timeout=10), []

    def work(item):
        begun.append(item)
        together.wait()
        raise Invalid("no")

    with pytest.raises(Invalid):
        list(concurrently(work, range(100)))
    assert sorted(begun) == list(range(THREADS))
