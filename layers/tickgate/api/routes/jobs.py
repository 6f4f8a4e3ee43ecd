"""Stored jobs, and the list of those declared in code."""

from dataclasses import replace

from tickgate import models
from tickgate.api.http.routing import S, T, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import check_editable
from tickgate.api.operations.jobs import checked_job, masked, present_job, remove_job, store_job
from tickgate.api.operations.membership import check_not_in_plan
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, listed
from tickgate.api.plans.joining import reset
from tickgate.models.fields import Name
from tickgate.records import Draft, Job

JOB = f"{T}/jobs/{{name}}"


@route("GET", f"{S}/jobs", Need.ADMIN)
def list_declared_jobs(call: Call) -> models.Page[models.DeclaredJob]:
    """The jobs that the deployed code declares."""
    catalogue = call.system.catalogue
    names = catalogue.declared.keys() - catalogue.aliases.keys() if call.scheduler else ()
    jobs = map(call.declared, sorted(names))
    return models.Page(items=[job for job in jobs if job])


@route("GET", f"{T}/jobs", Need.VIEWER)
def list_jobs(
    call: Call, cursor: Cursor | None = None, limit: Limit = DEFAULT_LIMIT
) -> models.Page[models.StoredJob]:
    page = listed(call, Job, call.pk, cursor, limit)
    return models.Page(items=[present_job(call, job) for job in page.items], next=page.next)


@route("GET", JOB, Need.VIEWER)
def get_job(call: Call, name: Name) -> models.StoredJob:
    return present_job(call, call.get(Job, name))


@route("PUT", JOB, Need.OPERATOR, 200, 201)
def put_job(call: Call, name: Name, body: models.JobSpec) -> models.StoredJob:
    """Options that are left out are those of the declared job that it calls, if any.

    An HTTP target's signing secret is in the answer only when this request made it.
    """
    found = call.stored(Job, name)
    old = found if isinstance(found, Job) else None
    check_editable(call, old and _masked(old))
    spec, new_secret = checked_job(call, name, body, old.spec if old else None)
    if old and old.spec.same_as(spec):
        return present_job(call, old)
    job = store_job(call, draft := Draft(), name, spec)
    call.commit(draft)
    call.status = 200 if found else 201
    return present_job(call, job, new_secret)


def _masked(job: Job) -> Job:
    return replace(job, spec=masked(job.spec))


@route("DELETE", JOB, Need.OPERATOR, 204)
def delete_job(call: Call, name: Name) -> None:
    """Its triggers stay. Their runs wait a day for a job of that name, and then fail."""
    job = call.stored(Job, name) or call.get(Job, name)
    check_editable(call, _masked(job) if isinstance(job, Job) else None)
    check_not_in_plan(call, draft := Draft(), job.key)
    remove_job(call, draft, job)
    call.commit(draft)


@route("POST", f"{JOB}/reset", Need.ADMIN)
def reset_job(call: Call, name: Name) -> models.StoredJob:
    """Makes a detached job the plan's again."""
    reset(call, Job.key_for(call.pk, name))
    return present_job(call := call.afresh(), call.get(Job, name))
