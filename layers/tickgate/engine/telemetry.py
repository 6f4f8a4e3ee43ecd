"""Telling operators what happened: logs, metrics, and events on the bus."""

import json
import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from aws_lambda_powertools.metrics import EphemeralMetrics
from botocore.exceptions import BotoCoreError, ClientError

from tickgate.base.logs import log, new_logger
from tickgate.base.settings import Settings
from tickgate.base.times import MILLISECOND
from tickgate.errors import Unavailable
from tickgate.policy.shared.limit import Limit
from tickgate.records import Address, Run
from tickgate.records.draft import Event

if TYPE_CHECKING:
    from aws_lambda_powertools import Tracer
    from mypy_boto3_events import EventBridgeClient

METRICS = {
    "run.succeeded": "Succeeded",
    "run.failed": "Failed",
    "run.retrying": "Retried",
    "run.cancelled": "Cancelled",
    "run.skipped": "Skipped",
    "run.misfired": "Misfires",
    "run.waiting": "Waiting",
    "run.recovering": "Recoveries",
}
PUBLISHED = ("run.failed", "run.skipped")
VALUES_A_LINE = 100
"""The most that CloudWatch takes for one metric from one log line."""


def about(run: Run) -> dict[str, Any]:
    return {**Address.of(run.pk)._asdict(), "trigger": run.trigger, "run": run.name, "job": run.job}


