"""Performing one task, and turning however it ends into a result."""

import inspect
import logging
import time
import traceback
from collections.abc import Coroutine
from datetime import timedelta
from functools import partial
from typing import Any

from tickgate.jobs import Abort, Context, Jobs, Snooze
from tickgate.results import MAX_ERROR_LENGTH, Result, Task
from tickgate.settings import Settings
from tickgate.worker.sessions import Sessions


class Performer:
    def __init__(self, jobs: Jobs, settings: Settings) -> None:
        self.jobs = jobs
        self._sessions = Sessions(settings.job_role_arn)

    def perform(self, task: Task) -> Result:
        started_s = time.monotonic()
        try:
            self._call(task, started_s + task.timeout.total_seconds())
            result = Result(outcome="succeeded")
        except Snooze as snooze:
            checkpoint = task.checkpoint if snooze.checkpoint is None else snooze.checkpoint
            result = Result(outcome="snoozed", delay=snooze.delay, checkpoint=checkpoint)
        except (Exception, SystemExit) as error:
            result = Result(outcome="failed", error=describe(error), final=isinstance(error, Abort))
        result.elapsed = timedelta(seconds=time.monotonic() - started_s)
        return result

    def _call(self, task: Task, deadline_s: float) -> None:
        name = task.target.job or task.job
        if name not in self.jobs:
            raise LookupError(f"this deployment's code declares no job {name!r}")
        context = Context(
            tenant=task.tenant,
            scheduler=task.scheduler,
            trigger=task.trigger,
            run_id=task.run_id,
            attempt=task.attempt,
            scheduled_for=task.scheduled_for,
            missed=task.missed,
            recovering=task.recovering,
            checkpoint=task.checkpoint,
            logger=logging.getLogger(f"job.{name}"),
            session=partial(self._sessions.get, task.scheduler, task.tenant),
            deadline_s=deadline_s,
        )
        returned = self.jobs[name].function(context, **task.data)
        if inspect.iscoroutine(returned):
            _await(returned)


def _await(coroutine: Coroutine[Any, Any, Any]) -> None:
    import asyncio  # Slow to import, and most jobs do without it.

    asyncio.run(coroutine)


def describe(error: BaseException) -> str:
    """The error, then where in the user's code it came from, innermost first."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [
        f for f in frames if not ("tickgate/worker" in f.filename or "importlib" in f.filename)
    ]
    summary = "".join(traceback.format_exception_only(error)).strip()[: MAX_ERROR_LENGTH * 3 // 4]
    places = [f"  at {f.filename}:{f.lineno} in {f.name}" for f in reversed(theirs[-8:])]
    text = "\n".join([summary, *places])[:MAX_ERROR_LENGTH]
    return text.encode(errors="backslashreplace").decode()
