"""What AWS may do to the engine, at random, with a log of each time that it did."""

from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from botocore.exceptions import EndpointConnectionError

from tests.simulation.aws.deployment import GARBLED, Deployment, seconds
from tests.world.actors import Crash
from tests.world.table import Request, timeout
from tickgate.base.times import SECOND

ODDS = {
    "crash before a request": 0.006,
    "crash after a request": 0.006,
    "timeout before a request": 0.01,
    "timeout after a request": 0.01,
    "stall before a request": 0.015,
    "stall after a request": 0.015,
    "slow reply to a write": 0.1,
    "throttled": 0.02,
    "transaction conflict": 0.04,
    "write applied, then resent": 0.06,
    "half-visible transaction": 0.25,
    "index lag": 0.05,
    "short page": 0.25,
    "empty page": 0.3,
    "unprocessed keys": 0.06,
    "message lost": 0.06,
    "message duplicated": 0.1,
    "message late": 0.1,
    "missed tick": 0.2,
    "doubled tick": 0.2,
    "skewed clock": 1,
    "frozen monotonic clock": 1,
}
INCIDENTS = ["outage", "queues purged", "backlog of wakes", "overtaken write"]
INCIDENTS += ["item damaged", "item expired"]
"""The scenario brings these about."""
HARMLESS = {"skewed clock", "frozen monotonic clock", "short page", "empty page", "item expired"}
"""These excuse no delay."""
SKEW_S = 1
HALF_VISIBLE_S = 3
INDEX_LAG_S = 20


class Fault(NamedTuple):
    name: str
    at: float
    until: float
    victim: str | None
    """The kind of invocation that met it."""


