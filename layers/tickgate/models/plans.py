"""Plans: a tenant's settings, triggers, jobs and calendars, defined once for many tenants."""

from typing import Annotated, Literal

from pydantic import Field

from tickgate.base.times import Instant
from tickgate.base.validation import Model
from tickgate.models.envelopes import Stamp
from tickgate.models.fields import Name
from tickgate.models.jobs import JobSpec
from tickgate.models.runs import Reason
from tickgate.models.tenants import TenantSpec
from tickgate.models.triggers import TriggerSpec
from tickgate.schedules.specs import Exclusions

MAX_PLAN_BYTES = 128 * 1024
FAILURES_SHOWN = 20

Latest = Literal["succeeded", "failed", "waiting", "running", "skipped", "cancelled", "none"]
"""What became of a trigger's latest occurrence. `none` if it has had none in the last 30 days."""


class PlanSpec(TenantSpec):
    triggers: Annotated[dict[Name, TriggerSpec], Field(max_length=50)] = {}
    jobs: Annotated[dict[Name, JobSpec], Field(max_length=20)] = {}
    calendars: Annotated[dict[Name, Exclusions], Field(max_length=20)] = {}


class PlanFailure(Model):
    tenant: str
    error: str


class Rollout(Model):
    """How far the latest change, or a move, has got."""

    state: Literal["running", "done"]
    reached: int
    """Tenants that it has been to, those that failed included."""
    total: int
    failed: int
    """Tenants that lack some of the plan now. Each is tried again, less and less often."""
    failures: list[PlanFailure]
    """The first 20 of them."""
    moving: bool
    """It takes the tenants to the plan `moving_to`, or else off any plan."""
    moving_to: str | None
    started_at: Instant
    finished_at: Instant | None


class Plan(PlanSpec):
    name: str
    tenants: int
    rollout: Rollout
    changed: Stamp
    etag: str


class MoveRequest(Model):
    to: Name | None


class DryRun(Model):
    """What a change would do to a page of the plan's tenants."""

    tenants: int = 0
    changed: int = 0
    detached: int = 0
    """Tenants that would keep their own version of something that the change touches."""
    failed: int = 0
    failures: list[PlanFailure] = []
    next: str | None = None

    def plus(self, later: "DryRun") -> "DryRun":
        return DryRun(
            tenants=self.tenants + later.tenants,
            changed=self.changed + later.changed,
            detached=self.detached + later.detached,
            failed=self.failed + later.failed,
            failures=[*self.failures, *later.failures][:FAILURES_SHOWN],
            next=later.next,
        )


class TenantOccurrence(Model):
    """The latest occurrence of a plan's trigger, for one tenant."""

    tenant: str
    outcome: Latest
    run: str | None = None
    scheduled_for: Instant | None = None
    reason: Reason | None = None
    """None while it is in line. Which limit holds it takes reads of its own, so ask the run."""
    next_fire_at: Instant | None = None
    paused: bool = False
    detached: bool = False


class PlanTrigger(Model):
    """One of a plan's triggers, across a page of its tenants."""

    counts: dict[Latest, int]
    """Of every outcome, whichever were asked for in `items`."""
    items: list[TenantOccurrence]
    next: str | None = None
