"""How many runs share a slot, and how many slots share an invocation."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

from tickgate.models import JobSpec
from tickgate.policy.state import Catalogue, TenantState
from tickgate.records import Address, Job, Run, Slot, Trigger
from tickgate.records.messages import Dispatch, SentSlot
from tickgate.records.shared import is_rated, lane_of

BATCH_S = 0.4
"""Python jobs follow one another for about this long, which is what a cold start would take."""
MOST_RUNS = 25
MOST_CALLS = 32
"""Remote targets only wait on a network, so this many share an invocation, all at once."""
CALLS_PER_SLOT = 4
BURST = 8
"""A job that has never been timed is taken to be short when this many of its runs are due."""
UNTIMED_SIZE = 10


def size_for(usual_s: float) -> int:
    """How many runs of a job of this length make a batch."""
    return MOST_RUNS if usual_s * MOST_RUNS <= BATCH_S else max(1, int(BATCH_S / usual_s))


def longest_batch(size: int) -> int:
    """Runs that would otherwise wait in line lose nothing by waiting in a slot."""
    return min(2 * size, MOST_RUNS) if size > 1 else 1


def runs_per_slot(state: TenantState, run: Run, job: JobSpec, alike: int, free: int) -> int:
    """`alike` runs of its job and priority want one of `free` slots in this round."""
    code, tenant = Catalogue.code_behind(run.job, job), state.tenant
    if _goes_alone(state, run, job):
        return 1
    if code is None:  # Remote targets are not timed, so they share a slot only to avoid a line.
        in_burst = alike >= BURST and free > 0 and not tenant.lines
        return min(ceil(alike / free), CALLS_PER_SLOT) if in_burst else 1
    size = state.catalogue.batch_sizes.get(code, UNTIMED_SIZE if alike >= BURST else 1)
    for_each_slot = ceil(max(alike, tenant.waiting) / max(1, tenant.spec.limits.concurrency))
    if for_each_slot > size:
        return min(for_each_slot, longest_batch(size))
    return ceil(alike / ceil(alike / size))


def runs_per_timer(catalogue: Catalogue, name: str, job: JobSpec) -> int:
    return catalogue.batch_size(name, job) if catalogue.code_behind(name, job) else MOST_CALLS


def _goes_alone(state: TenantState, run: Run, job: JobSpec) -> bool:
    """It may be slow or deadly, cannot afford a neighbour that is, or must start when counted."""
    offer = state.offers.get(lane_of(job.shared_limits))
    rated = state.tenant.spec.limits.rate or (offer and is_rated(offer.permits))
    return bool(run.alone or run.attempts or not job.recover or rated)


class Load(NamedTuple):
    """A slot on its way to an executor."""

    slot: SentSlot
    runs: int
    queue_url: str | None
    remote: bool
    share: float
    """Of one invocation."""


def load_of(state: TenantState, slot: Slot) -> Load:
    pk, job_key = slot.pk, Job.key_for(slot.pk, slot.job)
    keys = [Run.key_for(pk, name) for name in slot.runs]
    runs = [run for key in keys if isinstance(run := state.items[key], Run)]
    triggers = dict.fromkeys(Trigger.key_for(pk, run.trigger) for run in runs if run.trigger)
    sks = [key.sk for key in (job_key, *keys, *triggers)]
    job = state.job(slot.job) if job_key in state.items else None
    remote = job is not None and Catalogue.code_behind(slot.job, job) is None
    if remote:
        share = 1 / MOST_CALLS
    elif (
        not job
        or state.tenant.lines
        or slot.lane
        or any(_goes_alone(state, run, job) for run in runs)
    ):
        share = 1  # A slot is freed only when its invocation ends, and a line would wait for that.
    else:
        share = len(keys) / state.catalogue.batch_size(slot.job, job)
    sent = SentSlot(pk=pk, slot=slot.name, token=slot.token, keys=sks)
    return Load(sent, len(keys), state.tenant.queue_url, remote, share)


def pack(loads: Iterable[Load]) -> list[tuple[Dispatch, str | None]]:
    """One message for each invocation, with its queue."""
    by_kind: dict[object, list[list[Load]]] = defaultdict(list)
    for load in loads:
        groups = by_kind[load.queue_url, Address.of(load.slot.pk).scheduler, load.remote]
        room = (g for g in groups if sum(each.share for each in g) + load.share < 1.001)
        if (group := next(room, None)) is None:
            groups.append(group := [])
        group.append(load)
    return [_dispatch(group) for groups in by_kind.values() for group in groups]


def _dispatch(loads: list[Load]) -> tuple[Dispatch, str | None]:
    first, *others = (load.slot for load in loads)
    runs = sum(load.runs for load in loads)
    return Dispatch(**vars(first), others=others, runs=runs), loads[0].queue_url
