"""Starting runs on a transient scheduler."""

from collections import defaultdict
from datetime import datetime

from pydantic_core import to_json

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.engine.execution import transient
from tickgate.errors import Invalid
from tickgate.policy.batching import runs_per_timer
from tickgate.records import Job, Run

SHARING_BYTES = 4000
"""A timer with more data than this has a message to itself."""


def check(call: Call, run: Run, job: models.JobSpec) -> None:
    needs = {
        "key": run.request_key,
        "priority": run.priority,
        "a wait of over 15 minutes": run.scheduled_for > call.now + transient.LONGEST,
        "a job with a group or a concurrency limit": job.group or job.concurrency,
        "a job with a shared limit": job.shared_limits,
        "debounce": run.debounced,
        "a job with recover: false": not job.recover,
    }
    for what, asked in needs.items():
        if asked:
            detail = f"{what} needs a durable scheduler, and {call.scheduler.name!r} is transient"
            raise Invalid(detail, "needs_durable")


def start(call: Call, runs: list[Run]) -> None:
    """Those of a short job, or of a remote target, that are due together share a message."""
    together: dict[tuple[str, datetime | None], list[list[Run]]] = defaultdict(lambda: [[]])
    for run in runs:
        job = call.resolve(run.job, call.find(Job, run.job))
        small = len(to_json(run.data)) < SHARING_BYTES
        most = runs_per_timer(call.system.catalogue, run.job, job) if job and small else 1
        batches = together[run.job if small else run.name, run.look_at]
        if len(batches[-1]) >= most:
            batches.append([])
        batches[-1].append(run)
    batched = (each for some in together.values() for each in some)
    transient.send(call.engine, call.pk, call.tenant.incarnation, batched)
