"""A world that is cheap to run, in which nothing goes wrong yet, and that logs what is done."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple
from unittest.mock import patch

from moto.awslambda.models import lambda_backends
from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.sqs.models import sqs_backends

from tests.simulation.aws import code
from tests.simulation.aws.memory import MemoryTable
from tests.world import roles
from tests.world.actors import Actor, Crash, Host
from tests.world.work import TimedWorker
from tests.world.world import World
from tickgate.base.times import SECOND, epoch_ms, from_epoch_ms
from tickgate.engine.system import SystemCache
from tickgate.store.item import TTL_ATTRIBUTE
from tickgate_local.testing.kit import START
from tickgate_local.testing.workers import InlineWorker

MOST_REQUESTS = 150_000
GARBLED = {"S": "{"}


class Runaway(BaseException):
    """The engine makes requests without end."""


class Commit(NamedTuple):
    at: float
    actor: Actor
    began: float
    """When the invocation, or the user's request, began."""
    changes: dict


@dataclass
class Environment(Host):
    cache: SystemCache | None = None
    idle_since_s: float = 0


def seconds(instant):
    """The simulation's own times are seconds since it began."""
    return (instant - START).total_seconds()


class Deployment(World):
    table_type = MemoryTable
    times_jobs = False
    """Whether workers say how long jobs took, so that executors change the sizes of batches."""
    strict = False
    """Whether the next deploy's jobs refuse a `size` that is text."""

    def __init__(self, settings, chance):
        self.chance, self.commits, self.requests = chance, [], Counter()
        self.ever_damaged, self.damaged = [], {}
        """When each item that is still damaged was damaged, by key."""
        self.bugs, self.listeners = [], []
        self._idle, self.most_actions = defaultdict(list), 0
        super().__init__(settings.model_copy(update={"event_bus": None}))
        self.engine.telemetry.flush = lambda: None
        self.engine.system = _OwnCache(self.clock, self.engine.system)
        self._call_sqs = self.engine.queues.client._make_api_call
        self.engine.queues.client._make_api_call = self._sqs
        self._place = DEFAULT_ACCOUNT_ID, self.engine.queues.client.meta.region_name

    @property
    def time(self):
        return seconds(self.clock.true_now)

    def sleep(self, duration_s):
        self.clock.sleep(duration_s * SECOND)

    def _sleep(self, seconds):
        """A job's client, between two tries of a request."""
        self.sleep(seconds)

    def check_for_bugs(self):
        """Keeps them for the checker."""
        if self.bug:
            self.bugs.append(self.bug)
            self.bug = None

    def close(self):
        """Leave moto, and the process, as they were."""
        for kind in {actor.kind for *_, actor in self.clock.sleepers}:
            self.clock.kill(kind)
        for name in self.dedicated_queues():
            del self._queues[name]
        lambda_backends[self._place[0]][self._place[1]]._event_source_mappings.clear()

    # Execution environments.

    def new_skew(self):
        return 0 * SECOND

    def frozen_for(self, idle_s):
        return 0

    def spawn(self, kind, work):
        """In the environment of that function that was last busy, or else in a new one."""
        idle = self._idle[roles.FUNCTIONS.get(kind, kind)]
        if idle:
            host = idle.pop()
            host.frozen_s += self.frozen_for(self.time - host.idle_since_s)
        else:
            host = Environment(self.new_skew(), cache=SystemCache(self.engine.store, self.clock))

        def invoke():
            try:
                work()
            except Exception as error:
                self.bugs.append(error)
            host.idle_since_s = self.time
            idle.append(host)

        self.clock.spawn(kind, invoke, host)

    def _cache(self):
        return self.engine.system

    def deploy(self, declared, publish=True):
        """Executors get this code. Without `publish`, the manifest still describes the last."""
        self.worker.jobs = {
            name: code.job(name, each, self.strict) for name, each in declared.items()
        }
        if publish:
            self.publish()

    def _new_worker(self):
        worker = _Worker(self.worker, self.clock, self.executions)
        worker.times_jobs = self.times_jobs
        return worker

    # The table.

    def _serve(self, request):
        if actor := self.clock.actor:
            roles.check(self.engine.settings, request.operation, request.body)
            self.requests[actor.kind] += 1
            if self.requests[actor.kind] > MOST_REQUESTS:
                raise Runaway(f"over {MOST_REQUESTS} requests by {actor.kind} invocations")
            self.most_actions = max(self.most_actions, len(request.actions))
            return self._answer(request)
        return self.table.execute(request)

    def log_commit(self, changes):
        actor = self.clock.actor
        self.commits.append(commit := Commit(self.time, actor, seconds(actor.began), changes))
        for listener in list(self.listeners):
            listener(commit)

    def expire_items(self):
        """As DynamoDB's time to live does."""
        now_s = self.clock.true_now.timestamp()
        expiring = [(key, raw.get(TTL_ATTRIBUTE)) for key, raw in self.table.items.items()]
        expired = [key for key, ttl in expiring if ttl and int(ttl["N"]) < now_s]
        for key in expired:
            self.table.write(key, None)
        return expired

    # The queues.

    @property
    def _queues(self):
        return sqs_backends[self._place[0]][self._place[1]].queues

    def dedicated_queues(self):
        return [name for name in self._queues if f"{self.engine.settings.queue_prefix}-" in name]

    def exists(self, queue_url):
        return queue_url.rpartition("/")[2] in self._queues

    def _sqs(self, operation, body):
        if operation != "SendMessageBatch":
            return self._call_sqs(operation, body)
        roles.check(self.engine.settings, operation, body)
        if not self.exists(body["QueueUrl"]):
            raise self.engine.queues.client.exceptions.QueueDoesNotExist({}, operation)
        for entry in body["Entries"]:
            at = self.clock.true_now + entry["DelaySeconds"] * SECOND
            self._send(body["QueueUrl"], entry["MessageBody"], at)
        return {"Successful": [], "Failed": []}

    # The tick.

    def advance_to(self, instant):
        with patch("tickgate_local.testing.kit.first_unplanned", self._first_unplanned):
            super().advance_to(instant)

    def _first_unplanned(self, *_):
        """When a tick next has something to do. The kit skips the ticks before that."""
        wakes = (wake for posted in self.mailbox if (wake := posted.message).kind == "wake")
        planned = {(w.pk, sk, epoch_ms(w.at)) for w in wakes for sk in ("TENANT", *w.keys)}
        agenda, now = self.table.indexes["agenda"].partitions, self.clock.true_now
        # A damaged item may stay overdue for ever. Half an hour of ticks shows all that it does.
        old = (key for key, at in self.damaged.items() if at < self.time - 1800)
        given_up = {key for key in old if self.table.items.get(key, {}).get("body") == GARBLED}
        times = []
        for name, entries in agenda.items():
            unplanned = (ms for ms, k in entries if (*k, ms) not in planned and k not in given_up)
            if name.startswith("due#") and (first := next(unplanned, None)):
                times.append(from_epoch_ms(first))
        return now if self.table.unindexed else min(times, default=None)


class _OwnCache:
    """Gives each actor the cache of its own environment."""

    def __init__(self, clock, default):
        self._clock, self._default = clock, default

    def __getattr__(self, name):
        return getattr(getattr(self._clock.host, "cache", self._default), name)


class _Worker(TimedWorker):
    def use(self, _):
        """To act out a remote call."""
        self.jobs = {"work": code.job("work")}

    def start(self, task, deadline_s):
        """A job that is never called is no execution."""
        super().start(task, deadline_s)
        job = self._code().entries[task.target.job or task.job].job
        self._unfit = "size" in task.data and job.signature.checker.objection(task.data)
        if self._unfit:
            self.executions.remove(self.current)

    def wait(self, until_s):
        """A job with `kills` takes its executor with it, so many times."""
        if self._unfit:
            return InlineWorker.wait(self, until_s)
        run, kills = self.current.task.run_id, self.current.task.data.get("kills")
        if kills and sum(each.task.run_id == run for each in self.executions) <= kills:
            raise Crash
        if (result := super().wait(until_s)) and self.times_jobs:
            result.elapsed = self.current.ended_at - self.current.started_at
        return result
