"""What surrounds every resource: pages, problems, and the marks of who did what."""

from typing import Generic, TypeVar

from tickgate.base.times import Instant
from tickgate.base.validation import Model
from tickgate.models.fields import Note

T = TypeVar("T")

LARGEST_PAGE = 1000


class Page(Model, Generic[T]):
    """A page may be short, or empty, and still have a `next`."""

    items: list[T]
    next: str | None = None


class Problem(Model):
    """An error, as RFC 9457 words it."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str


class Stamp(Model):
    """Which key did something, and when."""

    key: str
    admin: bool
    at: Instant


class FromPlan(Model):
    """The marks of a trigger, job or calendar whose name is in its tenant's plan."""

    plan: str | None = None
    detached: bool = False
    """It is the tenant's own version, which the plan leaves alone until it is reset."""


class PauseRequest(Model):
    reason: Note | None = None


class Pause(Model):
    id: str
    by: Stamp
    reason: str | None = None
    prefix: str | None = None
