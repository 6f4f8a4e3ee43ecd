"""What a file of definitions may hold, checked as far as it can be without a server."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar

from pydantic import StrictBool, TypeAdapter, ValidationError

from tickgate import models
from tickgate.base.times import Instant
from tickgate.base.validation import Model, suggestion, word
from tickgate.cli.files.source import Place, Source
from tickgate.cli.session import Refused
from tickgate.models.fields import Id, Name, Note
from tickgate.models.holdings import RunId, RunSpec
from tickgate.schedules.specs import Exclusions
from tickgate.schedules.timetable import ScheduleError, Timetable, check_exclusions

M = TypeVar("M", bound=Model)

_ID, _NAME, _RUN_ID = (TypeAdapter[str](each) for each in (Id, Name, RunId))
_PARTS = ("calendars", "jobs", "triggers", "runs")
_SECTIONS = ("tenants", "plans", "shared_limits")


class Header(Model):
    """How `export` says that its file is to be read."""

    exact: StrictBool = False
    """A tenant has no plan or setting but those that its entry names."""
    partial: StrictBool = False
    """The plans and shared limits are only to be created where they are missing."""
    exported_at: Instant | None = None


class TenantDefinition(models.TenantRequest):
    paused: StrictBool = False
    pause_reason: Note | None = None
    # Read one by one, so that a fault in one hides none in the others.
    calendars: Any = None
    jobs: Any = None
    triggers: Any = None
    runs: Any = None


class PlanTriggerMention(Model):
    """One of the plan's triggers, of which a tenant's entry gives only the pause."""

    paused: StrictBool = False
    pause_reason: Note | None = None
    due_from: Instant | None = None


class TriggerDefinition(models.TriggerSpec):
    pause_reason: Note | None = None
    finished: StrictBool = False
    """A one-shot that has fired. Created anew, it would fire again, so it never is."""
    due_from: Instant | None = None
    """The first occurrence that a pause was holding back when this was exported."""


def timetable_of(trigger: models.TriggerSpec, zone: str, now: datetime) -> Timetable:
    start_at, end_at = trigger.start_at, trigger.end_at
    return Timetable(trigger.schedule, created_at=now, zone=zone, start_at=start_at, end_at=end_at)


@dataclass
class TenantEntry:
    """A section is None where the file says nothing of it, and `--prune` then leaves it alone."""

    id: str
    spec: TenantDefinition
    settings: dict[str, Any]
    """The plan and the overrides that it names. None takes one away."""
    calendars: dict[str, Exclusions] | None
    jobs: dict[str, models.JobSpec] | None
    triggers: dict[str, TriggerDefinition] | None
    plan_triggers: dict[str, PlanTriggerMention]
    runs: dict[str, RunSpec]


@dataclass
class Document:
    tenants: list[TenantEntry] = field(default_factory=list)
    plans: dict[str, models.PlanSpec] | None = None
    shared_limits: dict[str, models.SharedLimitSpec] | None = None
    exact: bool = False
    partial: bool = False
    exported_at: datetime | None = None


@dataclass
class _Reading:
    source: Source
    now: datetime
    problems: list[str] = field(default_factory=list)

    def document(self) -> Document:
        top = self.source.load()
        if not isinstance(top, dict) or top.keys().isdisjoint(_SECTIONS):
            hints = (suggestion(key, _SECTIONS) for key in top) if isinstance(top, dict) else ()
            hint = next(filter(None, hints), "")
            text = "expected `tenants:`, `plans:` or `shared_limits:` at the top of the file"
            raise Refused(self.source.at((), text + hint))
        known = (*_SECTIONS, *Header.model_fields)
        for key in top:
            if key not in known and not key.startswith("x-"):
                hint = suggestion(key, known) or "; only x-... can hold anchors"
                self.problems.append(self.source.at((key,), f"unknown field {key!r:.80}{hint}"))
        header = self._valid(Header, {k: top[k] for k in Header.model_fields if k in top}, ())
        limits = self._section(models.SharedLimitSpec, top, ("shared_limits",))
        plans = self.plans(top["plans"]) if "plans" in top else None
        named = self._named(top.get("tenants"), ("tenants",), _ID)
        tenants = [tenant for id, raw in named.items() if (tenant := self._tenant(id, raw))]
        return Document(tenants, plans, limits, **dict(header or Header()))

    def plans(self, raw: Any) -> dict[str, models.PlanSpec]:
        named = self._named(raw, ("plans",), _NAME).items()
        return {name: plan for name, each in named if (plan := self._plan(name, each))}

    def _plan(self, name: str, raw: Any) -> models.PlanSpec | None:
        place = ("plans", name)
        if isinstance(raw, dict):
            raw = raw | {
                "calendars": self._section(Exclusions, raw, (*place, "calendars")) or {},
                "jobs": self._section(models.JobSpec, raw, (*place, "jobs")) or {},
                "triggers": self._section(models.TriggerSpec, raw, (*place, "triggers")) or {},
            }
        return self._valid(models.PlanSpec, raw, place)

    def _tenant(self, id: str, raw: Any) -> TenantEntry | None:
        place = ("tenants", id)
        if not isinstance(raw, dict):
            self._valid(TenantDefinition, raw, place)
            return None
        spec = self._valid(TenantDefinition, raw | dict.fromkeys(_PARTS), place)
        calendars = self._section(Exclusions, raw, (*place, "calendars"))
        jobs = self._section(models.JobSpec, raw, (*place, "jobs"))
        triggers, mentions = self._triggers(raw, (*place, "triggers"))
        runs = self._section(RunSpec, raw, (*place, "runs"), _RUN_ID) or {}
        if spec is None:
            return None
        given = models.TenantRequest.model_fields.keys() & raw.keys()
        values = {"plan": spec.plan} | spec.overrides
        settings = {name: values.get(name) for name in sorted(given)}
        return TenantEntry(id, spec, settings, calendars, jobs, triggers, mentions, runs)

    def _triggers(
        self, tenant: dict[str, Any], place: Place
    ) -> tuple[dict[str, TriggerDefinition] | None, dict[str, PlanTriggerMention]]:
        """Its own, and those that are only mentioned."""
        own, mentions = {}, {}
        for name, raw in self._named(tenant.get("triggers"), place, _NAME).items():
            if isinstance(raw, dict) and raw.keys() <= PlanTriggerMention.model_fields.keys():
                if mention := self._valid(PlanTriggerMention, raw, (*place, name)):
                    mentions[name] = mention
            elif trigger := self._valid(TriggerDefinition, raw, (*place, name)):
                own[name] = trigger
        return own if "triggers" in tenant else None, mentions

    def _section(
        self, kind: type[M], parent: dict[str, Any], place: Place, names: TypeAdapter[str] = _NAME
    ) -> dict[str, M] | None:
        if (section := str(place[-1])) not in parent:
            return None
        named = self._named(parent[section], place, names).items()
        return {
            name: spec for name, raw in named if (spec := self._valid(kind, raw, (*place, name)))
        }

    def _named(self, raw: Any, place: Place, names: TypeAdapter[str]) -> dict[str, Any]:
        if not isinstance(raw, dict | None):
            text = f"{place[-1]}: expected `NAME:` lines, each with its fields below it"
            self.problems.append(self.source.at(place, text))
            return {}
        for name in raw or {}:
            try:
                names.validate_python(name)
            except ValidationError as error:
                self.problems.append(
                    self.source.at((*place, name), word(error.errors()[0], "name"))
                )
        return {name: {} if value is None else value for name, value in (raw or {}).items()}

    def _valid(self, kind: type[M], raw: Any, place: Place) -> M | None:
        try:
            spec = kind.model_validate(raw)
            if isinstance(spec, models.TriggerSpec):
                timetable_of(spec, "UTC", self.now)
            elif isinstance(spec, Exclusions):
                check_exclusions(spec)
        except ValidationError as error:
            for each in error.errors():
                text = word(each, str(place[-1]) if place else "")
                text += "; put it in quotes" * (
                    each["type"] == "string_type" and isinstance(each["input"], int | float)
                )
                keys = each["input"] if isinstance(each["input"], dict) else ()
                unknown = (key for key in keys if f"unknown field {key!r}" in text)
                self.problems.append(self.source.at((*place, *each["loc"], *unknown), text))
        except ScheduleError as error:
            where = (*place, "schedule", "cron", "rrule")
            self.problems.append(self.source.at(where, f"{place[-1]}: {error}"))
        else:
            return spec
        return None


def read_document(source: Source, now: datetime, plan: str | None = None) -> Document:
    """With a `plan`, the file holds the fields of the plan of that name, and nothing else."""
    reading = _Reading(source, now)
    if plan is None:
        document = reading.document()
    elif (fields := source.load()) is None:
        raise Refused(f"{source.name} is empty; a plan that sets nothing is written {{}}")
    else:
        document = Document(plans=reading.plans({plan: fields}))
    if reading.problems:
        raise Refused(*dict.fromkeys(reading.problems))
    return document
