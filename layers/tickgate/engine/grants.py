"""What each function asks of the table and the queues.

The construct grants this and no more, and the engine's tests refuse whatever goes beyond it.
"""

from typing import NamedTuple


class Grant(NamedTuple):
    table: str
    """IAM's actions. A transaction has none of its own, and is judged by those in it."""
    indexes: str
    queues: str
    """The shared ones that it sends to."""
    backlogs: bool = False
    """Whether it asks how many dispatches wait, in the pooled queue and in tenants' own."""


# Nothing may Scan, which names no partition and so would pass any condition on one.
_ALL = "BatchGetItem Query PutItem UpdateItem DeleteItem ConditionCheckItem"
_API = Grant(_ALL, "agenda history", "wake transient provision")

GRANTS = {
    "api": _API,
    "acquirer": Grant(_ALL, "agenda", "wake pooled provision", backlogs=True),
    "executor": _API,  # It answers its jobs' requests itself.
    "provisioner": Grant(_ALL, "history", "provision wake"),  # A plan may delete a trigger.
}
