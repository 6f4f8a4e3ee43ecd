"""Once nothing holds any work, all of it ends and the engine falls silent."""

from tests.simulation.model.timing import DAY_S
from tests.simulation.model.trace import FINAL, kind_of

PASSING = ("SLOT", "SEAT", "WAIT", "DEBOUNCED")


def everything_settles(rules):
    world, story = rules.world, rules.story
    for tenant in story.living:
        for run in tenant.runs.values():
            if run["state"] not in FINAL and not rules.damaged(tenant, run):
                yield f"{tenant.id} {run['id']} is {run['state']} ({run['reason']})"
    yield from (f"{key} is left" for key in world.table.items if kind_of(key) in PASSING)
    wanted = [each for each in story.living if each.settings.latest["queue"] == "dedicated"]
    if len(world.dedicated_queues()) != len(wanted):
        yield f"there are the queues {world.dedicated_queues()}"


def shared_capacity_comes_back(rules):
    for key in rules.world.table.items:
        if kind_of(key) in ("PERMIT", "ASK"):
            yield f"{key} is left"
    for name in (name for name, history in rules.story.shared.items() if history.latest):
        _, limit = rules.world.http("GET", f"/v1/schedulers/default/shared-limits/{name}")
        if limit["usage"]["in_flight"] or limit["usage"]["waiting_tenants"]:
            yield f"{name} shows {limit['usage']}"


def an_idle_engine_makes_no_requests(rules):
    world = rules.world
    before = world.requests.copy()
    world.advance(DAY_S)
    if (made := world.requests - before) or world.mailbox or world.clock.sleepers:
        yield f"{dict(made)} in a day, and {len(world.mailbox)} messages are on their way"
