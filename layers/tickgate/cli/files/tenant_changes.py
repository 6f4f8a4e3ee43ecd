"""The changes that would make a tenant match its entry in a file. This makes no request."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any

from tickgate import models
from tickgate.base.times import format_instant
from tickgate.base.validation import Model, same_json
from tickgate.cli.files.changes import Action, Change, Comparison, Kind, Note
from tickgate.cli.files.definitions import (
    attached,
    fields_of,
    implied_start,
    job_as_stored,
    overrides_of,
    spells_out_secrets,
)
from tickgate.cli.files.document import TenantEntry, TriggerDefinition, timetable_of
from tickgate.cli.files.holdings import Held
from tickgate.cli.files.scheduler_changes import SchedulerChanges
from tickgate.cli.output.layout import counted
from tickgate.client.transport import given
from tickgate.records.record import HISTORY
from tickgate.schedules.specs import Exclusions
from tickgate.schedules.timetable import same_schedule

_SPECS: dict[Kind, type[Model]] = {
    "calendar": Exclusions,
    "job": models.JobSpec,
    "trigger": models.TriggerSpec,
}


@dataclass
class TenantChanges(Comparison):
    entry: TenantEntry
    held: Held
    scheduler: SchedulerChanges
    now: datetime

    def __post_init__(self) -> None:
        entry, old = self.entry, self.held.tenant
        self.was = given(plan=old.plan) | overrides_of(old) if old else {}
        wanted = ({} if self.scheduler.document.exact else self.was) | entry.settings
        self.request = given(**wanted)
        """Its plan and its overrides, as they will be."""
        self.plan_name: str | None = self.request.get("plan")
        self.plan = self._plan()
        self.settings = self._in_force()
        self.changes_settings = self._tenant()
        for name, calendar in (entry.calendars or {}).items():
            self._define("calendar", name, fields_of(Exclusions, calendar))
        self._reset("calendar")
        for name, job in (entry.jobs or {}).items():
            after = job_as_stored(name, job, self.scheduler.declared, self.held.jobs.get(name))
            self._define("job", name, after, spells_out_secrets(job))
        self._reset("job")
        for name, trigger in (entry.triggers or {}).items():
            self._trigger(name, trigger)
        self._reset("trigger")
        self._pauses()
        self._runs()
        for kind in ("trigger", "job", "calendar"):
            self._extra(
                kind, "delete", [n for n in self._lacked(kind) if not self.planned(kind, n)]
            )

    @property
    def awaits_plan(self) -> bool:
        """Whether it stays on a plan whose latest change may not have reached it."""
        return self.plan_name == self.was.get("plan") and self.plan_name in self.scheduler.unsettled

    def planned(self, kind: Kind, name: str) -> Any:
        """Its definition in the plan that the tenant will have, if it is there."""
        return getattr(self.plan, f"{kind}s").get(name)

    def own(self, kind: Kind) -> dict[str, Any]:
        """What the tenant holds that no plan will change or take away."""
        held = getattr(self.held, f"{kind}s")
        return {name: each for name, each in held.items() if not attached(each)}

    def outcome(self, kind: Kind) -> dict[str, Any]:
        """What it will have."""
        section, dropped = f"{kind}s", self.of(kind, "delete", "reset")
        own = {name: each for name, each in self.own(kind).items() if name not in dropped}
        return {**getattr(self.plan, section), **own, **(getattr(self.entry, section) or {})}

    def _plan(self) -> models.PlanSpec:
        if (plans := self.scheduler.plans) is not None:
            return plans.get(self.plan_name or "") or _NO_PLAN
        # A tenant's key cannot read its plan, and sees only what the tenant has from it.
        sections: dict[str, Any] = {
            section: {n: d for n, d in getattr(self.held, section).items() if getattr(d, "plan", 0)}
            for section in ("calendars", "jobs", "triggers")
        }
        tenant = self.held.tenant if self.plan_name else None
        settings = {
            name: getattr(tenant, name) for name in models.TenantSpec.model_fields if tenant
        }
        return _NO_PLAN.model_copy(update=settings | sections)

    def _in_force(self) -> models.TenantSpec:
        planned = fields_of(models.TenantSpec, self.plan) if self.plan_name else {}
        overrides = {name: value for name, value in self.request.items() if name != "plan"}
        return models.TenantSpec.model_validate(_merged(planned, overrides))

    def _add(
        self, kind: Kind, name: str, action: Action, *sides: Any, effect: str | None = None
    ) -> None:
        before, after = sides or (None, None)
        self.changes.append(Change(self.entry.id, kind, name, action, before, after, effect))

    def _note(self, text: str) -> None:
        self.notes.append(Note(text, self.entry.id))

    def _tenant(self) -> bool:
        """With a plan, an override matters even where it equals the value in force."""
        old = self.held.tenant
        if self.plan_name or (old and old.plan):
            before, after = self.was, self.request
        else:
            before = fields_of(models.TenantSpec, old) if old else {}
            after = fields_of(models.TenantSpec, self.settings)
        was_paused = bool(old and old.pause)
        sides = (
            before | {"paused": was_paused} if old else None,
            after | {"paused": self.entry.spec.paused or was_paused},
        )
        if action := self.action_for(*sides):
            self._add("tenant", self.entry.id, action, *sides)
        if was_paused and not self.entry.spec.paused:
            self._note("{tenant} stays paused: apply never lifts a pause")
        return not (old and same_json(before, after))

    def _fields(self, kind: Kind, name: str, definition: Any) -> dict[str, Any]:
        if kind == "job" and not isinstance(definition, models.StoredJob):
            return job_as_stored(name, definition, self.scheduler.declared)
        return fields_of(_SPECS[kind], definition)

    def _define(self, kind: Kind, name: str, after: dict[str, Any], resend: bool = False) -> None:
        old, planned = getattr(self.held, f"{kind}s").get(name), self.planned(kind, name)
        follows_plan = old is None or attached(old)
        current = planned if follows_plan else old
        before = self._fields(kind, name, current) if current else None
        if kind == "trigger" and before and follows_plan:
            before["paused"] = old.paused if old else False
        if action := self.action_for(before, after, resend):
            detaches = planned and follows_plan and _unpaused(before) != _unpaused(after)
            effect = f"detached from plan {self.plan_name}" if detaches else None
            self._add(kind, name, action, before, after, effect=effect)

    def _trigger(self, name: str, trigger: TriggerDefinition) -> None:
        old, after = self.held.triggers.get(name), fields_of(models.TriggerSpec, trigger)
        if isinstance(old, models.Trigger):
            after["paused"] |= old.paused
            if (
                trigger.start_at
                and same_schedule(trigger.schedule, old.schedule)
                and trigger.start_at == implied_start(old, self.settings.timezone)
            ):
                after["start_at"] = None
            return self._define("trigger", name, after)
        called = f"{{tenant}}/{name}"
        only = timetable_of(trigger, self.settings.timezone, self.now).only
        if only and only <= self.now:
            if trigger.finished:
                return self._note(f"{called} has fired already, so it is not created")
            self._note(f"{called} was due at {format_instant(only)}, so it is due at once")
        elif not only:
            self._note_missed(name, trigger.due_from)
        if old:
            return self._add("trigger", name, "update", {}, after)
        return self._define("trigger", name, after)

    def _note_missed(self, name: str, due_from: datetime | None) -> None:
        if due_from and due_from <= self.now:
            self._note(
                f"{{tenant}}/{name} starts from now, without what came due while it was paused; "
                f"for that: tickgate triggers backfill {{tenant}} {name} "
                f"--from {format_instant(due_from)}"
            )

    def _pauses(self) -> None:
        def paused(name: str) -> bool:
            return getattr(self.held.triggers.get(name), "paused", False)

        for name, mention in self.entry.plan_triggers.items():
            if name not in self.held.triggers:
                self._note_missed(name, mention.due_from)
            if mention.paused and not paused(name):
                self._add("trigger", name, "pause")
            else:
                self.unchanged += 1
        named: dict[str, Any] = {**(self.entry.triggers or {}), **self.entry.plan_triggers}
        if names := " ".join(n for n, each in named.items() if paused(n) and not each.paused):
            self._note(f"apply never lifts a pause: tickgate triggers resume {{tenant}} {names}")

    def _runs(self) -> None:
        new = {id: run for id, run in self.entry.runs.items() if id not in self.held.known_runs}
        self.unchanged += len(self.entry.runs) - len(new)
        exported_at = self.scheduler.document.exported_at
        if new and exported_at and self.now - exported_at >= HISTORY:
            return self._note(
                "{tenant}'s runs are not enqueued: they were exported so long ago that they may "
                "have run here and left the history. If they have not, remove `exported_at`"
            )
        for id, run in new.items():
            self._add("run", id, "create", None, run.model_dump(mode="json", exclude_defaults=True))
        return None

    def _lacked(self, kind: Kind) -> list[str]:
        wanted = getattr(self.entry, f"{kind}s")
        return [] if wanted is None else [name for name in self.own(kind) if name not in wanted]

    def _reset(self, kind: Kind) -> None:
        """What is the same as the plan's, and is not yet detached, the plan adopts."""

        def differs(name: str) -> bool:
            old, fields = getattr(self.held, f"{kind}s")[name], partial(self._fields, kind, name)
            if isinstance(old, models.BrokenTrigger) or old.detached:
                return True
            return _unpaused(fields(old)) != _unpaused(fields(self.planned(kind, name)))

        planned = (name for name in self._lacked(kind) if self.planned(kind, name))
        self._extra(kind, "reset", list(filter(differs, planned)))

    def _extra(self, kind: Kind, action: Action, names: list[str]) -> None:
        if self.scheduler.prune:
            effect = f"reset to plan {self.plan_name}" if action == "reset" else None
            for name in names:
                self._add(kind, name, action, effect=effect)
        elif names:
            some = counted(len(names), f"detached {kind}" if action == "reset" else kind)
            self._note(f"{{tenant}} has {some} that the file lacks; see --prune")


_NO_PLAN = models.PlanSpec()


def _unpaused(fields: dict[str, Any] | None) -> dict[str, Any]:
    return (fields or {}) | {"paused": False}


def _merged(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    return under | {
        name: _merged(under.get(name) or {}, value) if isinstance(value, dict) else value
        for name, value in over.items()
    }
