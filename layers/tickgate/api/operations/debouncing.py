"""Joining a call to the run that an earlier call with the same debounce key made."""

from datetime import datetime

from tickgate import models
from tickgate.api.operations import access
from tickgate.api.operations.call import Call
from tickgate.base.tokens import digest
from tickgate.policy.lifecycle import leave_line, move
from tickgate.policy.lines import key_value
from tickgate.records import Debounced, Draft, Key, Run, Wait
from tickgate.records.draft import copied


def key_for(call: Call, request: models.RunRequest) -> Key | None:
    if request.debounce is None:
        return None
    job = call.system.catalogue.aliases.get(request.job, request.job)
    return Debounced.key_for(call.pk, digest(job, request.debounce.key)[:32])


def join(
    call: Call, draft: Draft, key: Key, new: Run, job: models.JobSpec, latest: datetime
) -> Run:
    """The run that is pending, with the new one's data, or else the new one.

    A pending run is written under its version, so a round cannot give it a slot at the same time.
    """
    found = draft.puts.get(key) or call.items[key]
    if isinstance(found, Debounced):
        run_key = Run.key_for(call.pk, found.run)
        old = draft.puts.get(run_key) or call.read([run_key])[run_key]
        if (
            isinstance(old, Run)
            and old.debounced
            and not (old.finished or old.slot or old.attempts)
        ):
            return _update(call, draft, old, new, job, found.latest)
        draft.check(run_key, old)
    new.debounced, version = key.name, found.version if found else None
    draft.put(
        new, Debounced(pk=call.pk, name=key.name, run=new.name, latest=latest, version=version)
    )
    return new


def _update(
    call: Call, draft: Draft, run: Run, new: Run, job: models.JobSpec, latest: datetime
) -> Run:
    access.may_override(call.who, run.requested, "the run with this debounce key")
    before, run.data, run.requested = copied(run), new.data, new.requested
    if run.state == "scheduled" and run.scheduled_for > call.now:
        run.scheduled_for = min(new.scheduled_for, latest)
        move(run, "scheduled", look_at=run.scheduled_for)
    elif run.wait and key_value(before, job) != key_value(run, job):
        if isinstance(wait := call.stored(Wait, run.wait), Wait):  # It may be another key's line.
            leave_line(draft, call.tenant, wait)
        move(run, "scheduled", look_at=call.now)
    draft.put(run)
    return run
