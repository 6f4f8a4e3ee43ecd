"""What travels on the queues. All but a `Timer` are hints: the table is the truth."""

from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter

from tickgate.base.validation import FROM_TICKGATE
from tickgate.records import Booking, Run


class Envelope(BaseModel):
    format: Literal[1] = 1


class Wake(Envelope):
    """Look at this tenant, and at these items of its, at this time."""

    kind: Literal["wake"] = "wake"
    pk: str
    at: datetime
    keys: list[str] = []
    failures: int = 0
    failing_since: datetime | None = None
    """When the table first failed it. A long stretch of failures is an outage."""
    paced_until: datetime | None = None
    """As the round that sent it wrote on the tenant. If the two still agree, no other wake has
    taken a page of the flood since, and this one goes on."""
    ranked: bool = False
    """Its keys are all that the tenant had due, in order of priority."""
    lost_on: str | None = None
    """The tenant's version when it last lost a race."""
    stuck: int = 0
    """How often it has lost on that one version, and so to something other than a round."""
    asked_at: datetime | None = None
    """Set where all it asks for is a look at the ledger, which any later round will have had."""

    @property
    def loads(self) -> list[int]:
        """How many items each key stands for."""
        return list(map(Booking.items_behind, self.keys))


class Sweep(Envelope):
    """Wake whatever one list of the agenda holds."""

    kind: Literal["sweep"] = "sweep"
    agenda: str
    until: datetime | None = None
    planned_until: datetime | None = None
    """What is not yet due, up to here, has been woken already."""
    cursor: str | None = None
    overdue: dict[str, int] = {}
    """How many overdue items each backlogged tenant has had woken so far."""
    chores: dict[str, int] = {}
    """How many overdue chores of each kind have been met so far."""
    ended_pause: str | None = None
    """The id of the `EndedPause` whose list this is."""


class Maintenance(Envelope):
    """Bring a tenant's queue, or its triggers' plans, in line with its settings."""

    kind: Literal["chore"] = "chore"
    pk: str
    reconcile: bool = False
    for_plan: bool = False
    """It is about a plan's roll-out, or about one tenant's catching up with its plan."""
    expires_at: datetime | None = None
    """If it is still in the queue by then, it is left to a tick."""

    def has_expired(self, now: datetime) -> bool:
        return bool(self.expires_at and self.expires_at < now)


class SentSlot(BaseModel):
    pk: str
    slot: str
    token: str
    keys: list[str]
    """So that the executor can read all that it needs at once."""


class Dispatch(Envelope, SentSlot):
    """Start this slot, and any others that share its invocation."""

    kind: Literal["dispatch"] = "dispatch"
    others: list[SentSlot] = []
    runs: int = 1
    """In all of them."""

    @property
    def slots(self) -> list[SentSlot]:
        return [self, *self.others]


class Timer(Envelope):
    """Runs of a transient scheduler, of one job and due together. They exist nowhere else."""

    kind: Literal["timer"] = "timer"
    pk: str
    incarnation: str
    runs: Annotated[list[Run], Field(min_length=1)]


class Delivery(NamedTuple):
    """What the queue says about a message that it hands over."""

    receipt_handle: str
    receives: int


Message = Wake | Sweep | Maintenance | Dispatch | Timer
_adapter = TypeAdapter[Message](Annotated[Message, Field(discriminator="kind")])


def parse(body: str) -> Message:
    return _adapter.validate_json(body, context=FROM_TICKGATE)
