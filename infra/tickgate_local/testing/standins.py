"""What the test kit puts in place of time, the queues' delivery, and the executor's threads."""

import json
from bisect import insort
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple

from aws_lambda_powertools import Logger
from botocore.awsrequest import AWSResponse
from botocore.compat import HTTPHeaders
from moto.core.models import DEFAULT_ACCOUNT_ID
from moto.dynamodb.models import dynamodb_backends

from tickgate.base.clock import A, Clock, T
from tickgate.base.settings import Settings
from tickgate.base.times import EPOCH, SECOND, epoch_ms, from_epoch_ms
from tickgate.engine.engine import Engine
from tickgate.engine.maintenance.provision import MAX_RECEIVES
from tickgate.engine.queues import LONGEST_DELAY_S
from tickgate.policy.timing import INSTANT
from tickgate.records import Heartbeat, Tenant, messages
from tickgate.records.record import DUE_SHARDS
from tickgate.worker.results import Result, Task
from tickgate.worker.targets.remote import RemoteTargets


class FakeClock(Clock):
    def __init__(self, start: datetime) -> None:
        self._now = start

    def now(self) -> datetime:
        return self._now

    def monotonic_s(self) -> float:
        return (self._now - EPOCH).total_seconds()

    def sleep(self, duration: timedelta) -> None:
        self.move_to(self._now + duration)

    def at_once(self, wait: Callable[[A], T], arguments: Collection[A]) -> list[T]:
        """In turn, so that a test is repeatable."""
        return list(map(wait, arguments))

    def move_to(self, instant: datetime) -> None:
        self._now = max(self._now, instant)


class Posted(NamedTuple):
    at: datetime
    queue_url: str
    body: str
    receives: int = 0

    @property
    def message(self) -> messages.Message:
        return messages.parse(self.body)


class Mailbox(list[Posted]):
    """Takes what an SQS client sends, since moto's delays follow the real clock."""

    def __init__(self, client: Any, clock: Clock) -> None:
        self._clock = clock
        client.meta.events.register("before-call.sqs.SendMessageBatch", self._receive)
        client.meta.events.register("before-call.sqs.ChangeMessageVisibility", self._postpone)
        self._in_flight: dict[str, Posted] = {}
        self._handles = map(str, count())

    def _receive(self, params: dict[str, Any], **_: Any) -> tuple[AWSResponse, dict[str, Any]]:
        request = json.loads(params["body"])
        for entry in request["Entries"]:
            at = self._clock.now() + entry["DelaySeconds"] * SECOND
            self.post(request["QueueUrl"], entry["MessageBody"], at)
        return AWSResponse("", 200, HTTPHeaders(), None), {"Successful": [], "Failed": []}

    def post(self, queue_url: str, body: str, at: datetime) -> None:
        insort(self, Posted(at, queue_url, body), key=lambda posted: posted.at)

    @contextmanager
    def in_flight(self, posted: Posted) -> Iterator[messages.Delivery]:
        """Unless the block ends well, the message comes back when its visibility runs out."""
        handle, again = next(self._handles), posted._replace(receives=posted.receives + 1)
        if again.receives < MAX_RECEIVES:
            self._hide(handle, again, LONGEST_DELAY_S)
        yield messages.Delivery(handle, again.receives)
        self._delete(handle)

    def _postpone(self, params: dict[str, Any], **_: Any) -> tuple[AWSResponse, dict[str, Any]]:
        request = json.loads(params["body"])
        if posted := self._delete(request["ReceiptHandle"]):
            self._hide(request["ReceiptHandle"], posted, request["VisibilityTimeout"])
        return AWSResponse("", 200, HTTPHeaders(), None), {}

    def _hide(self, handle: str, posted: Posted, seconds: int) -> None:
        self._in_flight[handle] = posted._replace(at=self._clock.now() + seconds * SECOND)
        insort(self, self._in_flight[handle], key=lambda posted: posted.at)

    def _delete(self, handle: str) -> Posted | None:
        posted = self._in_flight.pop(handle, None)
        return self.take(posted) if posted and posted in self else None

    def first(self) -> Posted | None:
        return self[0] if self else None

    def take(self, posted: Posted) -> Posted:
        self.remove(posted)
        return posted

    def take_wakes(self, by: datetime) -> list[messages.Wake]:
        """As many as fill a batch that has one already."""
        due = ((posted, posted.message) for posted in self if posted.at <= by)
        wakes = [(posted, wake) for posted, wake in due if isinstance(wake, messages.Wake)][:9]
        for posted, _ in wakes:
            self.remove(posted)
        return [wake for _, wake in wakes]


class InlineCaller:
    """Calls remote targets one after another, in the test's own thread."""

    def __init__(self, settings: Settings, logger: Logger, clock: Clock) -> None:
        self._targets, self._clock = RemoteTargets(settings, logger), clock
        self._tasks: dict[int, Task] = {}

    def start(self, task: Task, deadline_s: float) -> None:
        self._tasks[id(task)] = task

    def extend(self, task: Task, deadline_s: float) -> None:
        pass

    def wait(self, until_s: float) -> list[tuple[Task, Result]]:
        tasks, self._tasks = self._tasks.values(), {}
        if not tasks:
            self._clock.sleep(max(0, until_s - self._clock.monotonic_s()) * SECOND + INSTANT)
        return [(task, self._targets.call(task)) for task in tasks]

    def stop(self, task: Task) -> None:
        self._tasks.pop(id(task), None)


def first_unplanned(engine: Engine, mailbox: Mailbox) -> datetime | None:
    """A look behind the scenes: the earliest thing on the agenda that no wake is coming for."""
    backend = dynamodb_backends[DEFAULT_ACCOUNT_ID][engine.store.client.meta.region_name]
    wakes = (wake for posted in mailbox if isinstance(wake := posted.message, messages.Wake))
    planned = {
        (wake.pk, sk, epoch_ms(wake.at)) for wake in wakes for sk in (Tenant.KIND, *wake.keys)
    }
    times = []
    for item in backend.get_table(engine.settings.table).all_items():
        pk, sk, agenda = (
            item.attrs[name].value if name in item.attrs else "" for name in ("pk", "sk", "agenda")
        )
        if sk == Heartbeat.KIND and '"upgrade_from":null' not in item.attrs["body"].value:
            return EPOCH
        if (
            agenda in DUE_SHARDS
            and (pk, sk, ms := int(item.attrs["agenda_ms"].value)) not in planned
        ):
            times.append(from_epoch_ms(ms))
    return min(times, default=None)
