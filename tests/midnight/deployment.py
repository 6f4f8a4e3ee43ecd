"""A deployment whose every invocation and request has to get past AWS's ceilings."""

import copy
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.midnight.lambdas import Account, Queue, later
from tests.midnight.metrics import Metrics
from tests.midnight.throughput import Throughput
from tests.simulation.aws.deployment import Deployment
from tests.world import roles
from tests.world.work import TimedCaller
from tickgate.api.app import Api
from tickgate.api.chores import maintain
from tickgate.api.operations.access import ROOT
from tickgate.base.times import MINUTE, SECOND
from tickgate.engine.execution.executor import Executor
from tickgate.engine.maintenance.own_queue import PROVISIONERS, VISIBILITY_S
from tickgate.engine.planning.acquire import acquire
from tickgate.engine.planning.tick import sweep, tick
from tickgate.engine.queues import Queues
from tickgate.engine.spread import NEW_TABLE_UNITS
from tickgate.engine.system import SystemCache
from tickgate.errors import Unavailable
from tickgate.records import messages
from tickgate_local.testing.kit import ADMIN_KEY

ROUND_TRIP = 0.01 * SECOND
"""To the table or a queue, with the caller's own CPU."""
SDK_TRIES = 3
SAMPLE = 5 * SECOND


class Environment(NamedTuple):
    engine: object
    executor: Executor
    api: Api


