"""Cancelling runs, for a request that names one or that deletes their trigger."""

from collections.abc import Iterable

from tickgate.api.operations.call import Call
from tickgate.engine.queues import OutgoingMessage
from tickgate.models.runs import Reason
from tickgate.policy import lifecycle
from tickgate.policy.state import TenantState
from tickgate.records import Draft, Run, Slot, Wait


def read_places(call: Call, runs: list[Run]) -> None:
    """Each run's slot, or its place in line."""
    slots = [Slot.key_for(call.pk, run.slot) for run in runs if run.slot]
    call.read([*slots, *(Wait.key_for(call.pk, run.wait) for run in runs if run.wait)])


def cancel_runs(
    call: Call, state: TenantState, draft: Draft, runs: Iterable[Run], reason: Reason
) -> None:
    for run in runs:
        slot = state.items[Slot.key_for(call.pk, run.slot)] if run.slot else None
        # A deleted trigger's running attempt may finish. Its executor launches no other.
        if not (reason == "trigger_deleted" and isinstance(slot, Slot) and slot.owner):
            lifecycle.cancel(state, draft, run, reason, call.stamp)


def commit_cancellations(call: Call, draft: Draft) -> None:
    call.commit(draft, wakes_for_emptied(call, draft))


def wakes_for_emptied(call: Call, draft: Draft) -> list[OutgoingMessage]:
    """A round frees any slot that cancellations have left empty."""
    slots = (slot for slot in draft.puts.values() if isinstance(slot, Slot) and not slot.runs)
    return [call.engine.wake(pk) for pk in dict.fromkeys(slot.pk for slot in slots)]
