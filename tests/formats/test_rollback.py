"""What this release writes and sends can be read by the one before, going by its own schemas."""

import json
from pathlib import Path

import jsonschema_rs
import pytest

from tests.formats.test_later_releases import ITEMS, document
from tests.world.work import once, report, work
from tickgate import Cron, Every, Jobs
from tickgate.store.codec import key_of

SCHEMAS = json.loads((Path(__file__).parent / "release/schemas.json").read_text())


def objections(name, value):
    schema = {"$defs": SCHEMAS, "$ref": f"#/$defs/{name}"}
    return [f"{name}: {error.message}" for error in jsonschema_rs.iter_errors(schema, value)]


def objections_to_item(raw):
    """It never asks for a kind that it does not know."""
    kind = key_of(raw).sk.partition("#")[0]
    if kind not in SCHEMAS:
        return []
    return objections(kind, document(raw)) if raw["format"] == {"N": "1"} else [f"{kind}: format"]


def test_the_release_before_reads_every_item_and_message_of_a_busy_hour(world, acme):
    """In which no job, tenant or trigger uses an option that it lacks."""
    world.use(Jobs({job.name: job for job in (once, report, work)}))
    world.table.requests.clear()
    sent, post = [], world.mailbox.post
    world.mailbox.post = lambda url, body, at: (sent.append(body), post(url, body, at))
    acme.onboard(limits={"concurrency": 2, "groups": {"reports": 1}}, timezone="Europe/Paris")
    acme.create_key("operator", label="theirs")
    acme.put_job("mail", {"type": "python", "job": "work"}, concurrency=1)
    acme.put_calendar("off", dates=["2030-12-25"])
    acme.schedule_many({"name": f"t{n}", "job": "mail", "schedule": Every("30m")} for n in range(6))
    acme.schedule("slow", work.bind(seconds=70), Cron("0-3 * * * *"), calendar="off")
    jobs = [once.bind(fails=1), work.bind(fails=1), work.bind(crashes=1), work.bind(aborts=True)]
    failed, *_ = [acme.enqueue(job) for job in (*jobs, work.bind(steps=2), report, report)]
    acme.cancel(acme.enqueue(work, delay="1h", key="later"))
    world.client.scheduler("timers").create("transient")
    world.client.scheduler("timers").tenant("acme").enqueue(work.bind(fails=1))
    world.advance("10m")
    acme.retry(failed)
    acme.update_trigger("slow", priority=1)
    acme.update(timezone="Asia/Tokyo")
    for level in (acme, world.client):
        level.pause(reason="for now")
        world.advance("25m")
        level.resume()
    world.advance("2m")

    writes = [part for request in world.table.requests for _, _, part in request.actions]
    items = [part["Item"] for part in writes if "Item" in part]
    assert {key_of(raw).sk[:3] for raw in items} >= {"RUN", "SLO", "TEN", "TRI", "WAI", "CHA"}
    assert {json.loads(body)["kind"] for body in sent} >= {"wake", "dispatch", "timer", "chore"}
    assert not {each for raw in items for each in objections_to_item(raw)}
    assert not {each for body in sent for each in objections("message", json.loads(body))}


@pytest.mark.parametrize(
    ("change", "readable"),
    [
        ({"later": 1}, True),
        ({"reason": "later"}, False),
        ({"attempts": [{"number": 1, "started_at": "2030-01-07T00:00:00Z", "later": 1}]}, False),
    ],
)
def test_the_release_before_takes_a_new_field_only_at_the_top_of_a_record(change, readable):
    run = next(document(raw) for raw in ITEMS if key_of(raw).sk.startswith("RUN#"))
    assert (not objections("RUN", run | change)) == readable
