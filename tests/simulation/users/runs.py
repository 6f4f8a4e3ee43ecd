"""Asking for runs, and cancelling and retrying them."""

from itertools import zip_longest

from tests.simulation.aws.code import ALIASES
from tests.simulation.model.timing import text
from tests.simulation.users.user import action
from tickgate.base.times import SECOND, epoch_ms
from tickgate_local.testing.kit import START


def request_for_run(user, **fields):
    request = user.some_work() | {"priority": user.some_priority()} | fields
    request["data"]["request"] = number = user.number()
    user.tenant.requests[number] = request
    return request


def submit(user, requests):
    if len(requests) == 1:
        answer = user.call("POST T/runs", requests[0])
    else:
        answer = user.call("POST T/runs/bulk", {"items": requests})
    runs = answer.body.get("items", [answer.body]) if answer.ok else []
    user.tenant.acknowledged |= {run["id"]: run for run in runs}
    for request, run in zip(requests, runs, strict=False):
        if "key" in request:
            user.tenant.keyed[request["key"]].append((answer.call, run["id"], request))
    for request, run in zip_longest(requests, runs):
        if "debounce" in request:
            key = ALIASES.get(request["job"], request["job"]), request["debounce"]["key"]
            user.tenant.debounced[key][request["data"]["request"]] = answer.call, run and run["id"]


def _when(user):
    later_s = user.chance.choice([0, 0, 0, 2, user.plan.beat])
    return {"at": text(user.world.time + later_s)} if later_s else {}


@action("POST T/runs")
def enqueue(user):
    for _ in range(user.chance.randint(1, 3)):
        key = {"key": f"key {user.number()}"} if user.chance.random() < 0.6 else {}
        submit(user, [request_for_run(user, **key, **_when(user))])


@action("POST T/runs/bulk")
def enqueue_many(user):
    when, count = _when(user), user.chance.choice([3, 5, 5, 8, 25])
    submit(user, [request_for_run(user, key=f"key {user.number()}", **when) for _ in range(count)])


@action("POST T/runs", "POST T/runs/bulk")
def debounce(user):
    """Calls that come before the run is due, just as it is, and after."""
    chance, job = user.chance, user.chance.choice(user.plan.jobs)
    wait = chance.choice([1, 2, user.plan.beat])
    options = {"wait": wait} | chance.choice([{}, {"max_wait": wait}, {"max_wait": 2 * wait}])

    def request():
        # Only the first call's key is remembered for as long as its run.
        keyed = chance.random() < 0.3 and not user.plan.month
        key = {"key": f"key {user.number()}"} if keyed else {}
        return request_for_run(
            user, job=job, debounce=options | {"key": chance.choice("xxy")}, **key
        )

    for _ in range(chance.randint(2, 6)):
        submit(user, [request() for _ in range(chance.choice([1, 1, 1, 3]))])
        user.world.sleep(chance.choice([0, 0.7, 0.7, 1, 1.5]) * wait)


@action("POST T/unfinished-runs")
def import_runs(user):
    """Twice, which is as once."""
    at = user.world.time + user.chance.choice([-60, 0, user.plan.beat])
    stamp = f"{epoch_ms(START + at * SECOND):011x}"
    items = [request_for_run(user) for _ in range(user.chance.choice([1, 3]))]
    items = [item | {"id": f"{stamp}{user.number():013x}", "at": text(at)} for item in items]
    if user.call("POST T/unfinished-runs", {"items": items}, admin=True).ok:
        user.tenant.acknowledged |= {item["id"]: item for item in items}
        again = user.call("POST T/unfinished-runs", {"items": items}, admin=True)
        user.expect(again.ok and not again.body["created"], "every_call_gets_a_right_answer", again)


@action("POST T/runs")
def repeat_keys(user):
    used = list(user.tenant.keyed.values())
    for uses in user.chance.sample(used, min(3, len(used))):
        request = uses[0][2]
        answer = user.call("POST T/runs", request, admin=True)
        uses.append((answer.call, answer.body.get("id") if answer.body else None, request))


def _some_runs(user, *states):
    runs = user.call("GET T/runs?limit=30").body or {}
    user.scenario.reached["state", "running"] += sum(
        run["state"] == "running" for run in runs.get("items", [])
    )
    found = [run["id"] for run in runs.get("items", []) if run["state"] in states]
    return user.chance.sample(found, min(len(found), user.chance.randint(1, 3)))


def _meddle(user, calls, verb, run):
    with user.alone_with(run):
        answer = user.call(f"POST T/runs/{{id}}/{verb}", id=run)
        if answer.ok or answer.written:
            calls[run].append(answer.call)


@action("POST T/runs/{id}/cancel")
def cancel(user):
    for run in _some_runs(user, "scheduled", "waiting", "reserved", "running", "retrying"):
        _meddle(user, user.tenant.cancels, "cancel", run)


@action("POST T/runs/{id}/retry")
def retry(user):
    for run in _some_runs(user, "failed", "cancelled"):
        _meddle(user, user.tenant.retries, "retry", run)
