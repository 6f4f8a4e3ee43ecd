"""The client of one tenant."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any, Literal, TypeVar, Unpack, cast

from tickgate import models
from tickgate.base.times import DurationLike, InstantLike, parse_duration
from tickgate.base.validation import Model
from tickgate.client.bodies import as_given, work_of
from tickgate.client.options import (
    DebounceLike,
    JobOptions,
    RunLike,
    TenantOptions,
    TriggerChanges,
    TriggerOptions,
)
from tickgate.client.transport import ABSENT, Transport, given, segment
from tickgate.errors import Conflict, NotFound, PreconditionFailed, Unavailable
from tickgate.jobs import JobLike
from tickgate.models.fields import check_json
from tickgate.models.runs import RUNS_PER_REQUEST, RunState
from tickgate.schedules.specs import Schedule

T = TypeVar("T")

BULK_ITEMS = 100
ONBOARD_TRIES = 10
AnyTrigger = cast(
    type[models.Trigger | models.BrokenTrigger], models.Trigger | models.BrokenTrigger
)
TenantIfAny = cast(type[models.Tenant | None], models.Tenant | None)


class TenantClient:
    def __init__(self, http: Transport, scheduler: str, id: str) -> None:
        self.id, self._http = id, http
        self._path = f"/v1/schedulers/{segment(scheduler)}/tenants/{segment(id)}"

    def _ask(self, answer: type[T], method: str, *parts: str, body: Any = None, **how: Any) -> T:
        path = "/".join([self._path, *map(segment, parts)])
        return self._http.request(answer, method, path, body, **how)

    def _run_request(
        self, job: JobLike, data: Mapping[str, Any] | None, key: str | None
    ) -> dict[str, Any]:
        return work_of(self._http, job, data) | given(key=key)

    # The tenant itself.

    def onboard(
        self, *, etag: str | None = None, **settings: Unpack[TenantOptions]
    ) -> models.Tenant:
        """Create the tenant, or replace each setting that is given, whole, and keep the others."""
        if etag is not None:
            kept = {} if etag == ABSENT else self._settings()[0]
            return self._ask(models.Tenant, "PUT", body=kept | as_given(settings), etag=etag)
        kept, seen = {}, ABSENT
        for _ in range(ONBOARD_TRIES):
            with suppress(PreconditionFailed):
                body = kept | as_given(settings)
                return self._ask(models.Tenant, "PUT", body=body, etag=seen, rereads=True)
            kept, seen = self._settings()
        raise Unavailable(f"others kept changing tenant {self.id!r}; try again")

    def _settings(self) -> tuple[dict[str, Any], str]:
        """Those that it has been given, with their etag."""
        try:
            tenant = self.get()
        except NotFound:
            return {}, ABSENT
        return tenant.overrides | given(plan=tenant.plan), tenant.etag

    def update(
        self, *, etag: str | None = None, **settings: Unpack[TenantOptions]
    ) -> models.Tenant:
        """Change only what is given."""
        return self._ask(models.Tenant, "PATCH", body=as_given(settings), etag=etag)

    def get(self) -> models.Tenant:
        return self._ask(models.Tenant, "GET")

    def delete(self, *, etag: str | None = None) -> models.Tenant | None:
        """Start to erase it. None if a reply was lost, and by the retry all of it had gone."""
        return self._ask(TenantIfAny, "DELETE", etag=etag)

    def pause(self, reason: str | None = None) -> models.Tenant:
        return self._ask(models.Tenant, "POST", "pause", body=given(reason=reason))

    def resume(self) -> models.Tenant:
        return self._ask(models.Tenant, "POST", "resume")

    def create_key(
        self, role: Literal["viewer", "operator"], label: str | None = None
    ) -> models.NewApiKey:
        body = given(role=role, label=label)
        return self._ask(models.NewApiKey, "POST", "keys", body=body, repeatable=False)

    def keys(self) -> Iterator[models.ApiKey]:
        return self._http.each(models.ApiKey, f"{self._path}/keys")

    def revoke_key(self, id: str) -> None:
        self._ask(type(None), "DELETE", "keys", id)

    # Triggers.

    def schedule(
        self,
        name: str,
        job: JobLike,
        schedule: Schedule,
        *,
        data: Mapping[str, Any] | None = None,
        etag: str | None = None,
        **options: Unpack[TriggerOptions],
    ) -> models.Trigger:
        """Create or replace a trigger. Safe to call at every start."""
        body = work_of(self._http, job, data) | given(schedule=schedule, **options)
        return self._ask(models.Trigger, "PUT", "triggers", name, body=body, etag=etag)

    def schedule_many(
        self, triggers: Iterable[models.NamedTrigger | Mapping[str, Any]], *, dry_run: bool = False
    ) -> list[models.BulkResult]:
        """Any number of triggers, with a result for each. A refusal does not raise."""
        results, items = [], iter(triggers)
        while some := list(islice(items, BULK_ITEMS)):
            body = {"items": some, "dry_run": dry_run}
            results += self._ask(models.BulkAnswer, "POST", "triggers", body=body).items
        return results

    def trigger(self, name: str) -> models.Trigger:
        found = self._ask(AnyTrigger, "GET", "triggers", name)
        if isinstance(found, models.BrokenTrigger):
            raise Conflict(f"trigger {name!r} cannot be read: {found.error}", "unreadable")
        return found

    def triggers(
        self, prefix: str | None = None
    ) -> Iterator[models.Trigger | models.BrokenTrigger]:
        return self._http.each(AnyTrigger, f"{self._path}/triggers", prefix=prefix)

    def update_trigger(
        self, name: str, *, etag: str | None = None, **changes: Unpack[TriggerChanges]
    ) -> models.Trigger:
        """Change only what is given. `data` merges key by key, and None clears a field."""
        patch: dict[str, Any] = dict(changes)
        if "job" in changes:
            work = work_of(self._http, changes["job"], changes.get("data"))
            patch |= work if work["data"] else {"job": work["job"]}
        return self._ask(models.Trigger, "PATCH", "triggers", name, body=patch, etag=etag)

    def unschedule(self, name: str, *, etag: str | None = None) -> None:
        self._ask(type(None), "DELETE", "triggers", name, etag=etag)

    def reset_trigger(self, name: str) -> models.Trigger:
        """Make a detached trigger the plan's again."""
        return self._ask(models.Trigger, "POST", "triggers", name, "reset")

    def pause_trigger(self, name: str, reason: str | None = None) -> models.Trigger:
        return self._ask(
            models.Trigger, "POST", "triggers", name, "pause", body=given(reason=reason)
        )

    def resume_trigger(self, name: str) -> models.Trigger:
        return self._ask(models.Trigger, "POST", "triggers", name, "resume")

    def run_now(self, name: str) -> models.Run:
        return self._ask(models.Run, "POST", "triggers", name, "run", repeatable=False)

    def backfill(self, name: str, start: InstantLike, end: InstantLike) -> models.Backfill:
        body = {"from": start, "to": end}
        return self._ask(models.Backfill, "POST", "triggers", name, "backfill", body=body)

    def upcoming(self, name: str, count: int = 5) -> models.Preview:
        """When it will fire next, with its calendar and jitter."""
        return self._ask(
            models.Preview, "GET", "triggers", name, "upcoming", query={"count": count}
        )

    def explain(self, name: str, at: InstantLike | None = None) -> models.Explanation:
        return self._ask(models.Explanation, "GET", "triggers", name, "explain", query=given(at=at))

    # Runs.

    def enqueue(
        self,
        job: JobLike,
        *,
        data: Mapping[str, Any] | None = None,
        at: InstantLike | None = None,
        delay: DurationLike | None = None,
        key: str | None = None,
        priority: int | None = None,
        debounce: DebounceLike | None = None,
    ) -> models.Run:
        """With a `key`, asking again gives the same run, so the request is retried if it fails."""
        options = given(at=at, delay=delay, priority=priority, debounce=debounce)
        body = self._run_request(job, data, key) | options
        return self._ask(models.Run, "POST", "runs", body=body, repeatable="key" in body)

    def enqueue_many(
        self,
        jobs: Iterable[JobLike],
        *,
        at: InstantLike | None = None,
        delay: DurationLike | None = None,
        key: str | None = None,
        priority: int | None = None,
    ) -> list[models.Run]:
        """A run for each job, 25 to a request. With a `key`, the first has `KEY/0`, and so on.

        Each request makes all of its runs or none. If one raises, those before it have been made.
        """
        options = given(at=at, delay=delay, priority=priority)
        items = iter(
            [
                self._run_request(job, None, key and f"{key}/{number}") | options
                for number, job in enumerate(jobs)
            ]
        )
        runs, page = list[models.Run](), models.Page[models.Run]
        while some := list(islice(items, RUNS_PER_REQUEST)):
            body, keyed = {"items": some}, "key" in some[0]
            runs += self._ask(page, "POST", "runs", "bulk", body=body, repeatable=keyed).items
        return runs

    def run(self, run: RunLike) -> models.Run:
        return self._ask(models.Run, "GET", "runs", _id(run))

    def runs(
        self,
        *,
        state: RunState | None = None,
        trigger: str | None = None,
        job: str | None = None,
        since: InstantLike | None = None,
    ) -> Iterator[models.Run]:
        """Newest first."""
        filters = {"state": state, "trigger": trigger, "job": job, "since": since}
        return self._http.each(models.Run, f"{self._path}/runs", **filters)

    def unfinished_runs(self) -> Iterator[models.UnfinishedRun]:
        """Oldest first. `import_runs` takes those that are `movable`, without that field."""
        return self._http.each(models.UnfinishedRun, f"{self._path}/unfinished-runs")

    def import_runs(
        self, runs: Iterable[Mapping[str, Any]], *, dry_run: bool = False
    ) -> models.Imported:
        """Up to 25 runs from another deployment. They keep their ids, so it is safe to repeat."""
        body = {"items": list(runs), "dry_run": dry_run}
        return self._ask(models.Imported, "POST", "unfinished-runs", body=body)

    def watch(self, run: RunLike, timeout: DurationLike | None = "5m") -> Iterator[models.Run]:
        """The run, each time that it is seen to differ, up to its end. Raises TimeoutError."""
        left_s = math.inf if timeout is None else parse_duration(timeout).total_seconds()
        pause_s, seen = 0.05, None
        while True:
            # A request counts for what it took and a sleep for what it asked, since under the
            # test kit a sleep moves a fake clock.
            asked_s = time.monotonic()
            if (current := self.run(run)) != seen:
                yield (seen := current)
            left_s -= time.monotonic() - asked_s
            if current.finished_at:
                return
            if left_s <= 0:
                raise TimeoutError(f"run {current.id} is still {current.state}")
            self._http.sleep(min(pause_s, left_s))
            left_s, pause_s = left_s - pause_s, min(pause_s * 1.5, 2)

    def wait(self, run: RunLike, timeout: DurationLike | None = "5m") -> models.Run:
        """The run once it has finished, however that went. Raises TimeoutError otherwise."""
        *_, finished = self.watch(run, timeout)
        return finished

    def cancel(self, run: RunLike) -> models.Run:
        return self._ask(models.Run, "POST", "runs", _id(run), "cancel")

    def retry(self, run: RunLike, *, data: Mapping[str, Any] | None = None) -> models.Run:
        """`data` replaces the run's, whole. It is JSON, as `job.bind(...).data` is."""
        body = {} if data is None else {"data": check_json(dict(data))}
        return self._ask(models.Run, "POST", "runs", _id(run), "retry", body=body, repeatable=False)

    # Stored jobs and calendars.

    def put_job(
        self,
        name: str,
        target: Model | Mapping[str, Any],
        *,
        etag: str | None = None,
        **options: Unpack[JobOptions],
    ) -> models.StoredJob:
        body = {"target": target, **options}
        return self._ask(models.StoredJob, "PUT", "jobs", name, body=body, etag=etag)

    def job(self, name: str) -> models.StoredJob:
        return self._ask(models.StoredJob, "GET", "jobs", name)

    def jobs(self) -> Iterator[models.StoredJob]:
        return self._http.each(models.StoredJob, f"{self._path}/jobs")

    def delete_job(self, name: str, *, etag: str | None = None) -> None:
        self._ask(type(None), "DELETE", "jobs", name, etag=etag)

    def reset_job(self, name: str) -> models.StoredJob:
        return self._ask(models.StoredJob, "POST", "jobs", name, "reset")

    def put_calendar(
        self,
        name: str,
        *,
        dates: Iterable[date | str] = (),
        cron: str | Sequence[str] | None = None,
        etag: str | None = None,
    ) -> models.Calendar:
        body = given(dates=list(dates), cron=cron)
        return self._ask(models.Calendar, "PUT", "calendars", name, body=body, etag=etag)

    def calendar(self, name: str) -> models.Calendar:
        return self._ask(models.Calendar, "GET", "calendars", name)

    def calendars(self) -> Iterator[models.Calendar]:
        return self._http.each(models.Calendar, f"{self._path}/calendars")

    def delete_calendar(self, name: str, *, etag: str | None = None) -> None:
        self._ask(type(None), "DELETE", "calendars", name, etag=etag)

    def reset_calendar(self, name: str) -> models.Calendar:
        return self._ask(models.Calendar, "POST", "calendars", name, "reset")


def _id(run: RunLike) -> str:
    return run if isinstance(run, str) else run.id
