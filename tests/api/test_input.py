"""Bad input gets a 4xx that names the cause, and stores nothing."""

import pytest

from tickgate import Jobs

TRIGGER = {"job": "work", "schedule": {"every": 60}}
T = "/v1/schedulers/default/tenants"


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def cron(text, **more):
    return TRIGGER | {"schedule": {"cron": text, **more}}


CASES = [
    ("PUT", "triggers/t", cron("61 * * * *"), "minute must be 0-59, got 61"),
    ("PUT", "triggers/t", cron("0 0 30 2 *"), "never"),
    ("PUT", "triggers/t", cron("0 9 * * *", timezone="Europe/Pariss"), "Europe/Paris"),
    ("PUT", "triggers/t", TRIGGER | {"schedule": {"every": "5 parsecs"}}, "expected a duration"),
    ("PUT", "triggers/t", TRIGGER | {"schedule": {"at": "2030-01-01T09:00"}}, "no Z or offset"),
    ("PUT", "triggers/t", TRIGGER | {"job": "wrok"}, 'did you mean "work"'),
    ("PUT", "triggers/t", TRIGGER | {"overlaps": "skip"}, 'did you mean "overlap"'),
    ("PUT", "triggers/t", TRIGGER | {"overlap": "never"}, "overlap: expected 'buffer_one'"),
    ("PUT", "triggers/t", TRIGGER | {"calendar": "none"}, "calendar: this tenant has none"),
    ("PUT", "triggers/t", TRIGGER | {"priority": True}, "priority: expected a valid integer"),
    ("PUT", "triggers/t", {"job": "work"}, "schedule: required"),
    ("PUT", "triggers/a%20b", TRIGGER, "name: expected 1 to 128"),
    ("PUT", "triggers/a%23b", TRIGGER, "name"),
    ("PUT", "triggers/a%0A", TRIGGER, "name"),
    ("PUT", "triggers/%F0%9F%98%80", TRIGGER, "name"),
    ("PUT", "triggers/t", b"{'job': 1}", "expected JSON"),
    ("PUT", "triggers/t", b"\xff\xfe", "UTF-8"),
    ("PUT", "triggers/t", b"[" * 100_000, "recursion"),
    ("PUT", "triggers/t", [], "body: expected an object"),
    ("POST", "triggers", {"items": [{}] * 101}, "at most 100"),
    ("POST", "runs", b'{"job": "work", "data": {"x": NaN}}', "expected JSON"),
    ("POST", "runs", b'{"job": "work", "data": {"x": 1e999}}', "finite"),
    ("POST", "runs", b'{"job": "work", "data": {"x": "\\ud800"}}', "expected JSON"),
    ("POST", "runs", {"job": "work", "data": {"x": "y" * 33_000}}, "32 KB"),
    ("POST", "runs", {"job": "work", "data": nested(40)}, "at most 32 deep"),
    ("POST", "runs", {"job": "work", "delay": -1}, "delay: expected a duration"),
    ("POST", "runs", {"job": "work", "delay": 1, "at": "2030-01-01T00:00:00Z"}, "both"),
    ("POST", "runs", {"job": "strict"}, "needs 'report_id'"),
    ("POST", "runs", {"job": "strict", "data": {"reportid": 1}}, 'did you mean "report_id"'),
    (
        "PUT",
        "jobs/j",
        {"target": {"type": "python", "job": "work"}, "timeout": "15m"},
        "at most 14m",
    ),
    ("PUT", "jobs/j", {"target": {"type": "python"}}, "declared in code"),
    ("PUT", "calendars/c", {"dates": ["2030-02-30"]}, "expected a date"),
    ("PUT", "calendars/c", {"cron": "* * *"}, "field"),
    ("PUT", f"{T}/a.b", {}, "tenant: expected 1 to 64"),
    ("PUT", f"{T}/new", {"limits": {"concurrency": -1}}, "limits.concurrency"),
    ("PUT", f"{T}/new", {"limits": {"rate": {"count": 1}}}, "limits.rate.per: required"),
    ("PATCH", f"{T}/acme", {"limits": {"concurency": 1}}, 'did you mean "concurrency"'),
    ("GET", "runs?stat=failed", None, 'did you mean "state"'),
    ("GET", "runs?limit=0", None, "limit: expected greater"),
    ("GET", "runs?cursor=%00", None, "cursor"),
    ("GET", "/v1/schedulers/default/runs?cursor=YWJj", None, "cursor"),
    ("GET", f"{T}/nobody/runs", None, "no tenant 'nobody'"),
    ("GET", "/v1/schedulers/other/tenants", None, "no scheduler 'other'"),
    ("GET", "/v2", None, "no route"),
    ("DELETE", "runs", None, "expected POST or GET"),
]


