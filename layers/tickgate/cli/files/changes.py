"""What a comparison of a file with a scheduler finds."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tickgate.base.validation import same_json
from tickgate.cli.files.source import Place

Kind = Literal["shared_limit", "plan", "tenant", "calendar", "job", "trigger", "run"]
Action = Literal["create", "update", "resend", "pause", "reset", "delete"]
"""What spells out secrets is resent, since those cannot be compared. Only what is in the
tenant's plan is paused by itself, or reset."""


@dataclass(frozen=True)
class Change:
    tenant: str | None
    kind: Kind
    name: str
    action: Action
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None
    """Like `before`, it has no secret."""
    effect: str | None = None
    """What else follows from it."""

    @property
    def place(self) -> Place:
        within = ("tenants", self.tenant) if self.tenant and self.kind != "tenant" else ()
        return (*within, f"{self.kind}s", self.name)


class Note(NamedTuple):
    """`{tenant}` in its text stands for the id, so that many tenants' notes can be seen alike."""

    text: str
    tenant: str = ""

    def __str__(self) -> str:
        return self.text.replace("{tenant}", self.tenant)


@dataclass(kw_only=True)
class Comparison:
    """`changes` come in the order to make them in: what is used before what uses it."""

    changes: list[Change] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    unchanged: int = 0

    def of(self, kind: Kind, *actions: Action) -> dict[str, Change]:
        return {c.name: c for c in self.changes if c.kind == kind and c.action in actions}

    def action_for(self, before: object, after: object, resend: bool = False) -> Action | None:
        """None, and one more unchanged, if there is nothing to do."""
        if before is None:
            return "create"
        if not same_json(before, after):
            return "update"
        self.unchanged += not resend
        return "resend" if resend else None