class Limited(Deployment):
    """What the test itself asks, and any chore that follows, takes no time and has no ceiling."""

    times_jobs = True

    def __init__(self, settings, chance, quota, shares):
        given = {"pooled_shards": len(shares.pooled), "pooled_only": shares.pooled_only}
        given["table_write_units"] = NEW_TABLE_UNITS
        super().__init__(settings.model_copy(update=given), chance)
        self.metrics, self.throughput = Metrics(self.clock), Throughput(self.table, self.clock)
        self.account = Account(self.clock, self.metrics, quota, shares.reserved, self._environment)
        self.queues, self.sent, self.ticks = {}, Counter(), 0
        settings, self._own_queues, self._chores = self.engine.settings, {}, []
        self._add(settings.wake_queue_url, "Wake", "acquirer", shares.wake, batch_size=10)
        self._add(settings.provision_queue_url, "Provision", "provisioner", PROVISIONERS)
        for n, (url, cap) in enumerate(zip(settings.pooled_queue_urls, shares.pooled, strict=True)):
            self._add(url, f"Shard{n}" if n else "Pooled", "executor", cap)

    def _add(self, url, name, function, cap, **options):
        hidden_s = VISIBILITY_S if function == "executor" else 360
        self.queues[url] = Queue(
            self.account, name, function, self._handle, cap=cap, hidden_s=hidden_s, **options
        )

    def _environment(self):
        """With caches, counters and a worker of its own."""
        engine = copy.copy(self.engine)
        engine.system = SystemCache(engine.store, self.clock)
        engine.queues = Queues(engine.queues.client, engine.settings, self.clock)
        engine.telemetry = telemetry = copy.copy(engine.telemetry)
        telemetry._counts, telemetry._lateness_ms = defaultdict(int), defaultdict(list)
        telemetry.fault = lambda *fault: self._fault(telemetry, *fault)
        executor = Executor(engine, self._new_worker(), TimedCaller(self._new_worker, self.clock))
        return Environment(engine, executor, Api(engine, {ROOT: lambda: ADMIN_KEY}))

    def _fault(self, telemetry, action, pk, error, remedy):
        telemetry.count("Errors")
        self.faults.append(action)
        if isinstance(error, Exception) and not isinstance(error, Unavailable):
            self.bugs.append(error)

    def flush(self, environment):
        telemetry = environment.engine.telemetry
        for (_, name), count in telemetry._counts.items():
            self.metrics.put("", name, count)
        self.metrics.put("", "Lateness", *telemetry._lateness_ms.pop("", ()))
        telemetry._counts.clear()

    # Time.

    def start(self, first_tick_in):
        later(self.clock, first_tick_in, self._every_minute)
        self._sample()

    def advance_to(self, instant):
        while self.clock.sleepers and self.clock.sleepers[0][0] <= instant:
            self.clock.resume_first()
        self.clock.move_to(instant)

    def _every_minute(self):
        """A tick that is throttled is lost."""

        def work(environment):
            try:
                tick(environment.engine)
            except Unavailable:
                self.metrics.put("acquirer", "Errors", 1)
            self.flush(environment)

        self.ticks += 1
        self.account.invoke("acquirer", "tick", work)
        later(self.clock, MINUTE, self._every_minute)

    @property
    def missed_ticks(self):
        return self.ticks - sum(self.metrics.values("", "Ticks"))

    def _sample(self):
        for queue in self.queues.values():
            self.metrics.put(queue.name, "ApproximateNumberOfMessagesVisible", len(queue.ready))
            self.metrics.put(queue.name, "ApproximateAgeOfOldestMessage", queue.oldest_s)
        self.metrics.put("DeadLetter", "ApproximateNumberOfMessagesVisible", self.dead_letters)
        later(self.clock, SAMPLE, self._sample)

    # The queues.

    @property
    def dead_letters(self):
        return sum(queue.dead_letters for queue in self.queues.values())

    def _handle(self, environment, batch):
        """As the handlers do. False if the invocation fails."""
        engine, wakes = environment.engine, []
        try:
            for message in (posted.message for posted in batch):
                match message:
                    case messages.Wake():
                        wakes.append(message)
                    case messages.Sweep():
                        sweep(engine, message)
                    case messages.Maintenance():
                        maintain(engine, message)
                    case _:
                        environment.executor.handle(message, messages.Delivery("", receives=1))
            if wakes:
                acquire(engine, wakes)
        except Unavailable:
            return False
        finally:
            self.flush(environment)
        return True

    def _sqs(self, operation, body):
        url = body.get("QueueUrl")
        if self.clock.actor:
            self.clock.sleep(ROUND_TRIP)
        if operation in ("CreateQueue", "GetQueueUrl", "SetQueueAttributes"):
            return self._own_queue(operation, body.get("QueueName"))
        roles.check(self.engine.settings, operation, body)
        if not self.clock.actor and url == self.engine.settings.provision_queue_url:
            self._chores += [messages.parse(entry["MessageBody"]) for entry in body["Entries"]]
            return {}
        if url not in self.queues:
            self._add(url, url, "executor", cap=None)  # A tenant's own.
        if operation == "GetQueueAttributes":
            return {"Attributes": {"ApproximateNumberOfMessages": len(self.queues[url].ready)}}
        assert operation == "SendMessageBatch"
        for entry in body["Entries"]:
            at = self.clock.true_now + entry["DelaySeconds"] * SECOND
            self.queues[url].post(url, entry["MessageBody"], at)
        self.sent[self.queues[url].function] += len(body["Entries"])
        return {"Successful": [], "Failed": []}

    def _own_queue(self, operation, name):
        if operation == "CreateQueue":
            self._own_queues[name] = f"https://sqs.invalid/{name}"
        if name and name not in self._own_queues:
            raise self.engine.queues.client.exceptions.QueueDoesNotExist({}, operation)
        return {"QueueUrl": self._own_queues.get(name)}

    def http(self, *request):
        answer = super().http(*request)
        while self._chores:
            maintain(self.engine, self._chores.pop())
        return answer

    # The table.

    def _serve(self, request):
        if not self.clock.actor:
            return self.table.execute(request)
        # The SDK tries a throttled request again, but not a transaction that throttling cancelled.
        for tried in range(1 if request.operation == "TransactWriteItems" else SDK_TRIES):
            backoff_s = tried and self.chance.random() * 2 ** (tried - 1)
            self.clock.sleep(ROUND_TRIP + backoff_s * SECOND)
            if self.throughput.admits(request):
                return self.table.execute(request)
        raise request.refusal("ThrottlingError")
