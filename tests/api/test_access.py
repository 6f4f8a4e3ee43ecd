"""Keys, and what each may reach."""

import re

import pytest

from tests.world.work import report, serial, work
from tickgate import Every
from tickgate.api.http.routing import ROUTES, S, T
from tickgate.base.times import HOUR
from tickgate.errors import Forbidden, NotFound, Unauthorized

PLACES = [("default", "acme"), ("default", "acme2"), ("default", "zeta"), ("other", "acme")]


def may(kind, method, path, place):
    """The rules of the manual, written out again without the route table's own labels."""
    if path in ("/", "/healthz", "/openapi.json") or path.startswith("/static"):
        return True
    if kind in ("none", "revoked"):
        return False
    if kind in ("root", "admin") or path in ("/v1/preview", "/v1/me"):
        return True
    if kind == "scheduler admin":
        changes_access = method != "GET" and path in (S, f"{S}/keys", f"{S}/keys/{{id}}")
        return path.startswith(S) and place[0] == "default" and not changes_access
    for_admins = "/keys" in path or path.endswith(("/reset", "/unfinished-runs"))
    if not path.startswith(T) or place != ("default", "acme") or for_admins:
        return False
    return method == "GET" or (kind == "operator" and path != T)


def test_every_route_answers_every_kind_of_key_as_the_rules_say(world, acme):
    world.client.scheduler("other").create()
    for scheduler, tenant in PLACES:
        world.client.scheduler(scheduler).tenant(tenant)
    revoked = acme.create_key("operator")
    acme.revoke_key(revoked.id)
    keys = {
        "none": None,
        "revoked": revoked.key,
        "viewer": acme.create_key("viewer").key,
        "operator": acme.create_key("operator").key,
        "scheduler admin": world.client.create_key().key,
        "admin": world.client.create_key(all_schedulers=True).key,
        "root": "test-admin-key",
    }
    wrong = []
    for route in ROUTES:
        for place in PLACES:
            scope = route.path.replace("{scheduler}", place[0]).replace("{tenant}", place[1])
            # An unknown parameter stops a request that is let in before it changes anything.
            path = re.sub(r"\{\w+\}", "x", scope) + "?probe=1"
            for kind, key in keys.items():
                headers = {"Authorization": f"Bearer {key}"} if key else {}
                status, _ = world.send(route.method, path, headers, None)
                refusal = 401 if kind in ("none", "revoked") else 403
                expected = None if may(kind, route.method, route.path, place) else refusal
                if (status if status in (401, 403) else None) != expected:
                    wrong.append((kind, route.method, path, status))
    assert not wrong


@pytest.fixture
def operator(world, acme):
    acme.update(allow={"jobs": ["wor*", "report", "serial"]})
    return world.client_for(acme.create_key("operator").key).tenant("acme")


def test_a_key_is_stored_hashed_and_shown_once(world, acme):
    key = acme.create_key("viewer", label="dashboard")
    secret = key.key.rpartition(".")[2]
    assert secret not in str([world.table.raw(*each) for each in world.table.all_keys()])
    (listed,) = acme.keys()
    assert (listed.id, listed.label) == (key.id, "dashboard")
    assert secret not in str(world.http("GET", "keys"))


def test_editing_the_scope_in_a_key_makes_it_worthless(world, acme):
    world.tenant("acme2")
    key = acme.create_key("operator").key
    for forged in (key.replace("acme", "acme2"), key.replace("default.acme", "."), key[:-1] + "g"):
        with pytest.raises(Unauthorized):
            world.client_for(forged).whoami()


def test_a_tenant_key_uses_only_what_allow_lists_which_is_nothing_at_first(world, acme):
    operator = world.client_for(acme.create_key("operator").key).tenant("acme")
    acme.schedule("t", work, Every(60))
    acme.put_job("stored", {"type": "python", "job": "work"})
    for ask in (
        lambda: operator.enqueue("work"),
        lambda: operator.enqueue("stored"),
        lambda: operator.schedule("mine", "work", Every(60)),
        lambda: operator.put_job("wrapper", {"type": "python", "job": "work"}),
        lambda: operator.run_now("t"),
        lambda: operator.backfill("t", world.now - HOUR, world.now),
    ):
        with pytest.raises(Forbidden, match=r"allow\.jobs"):
            ask()


def test_a_tenant_key_cannot_change_what_an_admin_wrote(world, acme, operator):
    acme.schedule("t", work, Every(60))
    acme.put_job("worker", {"type": "python", "job": "work"})
    acme.put_calendar("c")
    run = acme.enqueue(work, delay=60)
    operator.schedule("mine", work, Every(60))
    acme.pause_trigger("mine")
    operator.pause()
    acme.pause()
    operator.pause("mine now")
    for ask in (
        lambda: operator.schedule("t", work, Every(1)),
        lambda: operator.update_trigger("t", paused=True),
        lambda: operator.pause_trigger("t"),
        lambda: operator.unschedule("t"),
        lambda: operator.put_job("worker", {"type": "python", "job": "work"}, timeout=1),
        lambda: operator.delete_job("worker"),
        lambda: operator.put_calendar("c", cron="* * * * *"),
        lambda: operator.delete_calendar("c"),
        lambda: operator.cancel(run),
        lambda: operator.resume_trigger("mine"),
        lambda: operator.update_trigger("mine", paused=False),
        lambda: operator.unschedule("mine"),
        lambda: operator.resume(),
    ):
        with pytest.raises(Forbidden, match="admin"):
            ask()
    (result,) = operator.schedule_many([{"name": "t", "job": "work", "schedule": {"every": 1}}])
    assert result.status == 403


def test_a_stored_job_is_no_way_around_the_codes_limits_or_into_an_admins_triggers(operator):
    for name, code, options in [
        ("work", work, {}),
        ("a", serial, {}),
        ("b", report, {"group": "other"}),
    ]:
        with pytest.raises(Forbidden):
            operator.put_job(name, {"type": "python", "job": code.name}, **options)
    assert operator.put_job("b", {"type": "python", "job": "report"}).group == "reports"


def test_changes_record_which_key_made_them(world, acme, operator):
    (key,) = acme.keys()
    assert operator.schedule("t", work, Every(60)).changed.key == key.id
    assert operator.pause_trigger("t").pause.by.key == key.id
    assert acme.cancel(operator.enqueue(work)).cancelled.key == "root"


def test_another_tenants_run_id_or_cursor_reaches_nothing(world, operator):
    other = world.tenant("acme2")
    runs = [other.enqueue(work) for _ in range(3)]
    _, page = world.http("GET", "/v1/schedulers/default/tenants/acme2/runs?limit=1")
    assert world.http("GET", f"runs?cursor={page['next']}")[1]["items"] == []
    with pytest.raises(NotFound):
        operator.run(runs[0])


def test_narrowing_allow_holds_what_the_tenants_keys_had_scheduled(world, acme, operator):
    operator.schedule("mine", work, Every("1h"))
    acme.schedule("admins", work, Every("1h"))
    acme.update(allow={"jobs": []})
    world.advance("61m")
    assert [each.trigger for each in world.executions] == ["admins"]
    assert acme.explain("mine").cause == "not_allowed"
    acme.update(allow={"jobs": ["work"]})
    world.advance("5m")
    assert len(world.executions) == 2
