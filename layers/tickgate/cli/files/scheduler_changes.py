"""The changes that would make shared limits and plans match a file. This makes no request."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from tickgate import models
from tickgate.cli.files.changes import Change, Comparison, Kind, Note
from tickgate.cli.files.definitions import Declared, fields_of, job_as_stored, spells_out_secrets
from tickgate.cli.files.document import Document
from tickgate.cli.output.layout import counted


@dataclass
class SchedulerChanges(Comparison):
    """The held ones are None where this key or this scheduler cannot have them."""

    document: Document
    held_limits: dict[str, models.SharedLimit] | None
    held_plans: dict[str, models.Plan] | None
    declared: Declared
    prune: bool

    def __post_init__(self) -> None:
        document, held_limits, held_plans = self.document, self.held_limits, self.held_plans
        self.plans: dict[str, models.PlanSpec] | None = None if held_plans is None else {}
        """As they will be."""
        for name, limit in (document.shared_limits or {}).items():
            old = (held_limits or {}).get(name)
            before = fields_of(models.SharedLimitSpec, old) if old else None
            self._define("shared_limit", name, before, fields_of(models.SharedLimitSpec, limit))
        for name, plan in (document.plans or {}).items():
            was = (held_plans or {}).get(name)
            before = _fields_of_plan(was) if was else None
            jobs = {n: job_as_stored(n, job, self.declared) for n, job in plan.jobs.items()}
            after = _fields_of_plan(plan) | {"jobs": jobs}
            self._define(
                "plan", name, before, after, any(map(spells_out_secrets, plan.jobs.values()))
            )
        written = self.of("plan", "create", "update", "resend")
        rolling = (n for n, plan in (held_plans or {}).items() if plan.rollout.state != "done")
        self.unsettled = {*written, *rolling}
        if held_plans is not None:
            self.plans = {**held_plans, **{n: (document.plans or {})[n] for n in written}}

    def body_of(self, plan: str) -> dict[str, Any]:
        """Only what the file gives, since a job's other options are those of its code."""
        return (self.plans or {})[plan].model_dump(mode="json", exclude_unset=True)

    def _define(self, kind: Kind, name: str, before: Any, after: Any, resend: bool = False) -> None:
        action = self.action_for(before, after, resend)
        if action and action != "create" and self.document.partial:
            self.notes.append(Note(f"{_called(kind, name)} differs here, and stays as it is"))
        elif action:
            self.changes.append(Change(None, kind, name, action, before, after))

    def add_deletions(self, joined: Counter[str], jobs: Iterable[models.JobOptions]) -> None:
        """`joined` is how many tenants each plan gains, and `jobs` are the file's tenants'."""
        plans, limits = self.held_plans or {}, self.held_limits or {}
        members = {name: plan.tenants + joined[name] for name, plan in plans.items()}
        in_use = {name: f"it has {counted(n, 'tenant')}" for name, n in members.items() if n > 0}
        self._extra("plan", self.document.plans, plans, in_use)
        gone = self.of("plan", "delete")
        planned = (
            j for n, p in (self.plans or {}).items() if n not in gone for j in p.jobs.values()
        )
        every_job = (*jobs, *planned, *(self.declared or {}).values())
        in_use = {name: "a job names it" for job in every_job for name in job.shared_limits}
        for name, limit in limits.items():
            if limit.usage.in_flight or limit.usage.starts or limit.usage.waiting_tenants:
                in_use.setdefault(name, "it is in use")
        self._extra("shared_limit", self.document.shared_limits, limits, in_use)

    def _extra(
        self,
        kind: Kind,
        wanted: Mapping[str, Any] | None,
        held: Mapping[str, Any],
        in_use: Mapping[str, str],
    ) -> None:
        if wanted is None or self.document.partial:
            return
        for name in (name for name in held if name not in wanted):
            if self.prune and name not in in_use:
                self.changes.append(Change(None, kind, name, "delete"))
            else:
                fate = f"it stays, since {in_use[name]}" if name in in_use else "see --prune"
                self.notes.append(Note(f"the file lacks {_called(kind, name)}; {fate}"))


def _fields_of_plan(plan: models.PlanSpec) -> dict[str, Any]:
    """A trigger is without its defaults, so that a new one fits on a line of the diff."""
    brief = plan.model_dump(mode="json", include={"triggers"}, exclude_defaults=True)
    return fields_of(models.PlanSpec, plan) | brief


def _called(kind: Kind, name: str) -> str:
    return f"{kind.replace('_', ' ')} {name}"
