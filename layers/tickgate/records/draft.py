"""What a decision is made from, and what it produces. Neither touches AWS."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tickgate.records.record import Count, Key, Record, Unreadable
from tickgate.records.work import Run, Slot

R = TypeVar("R", bound=Record)

MAX_ACTIONS = 100
"""DynamoDB's limit for one transaction."""
MAX_BYTES = 200_000
"""Far below DynamoDB's 4 MB, because a partition takes only 1 MB of writes a second."""
ANY_VERSION = "*"


class UnreadableError(Exception):
    def __init__(self, item: Unreadable) -> None:
        super().__init__(f"{item.key.sk} cannot be read: {item.problem}")
        self.item = item


class Snapshot(dict[Key, Record | Unreadable | None]):
    """Items as they were read. None is an item that was asked for and does not exist."""

    def find(self, kind: type[R], pk: str, name: str = "") -> R | None:
        found = self[kind.key_for(pk, name)]
        if isinstance(found, Unreadable):
            raise UnreadableError(found)
        return found if isinstance(found, kind) else None

    def unpack(self, slots: Iterable[Slot]) -> None:
        """Add these slots, and the runs that they carry. What is here already stays."""
        for slot in slots:
            self[slot.key] = known = self.get(slot.key) or slot
            for run in known.carried if isinstance(known, Slot) else ():
                self[run.key] = self.get(run.key) or run

    def count(self, pk: str) -> int:
        found = self.find(Count, pk)
        return found.value if found else 0


class Tally(NamedTuple):
    """A change to a count, refused if the count would end above `at_most`."""

    by: int
    at_most: int | None = None


class Event(NamedTuple):
    """Something to log, count or publish, if the draft commits."""

    action: str
    run: Run


@dataclass
class Draft:
    """One atomic write. Every part is conditional on the version that was read."""

    puts: dict[Key, Record] = field(default_factory=dict)
    deletes: dict[Key, str | None] = field(default_factory=dict)
    checks: dict[Key, str | None] = field(default_factory=dict)
    tallies: dict[Key, Tally] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)

    def put(self, *records: Record) -> "Draft":
        for record in records:
            if isinstance(record, Run) and record.carrier:
                self._unload(record, record.carrier)
            # A transaction may name an item once, so a put takes over a delete's condition.
            if (key := record.key) in self.deletes:
                record.version = self.deletes.pop(key)
            self.checks.pop(key, None)
            self.puts[key] = record
        return self

    def carry(self, run: Run, slot: Slot) -> None:
        """Write a new run inside its slot, in place of an item of its own."""
        del self.puts[run.key]
        run.carrier = slot
        slot.carried.append(run)
        slot.size_bytes += run.size_bytes

    def _unload(self, run: Run, slot: Slot) -> None:
        """A run is in one place at a time, so its slot's version vouches for its first item."""
        run.carrier, run.version = None, ANY_VERSION
        slot.carried.remove(run)
        if slot.key not in self.deletes:
            self.put(slot)

    def delete(self, item: Record | Unreadable) -> "Draft":
        self.puts.pop(item.key, None)
        self.checks.pop(item.key, None)
        self.deletes[item.key] = item.version
        return self

    def discard(self, key: Key) -> None:
        """Delete an item unread. Another condition in this draft must vouch for it."""
        self.deletes[key] = ANY_VERSION

    def check(self, key: Key, version: str | None) -> None:
        """Commit only if the item is as it was read. None: if it still does not exist."""
        if key not in self.puts and key not in self.deletes:
            self.checks[key] = version

    def tally(self, pk: str, by: int, at_most: int | None = None) -> None:
        key = Count.key_for(pk)
        self.tallies[key] = Tally(by + self.tallies.get(key, Tally(0)).by, at_most)

    def note(self, action: str, run: Run) -> None:
        self.events.append(Event(action, run))

    def __len__(self) -> int:
        return len(self.puts) + len(self.deletes) + len(self.checks) + len(self.tallies)

    @property
    def size_bytes(self) -> int:
        return sum(record.size_bytes for record in self.puts.values())

    def has_room(self, actions: int) -> bool:
        return len(self) + actions <= MAX_ACTIONS and self.size_bytes < MAX_BYTES
