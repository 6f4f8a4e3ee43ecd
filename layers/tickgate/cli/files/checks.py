"""What the API would refuse in a file, found before any of it is written.

The API's own dry run knows only what is stored, and a file may bring the tenant, the job and the
calendar that a trigger needs.
"""

from collections.abc import Iterator
from typing import Any

from tickgate import models
from tickgate.base.times import SECOND, format_duration
from tickgate.base.validation import suggestion
from tickgate.cli.files.changes import Change
from tickgate.cli.files.document import TriggerDefinition, timetable_of
from tickgate.cli.files.scheduler_changes import SchedulerChanges
from tickgate.cli.files.source import Place
from tickgate.cli.files.tenant_changes import TenantChanges
from tickgate.models.targets import HIDDEN, HttpTarget, PythonTarget

Objections = Iterator[tuple[Place, str]]


def scheduler_objections(found: SchedulerChanges, key: models.ApiKey) -> Objections:
    """The API's dry run judges the plans themselves."""
    document = found.document
    for section, wanted, held in (
        ("shared_limits", document.shared_limits, found.held_limits),
        ("plans", document.plans, found.held_plans),
    ):
        if wanted and held is None:
            lack = "this scheduler has none" if key.role == "admin" else "this needs an admin's key"
            yield (section,), f"{section}: {lack}"


def tenant_objections(found: TenantChanges, key: models.ApiKey, transient: bool) -> Objections:
    entry, tenant, plans = found.entry, found.held.tenant, found.scheduler.plans
    place = ("tenants", entry.id)
    if tenant and tenant.state == "deleting":
        yield place, f"{entry.id} is being deleted"
    if transient and (entry.triggers or entry.calendars or entry.runs or entry.spec.paused):
        yield place, "triggers, calendars, runs and pauses need a durable scheduler"
    if (plan := found.plan_name) and plans is not None and plan not in plans:
        yield (*place, "plan"), f"there is no plan {plan!r}{suggestion(plan, plans)}"
        return
    for name in entry.plan_triggers.keys() - found.plan.triggers.keys():
        text = f"{name}: expected a `job` and a `schedule`, or a trigger of the tenant's plan"
        yield (*place, "triggers", name), text + suggestion(name, found.plan.triggers)
    if not found.changes:
        return
    outcome, new = _Outcome(found), found.of("trigger", "create")
    total = len({*found.own("trigger"), *found.plan.triggers, *new})
    if new and total > (quota := found.settings.limits.triggers):
        yield (*place, "triggers"), f"limits.triggers is {quota}, and this makes {total}"
    for change in found.changes:
        if refusal := _refused_to(key, found, change):
            yield change.place, f"{change.name}: {refusal}"
        for field, text in outcome.objections(change):
            yield (*change.place, *field), f"{change.name}: {text}"


def _refused_to(key: models.ApiKey, found: TenantChanges, change: Change) -> str | None:
    if key.role == "admin":
        return None
    if key.role == "viewer":
        return "a viewer's key cannot change it"
    if change.kind == "tenant":
        return "only an admin can change a tenant's settings" * found.changes_settings
    if change.kind == "run":
        return "only an admin can move a run"
    stamp = getattr(getattr(found.held, f"{change.kind}s").get(change.name), "changed", None)
    return "it is an admin's, and a tenant key cannot change it" if stamp and stamp.admin else None


class _Outcome:
    """The tenant's definitions as they would be after the changes."""

    def __init__(self, found: TenantChanges) -> None:
        self._found, self._declared = found, found.scheduler.declared
        self._jobs: dict[str, models.JobSpec] = found.outcome("job")
        self._calendars, self._triggers = found.outcome("calendar"), found.outcome("trigger")

    def objections(self, change: Change) -> Objections:
        entry, name = self._found.entry, change.name
        if change.action == "delete":
            yield from self._deletion(change)
        elif change.action in ("pause", "reset"):
            return
        elif change.kind == "job" and entry.jobs:
            yield from self._job(name, entry.jobs[name])
        elif change.kind == "trigger" and entry.triggers:
            yield from self._trigger(entry.triggers[name])
        elif change.kind == "run":
            yield from self._work(entry.runs[name].job, entry.runs[name].data)

    def _deletion(self, change: Change) -> Objections:
        code_remains = change.kind == "job" and change.name in (self._declared or {})
        if change.kind != "trigger" and not code_remains:
            for name, trigger in self._triggers.items():
                if getattr(trigger, change.kind, None) == change.name:
                    yield (), f"--prune would delete this {change.kind}, which trigger {name} uses"
                    return

    def _job(self, name: str, job: models.JobSpec) -> Objections:
        target, declared = job.target, self._declared
        if isinstance(target, PythonTarget) and declared is not None:
            if (code := target.job or name) not in declared:
                hint = suggestion(code, declared)
                yield ("target", "job"), f"expected a job declared in code, got {code!r}{hint}"
            elif problem := declared[code].objection_to(code, job.data, whole=False):
                yield ("data",), problem.removeprefix("data: ")
        elif isinstance(target, HttpTarget):
            yield from _missing_secrets(target, self._found.held.jobs.get(name))

    def _work(self, job: str, data: dict[str, Any]) -> Objections:
        declared, stored = self._declared, self._jobs.get(code := job)
        if stored:
            code = stored.target.job or code if isinstance(stored.target, PythonTarget) else ""
        if declared is not None and code in declared:
            if problem := declared[code].objection_to(job, (stored.data if stored else {}) | data):
                yield ("data",), problem.removeprefix("data: ")
        elif declared is not None and not stored:
            hint = suggestion(code, [*declared, *self._jobs])
            yield ("job",), f"no job {code!r} is declared in code or stored for the tenant{hint}"

    def _trigger(self, trigger: TriggerDefinition) -> Objections:
        settings, now = self._found.settings, self._found.now
        yield from self._work(trigger.job, trigger.data)
        if (calendar := trigger.calendar) and calendar not in self._calendars:
            hint = suggestion(calendar, self._calendars)
            yield ("calendar",), f"the tenant has no calendar {calendar!r}{hint}"
        timetable = timetable_of(trigger, settings.timezone, now)
        if trigger.finished and timetable.next_after(now):
            yield ("finished",), "it is yet to fire; remove `finished`"
        shortest = settings.limits.min_interval
        if shortest > SECOND and (gap := timetable.shortest_gap(now, under=shortest)):
            limit, often = format_duration(shortest), format_duration(gap)
            yield ("schedule",), f"limits.min_interval is {limit}, and it fires {often} apart"


def _missing_secrets(target: HttpTarget, old: models.StoredJob | None) -> Objections:
    """An export has only masks, so a job that moves needs its secrets filled in."""
    was = old.target if old else None
    if not (isinstance(was, HttpTarget) and was.origin == target.origin):
        was = None
    none = f"none is stored here for {target.origin}"
    if target.secret == HIDDEN and not was:
        yield ("target", "secret"), f"{none}: fill the secret in, or remove it to have one made"
    stored = {name.lower() for name in was.secret_headers} if was else set()
    for name, value in target.secret_headers.items():
        if value == HIDDEN and name.lower() not in stored:
            yield ("target", "secret_headers", name), f"{none}: fill in the value of {name}"
