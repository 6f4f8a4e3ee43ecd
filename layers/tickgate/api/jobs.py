"""Stored jobs, and the list of those declared in code."""

from tickgate import models
from tickgate.api import access
from tickgate.api.access import Need
from tickgate.api.call import Call
from tickgate.api.editing import check_editable, etag_of, reconsider
from tickgate.api.paging import DEFAULT_LIMIT, Cursor, Limit, listed
from tickgate.api.routing import S, T, route
from tickgate.errors import Invalid
from tickgate.model import suggestion
from tickgate.models.fields import Name
from tickgate.records import Draft, Job

JOB = f"{T}/jobs/{{name}}"


def _present(job: Job) -> models.StoredJob:
    etag = etag_of(job.spec, job.changed)
    return models.StoredJob(**dict(job.spec), name=job.name, changed=job.changed, etag=etag)


@route("GET", f"{S}/jobs", Need.ADMIN)
def list_declared_jobs(call: Call) -> models.Page[models.DeclaredJob]:
    """The jobs that the deployed code declares."""
    declared = sorted(call.system.catalogue.declared.items()) if call.scheduler else []
    return models.Page(
        items=[models.DeclaredJob(**job.model_dump(), name=name) for name, job in declared]
    )


@route("GET", f"{T}/jobs", Need.VIEWER)
def list_jobs(
    call: Call, cursor: Cursor | None = None, limit: Limit = DEFAULT_LIMIT
) -> models.Page[models.StoredJob]:
    page = listed(call, Job, call.pk, cursor, limit)
    return models.Page(items=[_present(job) for job in page.items], next=page.next)


@route("GET", JOB, Need.VIEWER)
def get_job(call: Call, name: Name) -> models.StoredJob:
    return _present(call.get(Job, name))


@route("PUT", JOB, Need.OPERATOR, 200, 201)
def put_job(call: Call, name: Name, body: models.JobSpec) -> models.StoredJob:
    """Options that are left out are those of the declared job that it calls, if any."""
    old, catalogue = call.find(Job, name), call.fresh_catalogue
    check_editable(call, old)
    code = catalogue.code_behind(name, body)
    if declared := catalogue.declared.get(code or ""):
        inherited = models.JobOptions.model_fields.keys() - body.model_fields_set
        body = body.model_copy(update={option: getattr(declared, option) for option in inherited})
    access.may_store(call.who, call.tenant.spec.allow, name, body, catalogue)
    if code and not declared:
        hint = suggestion(code, catalogue.declared) if call.who.admin else ""
        raise Invalid(
            f"target.job: expected a job declared in code, got {code!r}{hint}", "unknown_job"
        )
    if declared and (problem := declared.objection({*body.data, *declared.required})):
        raise Invalid(f"data: job {code!r} {problem}")
    if old and old.spec == body:
        return _present(old)
    job = Job(
        pk=call.pk, name=name, spec=body, changed=call.stamp, version=old.version if old else None
    )
    draft = Draft().put(job)
    before = catalogue.resolve(name, old)
    if before and (before.concurrency, before.group) != (body.concurrency, body.group):
        reconsider(call, draft, call.tenant, lowered=True)
    call.commit(draft)
    call.status = 200 if old else 201
    return _present(job)


@route("DELETE", JOB, Need.OPERATOR, 204)
def delete_job(call: Call, name: Name) -> None:
    """Its triggers stay. Their runs wait a day for a job of that name, and then fail."""
    job = call.get(Job, name)
    check_editable(call, job)
    draft = Draft().delete(job)
    reconsider(call, draft, call.tenant, lowered=name in call.system.catalogue.declared)
    call.commit(draft)
