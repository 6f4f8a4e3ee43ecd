"""Resources in the terms that a file uses."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from tickgate import models
from tickgate.base.validation import Model
from tickgate.models.targets import HIDDEN, HttpTarget, PythonTarget
from tickgate.schedules.rrule.syntax import parse_rule
from tickgate.schedules.specs import Cron, Every, RRule
from tickgate.schedules.timetable import Timetable

Declared = Mapping[str, models.DeclaredJob] | None
"""None for a tenant's key, which cannot list the jobs that are declared in code."""


def fields_of(kind: type[Model], value: Model, **how: bool) -> dict[str, Any]:
    """Those that `kind` has, as JSON."""
    return value.model_dump(mode="json", include=set(kind.model_fields), **how)  # type: ignore[arg-type]


def overrides_of(tenant: models.Tenant) -> dict[str, Any]:
    """A release from before plans lists none, and there they are what is not a default."""
    if tenant.plan:
        return tenant.overrides
    return fields_of(models.TenantSpec, tenant, exclude_defaults=True) | tenant.overrides


def attached(definition: object) -> bool:
    """Whether the tenant has it from its plan, and has not made it its own."""
    return bool(getattr(definition, "plan", None)) and not getattr(definition, "detached", False)


def job_as_stored(
    name: str, job: models.JobSpec, declared: Declared, old: models.JobSpec | None = None
) -> dict[str, Any]:
    """As the API would show it: with the options of the code that it calls, and no secret."""
    target, fields = job.target, fields_of(models.JobSpec, job)
    if isinstance(target, PythonTarget):
        code = old if declared is None else declared.get(target.job or name)
        inherited = fields_of(models.JobOptions, code) if code else {}
        fields |= {key: inherited[key] for key in inherited.keys() - job.model_fields_set}
    elif isinstance(target, HttpTarget):
        masks = dict.fromkeys(target.secret_headers, HIDDEN)
        fields["target"] |= {"secret": HIDDEN, "secret_headers": masks}
    return fields


def spells_out_secrets(job: models.JobSpec) -> bool:
    if not isinstance(target := job.target, HttpTarget):
        return False
    return bool({target.secret, *target.secret_headers.values()} - {None, HIDDEN})


def implied_start(trigger: models.Trigger, zone: str) -> datetime | None:
    """For a schedule that counts from its saving: the `start_at` that gives the same times."""
    if trigger.start_at or not trigger.description:
        return None
    schedule = trigger.schedule
    counts_from_creation = (
        isinstance(schedule, Every)
        or (isinstance(schedule, Cron) and re.match(r"(?i)\s*rate", schedule.cron))
        or (isinstance(schedule, RRule) and not parse_rule(schedule.rrule, schedule.timezone).start)
    )
    if not counts_from_creation:
        return None
    origin = trigger.schedule_saved_at if isinstance(schedule, RRule) else trigger.created_at
    first = Timetable(schedule, created_at=origin, zone=zone, end_at=trigger.end_at)
    return first.next_after(origin)
