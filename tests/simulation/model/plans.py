"""Plans as admins put them, and what each of their tenants was told."""

# ruff: noqa: RUF009 (`history`, `histories` and `lists` make fields with factories)

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.simulation.model.history import History
from tests.simulation.model.story import Tenant, histories, history, lists
from tests.simulation.model.timing import Timing

SCHEDULER = "saas"
KINDS = ("triggers", "jobs", "calendars")
STEADY = "p"
"""The trigger that every plan has, always with the same schedule."""


class Move(NamedTuple):
    """Of all a plan's tenants. One follows another."""

    plan: str
    to: str | None
    asked: float
    seen_done: float
    stopped: bool


@dataclass(eq=False)
class Member(Tenant):
    assigned: tuple = ()
    """The last plan that it was given by name, and the call that did so."""
    left_plans: bool = False
    weight: History = history(None)
    """Its override."""
    own: dict = histories(None)
    """By kind and name, what an admin put in place of the plan's."""
    pauses: dict = lists()
    """By trigger, whether each call paused or resumed it, and the call."""


@dataclass
class Plans:
    specs: dict = histories(None)
    members: list = field(default_factory=list)
    moves: list = field(default_factory=list)
    steady: Timing | None = None

    @property
    def living(self):
        return [member for member in self.members if not member.leaving]

    def possible_for(self, member):
        """The plans that it may be on. One that joins during a move may or may not be moved."""
        plan, call = member.assigned
        plans = {plan}
        for move in self.moves:
            if move.plan in plans and call.asked <= move.seen_done:
                surely = call.answered < move.asked and not move.stopped
                plans = (plans - {move.plan} if surely else plans) | {move.to}
        return plans

    def may_have_had_none(self, member):
        return member.left_plans or any(move.to is None for move in self.moves)
