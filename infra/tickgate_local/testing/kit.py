"""The test kit: the real API and engine over moto, in this process, on a clock that tests move."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import cache, partial
from itertools import accumulate
from typing import Any

from aws_lambda_powertools import Logger
from botocore.exceptions import EndpointConnectionError

from tickgate import models
from tickgate.api.app import Api
from tickgate.api.chores import maintain
from tickgate.api.http.events import Request, event_of
from tickgate.api.operations.access import ROOT
from tickgate.base.logs import new_logger
from tickgate.base.settings import Settings
from tickgate.base.times import MINUTE, DurationLike, InstantLike, parse_duration, parse_instant
from tickgate.client import Client
from tickgate.engine.engine import Engine
from tickgate.engine.execution.executor import Executor
from tickgate.engine.planning.acquire import acquire
from tickgate.engine.planning.tick import sweep, tick
from tickgate.engine.system import HORIZON
from tickgate.errors import Unavailable
from tickgate.jobs import Job, Jobs
from tickgate.jobs.loading import Code
from tickgate.models.runs import RunState
from tickgate.records import SYSTEM, Draft, Heartbeat, messages
from tickgate.worker.perform import Performer
from tickgate_local.testing.clients import Deploying, Onboarding
from tickgate_local.testing.standins import (
    FakeClock,
    InlineCaller,
    Mailbox,
    Posted,
    first_unplanned,
)
from tickgate_local.testing.workers import InlineWorker, TimedWorker, Timekeeper

ADMIN_KEY = "test-admin-key"
START = datetime(2030, 1, 7, tzinfo=UTC)
"""A Monday, at midnight."""


class Kit:
    """Nothing runs until the test calls `advance`."""

    clock_type = FakeClock

    def __init__(self, settings: Settings, start: InstantLike = START) -> None:
        self.clock = self.clock_type(parse_instant(start))
        self.engine = Engine(settings, self.clock)
        self.mailbox = Mailbox(self.engine.queues.client, self.clock)
        self.engine.telemetry.logger, self.engine.telemetry.quiet = _quiet_logger(), True
        self._keeper, self._deploys_itself = Timekeeper(self.clock), True
        self.nearby = Deploying(self._send_from_within, None, self._sleep, self._deploy_unasked)
        """How a plain `Client()` reaches the kit."""
        self.worker = InlineWorker({}, Performer(settings, self.nearby))
        self.caller = InlineCaller(settings, self.engine.telemetry.logger, self.clock)
        self.api = Api(self.engine, {ROOT: lambda: ADMIN_KEY})
        self.client = self.client_for(ADMIN_KEY)
        self._tick_at, self._down = self.now, False
        self._delivered: list[Posted] = []
        self.engine.store.client.meta.events.register("before-call", self._fail_if_down)

    @property
    def now(self) -> datetime:
        return self.clock.now()

    def client_for(self, key: str) -> Client:
        transport = Deploying(self.send, key, self._sleep, self._deploy_unasked)
        return (Onboarding if key == ADMIN_KEY else Client)(transport=transport)

    def show_logs(self) -> None:
        """From now on, print Tickgate's own log lines and metrics, as it does on AWS."""
        telemetry = self.engine.telemetry
        telemetry.logger, telemetry.quiet = new_logger("tickgate"), False
        self.caller = InlineCaller(self.engine.settings, telemetry.logger, self.clock)

    def close(self) -> None:
        self.worker.performer.close()

    # Code.

    def use(self, jobs: Jobs | Iterable[Job[..., Any]]) -> None:
        """Add jobs to those deployed. One that a client is given as an object is added by that."""
        new, deployed = _by_name(jobs), self.worker.jobs
        if any(deployed.get(name) is not job for name, job in new.items()):
            for alias in (alias for job in new.values() for alias in job.aliases):
                deployed.pop(alias, None)
            deployed.update(new)
            self.publish()

    def deploy(self, jobs: Jobs | Iterable[Job[..., Any]]) -> None:
        """A new version of the code, with these jobs and no others, in a new worker."""
        self.close()
        self.worker = InlineWorker(_by_name(jobs), Performer(self.engine.settings, self.nearby))
        self.worker.reports_left_out, self._deploys_itself = True, False
        self.publish()

    def publish(self) -> None:
        Executor(self.engine, self.worker, self.caller).publish()

    def _deploy_unasked(self, job: Job[..., Any]) -> None:
        if self._deploys_itself:
            self.use([job])

    # Time.

    def takes(self, job: Job[..., Any] | str, duration: DurationLike) -> None:
        """Each attempt of this job lasts so long, from now on."""
        name = job if isinstance(job, str) else job.name
        self._keeper.lengths_s[name] = parse_duration(duration).total_seconds()

    def spend(self, duration: DurationLike) -> None:
        """For a job, or a mock that it calls: this attempt lasts so much longer."""
        if self._keeper.at_work is None:
            raise RuntimeError("only a running job can spend time; a test calls `advance`")
        self._keeper.at_work.spend(parse_duration(duration).total_seconds())

    def _sleep(self, seconds: float) -> None:
        (self.spend if self._keeper.at_work else self.advance)(seconds)

    def advance(self, duration: DurationLike = 0) -> None:
        """Move the clock on, doing all that comes due on the way, and at the end of it."""
        self.advance_to(self.now + parse_duration(duration))

    def advance_to(self, instant: InstantLike) -> None:
        until = parse_instant(instant)
        while True:
            posted, sleeper = self.mailbox.first(), next(iter(self._keeper.sleepers), None)
            times = [each[0] for each in (posted, sleeper) if each]
            stop = min(*times, max(until, self.now)) if times else until
            if self._tick_at <= stop and self._tick_is_needed(by=stop):
                self.clock.move_to(self._tick_at)
                self.tick()
            elif sleeper and sleeper[0] <= stop:
                self.clock.move_to(sleeper[0])
                self._keeper.resume_first()
            elif posted and posted.at <= stop:
                self.clock.move_to(posted.at)
                self.deliver(self.mailbox.take(posted))
            else:
                return self.clock.move_to(until)

    def _tick_is_needed(self, by: datetime) -> bool:
        """Moves past the ticks that would plan nothing, which is most of a simulated day's."""
        due = first_unplanned(self.engine, self.mailbox) or by + MINUTE
        if (skipped := (min(due, by + MINUTE) - self._tick_at) // MINUTE) > 0:
            self._tick_at += skipped * MINUTE
            with suppress(Unavailable):
                self._beat(self._tick_at - MINUTE, since=self._tick_at - skipped * MINUTE)
        return self._tick_at <= by

    def _beat(self, at: datetime, since: datetime) -> None:
        """Leave the heartbeat as those ticks would have, or the gap would pass for an outage."""
        first = Heartbeat(ticked_at=since, planned_until=at, up_since=since, upgrade_from=None)
        beat = self.engine.store.get(Heartbeat, SYSTEM) or first
        if since - beat.ticked_at > HORIZON:
            beat.down_since, beat.up_since = beat.ticked_at, since
        beat.ticked_at = beat.planned_until = at
        self.engine.store.commit(Draft().put(beat))

    def tick(self) -> None:
        self._tick_at = self.now + MINUTE
        with suppress(Unavailable):
            tick(self.engine)
        self.engine.telemetry.flush()

    def deliver(self, posted: Posted, *more: messages.Wake) -> None:
        """Hand a message to the function that its queue feeds. A wake may bring others."""
        executor = Executor(self.engine, TimedWorker(self.worker, self._keeper), self.caller)
        self._keeper.start(partial(self.invoke, executor, posted, *more))

    def invoke(self, executor: Executor, posted: Posted, *more: messages.Wake) -> None:
        message = posted.message
        try:
            if isinstance(message, messages.Wake):
                acquire(self.engine, [message, *more])
            elif isinstance(message, messages.Sweep):
                sweep(self.engine, message)
            elif isinstance(message, messages.Maintenance):
                maintain(self.engine, message)
            elif isinstance(message, messages.Dispatch):
                self._delivered.append(posted)
                executor.handle(message, messages.Delivery("", receives=1))
            else:
                self._delivered.append(posted)
                with suppress(Unavailable), self.mailbox.in_flight(posted) as delivery:
                    executor.handle(message, delivery)
        except Unavailable:
            self.mailbox.post(posted.queue_url, posted.body, self.now + MINUTE)
        self.engine.telemetry.flush()

    @contextmanager
    def outage(self) -> Iterator[None]:
        """While this lasts, the table cannot be reached."""
        self._down = True
        try:
            yield
        finally:
            self._down = False

    def _fail_if_down(self, **_: Any) -> None:
        if self._down:
            raise EndpointConnectionError(endpoint_url="the table")

    def redeliver(self) -> None:
        """Deliver again every message that an executor has had, as SQS may."""
        delivered, self._delivered = self._delivered, []
        for posted in delivered:
            self.deliver(posted)

    def purge_queues(self) -> None:
        self.mailbox.clear()

    def assert_runs(
        self,
        tenant: str,
        job: Job[..., Any] | str | None = None,
        *,
        state: RunState = "succeeded",
        count: int | None = None,
    ) -> list[models.Run]:
        """The tenant's matching runs, oldest first: at least one, or exactly `count`."""
        __tracebackhide__ = True
        name = job.name if isinstance(job, Job) else job
        runs = list(self.client.tenant(tenant).runs())[::-1]
        found = [run for run in runs if run.state == state and name in (None, run.job)]
        if len(found) == count or (found and count is None):
            return found
        wanted = f"{'a' if count is None else count} {state} run(s) of {name or 'any job'}"
        lines = [f"expected {wanted}, found {len(found)}. Tenant {tenant} has {len(runs)}:"]
        for run in runs[-20:]:
            error = run.attempts[-1].error if run.attempts else None
            why = "; ".join(text.splitlines()[0] for text in (run.reason, error) if text)
            lines.append(f"  {run.scheduled_for:%F %T}  {run.job}  {run.state}  {why}")
        raise AssertionError("\n".join(lines))

    def most_at_once(self, tenant: str, job: Job[..., Any] | str | None = None) -> int:
        """The greatest number of the tenant's attempts that have been under way together."""
        runs = self.client.tenant(tenant).runs(job=job.name if isinstance(job, Job) else job)
        attempts = [attempt for run in runs for attempt in run.attempts]
        steps = [(each.started_at, +1) for each in attempts]
        steps += [(each.finished_at, -1) for each in attempts if each.finished_at]
        return max([min(1, len(attempts)), *accumulate(step for _, step in sorted(steps))])

    def _send_from_within(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, bytes]:
        send = self.send if "Authorization" in headers else self.api.answer_job
        return send(method, target, headers, body)

    def send(
        self, method: str, target: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, bytes]:
        reply = self.request(method, target, headers, body)
        return reply["statusCode"], (reply["body"] or "").encode()

    def request(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes | None
    ) -> dict[str, Any]:
        """One HTTP request, as API Gateway would pass it on."""
        request = Request(
            method, target, {name.lower(): value for name, value in headers.items()}, body or b""
        )
        reply = self.api.handle(event_of(request))
        self.engine.telemetry.flush()
        return reply


def _by_name(jobs: Jobs | Iterable[Job[..., Any]]) -> dict[str, Job[..., Any]]:
    if not isinstance(jobs, Jobs):
        return {job.name: job for job in jobs}
    for outer in jobs.with_parts():  # Another test may have included them in something else.
        for part in outer.parts:
            part.included_by = outer
    return {job.name: job for job, _ in Code.of([jobs]).entries.values()}


@cache
def _quiet_logger() -> Logger:
    """It passes only the faults of Tickgate itself, which come with a traceback."""
    logger = new_logger("tickgate-kit")
    logger.addFilter(lambda record: bool(record.exc_info))
    return logger
