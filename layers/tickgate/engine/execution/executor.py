"""What an executor does with a message, and what it tells the rest of the system about the code."""

import logging

from tickgate.base.logs import log
from tickgate.base.tokens import new_token
from tickgate.engine.engine import Engine
from tickgate.engine.execution.attempts import Environment
from tickgate.engine.execution.durable import SlotExecution
from tickgate.engine.execution.lengths import Lengths
from tickgate.engine.execution.transient import TimerExecution
from tickgate.engine.maintenance.resume import end_pause
from tickgate.errors import Invalid, Unavailable
from tickgate.jobs.loading import not_included
from tickgate.models import Declaration
from tickgate.records import SYSTEM, Descriptions, Draft, Manifest
from tickgate.records.draft import ANY_VERSION
from tickgate.records.messages import Delivery, Dispatch, Timer
from tickgate.worker.interface import Caller, Worker
from tickgate.worker.results import Inventory

MOST_DESCRIPTION_BYTES = 2_000_000
"""They compress at least fivefold, and an item holds 400 KB."""


class Executor:
    def __init__(self, engine: Engine, worker: Worker, caller: Caller) -> None:
        self.engine, self.worker = engine, worker
        self._environment = Environment(engine, worker, caller, Lengths(engine))

    def handle(self, message: Dispatch | Timer, delivery: Delivery) -> None:
        if isinstance(message, Timer):
            TimerExecution(self._environment, message, delivery).work()
        else:
            SlotExecution(self._environment, message).work()
        self._environment.lengths.tell()

    def publish(self) -> list[str]:
        """Write the manifest of the jobs that the code declares."""
        inventory = self.worker.describe()
        if inventory.error:
            raise Invalid(inventory.error, "jobs_not_imported")
        descriptions = self._descriptions(inventory)
        aliases = {old: job.name for job in inventory.described for old in job.aliases}
        for _ in self.engine.tries(5):
            manifest, draft = self.engine.store.get(Manifest, SYSTEM) or Manifest(), Draft()
            if not _limits(manifest.jobs) <= _limits(inventory.jobs):
                # Tenants whose lines those limits closed rest under the old revision.
                end_pause(draft, manifest.revision, self.engine.clock.now())
                manifest.revision = new_token(6)
            manifest.jobs, manifest.aliases = inventory.jobs, aliases
            manifest.described = descriptions.token
            if self.engine.commit(draft.put(manifest, descriptions)):
                self.engine.system.forget()
                return sorted(job.name for job in inventory.described)
        raise Unavailable("the manifest is being written by others")

    def _descriptions(self, inventory: Inventory) -> Descriptions:
        if (size := len(inventory.model_dump_json())) > MOST_DESCRIPTION_BYTES:
            detail = f"the jobs' schemas may have {MOST_DESCRIPTION_BYTES} bytes, and have {size}"
            raise Invalid(detail, "jobs_not_imported")
        for name, module in sorted(inventory.left_out.items()):
            message = not_included(name, module)
            log(self.engine.telemetry.logger, "job.not_included", logging.WARNING, message=message)
        jobs, left_out = inventory.described, inventory.left_out
        return Descriptions(token=new_token(), jobs=jobs, left_out=left_out, version=ANY_VERSION)


def _limits(jobs: dict[str, Declaration]) -> set[tuple[object, ...]]:
    limits = ((name, job.concurrency, *job.lines_up_by) for name, job in jobs.items())
    return {each for each in limits if any(each[1:])}
