"""Limits that tenants share, their weights, and work that makes them compete."""

from contextlib import suppress

from tests.simulation.model.story import Rate, SharedLimit
from tests.simulation.users import runs, tenants
from tests.simulation.users.user import Gone, User, action

LIMIT = "S/shared-limits/{name}"
NAMES = ("db", "vendor")
WIDE = {"db": SharedLimit(concurrency=20), "vendor": SharedLimit(rate=Rate(50, 1))}


def some_limit(user, name):
    """The first mostly limits concurrency, and the second a rate."""
    chance, beat = user.chance, user.plan.beat
    concurrency = chance.choice([1, 1, 2, 3, 6])
    rate = Rate(*chance.choice([(1, 2), (2, 1), (3, 5), (4, beat), (12, 30), (2, 400 * beat)]))
    kinds = [SharedLimit(concurrency), SharedLimit(rate=rate), SharedLimit(concurrency, rate)]
    return chance.choices(kinds, (6, 1, 2) if name == "db" else (1, 8, 1))[0]


def put(user, name, limit):
    """None deletes it."""
    route, body = (f"PUT {LIMIT}", limit.body) if limit else (f"DELETE {LIMIT}", None)
    user.change(user.story.shared[name], limit, route, body, admin=True, name=name)


def _for_a_while(user, change):
    before = user.story.shared[name := user.chance.choice(NAMES)].latest
    put(user, name, change(before or some_limit(user, name)))
    if user.comes_back():
        put(user, name, user.chance.choice([before, before, None]) or some_limit(user, name))


@action(f"PUT {LIMIT}")
def put_shared_limit(user):
    put(user, name := user.chance.choice(NAMES), some_limit(user, name))


@action(f"PUT {LIMIT}")
def lower_shared_limit(user):
    to = user.chance.choice([0, 1])

    def lowered(limit):
        if limit.concurrency is None:
            return SharedLimit(rate=Rate(to, limit.rate.per))
        return limit._replace(concurrency=to)

    _for_a_while(user, lowered)


@action(f"DELETE {LIMIT}", f"PUT {LIMIT}")
def delete_shared_limit(user):
    _for_a_while(user, lambda _: None)


@action("PATCH T")
def change_weight(user):
    tenants.configure(user, weight=user.chance.choice([1, 1, 2, 4, 100]))


@action("POST T/runs/bulk")
def rush(user):
    """Every tenant asks for more at once."""
    for tenant in user.story.living:
        operator = User(user.scenario, tenant, operator=True)
        requests = [runs.request_for_run(operator) for _ in range(user.plan.rush)]
        with suppress(Gone):
            for start in range(0, len(requests), 25):
                runs.submit(operator, requests[start : start + 25])
