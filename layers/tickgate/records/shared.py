"""A shared limit: its settings, and the partition in which tenants take turns at it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from tickgate.base.times import DAY, END_OF_TIME, EPOCH, SECOND
from tickgate.models import SharedLimitSpec, Stamp
from tickgate.records.record import Address, Entry, Key, Record
from tickgate.records.work import Slot

PermitKind = Literal["slot", "start"]
"""Which it counts against: the limit's concurrency, or its rate."""

_MARK = "limit:"


def limit_partition(scheduler: str, name: str) -> str:
    """A tenant's id has no colon, so this is no tenant's."""
    return Address(scheduler, _MARK + name).pk


def limit_at(pk: str) -> str | None:
    """The shared limit whose partition this is."""
    owner = Address.of(pk).tenant
    return owner.removeprefix(_MARK) if owner.startswith(_MARK) else None


def lane_of(limits: list[str]) -> str:
    """Runs that need the same shared limits wait in one lane, which is named after them."""
    return ",".join(sorted(limits))


def limits_of(lane: str) -> list[str]:
    return lane.split(",") if lane else []


def is_rated(permits: list[tuple[str, str]]) -> bool:
    return any(kind == "start" for _, kind in permits)


def lane_agenda(pk: str, lane: str) -> str:
    """The list of the agenda that orders a lane's tenants for one of its limits."""
    return f"lane#{pk}#{lane}"


@dataclass(kw_only=True)
class SharedLimit(Record):
    KIND = "LIMIT"

    spec: SharedLimitSpec
    changed: Stamp

    @staticmethod
    def partition(scheduler: str) -> str:
        return f"#limits#{scheduler}"

    @classmethod
    def key_in(cls, scheduler: str, name: str) -> Key:
        return cls.key_for(cls.partition(scheduler), name)


@dataclass(kw_only=True)
class LimitState(Record):
    """Replaced by whatever makes or removes one of its permits, so those take effect in turn.

    It outlives the limit's settings, so a limit that is made again still counts what is running.
    """

    KIND = "STATE"

    permits: str = ""
    """A digest of its permits' names, by which a reader knows that it has seen them all."""
    doubted_at: datetime | None = None
    """When a round first read permits that did not match."""
    starts: list[tuple[int, int]] = field(default_factory=list)
    """The rate's window, as (epoch ms, count)."""
    waiting: dict[str, int] = field(default_factory=dict)
    """How many tenants wait in each lane. Never too few."""
    contested_since: datetime = EPOCH
    """When tenants last began to wait. Slot time from before then was at nobody's expense."""
    front_s: float = 1
    """How far the front of the line has got. It never goes back, and newcomers start there."""
    usual_s: float = 1
    """How long a slot tends to be held."""
    patient_until: datetime | None = None
    """Until then, a rate waits for a tenant whose turn it is and whose own slots are all in use."""
    claimed_until: datetime = EPOCH
    """One acquirer is at work on it, and the others leave it alone. Only ever an economy."""
    busy_at: datetime = EPOCH
    """When a permit or a share last changed."""
    audited_at: datetime = EPOCH
    counted_at: datetime = EPOCH
    look_at: datetime | None = None

    @property
    def entry(self) -> Entry | None:
        return self._due(self.look_at)


@dataclass(kw_only=True)
class Permit(Record):
    """One unit of a shared limit, made with the slot that holds it.

    It is named `kind#tenant#slot#token`, which is all that an audit needs of a damaged one.
    """

    KIND = "PERMIT"

    since: datetime
    """When it was made. Once it is returned, when its job began."""
    lane: str = ""
    returned_at: datetime | None = None
    """When its slot had done with it. The limit's next round removes it."""
    launched: bool = False
    """It was returned after a job had been launched under it."""

    @classmethod
    def of(cls, slot: Slot, limit: str, kind: str, since: datetime) -> "Permit":
        scheduler, tenant = Address.of(slot.pk)
        name = f"{kind}#{tenant}#{slot.name}#{slot.token}"
        return cls(pk=limit_partition(scheduler, limit), name=name, since=since, lane=slot.lane)

    @property
    def kind(self) -> str:
        return self.name.partition("#")[0]

    @property
    def tenant(self) -> str:
        return self.name.split("#")[1]

    @property
    def slot(self) -> str:
        return self.name.split("#")[2]

    @property
    def token(self) -> str:
        return self.name.rpartition("#")[2]

    @property
    def entry(self) -> Entry | None:
        at = self.returned_at
        if at and self.launched and self.kind == "start":
            # It counts for a second at least, so one round may as well collect a second's worth.
            at = (at + SECOND).replace(microsecond=0)
        return self._due(at)


@dataclass(kw_only=True)
class Ask(Record):
    """A call for one of the limit's rounds, which removes it. It is written unread.

    One named `tenant#lane` puts that tenant in line. One named `SETTINGS` only follows an edit.
    """

    KIND = "ASK"
    SETTINGS = "#"

    at: datetime
    erased: bool = False
    """The tenant is gone, and its share should go too."""

    @property
    def entry(self) -> Entry | None:
        return self._due(self.at)


@dataclass(kw_only=True)
class Share(Record):
    """What a tenant has had of a limit, and its place in one lane. Named `tenant#lane`."""

    KIND = "SHARE"

    since: datetime
    """When it joined the line, was last served, or left."""
    in_line: bool = False
    weight: int = 1
    used_s: float = 0
    """Seconds of finished slot time, or under a rate alone starts, each divided by the weight."""
    turn_s: float = 0
    """That, and what was in flight when this was written. The lowest is served first."""
    rests_until: datetime = EPOCH
    """Its tenant could not be served at its last turn, and is passed over until then."""
    busy: bool = False
    """That was because its own limits were full. It asks again as soon as they are not."""

    @staticmethod
    def name_for(tenant: str, lane: str) -> str:
        return f"{tenant}#{lane}"

    @property
    def tenant(self) -> str:
        return self.name.partition("#")[0]

    @property
    def lane(self) -> str:
        return self.name.partition("#")[2]

    @property
    def entry(self) -> Entry | None:
        place = EPOCH + min(self.turn_s, (END_OF_TIME - DAY - EPOCH) / SECOND) * SECOND
        return Entry(lane_agenda(self.pk, self.lane), place) if self.in_line else None

    @property
    def expires_at(self) -> datetime | None:
        return None if self.in_line else self.since + DAY
