"""The message that brings up each kind of item on the agenda."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from tickgate.engine import chores
from tickgate.engine.queues import OutgoingMessage
from tickgate.records import SYSTEM, Key, LimitState, Tenant
from tickgate.records.messages import Sweep, Wake
from tickgate.records.record import held_agenda

KEYS_PER_WAKE = 1000


def wakes_for(due: Iterable[tuple[Key, datetime]], now: datetime) -> Iterator[OutgoingMessage]:
    """One wake for each tenant and instant, with a bounded page of keys."""
    grouped: dict[tuple[str, datetime], list[str]] = defaultdict(list)
    for key, at in due:
        if chores.is_chore(key):
            yield chores.message_for(key, max(at, now))
        elif key.pk == SYSTEM:  # An `EndedPause`.
            yield OutgoingMessage(Sweep(agenda=held_agenda(key.name), ended_pause=key.name), at)
        else:
            # A tenant or a shared limit itself is there for its audit, a wake with no keys.
            is_audit = key.sk in (Tenant.KIND, LimitState.KIND)
            grouped[key.pk, max(at, now)] += [] if is_audit else [key.sk]
    for (pk, at), keys in grouped.items():
        for start in range(0, len(keys) or 1, KEYS_PER_WAKE):
            yield OutgoingMessage(Wake(pk=pk, at=at, keys=keys[start : start + KEYS_PER_WAKE]), at)