class Chaos(Deployment):
    def __init__(self, settings, chance, odds):
        self.odds, self.stormy, self.injected = odds, False, []
        self.ticks_done = []
        """When each tick, or each stretch of ticks with nothing to do, began and ended."""
        self._wakes_wait_until, self.ambushes = None, []
        super().__init__(settings, chance)
        self.skew_s = SKEW_S * ("skewed clock" in odds)
        self.half_visible_s = HALF_VISIBLE_S * ("half-visible transaction" in odds)

    def note(self, fault, lasting_s=0):
        actor = self.clock.actor
        self.injected.append(Fault(fault, self.time, self.time + lasting_s, actor and actor.kind))

    def happens(self, fault):
        if self.stormy and fault in self.odds and self.chance.random() < self.odds[fault]:
            self.note(fault)
            return True
        return False

    def _lasts(self, duration_s):
        self.injected[-1] = self.injected[-1]._replace(until=self.time + duration_s)
        return duration_s

    def new_skew(self):
        return self.chance.uniform(-0.5, 0.5) * self.happens("skewed clock") * SECOND

    def frozen_for(self, idle_s):
        return idle_s * self.happens("frozen monotonic clock")

    @contextmanager
    def outage_of(self, duration_s):
        self.note("outage", duration_s)
        with self.outage():
            yield

    # The tick.

    def _tick(self):
        if self.happens("doubled tick"):
            self.spawn("tick", self._tick)
        if not self.happens("missed tick"):
            super()._tick()

    def _beat(self, at, since):
        if not self._down:
            self.ticks_done.append((seconds(since), seconds(at)))
            super()._beat(at, since)

    # The queues.

    def hold_up_wakes(self, duration_s):
        """As when the acquirers have more to do than they can."""
        self.note("backlog of wakes", duration_s)
        self._wakes_wait_until = self.clock.true_now + duration_s * SECOND

    def purge_queues(self):
        """But for the timers, which exist nowhere else."""
        self.note("queues purged", 240)
        self.mailbox[:] = [posted for posted in self.mailbox if self._is_timer(posted.queue_url)]

    def _is_timer(self, url):
        return url == self.engine.settings.transient_queue_url

    def _send(self, url, body, at):
        delay_s = seconds(at) - self.time
        if not self._is_timer(url) and self.happens("message lost"):
            self._lasts(delay_s)
            return
        if self.happens("message duplicated"):
            self.mailbox.post(url, body, at + self.chance.uniform(0, 5) ** 2 * SECOND)
        if self.happens("message late"):
            at += (self._lasts(delay_s + self.chance.uniform(0, 4) ** 2) - delay_s) * SECOND
        self.mailbox.post(url, body, at + self.chance.uniform(0.01, 0.04) * SECOND)

    def deliver(self, posted):
        until, wake = self._wakes_wait_until, posted.message.kind == "wake"
        if wake and until and posted.at < until:
            self.mailbox.post(posted.queue_url, posted.body, until)
        elif not self.exists(posted.queue_url):
            self.note("message lost")
        else:
            batched = wake and self.chance.random() < 0.7
            super().deliver(posted, *self.mailbox.take_wakes(posted.at) if batched else ())

    # The table.

    def _answer(self, request):
        self.sleep(self.chance.uniform(0.004, 0.02))
        for ambush in self.ambushes:
            if ambush[0](request):
                self.ambushes.remove(ambush)
                ambush[1](request)
                break
        if self._down:
            self.note("outage")
            raise EndpointConnectionError(endpoint_url="the table")
        self._misfortune("before")
        if self.happens("throttled"):
            raise request.refusal("ThrottlingError")
        reply = self._write(request) if request.actions else self._read(request)
        self._misfortune("after")
        return reply

    def _misfortune(self, when):
        if not self.stormy:
            return
        if self.happens(f"crash {when} a request"):
            raise Crash
        if self.happens(f"timeout {when} a request"):
            self.sleep(self._lasts(self.chance.uniform(0, 2)))
            raise timeout()
        if self.happens(f"stall {when} a request"):
            self.sleep(self._lasts(self.chance.uniform(0, self.chance.choice([1, 4, 25]))))

    def _write(self, request):
        if self.happens("transaction conflict"):
            raise request.refusal("TransactionConflict")
        self._apply(request)
        if self.happens("slow reply to a write"):
            self.sleep(self._lasts(self.chance.uniform(0, 2)))
        if self.happens("write applied, then resent"):
            self.sleep(self._lasts(self.chance.uniform(0, 3)))
            if request.operation != "TransactWriteItems":  # Which has a token, and is known.
                self._apply(request)
        return {}

    def _apply(self, request):
        table, changes = self.table, self.table.changes(request)
        self.log_commit(changes)
        keys, gap_s = list(changes), 0
        if len(keys) > 1 and self.happens("half-visible transaction"):
            gap_s = self._lasts(self.chance.choice([0.1, 1, HALF_VISIBLE_S])) / (len(keys) - 1)
            self.chance.shuffle(keys)
        table.locked.update(keys)
        for key in keys:
            if key not in table.unindexed and self.happens("index lag"):
                table.unindexed.add(key)
                lag_s = self._lasts(self.chance.uniform(0, INDEX_LAG_S))
                self.clock.spawn("index", partial(self._reindex, key, lag_s))
            table.write(key, changes[key])
            table.locked.remove(key)
            if gap_s and key != keys[-1]:
                self.sleep(gap_s)

    def _reindex(self, key, after_s):
        self.sleep(after_s)
        self.table.reindex(key)

    def _read(self, request):
        if request.operation == "BatchGetItem":
            return self._batch_get(request)
        reply, start = self.table.execute(request), request.body.get("ExclusiveStartKey")
        if start and self.happens("empty page"):
            return {"Items": [], "Count": 0, "LastEvaluatedKey": start}
        if reply["ScannedCount"] > 1 and self.happens("short page"):
            limit = self.chance.randrange(1, reply["ScannedCount"])
            return self.table.execute(Request("Query", request.body | {"Limit": limit}))
        return reply

    def _batch_get(self, request):
        if not self.happens("unprocessed keys"):
            return self.table.execute(request)
        ((name, asked),) = request.body["RequestItems"].items()
        keys = self.chance.sample(asked["Keys"], len(asked["Keys"]))
        cut = self.chance.randrange(len(keys))
        some = Request("BatchGetItem", {"RequestItems": {name: {"Keys": keys[:cut]}}})
        reply = self.table.execute(some) if cut else {"Responses": {}}
        return reply | {"UnprocessedKeys": {name: {"Keys": keys[cut:]}}}

    def damage(self, key):
        """Its keys and its place in the indexes stay."""
        self.note("item damaged")
        self.damaged[key] = self.time
        self.ever_damaged.append((key, self.time))
        raw = {name: each for name, each in self.table.items[key].items() if name != "packed"}
        self.table.write(key, raw | {"body": GARBLED})
