"""A tour of every route, which leaves things nearly as it found them."""

import json
from secrets import token_hex
from typing import Any

from benchmarks.interfaces.population import DAILY, PLAN, failed_run
from benchmarks.interfaces.stopwatch import Stopwatch
from tickgate.api.http.routing import ROUTES, S, T
from tickgate.base.times import DAY
from tickgate_local.testing.kit import ADMIN_KEY

HEADERS = {"Authorization": f"Bearer {ADMIN_KEY}", "Content-Type": "application/json"}
TRIGGER, RUN = f"{T}/triggers/{{name}}", f"{T}/runs/{{id}}"
A_PLAN = f"{S}/plans/{{name}}"
SCHEDULE = {"schedule": {"cron": DAILY}}
WEBHOOK = {"type": "http", "url": "https://example.com/hook"}


def tour(watch: Stopwatch) -> None:
    kit, unvisited = watch.kit, {(route.method, route.path) for route in ROUTES}

    def ask(method: str, path: str, body: Any = None, query: str = "", **names: str) -> Any:
        target = path.format(**{"scheduler": "default", "tenant": "acme", "name": "new"} | names)
        payload = None if body is None else json.dumps(body).encode()
        unvisited.discard((method, path))
        with watch.timing(f"{method} {path.replace(T, 'T').replace(S, 'S')}{query:.20}"):
            status, reply = kit.send(method, target + query, HEADERS, payload)
        if status >= 400:
            raise RuntimeError(f"{method} {target} answered {status}: {reply!r}")
        return reply

    def made(*request: Any, **names: str) -> str:
        return str(json.loads(ask("POST", *request, **names))["id"])

    for path in ("/", "/healthz", "/openapi.json", "/v1/me", "/v1/schedulers", S, T):
        ask("GET", path)
    ask("GET", "/static/{version}/{folder}/{name}", version="0", folder="app", name="main.js")
    ask("POST", "/v1/preview", SCHEDULE)
    for path in (f"{S}/tenants", f"{S}/jobs", f"{T}/triggers", f"{T}/jobs", f"{T}/calendars"):
        ask("GET", path)
    ask("GET", f"{S}/tenants", query="?attention=true")
    ask("GET", f"{S}/runs", query="?state=failed")
    for query in ("", "?state=failed", "?state=running", "?trigger=daily-0", "?job=broken"):
        ask("GET", f"{T}/runs", query=query)

    for keys, body in (("/v1/keys", {}), (f"{S}/keys", {}), (f"{T}/keys", {"role": "viewer"})):
        key = made(keys, body)
        ask("GET", keys)
        ask("DELETE", f"{keys}/{{id}}", id=key)
    for kind, body in (("jobs", {"target": WEBHOOK}), ("calendars", {"dates": ["2031-01-01"]})):
        ask("PUT", f"{T}/{kind}/{{name}}", body)
        ask("GET", f"{T}/{kind}/{{name}}")
        ask("DELETE", f"{T}/{kind}/{{name}}")

    ask("PUT", TRIGGER, {"job": "report", **SCHEDULE})
    ask("PATCH", TRIGGER, {"priority": 1})
    for path in (TRIGGER, f"{TRIGGER}/explain", f"{TRIGGER}/upcoming"):
        ask("GET", path, name="daily-0")
    for path in (S, T, TRIGGER):
        ask("POST", f"{path}/pause", {})
        ask("POST", f"{path}/resume")
    ask("POST", f"{TRIGGER}/run")
    week = {"from": (kit.now - 7 * DAY).isoformat(), "to": kit.now.isoformat()}
    ask("POST", f"{TRIGGER}/backfill", week)
    ask("DELETE", TRIGGER)
    changed = {"job": "report", "priority": kit.now.minute, **SCHEDULE}
    ask("POST", f"{T}/triggers", {"items": [{"name": f"daily-{n}", **changed} for n in range(10)]})

    ask("POST", f"{T}/runs/bulk", {"items": [{"job": "report", "delay": "1h"}] * 25})
    run = made(f"{T}/runs", {"job": "report", "delay": "1h"})
    ask("GET", RUN, id=run)
    ask("POST", f"{RUN}/cancel", id=run)
    ask("POST", f"{RUN}/retry", id=failed_run(kit))

    ask("GET", f"{T}/unfinished-runs")
    moved = [{"id": token_hex(12), "job": "report", "at": "2031-01-01T00:00Z"} for _ in range(25)]
    ask("POST", f"{T}/unfinished-runs", {"items": moved})
    others = ",".join(f"other-{number:05}" for number in range(100))
    ask("GET", f"{S}/holdings", query=f"?tenants={others}")

    for kind, body in (("shared-limits", {"concurrency": 5}), ("plans", PLAN)):
        ask("PUT", f"{S}/{kind}/{{name}}", body)
        ask("GET", f"{S}/{kind}")
        ask("GET", f"{S}/{kind}/{{name}}")
        if kind == "plans":
            ask("POST", f"{A_PLAN}/move", {"to": None})
        ask("DELETE", f"{S}/{kind}/{{name}}")
    ask("POST", f"{A_PLAN}/dry-run", PLAN | {"weight": 2}, name="pro")
    ask("GET", f"{A_PLAN}/triggers/{{trigger}}", name="pro", trigger="daily")
    ask("GET", f"{S}/tenants", query="?plan=pro")
    for kind in ("triggers", "jobs", "calendars"):
        ask("POST", f"{T}/{kind}/{{name}}/reset", tenant="other-00000", name=next(iter(PLAN[kind])))

    ask("PUT", T, {"plan": "pro"}, tenant="new")
    ask("PATCH", T, {"limits": {"concurrency": 10 + kit.now.minute}})
    ask("DELETE", T, tenant="new")
    ask("PUT", S, {}, scheduler="new")
    ask("DELETE", S, scheduler="new")
    if unvisited:
        raise RuntimeError(f"the tour leaves out {sorted(unvisited)}")