def test_bad_input_is_refused_with_its_cause_and_stores_nothing(world, acme):
    world.use([Jobs().job("strict")(lambda ctx, *, report_id: None)])
    stored = [world.table.raw(*key) for key in world.table.all_keys()]
    wrong = []
    for method, path, body, cause in CASES:
        status, problem = world.http(method, path, body)
        if not (400 <= status < 500 and problem["code"] and cause in problem["detail"]):
            wrong.append((method, path, cause, status, str(problem)[:300]))
    assert not wrong
    assert [world.table.raw(*key) for key in world.table.all_keys()] == stored


@pytest.mark.parametrize(
    "delay", [5400, 5400.0, "5400", "90m", "1h30m", " 1H 30M ", "1.5 hours", "PT1H30M"]
)
def test_a_duration_may_be_written_in_any_usual_way(world, acme, delay):
    assert acme.enqueue("work", delay=delay).scheduled_for.strftime("%T") == "01:30:00"


def test_a_body_is_json_whatever_its_content_type_and_despite_a_byte_order_mark(world, acme):
    data = '{"name": "Zoë \\u0000 😀", "big": 12345678901234567890123}'
    body = f'\ufeff{{"job": "work", "data": {data}}}\r\n'
    status, _ = world.http(
        "POST", "runs", body.encode(), Content_Type="application/x-www-form-urlencoded"
    )
    world.advance(1)
    assert status == 201
    assert world.executions[0].data == {"name": "Zoë \0 😀", "big": 12345678901234567890123}


def test_the_same_key_gives_the_same_run_unless_the_rest_differs(world, acme):
    body = {"job": "work", "data": {"a": 1, "b": 2}, "delay": "1m", "key": "k"}
    _, first = world.http("POST", "runs", body)
    world.advance("1h")
    status, again = world.http("POST", "runs", body | {"data": {"b": 2, "a": 1}, "delay": 60})
    assert (status, again["id"], again["state"]) == (200, first["id"], "succeeded")
    status, problem = world.http("POST", "runs", body | {"data": {}})
    assert (status, problem["code"], len(world.executions)) == (409, "key_reused", 1)


def test_quotas_refuse_a_write(world):
    world.tenant(concurrency=0, triggers=2, backlog=3, min_interval="1m")
    statuses = [
        world.http("PUT", f"triggers/{name}", TRIGGER | {"paused": True})[0] for name in "abca"
    ]
    assert statuses == [201, 201, 429, 200]
    assert "min_interval" in world.http("PUT", "triggers/a", cron("0,1 0 0 1 1 ?"))[1]["detail"]
    for expected in (201, 201, 201, 429):
        assert world.http("POST", "runs", {"job": "work"})[0] == expected
    world.advance(1)
    assert world.http("POST", "triggers/a/run")[1]["code"] == "quota_exceeded"


def test_preview_gives_instants_and_english(world):
    body = {
        "schedule": {"cron": "0 9 * * mon", "timezone": "europe/paris"},
        "after": "2027-03-22T09:00:00Z",
        "count": 2,
    }
    _, preview = world.http("POST", "/v1/preview", body)
    assert preview["next"] == ["2027-03-29T07:00:00Z", "2027-04-05T07:00:00Z"]
    assert "Monday" in preview["description"]
