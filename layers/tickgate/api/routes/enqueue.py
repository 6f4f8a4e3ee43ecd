"""Direct runs, one at a time or in bulk."""

import json
from dataclasses import replace

from tickgate import models
from tickgate.api.http.routing import T, route
from tickgate.api.operations import debouncing, timers
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import INTAKE, Call
from tickgate.api.operations.submitting import requested_run, submit
from tickgate.base.times import DAY
from tickgate.base.tokens import digest
from tickgate.errors import Conflict, Forbidden, Invalid
from tickgate.policy.lifecycle import receipt_of
from tickgate.records import HISTORY, Count, Debounced, Draft, Job, Receipt, Run


@route("POST", f"{T}/runs", Need.OPERATOR, 201, 200)
def create_run(call: Call, body: models.RunRequest) -> models.Run:
    """The same `key` gives the same run, or 409 if the rest of the request differs."""
    _read_for(call, [body])
    return submit(call, [_run_for(call, draft := Draft(), body)], draft)[0]


@route("POST", f"{T}/runs/bulk", Need.OPERATOR, 201, 200)
def create_runs(call: Call, body: models.RunRequests) -> models.Page[models.Run]:
    """Each item is a request for one run. If any is refused, none is made."""
    _read_for(call, body.items)
    draft, runs = Draft(), []
    for number, request in enumerate(body.items):
        try:
            runs.append(_run_for(call, draft, request, number))
        except (Invalid, Forbidden, Conflict) as error:
            raise type(error)(f"items.{number}: {error.detail}", error.code) from None
    return models.Page(items=submit(call, runs, draft), next=None)


def _read_for(call: Call, requests: list[models.RunRequest]) -> None:
    names = [Receipt.name_for(request.key) for request in requests if request.key]
    keys = [Receipt.key_for(call.pk, name) for name in names]
    jobs = (Job.key_for(call.pk, request.job) for request in requests)
    intake = [] if call.scheduler.transient else [Count.key_for(call.pk, INTAKE)]
    pending = filter(None, (debouncing.key_for(call, request) for request in requests))
    keys += pending
    items = call.read([*keys, *jobs, *intake])
    found = (each for key in keys if isinstance(each := items[key], Receipt | Debounced))
    call.read(Run.key_for(call.pk, each.run) for each in found)


def _fingerprint(request: models.RunRequest) -> str:
    """It is stored, so an option that is not used must not change it."""
    fields = request.model_dump(mode="json", exclude=None if request.debounce else {"debounce"})
    return digest(json.dumps(fields, sort_keys=True))[:32]


def _run_for(call: Call, draft: Draft, request: models.RunRequest, number: int = 0) -> Run:
    """The run that its key has given before, whatever has become of its job, or else a new one."""
    if call.who.parent and call.scheduler.transient:
        request = request.model_copy(update={"key": None})  # It has nowhere to keep one.
    fingerprint = _fingerprint(request)
    old = call.find(Receipt, Receipt.name_for(request.key)) if request.key else None
    if old and (earlier := call.find(Run, old.run)):
        repeated_attempt = call.who.parent and call.who.parent == earlier.parent
        if old.fingerprint != fingerprint and not repeated_attempt:
            detail = f"key {request.key!r} already gave run {old.run}, for a different request"
            raise Conflict(detail, "key_reused")
        return earlier
    job = call.job(request.job, request.data)
    debounce = request.debounce
    at = request.at or call.received_at + (debounce.wait if debounce else request.delay or 0 * DAY)
    run = requested_run(call, request.job, at, number)
    run.data, run.priority, run.request_key = request.data, request.priority, request.key
    run.fingerprint, run.parent = request.key and fingerprint, call.who.parent
    receipts = receipt_of(run)
    if debounce and (key := debouncing.key_for(call, request)):
        latest = call.received_at + debounce.longest
        run = debouncing.join(call, draft, key, run, job, latest)
        if run.request_key != request.key:  # Only the first call's key is renewed with the run.
            receipts = [replace(r, run=run.name, keep_until=latest + HISTORY) for r in receipts]
    if call.scheduler.transient:
        timers.check(call, run, job)
    for receipt in receipts:
        if receipt.key in draft.puts:
            raise Invalid(f"key: {request.key!r} is in this request twice")
        if old:  # Its run has expired.
            draft.check(Run.key_for(call.pk, old.run), None)
        draft.put(replace(receipt, version=old.version if old else None))
    return run
