"""What holds a run that is in line. It changes without a write to the run."""

from typing import NamedTuple

from tickgate.api.operations.call import Call
from tickgate.api.operations.shared import settings_key
from tickgate.models.runs import ShownReason
from tickgate.policy.limits import Capacity
from tickgate.policy.rates import Window
from tickgate.records import LimitState, Run, SharedLimit, Unreadable
from tickgate.records.shared import limit_partition


class Held(NamedTuple):
    reason: ShownReason | None
    shared_limit: str | None = None
    shared_limit_error: str | None = None


def why_waiting(call: Call, run: Run, capacity: Capacity | None) -> Held:
    if not (run.wait and capacity):
        return Held(run.reason)
    closed, job = capacity.closed(), call.state.job(run.job)
    claimed = job and any(map(capacity.is_full, capacity.claims(run, job)))
    if claimed and (closed is None or (closed != "paused" and run.reason == "group_limit")):
        return Held("group_limit")
    if job and job.shared_limits and closed != "paused":
        shared = _tightest(call, job.shared_limits)
        if shared.shared_limit_error or not closed:
            return shared
    return Held(closed or ("concurrency_limit" if run.reason == "paused" else run.reason))


def _tightest(call: Call, names: list[str]) -> Held:
    """It says nothing of who else uses them, since a tenant's key may be asking."""
    scheduler = call.address.scheduler
    states = {name: LimitState.key_for(limit_partition(scheduler, name)) for name in names}
    items = call.read([*(settings_key(call, name) for name in names), *states.values()])
    likeliest: dict[str, int] = {}
    for name in names:
        settings, state = items[settings_key(call, name)], items[states[name]]
        if not isinstance(settings, SharedLimit):
            problem = "cannot be read" if isinstance(settings, Unreadable) else "does not exist"
            return Held("shared_limit", name, f"shared limit {name!r} {problem}")
        concurrency, rate = settings.spec.concurrency, settings.spec.rate
        starts = state.starts if isinstance(state, LimitState) else []
        spent = rate is not None and Window(rate, starts).room(call.now) <= 0
        likeliest[name] = 2 if spent or concurrency == 0 else concurrency is not None
    return Held("shared_limit", max(names, key=likeliest.__getitem__))