class Telemetry:
    def __init__(self, settings: Settings, bus: Callable[[], "EventBridgeClient"]) -> None:
        self.logger = new_logger("tickgate")
        self._settings, self._bus = settings, bus
        self._counts: dict[tuple[str, str], int] = defaultdict(int)
        self._lateness_ms: dict[str, list[int]] = defaultdict(list)
        self._shared: dict[tuple[str, str], dict[str, list[int]]] = defaultdict(dict)
        self._events: list[Any] = []
        self.tracer: Tracer | None = None
        self.quiet = False
        """Whether metrics go unwritten, as in the test kit."""

    def _subject(self, pk: str) -> str:
        """Every dimension value is billed, so tenants are told apart only on request."""
        return pk if self._settings.tenant_metrics else ""

    def count(self, metric: str, pk: str = "", by: int = 1) -> None:
        self._counts[self._subject(pk), metric] += by

    def fault(self, action: str, pk: str, error: Exception | str, remedy: str) -> None:
        """Something went wrong, and `remedy` says what will recover it."""
        self.count("Errors", pk)
        unexpected = isinstance(error, Exception) and not isinstance(error, Unavailable)
        log(
            self.logger,
            action,
            logging.ERROR,
            message=f"{error}; {remedy}",
            exc_info=error if unexpected else None,
            **(Address.of(pk)._asdict() if pk else {}),
        )

    @contextmanager
    def traced(self, pk: str) -> Iterator[None]:
        """A subsegment for each tenant, since one invocation may serve several."""
        if self.tracer is None:
            yield
            return
        with self.tracer.provider.in_subsegment("## tenant") as subsegment:
            for name, value in Address.of(pk)._asdict().items():
                subsegment.put_annotation(name, value)
            yield

    def started(self, run: Run, at: datetime, batched: bool) -> None:
        """A run in a batch is over in a moment, so it has only the line that says how it ended."""
        last = run.attempts[-1].finished_at if run.attempts else None
        lateness_ms = round((at - (run.due_at or last or run.scheduled_for)).total_seconds() * 1000)
        if run.due_at:
            self._lateness_ms[self._subject(run.pk)].append(lateness_ms)
        if not batched:
            fields = {"attempt": run.attempt, "lateness_ms": lateness_ms}
            log(self.logger, "run.started", **about(run), **fields)

    def shared_limit(self, limit: Limit, waits_ms: list[int]) -> None:
        """After one of its rounds, which come at least once a minute while it is in use."""
        values = self._shared[Address.of(limit.state.pk).scheduler, limit.name]
        values["SharedInFlight"] = [len(limit.out("slot"))]
        values["SharedStarts"] = [limit.starts]
        values["SharedWaitingTenants"] = [sum(limit.state.waiting.values())]
        front = (limit.now - share.since for share in limit.shares.values() if share.in_line)
        waits_ms = [*waits_ms, *([max(waited) // MILLISECOND] if (waited := list(front)) else [])]
        values["SharedWait"] = [*values.get("SharedWait", []), *waits_ms][-VALUES_A_LINE:]

    def report(self, events: Iterable[Event]) -> None:
        for action, run in events:
            if action in METRICS:
                self.count(METRICS[action], run.pk)
            if action == "run.finished":
                self._finished(run)
            elif action in ("run.failed", "run.skipped", "run.cancelled", "run.misfired"):
                log(self.logger, action, **about(run), reason=run.reason)
            if action in PUBLISHED and self._settings.event_bus:
                self._events.append(
                    {
                        "EventBusName": self._settings.event_bus,
                        "Source": "tickgate",
                        "DetailType": action,
                        "Detail": json.dumps({**about(run), "reason": run.reason}),
                    }
                )

    def _finished(self, run: Run) -> None:
        attempt = run.attempts[-1]
        took = (attempt.finished_at or attempt.started_at) - attempt.started_at
        log(
            self.logger,
            "run.finished",
            **about(run),
            attempt=attempt.number,
            outcome=attempt.outcome,
            state=run.state,
            duration_ms=round(took.total_seconds() * 1000),
            error=attempt.error,
        )

    def flush(self) -> None:
        """Call before an invocation returns, since Lambda then freezes the process."""
        self._publish()
        for subject in {subject for subject, _ in self._counts} | self._lateness_ms.keys():
            if not self.quiet:
                self._emit(subject)
        for (scheduler, name), values in () if self.quiet else self._shared.items():
            metrics = {
                metric: {"Unit": "Milliseconds" if metric == "SharedWait" else "Count", "Value": v}
                for metric, v in values.items()
                if v
            }
            self._write(metrics, {"shared_limit": f"{scheduler}/{name}"})
        self._shared.clear()
        self._counts.clear()
        self._lateness_ms.clear()

    def _publish(self) -> None:
        events, self._events = self._events, []
        for start in range(0, len(events), 10):
            remedy = "the run's history still has it"
            try:
                if self._bus().put_events(Entries=events[start : start + 10])["FailedEntryCount"]:
                    self.fault("event.dropped", "", "the bus refused an event", remedy)
            except (BotoCoreError, ClientError) as error:
                return self.fault("event.dropped", "", str(error), remedy)
        return None

    def _emit(self, subject: str) -> None:
        lines: dict[int, dict[str, Any]] = defaultdict(dict)
        for (about_whom, name), count in self._counts.items():
            if about_whom == subject:
                lines[0][name] = {"Unit": "Count", "Value": [count]}
        lateness_ms = self._lateness_ms.get(subject, [])
        for start in range(0, len(lateness_ms), VALUES_A_LINE):
            values = lateness_ms[start : start + VALUES_A_LINE]
            lines[start]["Lateness"] = {"Unit": "Milliseconds", "Value": values}
        for dimensions in [{}, *([{"tenant": subject}] if subject else [])]:
            for metrics in lines.values():
                self._write(metrics, dimensions)

    def _write(self, metrics: dict[str, Any], dimensions: dict[str, str]) -> None:
        # The executor's POWERTOOLS_ variables are the user's. A service name would add a dimension
        # that the alarms lack, and two others make `add_metric` and `flush_metrics` drop values.
        serialize = EphemeralMetrics(namespace="Tickgate", service="").serialize_metric_set
        line = serialize(metrics, {"deployment": self._settings.queue_prefix} | dimensions)
        sys.stdout.write(json.dumps(line, separators=(",", ":")) + "\n")
