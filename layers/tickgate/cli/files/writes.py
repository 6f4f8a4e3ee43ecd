"""Carrying a plan out."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tickgate import models
from tickgate.cli.files.plan import Change, Plan
from tickgate.cli.files.source import Source
from tickgate.client import ABSENT, TenantClient
from tickgate.client.tenant import BULK_ITEMS
from tickgate.errors import TickgateError, Unavailable
from tickgate.models.targets import HIDDEN, HttpTarget


@dataclass
class Writer:
    source: Source
    done: list[Change] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    secrets: dict[str, str] = field(default_factory=dict)
    """The signing secrets that Tickgate made, and will not show again."""

    def rehearse(self, client: TenantClient, plan: Plan) -> Iterator[Change]:
        """Have the API judge the triggers that rest on nothing else in the plan."""
        jobs, calendars = plan.of("job", "create", "update"), plan.of("calendar", "create")
        ready = [
            change
            for change in plan.of("trigger", "create", "update").values()
            if change.after and change.after["job"] not in jobs
            if change.after["calendar"] not in calendars
        ]
        if not plan.changes_settings:
            yield from (change for change, _ in self._bulk(client, ready, dry_run=True))

    def carry_out(self, client: TenantClient, plan: Plan) -> Iterator[Change]:
        """Yields as it goes. After a refusal nothing more is begun, and so nothing is deleted."""
        triggers = list(plan.of("trigger", "create", "update").values())
        for change in plan.changes:
            if self.problems:
                return
            if triggers and change is triggers[0]:
                yield from self._triggers(client, plan, triggers)
            elif change.kind != "trigger" or change.action == "delete":
                try:
                    if self._write(client, plan, change):
                        self.done.append(change)
                except Unavailable:
                    raise
                except TickgateError as error:
                    self._refused(change, error.detail)
                yield change

    def _refused(self, change: Change, detail: str) -> None:
        self.problems.append(self.source.at(change.place, f"{change.name}: {detail}"))

    def _write(self, client: TenantClient, plan: Plan, change: Change) -> bool:
        """Says whether that changed anything. The etags keep to the diff that was shown."""
        entry, name = plan.entry, change.name
        if change.kind == "tenant":
            if plan.changes_settings:
                seen = plan.held.tenant.etag if plan.held.tenant else ABSENT
                client.onboard(etag=seen, **plan.settings.model_dump(exclude_unset=True))
            if entry.spec.paused:
                client.pause(entry.spec.pause_reason)
            return True
        old = getattr(plan.held, f"{change.kind}s").get(name)
        etag = getattr(old, "etag", None) if old else ABSENT
        if change.action == "delete":
            deleting = {"job": client.delete_job, "calendar": client.delete_calendar}
            deleting.get(change.kind, client.unschedule)(name, etag=etag)
        elif change.kind == "calendar" and change.after:
            client.put_calendar(name, etag=etag, **change.after)
        elif entry.jobs:
            body: dict[str, Any] = entry.jobs[name].model_dump(mode="json", exclude_unset=True)
            job = client.put_job(name, etag=etag, **body)
            if isinstance(job.target, HttpTarget) and job.target.secret not in (None, HIDDEN):
                self.secrets[f"{entry.id}/{name}"] = str(job.target.secret)
            return job.etag != etag
        return True

    def _triggers(
        self, client: TenantClient, plan: Plan, changes: list[Change]
    ) -> Iterator[Change]:
        for change, result in self._bulk(client, changes, dry_run=False):
            if not result.error:
                self.done.append(change)
                trigger = (plan.entry.triggers or {})[change.name]
                newly_paused = trigger.paused and not (change.before or {}).get("paused")
                if newly_paused and trigger.pause_reason:
                    client.pause_trigger(change.name, trigger.pause_reason)
            yield change

    def _bulk(
        self, client: TenantClient, changes: list[Change], dry_run: bool
    ) -> Iterator[tuple[Change, models.BulkResult]]:
        for start in range(0, len(changes), BULK_ITEMS):
            some = changes[start : start + BULK_ITEMS]
            items = (_item(change) for change in some)
            for change, result in zip(
                some, client.schedule_many(items, dry_run=dry_run), strict=True
            ):
                if result.error:
                    self._refused(change, result.error.detail)
                yield change, result


def _item(change: Change) -> dict[str, Any]:
    """A pause that was there already is not asked for again: it may have been lifted since."""
    was_paused = (change.before or {}).get("paused")
    return {"name": change.name, **(change.after or {})} | ({"paused": False} if was_paused else {})
