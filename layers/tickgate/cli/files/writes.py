"""Making the changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from tickgate import models
from tickgate.cli.concurrency import batches
from tickgate.cli.files.changes import Change
from tickgate.cli.files.definitions import attached
from tickgate.cli.files.scheduler_changes import SchedulerChanges
from tickgate.cli.files.source import Source
from tickgate.cli.files.tenant_changes import TenantChanges
from tickgate.client import ABSENT, Client, TenantClient
from tickgate.client.tenant import BULK_ITEMS
from tickgate.errors import TickgateError, Unavailable
from tickgate.models.runs import RUNS_PER_REQUEST
from tickgate.models.targets import HIDDEN, HttpTarget


@dataclass
class Writer:
    """After a refusal nothing more is begun, and so nothing more is deleted.

    The etags keep to the diff that was shown. Several threads may each work on a tenant.
    """

    client: Client
    source: Source
    done: list[Change] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)
    """The signing secrets that Tickgate made, and will not show again."""

    @contextmanager
    def noting_refusal(self, change: Change) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise
        except TickgateError as error:
            self._refused(change, error.detail)

    def _refused(self, change: Change, detail: str) -> None:
        """The API's errors start with the path of the field."""
        place = (*change.place, *detail.partition(":")[0].split("."))
        self.problems.append(self.source.at(place, f"{change.name}: {detail}"))

    def _keep_secret(self, name: str, job: models.JobSpec) -> None:
        if isinstance(job.target, HttpTarget) and job.target.secret not in (None, HIDDEN):
            self.secrets[name] = str(job.target.secret)

    # Shared limits and plans.

    def change_scheduler(self, found: SchedulerChanges, deleting: bool) -> None:
        for change in found.changes:
            if (change.action == "delete") == deleting and not self.problems:
                with self.noting_refusal(change):
                    write = self._plan if change.kind == "plan" else self._shared_limit
                    if write(found, change):
                        self.done.append(change)

    def _shared_limit(self, found: SchedulerChanges, change: Change) -> bool:
        etag = _etag(found.held_limits or {}, change.name)
        if change.after:
            self.client.put_shared_limit(change.name, etag=etag, **change.after)
        else:
            self.client.delete_shared_limit(change.name, etag=etag)
        return True

    def _plan(self, found: SchedulerChanges, change: Change) -> bool:
        etag = _etag(found.held_plans or {}, change.name)
        if change.action == "delete":
            self.client.delete_plan(change.name, etag=etag)
            return True
        plan = self.client.put_plan(change.name, etag=etag, **found.body_of(change.name))
        for name, job in plan.jobs.items():
            self._keep_secret(f"plan {plan.name}/{name}", job)
        return plan.etag != etag

    # A tenant.

    def rehearse(self, found: TenantChanges) -> Iterator[TenantChanges]:
        """Have the API judge the triggers that rest on nothing else in the file."""
        jobs, calendars = found.of("job", "create", "update"), found.of("calendar", "create")
        ready = [
            change
            for change in found.of("trigger", "create", "update").values()
            if change.after and change.after["job"] not in jobs
            if change.after["calendar"] not in calendars
        ]
        if not (found.changes_settings or found.awaits_plan):
            for some in batches(ready, BULK_ITEMS):
                self._put_triggers(self.client.tenant(found.entry.id), some, dry_run=True)
        yield found

    def change_tenant(self, found: TenantChanges) -> Iterator[Change]:
        """Yields as it goes."""
        client = self.client.tenant(found.entry.id)
        for (write, size), changes in groupby(found.changes, self._means):
            for some in batches(list(changes), size):
                if self.problems:
                    return
                with self.noting_refusal(some[0]):
                    write(client, found, *some)
                yield from some

    def _means(self, change: Change) -> tuple[Callable[..., None], int]:
        """What makes such a change, and how many of them in one request."""
        if change.kind == "run":
            return self._runs, RUNS_PER_REQUEST
        if change.kind == "trigger" and change.after:
            return self._triggers, BULK_ITEMS
        return self._tenant if change.kind == "tenant" else self._definition, 1

    def _tenant(self, client: TenantClient, found: TenantChanges, change: Change) -> None:
        if found.changes_settings:
            seen = found.held.tenant.etag if found.held.tenant else ABSENT
            client.onboard(etag=seen, **dict.fromkeys(found.was) | found.request)
        if found.entry.spec.paused:
            client.pause(found.entry.spec.pause_reason)
        self.done.append(change)

    def _definition(self, client: TenantClient, found: TenantChanges, change: Change) -> None:
        entry, kind, name = found.entry, change.kind, change.name
        held = getattr(found.held, f"{kind}s")
        # A plan may write its own at any moment, and has if the tenant has just joined it.
        etag = None if found.planned(kind, name) or attached(held.get(name)) else _etag(held, name)
        if change.action == "pause":
            client.pause_trigger(name, entry.plan_triggers[name].pause_reason)
        elif change.action == "reset":
            resetting = {"job": client.reset_job, "calendar": client.reset_calendar}
            resetting.get(kind, client.reset_trigger)(name)
        elif change.action == "delete":
            deleting = {"job": client.delete_job, "calendar": client.delete_calendar}
            deleting.get(kind, client.unschedule)(name, etag=etag)
        elif kind == "calendar" and change.after:
            client.put_calendar(name, etag=etag, **change.after)
        elif entry.jobs:
            body: dict[str, Any] = entry.jobs[name].model_dump(mode="json", exclude_unset=True)
            job = client.put_job(name, etag=etag, **body)
            self._keep_secret(f"{entry.id}/{name}", job)
            if job.etag == _etag(held, name):
                return
        self.done.append(change)

    def _runs(self, client: TenantClient, _: TenantChanges, *changes: Change) -> None:
        made = client.import_runs({"id": each.name, **(each.after or {})} for each in changes)
        self.done += [change for change in changes if change.name in made.created]

    def _triggers(self, client: TenantClient, found: TenantChanges, *changes: Change) -> None:
        for change in self._put_triggers(client, changes, dry_run=False):
            self.done.append(change)
            trigger = (found.entry.triggers or {})[change.name]
            newly_paused = trigger.paused and not (change.before or {}).get("paused")
            if newly_paused and trigger.pause_reason:
                client.pause_trigger(change.name, trigger.pause_reason)

    def _put_triggers(
        self, client: TenantClient, changes: Sequence[Change], dry_run: bool
    ) -> list[Change]:
        """Returns those that were accepted."""
        results = client.schedule_many(map(_item, changes), dry_run=dry_run)
        for change, result in zip(changes, results, strict=True):
            if result.error:
                self._refused(change, result.error.detail)
        return [change for change, result in zip(changes, results, strict=True) if not result.error]


def _etag(held: Mapping[str, Any], name: str) -> str | None:
    """A damaged definition has none."""
    return getattr(held[name], "etag", None) if name in held else ABSENT


def _item(change: Change) -> dict[str, Any]:
    """A pause that was there already is not asked for again: it may have been lifted since."""
    was_paused = (change.before or {}).get("paused")
    return {"name": change.name, **(change.after or {})} | ({"paused": False} if was_paused else {})
