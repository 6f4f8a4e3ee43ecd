"""What a decision is made from, and what it produces. Neither touches AWS."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from tickgate.records.record import Count, Key, Record, Unreadable
from tickgate.records.work import Run

R = TypeVar("R", bound=Record)
T = TypeVar("T")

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

    def count(self, pk: str, name: str = "") -> int:
        found = self.find(Count, pk, name)
        return found.value if found else 0

    def copy(self) -> "Snapshot":
        """With records of its own, which a decision may change."""
        return Snapshot({k: copied(v) if isinstance(v, Record) else v for k, v in self.items()})


def copied(record: R) -> R:
    """What lies deeper than a record's own lists and dicts is never changed in place."""
    twin = copy(record)
    vars(twin).update({k: v.copy() for k, v in vars(twin).items() if type(v) in (list, dict)})
    return twin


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
    step_limit: int = MAX_ACTIONS
    steps_taken: int = 0

    @staticmethod
    def fitted(fill: Callable[["Draft"], T]) -> tuple["Draft", T]:
        """A draft that fits in one transaction, and what `fill` returned for it.

        `fill` takes its work through `steps`, and must change nothing but the draft and its own
        copies: a draft that overflows is thrown away, and `fill` starts again with fewer steps.
        """
        draft = Draft()
        while True:
            result = fill(draft)
            if (fullness := draft.fullness) <= 1 or draft.steps_taken <= 1:
                return draft, result
            draft = Draft(step_limit=max(1, int(draft.steps_taken / fullness)))

    @staticmethod
    def joined(drafts: list["Draft"]) -> "Draft":
        """Of drafts that have no item in common."""
        whole = Draft()
        for draft in drafts:
            whole.absorb(draft)
        return whole

    def steps(self, work: Iterable[T]) -> Iterator[T]:
        """The first of `work`, as far as this draft's limit. The rest is for a later draft.

        Each call has the whole limit to itself, so no one kind of work crowds out another.
        """
        for number, step in zip(range(1, self.step_limit + 1), work, strict=False):
            self.steps_taken = max(self.steps_taken, number)
            yield step

    def put(self, *records: Record) -> "Draft":
        for record in records:
            # A transaction may name an item once, so a put takes over a delete's condition.
            if (key := record.key) in self.deletes:
                record.version = self.deletes.pop(key)
            self.checks.pop(key, None)
            self.puts[key] = record
        return self

    def delete(self, item: Record | Unreadable) -> "Draft":
        self.puts.pop(item.key, None)
        self.checks.pop(item.key, None)
        self.deletes[item.key] = item.version
        return self

    def discard(self, key: Key) -> None:
        """Delete an item unread. Another condition in this draft must vouch for it."""
        self.deletes[key] = ANY_VERSION

    def check(self, key: Key, seen: Record | Unreadable | None) -> None:
        """Commit only if the item is still as it was seen. None: if it still does not exist.

        A read can show half of a transaction, so whatever rests on an item's absence checks it.
        """
        if key not in self.puts and key not in self.deletes:
            self.checks[key] = seen.version if seen else None

    def tally(self, key: Key, by: int, at_most: int | None = None) -> "Draft":
        self.tallies[key] = Tally(by + self.tallies.get(key, Tally(0)).by, at_most)
        return self

    def include(self, other: "Draft") -> None:
        """Add the puts, checks and tallies of a draft that was made from the same reads."""
        self.put(*other.puts.values())
        self.checks |= {key: seen for key, seen in other.checks.items() if key not in self.puts}
        for key, tally in other.tallies.items():
            self.tally(key, *tally)

    def absorb(self, other: "Draft") -> None:
        """Add all of a draft that deletes nothing which this one writes."""
        self.include(other)
        self.checks = {key: seen for key, seen in self.checks.items() if key not in other.deletes}
        self.deletes |= other.deletes
        self.events += other.events
        self.steps_taken = max(self.steps_taken, other.steps_taken)

    def note(self, action: str, run: Run) -> None:
        self.events.append(Event(action, run))

    def __len__(self) -> int:
        return len(self.puts) + len(self.deletes) + len(self.checks) + len(self.tallies)

    @property
    def keys(self) -> set[Key]:
        return {*self.puts, *self.deletes, *self.checks, *self.tallies}

    @property
    def partitions(self) -> set[str]:
        return {key.pk for key in self.keys}

    @property
    def fullness(self) -> float:
        """The part of one transaction that it takes."""
        return max(len(self) / MAX_ACTIONS, self.size_bytes / MAX_BYTES)

    @property
    def size_bytes(self) -> int:
        return sum(record.size_bytes for record in self.puts.values())
