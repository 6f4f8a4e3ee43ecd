"""The provisioner's messages, and what keeps one kind of chore from holding up another.

All kinds share one queue, which is kept short. A message that has waited too long there is dropped
unread. Its item stays on the agenda, and each tick sends a ration of each kind again.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime

from tickgate.base.times import SECOND
from tickgate.engine.queues import OutgoingMessage
from tickgate.records import Key, Membership, Provision, Replan, Rollout
from tickgate.records.messages import Maintenance

RATION = 32
"""Of each kind, from each of the 16 lists: about as many new queues as a minute has room for."""
SPREAD = 45 * SECOND
"""A ration is spread over this long, so that the queue is clear again before the next."""
PATIENCE = 30 * SECOND
QUEUE_PATIENCE = 10 * SECOND
"""Work on tenants' queues gives way first, since their runs use the pooled one meanwhile."""

_FOR_PLANS = (Rollout.KIND, Membership.KIND)


def is_chore(key: Key) -> bool:
    return key.sk.partition("#")[0] in (Provision.KIND, Replan.KIND, *_FOR_PLANS)


def message_for(key: Key, at: datetime) -> OutgoingMessage:
    if key.sk == Rollout.KIND:  # There are few of these, and many tenants wait behind each.
        return OutgoingMessage(_message(key), at)
    for_queue = key.sk.startswith(Provision.KIND) and key.name != Provision.ERASE
    return OutgoingMessage(_message(key, at + (QUEUE_PATIENCE if for_queue else PATIENCE)), at)


def _message(key: Key, expires_at: datetime | None = None) -> Maintenance:
    return Maintenance(pk=key.pk, for_plan=key.sk in _FOR_PLANS, expires_at=expires_at)


def rationed(
    overdue: Iterable[Key], sent: Counter[str], now: datetime
) -> Iterator[OutgoingMessage]:
    """`sent` counts by sort key, which tells one kind from another, and is added to."""
    for key in overdue:
        if (place := sent[key.sk]) == 0:  # It never expires, so each kind gets on in any backlog.
            yield OutgoingMessage(_message(key))
        elif place < RATION:
            yield message_for(key, now + SPREAD * place / RATION)
        sent[key.sk] += 1
