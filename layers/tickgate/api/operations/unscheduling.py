"""Deleting a trigger, and cancelling its runs that have not started."""

from functools import partial

from tickgate.api.operations.calendars import count_use
from tickgate.api.operations.call import Call, LostRace
from tickgate.api.operations.cancelling import cancel_runs, commit_cancellations, read_places
from tickgate.api.operations.history import runs_of
from tickgate.engine.maintenance.resume import end_pause
from tickgate.policy.firing import open_runs
from tickgate.policy.state import TenantState
from tickgate.records import Count, Draft, Run, Trigger

RUNS_SWEPT = 1000
"""Of a deleted trigger's latest runs, or fewer large ones. A round cancels the others in time."""


def unschedule(call: Call, draft: Draft, trigger: Trigger) -> None:
    """Nothing but the trigger leads to the runs that wait their turn, so they go with it."""
    read_places(call, call.runs(trigger.open_runs))
    cancel_runs(call, call.state, draft, open_runs(call.state, draft, trigger), "trigger_deleted")
    if trigger.pause and not trigger.pause_unused:
        end_pause(draft, trigger.pause.id, call.now)
    count_use(draft, call.pk, trigger.spec.calendar, None)
    draft.delete(trigger).tally(Count.key_for(call.pk), -1)


def cancel_the_rest(call: Call, trigger: Trigger) -> None:
    for _ in call.engine.tries(4):
        call = call.afresh()
        runs = [
            run
            for run in runs_of(call, trigger.name, "", None, RUNS_SWEPT).items
            if isinstance(run, Run) and run.incarnation == trigger.incarnation and not run.finished
        ]
        read_places(call, runs)
        state, names = call.state, [run.name for run in runs]
        try:
            while names:
                draft, state = Draft.fitted(partial(_cancel_some, call, state, names))
                commit_cancellations(call, draft)
                del names[: draft.steps_taken]
            return
        except LostRace:
            continue


def _cancel_some(call: Call, before: TenantState, names: list[str], draft: Draft) -> TenantState:
    state = before.copy()
    runs = (state.find(Run, name) for name in draft.steps(names))
    cancel_runs(call, state, draft, filter(None, runs), "trigger_deleted")
    return state
