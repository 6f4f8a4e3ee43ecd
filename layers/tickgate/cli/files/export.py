"""Definitions as a file for `apply`, and what such a file cannot carry."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any

from typer import echo

from tickgate import models
from tickgate.base.times import format_instant
from tickgate.cli.files.changes import Note
from tickgate.cli.files.definitions import attached, fields_of, implied_start, overrides_of
from tickgate.cli.files.holdings import Held
from tickgate.cli.files.source import dump
from tickgate.cli.output.layout import counted, plain, some_of
from tickgate.cli.session import Session
from tickgate.client.transport import given
from tickgate.models.holdings import RunSpec
from tickgate.models.targets import HttpTarget, PythonTarget
from tickgate.schedules.specs import Cron, Exclusions, RRule
from tickgate.schedules.timetable import Timetable

FIRINGS_COMPARED = 50
MASKED = "secrets are masked, and another deployment will need them"


def deliver(
    session: Session, document: dict[str, Any], notes: list[str], output: Path | None
) -> None:
    """The file opens with the notes as well, so that they stay with what they are about."""
    lines = () if session.as_json else (plain(note).plain.replace("\n", " ") for note in notes)
    text = "".join(f"# {line}\n" for line in lines) + dump(document, session.as_json)
    if output:
        output.write_text(text, encoding="utf-8")
    else:
        echo(text.encode(), nl=False)
    session.notes(notes)


def plan_entry(plan: models.Plan) -> dict[str, Any]:
    jobs = {"jobs": {name: _job(job) for name, job in plan.jobs.items()}} if plan.jobs else {}
    return fields_of(models.PlanSpec, plan, exclude_defaults=True) | jobs


def plan_caveats(plan: models.Plan) -> list[str]:
    masked = [name for name, job in plan.jobs.items() if isinstance(job.target, HttpTarget)]
    return [f"plan {plan.name}: {some_of(masked)}: {MASKED}"] if masked else []


def tenant_entry(tenant: models.Tenant, held: Held, now: datetime) -> dict[str, Any]:
    """Of what its plan gives it, there are only the pauses."""
    triggers = {
        name: _trigger(trigger, tenant.timezone, now)
        for name, trigger in held.triggers.items()
        if isinstance(trigger, models.Trigger)
    }
    moving = (run for run in held.runs if run.movable and tenant.pause)
    runs = {run.id: fields_of(RunSpec, run, exclude_defaults=True) for run in moving}
    sections = {
        "calendars": {
            name: fields_of(Exclusions, calendar, exclude_defaults=True)
            for name, calendar in held.calendars.items()
            if not attached(calendar)
        },
        "jobs": {name: _job(job) for name, job in held.jobs.items() if not attached(job)},
        "triggers": {name: fields for name, fields in triggers.items() if fields},
    }
    head = given(plan=tenant.plan) | overrides_of(tenant) | _pause(tenant.pause)
    return head | sections | given(runs=dict(sorted(runs.items())) or None)


def _pause(pause: models.Pause | None) -> dict[str, Any]:
    return given(paused=True, pause_reason=pause.reason) if pause else {}


def _job(job: models.JobSpec) -> dict[str, Any]:
    fields = fields_of(models.JobSpec, job, exclude_defaults=True)
    # An option that is left out of a Python job would be its code's, not the default.
    options = fields_of(models.JobOptions, job) if isinstance(job.target, PythonTarget) else {}
    return {"target": fields["target"]} | fields | options


def _trigger(trigger: models.Trigger, zone: str, now: datetime) -> dict[str, Any]:
    fields = {}
    if not attached(trigger):
        start = implied_start(trigger, zone)
        pinned = trigger.model_copy(update={"start_at": start}) if start else trigger
        fields = fields_of(models.TriggerSpec, pinned, exclude_defaults=True)
        if _has_fired(trigger, zone, now):
            fields["finished"] = True
    if trigger.pause and trigger.next_fire_at and not _only(trigger, zone, now):
        fields["due_from"] = format_instant(trigger.next_fire_at)
    return fields | _pause(trigger.pause if trigger.paused else None)


def _only(trigger: models.Trigger, zone: str, now: datetime) -> datetime | None:
    readable = bool(trigger.description)
    return Timetable(trigger.schedule, created_at=now, zone=zone).only if readable else None


def _has_fired(trigger: models.Trigger, zone: str, now: datetime) -> bool:
    only = None if trigger.next_fire_at else _only(trigger, zone, now)
    return only is not None and only <= now


def _shifts(trigger: models.Trigger, zone: str, now: datetime) -> bool:
    """An RRULE's start does more than set its phase, so rarely no `start_at` stands in for it."""
    if not (isinstance(trigger.schedule, RRule) and (start := implied_start(trigger, zone))):
        return False
    here, there = (
        Timetable(trigger.schedule, created_at=trigger.schedule_saved_at, zone=zone, start_at=each)
        for each in (None, start)
    )
    for _ in range(FIRINGS_COMPARED):
        if (following := here.next_after(now)) != there.next_after(now):
            return True
        now = following or now
    return False


def tenant_caveats(
    tenant: models.Tenant, held: Held, plan: models.Plan | None, now: datetime
) -> list[Note]:
    """What applying the file somewhere else would lose or change."""
    zone = tenant.timezone
    triggers = {n: t for n, t in held.triggers.items() if isinstance(t, models.Trigger)}
    planned = {name: each for name, each in triggers.items() if attached(each)}
    definitions: list[models.Calendar | models.StoredJob | models.Trigger] = [
        *held.calendars.values(),
        *held.jobs.values(),
        *triggers.values(),
    ]
    affected = {
        "unreadable, and left out": [name for name in held.triggers if name not in triggers],
        MASKED: [
            name
            for name, job in held.jobs.items()
            if isinstance(job.target, HttpTarget) and not attached(job)
        ],
        "H keeps its value only under the same scheduler, tenant and trigger names": [
            name
            for name, each in triggers.items()
            if isinstance(each.schedule, Cron) and re.search(r"(?i)\bH\b", each.schedule.cron)
        ],
        "would fire at other times elsewhere, unless the rule is given a DTSTART": [
            name for name, t in triggers.items() if name not in planned and _shifts(t, zone, now)
        ],
        "the plan's, so elsewhere its schedule starts afresh": [
            name
            for name, each in planned.items()
            if implied_start(each, zone) or _has_fired(each, zone, now)
        ],
        "resumed here, but elsewhere its plan starts it paused": [
            name
            for name, spec in (plan.triggers.items() if plan else ())
            if spec.paused and name in triggers and not triggers[name].paused
        ],
        "written by the tenant's keys, which cannot change what an admin creates elsewhere": [
            each.name for each in definitions if not each.changed.admin
        ],
    }
    texts = [f"{some_of(names)}: {what}" for what, names in affected.items() if names]
    if left := sum(not run.movable for run in held.runs):
        texts.append(f"a move leaves behind {counted(left, 'unfinished run')}")
    return [Note(f"{{tenant}}: {text}", tenant.id) for text in texts]
