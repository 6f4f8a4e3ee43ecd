"""Requests generated from the OpenAPI document, valid and not, against the real API.

The API is called in this process and the clock never moves, so no run starts, whatever its target.
Set FUZZ_EXAMPLES and FUZZ_SEED for a longer or a different search.
"""

import os
import random
import time
from collections import Counter
from http import HTTPStatus
from itertools import pairwise

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tickgate import Jobs
from tickgate.api import app  # noqa: F401 (declares the routes)
from tickgate.api.http.openapi import document
from tickgate_local.testing.kit import ADMIN_KEY

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 40))
SEED = int(os.environ.get("FUZZ_SEED", 1))
RUNAWAY_S = 5
"""Of processor time, moto's included."""
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
SCHEMA = schemathesis.openapi.from_dict(document())
OPERATIONS = [result.ok() for result in SCHEMA.get_all_operations()]

jobs = Jobs()


@jobs.job("work")
def work(ctx, **data):
    raise RuntimeError("failing gives the run something to retry")


@pytest.fixture
def names(tickgate, operation):
    """The name of something real in each collection."""
    tickgate.use(jobs)
    acme = tickgate.client.tenant("acme")
    acme.put_job("job", {"type": "python", "job": "work"}, retry={"attempts": 1})
    acme.put_calendar("calendar", dates=["2030-01-08"])
    acme.schedule("trigger", "job", {"cron": "0 * * * *"}, calendar="calendar")
    tickgate.advance("1h")
    (run,) = acme.runs()
    if "{tenant}" in operation.path:
        key = acme.create_key("viewer")
    else:
        key = tickgate.client.create_key(all_schedulers="{scheduler}" not in operation.path)
    tickgate.client.put_shared_limit("limit", concurrency=1)
    tickgate.client.put_plan("plan", triggers={"trigger": TRIGGER | {"job": "work"}})
    tickgate.client.tenant("member").onboard(plan="plan")
    named = {"jobs": "job", "calendars": "calendar", "triggers": "trigger"}
    named |= {"plans": "plan", "shared-limits": "limit"}
    return named | {"schedulers": "default", "tenants": "acme", "runs": run.id, "keys": key.id}


SENSIBLE = {
    "job": ["job", "work"],
    "trigger": ["trigger"],
    "calendar": ["calendar"],
    "plan": ["plan"],
    "cursor": [""],
    "timezone": ["Pacific/Kiritimati", "America/New_York"],
    "cron": ["* * * * * ?", "0 0 29 2 *", "H 2 L * *"],
    "rrule": ["FREQ=SECONDLY", "FREQ=YEARLY;COUNT=1"],
    "url": ["https://hooks.invalid/in"],
    **dict.fromkeys(
        ["at", "after", "since", "from", "to", "start_at", "end_at"],
        ("1970-01-01T00:00:00Z", "2030-01-07T00:30:00Z", "2199-12-31T23:59:59.999999Z"),
    ),
    **dict.fromkeys(
        ["every", "delay", "per", "timeout", "jitter", "max_delay", "min_interval"],
        (0, "1s", "14m", "3660d"),
    ),
}


TRIGGER = {"job": "job", "schedule": {"cron": "0 * * * *"}}
ACCEPTED = {
    "triggers/{name}": TRIGGER,
    "triggers": {"items": [TRIGGER | {"name": "other"}]},
    "jobs/{name}": {"target": {"type": "python", "job": "work"}},
    "backfill": {"from": "2030-01-06T00:00:00Z", "to": "2030-01-07T00:00:00Z"},
    "unfinished-runs": {"items": [{"id": "0" * 24, "job": "job", "at": "2030-01-08T00:00:00Z"}]},
    "runs": {"job": "job"},
    "shared-limits/{name}": {"concurrency": 1},
    "preview": {"schedule": TRIGGER["schedule"]},
}


def one_field_of(body, path, rng):
    """A body that is known to be good, but for one generated field, gets furthest."""
    if not (isinstance(body, dict) and body):
        return body
    good = next((good for end, good in ACCEPTED.items() if path.endswith(end)), {})
    return good | dict([rng.choice(list(body.items()))])


def made_sensible(value, rng):
    """The schema cannot say what names a job or reads as cron, so most text would be refused."""
    if isinstance(value, list):
        return [made_sensible(each, rng) for each in value]
    if not isinstance(value, dict):
        return value
    return {
        key: rng.choice(SENSIBLE[key])
        if key in SENSIBLE and isinstance(each, str) and rng.random() < 0.9
        else made_sensible(each, rng)
        for key, each in value.items()
    }


def as_wsgi(tickgate):
    def application(environ, start_response):
        reply = tickgate.request(
            environ["REQUEST_METHOD"],
            f"{environ['RAW_URI']}?{environ['QUERY_STRING']}",
            {"Authorization": f"Bearer {ADMIN_KEY}"},
            environ["wsgi.input"].read(),
        )
        status = HTTPStatus(reply["statusCode"])
        start_response(f"{status.value} {status.phrase}", list(reply["headers"].items()))
        return [(reply["body"] or "").encode()]

    return application


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_no_request_fails_the_server_or_runs_away_and_answers_fit_the_schema(
    tickgate, names, operation
):
    parts, statuses = operation.path.split("/"), Counter()
    rng = random.Random(SEED)
    real = {
        part.strip("{}"): names[collection]
        for collection, part in pairwise(parts)
        if part.startswith("{") and collection in names
    }

    @seed(SEED)
    @settings(
        max_examples=EXAMPLES if operation.body or operation.query else 6,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(*map(operation.as_strategy, GenerationMode)))
    def send(case):
        if rng.random() < 0.9:
            case.path_parameters = case.path_parameters | real
            case.query, case.body = made_sensible(case.query, rng), made_sensible(case.body, rng)
            if operation.path.endswith("/holdings"):
                case.query = (case.query or {}) | {"tenants": "acme,member"}
            if rng.random() < 0.6:
                case.body = one_field_of(case.body, operation.path, rng)
        started_s = time.process_time()
        response = case.call(app=as_wsgi(tickgate))
        assert time.process_time() - started_s < RUNAWAY_S
        case.validate_response(response, checks=CHECKS)
        statuses[response.status_code] += 1

    send()

    print("Statuses:", dict(statuses))
    assert any(status < 300 or status == 409 for status in statuses), "nothing got past validation"
