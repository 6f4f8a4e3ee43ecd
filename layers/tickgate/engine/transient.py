"""The transient scheduler: one-shot timers that live only as delayed messages."""

from tickgate.engine.engine import Engine
from tickgate.engine.queues import LONGEST_DELAY_S, Letter
from tickgate.engine.supervise import Lease, lateness, supervise, task_for
from tickgate.messages import Timer
from tickgate.policy import lifecycle
from tickgate.records import Address, Draft, Job, Run, Tenant
from tickgate.times import SECOND
from tickgate.worker.interface import Worker

LONGEST = LONGEST_DELAY_S * SECOND


def send(engine: Engine, tenant: Tenant, run: Run) -> None:
    """Unlike a hint, this raises if the queue does not take it."""
    run.attempts = run.attempts[-1:]
    engine.queues.send(
        [Letter(Timer(pk=run.pk, incarnation=tenant.incarnation, run=run), run.look_at)]
    )


def run(engine: Engine, worker: Worker, timer: Timer) -> None:
    """If this raises or dies, the queue delivers the timer again."""
    pk, run, clock = timer.pk, timer.run, engine.clock
    keys = [Tenant.key_for(pk), Job.key_for(pk, run.job)]
    system, items = engine.system.survey(Address.of(pk).scheduler, keys)
    tenant = items.find(Tenant, pk)
    if tenant is None or tenant.deleting or tenant.incarnation != timer.incarnation:
        return
    if run.look_at and run.look_at > clock.now():
        send(engine, tenant, run)  # A retry may be further off than one delay reaches.
        return
    draft, job = Draft(), system.catalogue.resolve(run.job, items.find(Job, pk, run.job))
    if job is None:
        lifecycle.miss_job(draft, run, clock.now())
    else:
        worker.prepare()
        started_at = clock.now()
        engine.telemetry.started(run, lateness(run, started_at))
        result = supervise(worker, task_for(run, job), clock, Lease())
        lifecycle.conclude(draft, run, result, started_at, clock.now(), job)
    if not run.finished:
        send(engine, tenant, run)
    engine.telemetry.report(draft.events)
