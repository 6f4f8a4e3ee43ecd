"""One shared limit as it was read: what it has room for, and what each tenant has had of it."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Self

from tickgate.base.times import MINUTE
from tickgate.base.tokens import digest
from tickgate.models import SharedLimitSpec
from tickgate.policy.rates import Window
from tickgate.records import (
    Draft,
    Key,
    LimitState,
    Permit,
    Share,
    SharedLimit,
    Unreadable,
)
from tickgate.records.draft import copied
from tickgate.records.shared import PermitKind

MOST_STARTING = 1000
"""Every round reads every permit, so however high a rate is, only so many are out at once."""
HEAD_START_S = 0.001
"""A newcomer goes this far before the front, and so before any tenant that has had a turn."""
MOST_CREDIT_S = 60
"""A tenant that its other shared limit held falls no further behind the front than this."""
LEAST_CHARGE_S = 0.01
MOST_PATIENCE = timedelta(seconds=10)


@dataclass
class Limit:
    name: str
    now: datetime
    settings_key: Key
    settings: SharedLimit | Unreadable | None
    state: LimitState
    permits: dict[str, Permit]
    shares: dict[str, Share] = field(default_factory=dict)
    """Those that have been read, of any lane."""
    damaged: list[str] = field(default_factory=list)
    """Which of those were made up in place of one that could not be read."""

    def copy(self) -> Self:
        """With records of its own, which a decision may change."""
        shares = {name: copied(share) for name, share in self.shares.items()}
        return replace(self, state=copied(self.state), permits=dict(self.permits), shares=shares)

    # Its room.

    @property
    def spec(self) -> SharedLimitSpec | None:
        return self.settings.spec if isinstance(self.settings, SharedLimit) else None

    @property
    def kinds(self) -> list[PermitKind]:
        """The permits that a slot needs."""
        limited: dict[PermitKind, object] = {
            "slot": self.spec and self.spec.concurrency,
            "start": self.spec and self.spec.rate,
        }
        return [kind for kind, limit in limited.items() if limit is not None]

    def out(self, kind: PermitKind) -> list[Permit]:
        return [permit for permit in self.permits.values() if permit.kind == kind]

    @property
    def window(self) -> Window | None:
        rate = self.spec.rate if self.spec else None
        return Window(rate, self.state.starts, len(self.out("start"))) if rate else None

    @property
    def starts(self) -> int:
        """Those that count against its rate now."""
        return window.rate.count - window.room(self.now) if (window := self.window) else 0

    @property
    def digest(self) -> str:
        return digest(*sorted(self.permits))[:16] if self.permits else ""

    @property
    def may_soon_have_room(self) -> bool:
        opens_at = window.opens_at(self.now) if (window := self.window) else self.now
        is_shut = self.spec is None or self.spec.concurrency == 0
        return not is_shut and opens_at is not None and opens_at <= self.now + MINUTE

    @property
    def room(self) -> int:
        if self.spec is None:
            return 0
        room = MOST_STARTING - len(self.out("start"))
        if self.spec.concurrency is not None:
            room = min(room, self.spec.concurrency - len(self.out("slot")))
        return min(room, window.room(self.now)) if (window := self.window) else room

    # Its tenants' shares, in seconds divided by weight. Under a rate alone a start is a second.

    @property
    def sees_every_lane(self) -> bool:
        """Whether some tenant has been read for each lane in which any is counted."""
        seen = {share.lane for share in self.shares.values() if share.in_line}
        return seen >= self.state.waiting.keys()

    @property
    def charges_time(self) -> bool:
        return "slot" in self.kinds

    @property
    def unit_s(self) -> float:
        """What a slot is taken to cost until it has been held for longer, or has been returned."""
        return self.state.usual_s if self.charges_time else 1

    @property
    def patience(self) -> timedelta:
        """So short that a backlog still uses nine tenths of a rate. A slot is never left idle."""
        window = None if self.charges_time else self.window
        return min(window.rate.per / 15, MOST_PATIENCE) if window else timedelta(0)

    def contested_s(self, permit: Permit) -> float:
        since = max(permit.since, self.state.contested_since)
        return max(((permit.returned_at or self.now) - since).total_seconds(), LEAST_CHARGE_S)

    def used_s(self, tenant: str) -> float:
        """A tenant has one account, however many lanes it waits in."""
        stem = Share.name_for(tenant, "")
        return max(share.used_s for name, share in self.shares.items() if name.startswith(stem))

    def progress_s(self, share: Share, at_least_s: float = 0) -> float:
        """What its tenant has had so far, with each slot in flight held for at least so long."""
        tenant, stem = share.tenant, f"slot#{share.tenant}#"
        in_flight = (permit for name, permit in self.permits.items() if name.startswith(stem))
        in_flight_s = sum(max(self.contested_s(permit), at_least_s) for permit in in_flight)
        return self.used_s(tenant) + in_flight_s / share.weight

    def turn_s(self, share: Share) -> float:
        """The lowest is served first."""
        return max(self.progress_s(share, self.unit_s), self.state.front_s - MOST_CREDIT_S)

    def share_of(self, tenant: str, lane: str) -> Share:
        name = Share.name_for(tenant, lane)
        return self.shares.setdefault(name, Share(pk=self.state.pk, name=name, since=self.now))

    def charge(self, share: Share, seconds: float) -> None:
        self.raise_to(share, self.state.front_s - MOST_CREDIT_S)
        share.used_s += seconds / share.weight

    def raise_to(self, share: Share, least_s: float) -> None:
        share.used_s = self.used_s(share.tenant) + max(0, least_s - self.progress_s(share))

    def place(self, draft: Draft, share: Share, in_line: bool) -> None:
        """Write a share. Time out of the line earns nothing, so it comes back no earlier than a
        newcomer would."""
        state, lane = self.state, share.lane
        if in_line and not share.in_line:
            self.raise_to(share, state.front_s - HEAD_START_S)
            state.contested_since = state.contested_since if state.waiting else self.now
        if in_line != share.in_line:
            share.since = self.now
            state.waiting[lane] = state.waiting.get(lane, 0) + (1 if in_line else -1)
            if state.waiting[lane] <= 0:
                del state.waiting[lane]
        share.in_line, share.turn_s, state.busy_at = in_line, self.turn_s(share), self.now
        draft.put(share)
