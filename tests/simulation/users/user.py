"""One person at the API, who repeats a request until it has a clear answer."""

from contextlib import contextmanager
from typing import NamedTuple

from tests.simulation.model.story import Call
from tests.world.actors import Crash
from tickgate.api.http.routing import S, T
from tickgate_local.testing.kit import ADMIN_KEY

ACTIONS = {}
"""The routes that each action calls to change something."""


def action(*routes):
    def register(function):
        ACTIONS[function] = routes
        return function

    return register


def spelt_out(route):
    """`PUT T/jobs/{name}` as the route table has it."""
    method, path = route.split()
    return method, {"S": S, "T": T}.get(path[0], "/") + path[1:]


class Gone(Exception):
    """The user's tenant has been deleted, so the user stops."""


class Answer(NamedTuple):
    call: Call
    body: object
    written: set
    """The sort keys that any try of it wrote, by the request log."""

    @property
    def ok(self):
        return self.call.status < 300


class User:
    def __init__(self, scenario, tenant, operator=False):
        self.scenario, self.tenant, self.operator = scenario, tenant, operator
        self.world, self.story, self.chance = scenario.world, scenario.story, scenario.chance
        self.plan = scenario.plan
        self.calling = False

    def number(self):
        return next(self.story.numbers)

    def call(self, route, body=None, *, admin=False, key=None, whatever_becomes=False, **names):
        world, tenant, (method, path) = self.world, self.tenant, spelt_out(route)
        path = path.format(**{"scheduler": tenant.scheduler, "tenant": tenant.id} | names)
        key = key or (tenant.operator_key if self.operator and not admin else ADMIN_KEY)
        asked, first_commit, pause_s = world.time, len(world.commits), 0.1
        given_up = lambda: tenant.leaving and " T" in route and not whatever_becomes  # noqa: E731
        if given_up():
            raise Gone
        while (reply := self._try(method, path, body, key))[0] >= 500 and not given_up():
            world.sleep(pause_s := min(2 * pause_s, 120))
            if given_up():  # Or an admin's next try could reach a new tenant of the same id.
                break
        call = Call(f"{method} {path} {body or ''}", asked, world.time, reply[0])
        self.story.calls.append(call)
        self.scenario.reached["route", route] += call.status < 300
        mine = (each for each in world.commits[first_commit:] if each.actor is world.clock.actor)
        return Answer(call, reply[1], {key.sk for each in mine for key in each.changes})

    def _try(self, method, path, body, key):
        actor, self.calling = self.world.clock.actor, True
        actor.began, self.story.last_active = self.world.clock.true_now, self.world.time
        try:
            status, reply = self.world.http(method, path, body, key)
        except Crash:
            return 502, None
        finally:
            self.calling = False
        results = reply.get("items", []) if reply else []
        return max([status, *(503 for each in results if each.get("status") == 503)]), reply

    def change(self, history, value, route, body=None, **options):
        """Ask for a change, and note it if it was made, even by a try that was not answered."""
        with self.alone_with(history):
            answer = self.call(route, body, **options)
            if answer.ok or answer.written:
                history.add(value, answer.call.asked, answer.call.answered)
        return answer

    @contextmanager
    def alone_with(self, subject):
        """One change of a thing at a time, so that its history has one order."""
        busy = self.scenario.being_changed
        while subject in busy:
            self.world.sleep(1)
        busy.add(subject)
        try:
            yield
        finally:
            busy.remove(subject)

    def expect(self, condition, check, answer):
        if not (condition or self.tenant.leaving):
            self.story.surprises.append((check, f"{answer.call} gave {answer.body}"))

    def linger(self):
        """For an instant, for a few firings, or for many."""
        beat, uniform = self.plan.beat, self.chance.uniform
        wait_s = self.chance.choice([uniform(0, 3), uniform(1, 4) * beat, uniform(4, 15) * beat])
        self.world.sleep(min(wait_s, max(3, self.plan.end + beat - self.world.time)))

    def comes_back(self):
        """Whether, after a while, to undo what was just done."""
        if self.chance.random() < 0.2:
            return False
        self.linger()
        return True

    def some_work(self):
        """A job, and data that says whose it is and how it behaves."""
        data = {"tenant": self.tenant.number, **self.chance.choice(self.plan.behaviours)}
        if self.plan.customers:  # The first is the busiest, and has two spellings.
            others = range(1, self.plan.customers)
            data["customer"] = self.chance.choice([0, 0.0, *self.chance.choices(others, k=3)])
        return {"job": self.chance.choice(self.plan.jobs), "data": data}

    def some_priority(self):
        return self.chance.choice([0, 0, 0, 0, 1, -1, 1000])
