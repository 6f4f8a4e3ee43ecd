"""Plans, who is on each, and how far a change has got."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tickgate.models import PlanFailure, PlanSpec, Stamp
from tickgate.records.record import Address, Entry, Record

_MARK = "plan:"


def roster_of(scheduler: str, plan: str) -> str:
    """The partition with a `Listing` for each of a plan's tenants, their `Count` and its `Rollout`.

    A tenant's id has no colon, so this is no tenant's.
    """
    return Address(scheduler, _MARK + plan).pk


def failing_under(scheduler: str, plan: str) -> str:
    return f"#failing#{scheduler}#{plan}"


@dataclass(kw_only=True)
class Plan(Record):
    KIND = "PLAN"

    spec: PlanSpec
    changed: Stamp

    @staticmethod
    def partition(scheduler: str) -> str:
        return f"#plans#{scheduler}"


@dataclass(kw_only=True)
class Rollout(Record):
    """A walk through a plan's roster. Each change of the plan, and each move, starts it afresh."""

    KIND = "ROLLOUT"

    started_at: datetime
    look_at: datetime | None
    finished_at: datetime | None = None
    settled: bool = False
    """Whoever joined just before it began is in view by now, so the cursor may advance."""
    cursor: str | None = None
    reached: int = 0
    page: int | None = None
    """How many tenants to read next: about as many as the last page had room for."""
    moving: bool = False
    moving_to: str | None = None
    failures: list[PlanFailure] = field(default_factory=list)
    """The first few that no `Membership` tells of: a move that was refused, or damage to one."""

    @property
    def plan(self) -> str:
        return Address.of(self.pk).tenant.removeprefix(_MARK)

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at)


@dataclass(kw_only=True)
class Membership(Record):
    """A tenant's plan, the settings that it was given itself, and how much it has of the plan.

    Whatever brings the tenant in line with a plan reads this before the plan, and then replaces
    it. So those take effect in turn, and none puts an older plan over a newer one.
    """

    KIND = "MEMBERSHIP"

    plan: str | None = None
    overrides: dict[str, Any] = field(default_factory=dict)
    applied: dict[str, str] = field(default_factory=dict)
    """By sort key, a digest of each part of the plan as the tenant last took or declined it."""
    look_at: datetime | None = None
    """It has more to take, which the provisioner sees to then."""
    error: str | None = None
    failing_since: datetime | None = None

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at)

    @property
    def history(self) -> str | None:
        if self.plan and self.error:
            return failing_under(Address.of(self.pk).scheduler, self.plan)
        return None
