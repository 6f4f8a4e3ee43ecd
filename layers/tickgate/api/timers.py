"""Starting a run on a transient scheduler."""

from tickgate import models
from tickgate.api.call import Call
from tickgate.api.presenting import present_run
from tickgate.engine import transient
from tickgate.errors import Invalid
from tickgate.records import Run


def start(call: Call, run: Run, job: models.JobSpec) -> models.Run:
    needs = {
        "key": run.request_key,
        "priority": run.priority,
        "a wait of over 15 minutes": run.scheduled_for > call.now + transient.LONGEST,
        "a job with a group or a concurrency limit": job.group or job.concurrency,
        "a job with recover: false": not job.recover,
    }
    for what, asked in needs.items():
        if asked:
            detail = f"{what} needs a durable scheduler, and {call.scheduler.name!r} is transient"
            raise Invalid(detail, "needs_durable")
    transient.send(call.engine, call.tenant, run)
    return present_run(run, pause=None, slot=None)
