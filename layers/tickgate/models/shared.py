"""Limits that hold across all of a scheduler's tenants."""

from typing import Self

from pydantic import model_validator

from tickgate.base.validation import Model
from tickgate.models.envelopes import Stamp
from tickgate.models.fields import Concurrency
from tickgate.models.tenants import Rate


class SharedLimitSpec(Model):
    concurrency: Concurrency | None = None
    rate: Rate | None = None

    @model_validator(mode="after")
    def _limits_something(self) -> Self:
        if self.concurrency is None and self.rate is None:
            raise ValueError("expected `concurrency`, `rate` or both")
        return self


class Holder(Model):
    tenant: str
    in_flight: int
    held_for: float
    """Seconds, for the slot that it has had longest."""


class Waiter(Model):
    tenant: str
    weight: int
    runs: int
    oldest_wait: float
    """Seconds since its first run in line was due."""


class SharedUsage(Model):
    in_flight: int
    """Slots that count against `concurrency`."""
    starts: int
    """Starts that count against `rate`."""
    holders: list[Holder]
    """Those with the most slots come first."""
    waiting_tenants: int
    waiters: list[Waiter]
    """The first 50 in line. A tenant that its own limits hold leaves the line until they don't."""
    oldest_wait: float | None
    """The longest among `waiters`."""


class SharedLimit(SharedLimitSpec):
    name: str
    usage: SharedUsage
    changed: Stamp
    etag: str
