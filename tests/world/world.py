"""A deployment in which invocations overlap, on a clock that the test moves."""

import copy
import json
from contextlib import contextmanager, suppress
from functools import partial

from tests.world import roles
from tests.world.actors import ActorClock
from tests.world.table import Table
from tests.world.work import TimedCaller, TimedWorker, jobs
from tickgate.base.times import MINUTE, SECOND, parse_instant
from tickgate.engine.execution.executor import Executor
from tickgate.engine.planning.tick import tick
from tickgate.engine.system import SystemCache
from tickgate.errors import Unavailable
from tickgate.records import SYSTEM, BatchSizes, Draft, messages
from tickgate_local.testing.kit import ADMIN_KEY, Kit

LATENCY = 0.001 * SECOND


class World(Kit):
    """The test's own calls take no time and are never interrupted, unless it spawns them."""

    clock_type, table_type = ActorClock, Table

    def __init__(self, settings, **options):
        super().__init__(settings, **options)
        self.show_logs()
        self.table = self.table_type(self.engine.store, settings.table)
        self.table.serve = self._serve
        self.executions, self.faults, self.held, self._hooks = [], [], [], []
        self.holding = ()
        """Kinds of message that are kept in `held` instead of being delivered."""
        self._caches = [SystemCache(self.engine.store, self.clock) for _ in range(3)]
        self._watch_faults()
        roles.enforce(self.engine)
        self.use(jobs)

    def _watch_faults(self):
        """The engine logs a bug of its own and goes on. A test must not."""
        telemetry = self.engine.telemetry
        log_fault = telemetry.fault

        def fault(action, pk, error, remedy):
            log_fault(action, pk, error, remedy)
            self.faults.append(action)
            if isinstance(error, Exception) and not isinstance(error, self.expected_errors):
                self.bug = error

        self.bug, self.expected_errors, telemetry.fault = None, (Unavailable,), fault

    def check_for_bugs(self):
        if self.bug:
            raise self.bug
        assert not self.table.invalid

    def advance_to(self, instant):
        until = parse_instant(instant)
        while True:
            self.check_for_bugs()
            posted, sleepers = self.mailbox.first(), self.clock.sleepers
            stop = min(until, posted.at if posted else until, sleepers[0][0] if sleepers else until)
            if self._tick_at <= stop and self._tick_is_needed(by=stop):
                self.clock.move_to(self._tick_at)
                self.tick()
            elif sleepers and sleepers[0][0] <= stop:
                self.clock.resume_first()
            elif posted and posted.at <= stop:
                self.clock.move_to(posted.at)
                self.deliver(self.mailbox.take(posted))
            else:
                return self.clock.move_to(until)

    def spawn(self, kind, work):
        self.clock.spawn(kind, work)

    def tick(self):
        self._tick_at = self.clock.true_now + MINUTE
        self.spawn("tick", self._tick)

    def _tick(self):
        with suppress(Unavailable):
            tick(self.engine)

    def deliver(self, posted, *more):
        if isinstance(posted.message, self.holding):
            self.held.append(posted)
        else:
            self.spawn(posted.message.kind, partial(self._invoke, posted, *more))

    def _invoke(self, posted, *more):
        """In an execution environment of its own, but for the connections."""
        environment = copy.copy(self)
        environment.engine = engine = copy.copy(self.engine)
        engine.system = self._cache()
        worker = self._new_worker()
        caller = TimedCaller(self._new_worker, self.clock)
        try:
            environment.invoke(Executor(engine, worker, caller), posted, *more)
        finally:
            worker.kill()
            caller.stop_all()

    def _cache(self):
        return self._caches[len(self.table.requests) % len(self._caches)]

    def _new_worker(self):
        return TimedWorker(self.worker, self.clock, self.executions)

    def request(self, *request):
        with roles.acting_as("api"):
            return super().request(*request)

    def release(self):
        held, self.held, self.holding = self.held, [], ()
        for posted in held:
            self.deliver(posted)

    # Races, staged one request at a time.

    def intercept(self, matches, serve):
        """Have `serve(request)` answer the next request that matches."""
        self._hooks.append((matches, serve))

    def before(self, matches, action):
        """Do something just before the next request that matches reaches the table."""

        def serve(request):
            action()
            return self.table.execute(request)

        self.intercept(matches, serve)

    def stall(self, matches, seconds):
        self.before(matches, lambda: self.clock.sleep(seconds * SECOND))

    def _serve(self, request):
        if self.clock.actor:
            self.clock.sleep(LATENCY)
        for hook in self._hooks:
            if hook[0](request):
                self._hooks.remove(hook)
                return hook[1](request)
        return self.table.execute(request)

    @property
    def staged(self):
        """False once every staged race has taken place."""
        return bool(self._hooks)

    @contextmanager
    def counting(self):
        requests, start = [], len(self.table.requests)
        yield requests
        requests += self.table.requests[start:]

    # Shorthand.

    def tenant(self, id="acme", **limits):
        tenant = self.client.tenant(id)
        if limits:
            tenant.update(limits=limits)
        return tenant

    def http(self, method, path, body=None, key=ADMIN_KEY, **headers):
        """Gives the status and the JSON. A path without a leading slash is below tenant acme."""
        if not path.startswith("/"):
            path = f"/v1/schedulers/default/tenants/acme/{path}"
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        payload = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        status, reply = self.send(method, path, headers, payload)
        self.check_for_bugs()
        return status, json.loads(reply or "null")

    def batch(self, job, size):
        known = self.engine.store.get(BatchSizes, SYSTEM) or BatchSizes()
        known.batch_sizes[job] = size
        assert self.engine.commit(Draft().put(known))
        self.clock.sleep(SECOND)

    def wake(self, tenant="acme", keys=()):
        wake = messages.Wake(pk=f"default#{tenant}", at=self.now, keys=list(keys))
        self.mailbox.post("wake", wake.model_dump_json(), self.now)

    def assert_settled(self):
        """Nothing is held, in line, or on its way."""
        passing = ("SLOT", "SEAT", "WAIT", "PERMIT", "ASK", "DEBOUNCED")
        assert not [key for key in self.table.all_keys() if key.sk.split("#")[0] in passing]
        assert not self.mailbox
        assert not self.clock.sleepers
