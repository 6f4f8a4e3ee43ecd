"""Stored jobs, and the list of those declared in code."""

from base64 import b64encode
from dataclasses import replace

from tickgate import models
from tickgate.api.http.routing import S, T, route
from tickgate.api.operations import access
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import check_editable, etag_of, reconsider
from tickgate.api.operations.paging import DEFAULT_LIMIT, Cursor, Limit, listed
from tickgate.api.operations.refusing import validating
from tickgate.api.operations.shared import limiting_concurrency
from tickgate.base import tokens
from tickgate.errors import Invalid
from tickgate.models.fields import Name
from tickgate.models.targets import HIDDEN, HttpTarget
from tickgate.records import Draft, Job

JOB = f"{T}/jobs/{{name}}"


def _present(job: Job, new_secret: str | None = None) -> models.StoredJob:
    etag, spec = etag_of(_masked(job).spec, job.changed), _masked(job, new_secret).spec
    return models.StoredJob(**dict(spec), name=job.name, changed=job.changed, etag=etag)


def _masked(job: Job, new_secret: str | None = None) -> Job:
    """What answers are made from, and etags too: a hash of a secret lets it be guessed at."""
    if not isinstance(target := job.spec.target, HttpTarget):
        return job
    headers = dict.fromkeys(target.secret_headers, HIDDEN)
    return replace(job, spec=_with_secrets(job.spec, new_secret or HIDDEN, headers))


def _unmasked(spec: models.JobSpec, old: Job | None) -> tuple[models.JobSpec, str | None]:
    """With the stored secrets filled in, and the signing secret if one had to be made.

    Secrets stay with their origin, or whoever can edit a job could have them sent anywhere.
    """
    if not isinstance(target := spec.target, HttpTarget):
        return spec, None
    secret, stored = None, {}
    if old and isinstance(was := old.spec.target, HttpTarget) and was.origin == target.origin:
        secret, stored = was.secret, {n.lower(): v for n, v in was.secret_headers.items()}
    headers = {}
    for name, value in target.secret_headers.items():
        if value == HIDDEN and name.lower() not in stored:
            detail = f"expected its value, since this job has none stored for {target.origin}"
            raise Invalid(f"target.secret_headers.{name}: {detail}", "secret_needed")
        headers[name] = stored[name.lower()] if value == HIDDEN else value
    if target.secret not in (None, HIDDEN):
        secret = target.secret
    made = None if secret else f"whsec_{b64encode(tokens.chance.randbytes(32)).decode()}"
    return _with_secrets(spec, secret or made, headers), made


def _with_secrets(
    spec: models.JobSpec, secret: str | None, headers: dict[str, str]
) -> models.JobSpec:
    """Validated again, since stored headers can be longer than their masks."""
    with validating("target"):
        secrets = {"secret": secret, "secret_headers": headers}
        target = HttpTarget.model_validate(dict(spec.target) | secrets)
    return spec.model_copy(update={"target": target})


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
    return models.Page(items=[_present(job) for job in page.items], next=page.next)


@route("GET", JOB, Need.VIEWER)
def get_job(call: Call, name: Name) -> models.StoredJob:
    return _present(call.get(Job, name))


@route("PUT", JOB, Need.OPERATOR, 200, 201)
def put_job(call: Call, name: Name, body: models.JobSpec) -> models.StoredJob:
    """Options that are left out are those of the declared job that it calls, if any.

    An HTTP target's signing secret is in the answer only when this request made it.
    """
    found, catalogue = call.stored(Job, name), call.fresh_catalogue
    old = found if isinstance(found, Job) else None
    check_editable(call, old and _masked(old))
    code = catalogue.code_behind(name, body)
    if declared := call.declared(code):
        inherited = models.JobOptions.model_fields.keys() - body.model_fields_set
        body = body.model_copy(update={option: getattr(declared, option) for option in inherited})
        if not call.who.admin:  # A default would otherwise count as loosening what the code says.
            given = {field: getattr(body.retry, field) for field in body.retry.model_fields_set}
            body = body.model_copy(update={"retry": declared.retry.model_copy(update=given)})
    access.may_store(call.who, call.tenant.spec.allow, name, body, catalogue)
    access.check_not_own(body, call.engine.settings)
    if code and not declared:
        hint = call.hint_about(code)
        raise Invalid(
            f"target.job: expected a job declared in code, got {code!r}{hint}", "unknown_job"
        )
    if declared and (problem := declared.objection_to(declared.name, body.data, whole=False)):
        raise Invalid(problem)
    _check_limits(call, body, declared)
    body, new_secret = _unmasked(body, old)
    if old and old.spec.same_as(body):
        return _present(old)
    job = Job(pk=call.pk, name=name, spec=body, changed=call.stamp)
    job.version, job.unknown = found.version if found else None, old.unknown if old else None
    call.rely_on_tenant(draft := Draft().put(job))
    before = catalogue.resolve(name, old) or (old and old.spec)
    moved = before and before.lines_up_by != body.lines_up_by
    if found is not old or moved or (before and before.concurrency != body.concurrency):
        call.tenant.regrouped += not before or bool(moved and any(before.lines_up_by))
        reconsider(call, draft, call.tenant, lowered=True)
    call.commit(draft)
    call.status = 200 if found else 201
    return _present(job, new_secret)


def _check_limits(call: Call, spec: models.JobSpec, declared: models.DeclaredJob | None) -> None:
    try:
        spec.check_key_has_limit()
    except ValueError as error:
        raise Invalid(str(error)) from None
    if problem := declared and declared.objection_to_key(spec):
        raise Invalid(problem)
    if len(both := limiting_concurrency(call, spec.shared_limits)) > 1:
        raise Invalid(f"shared_limits: at most one may limit concurrency, but {both} both do")


@route("DELETE", JOB, Need.OPERATOR, 204)
def delete_job(call: Call, name: Name) -> None:
    """Its triggers stay. Their runs wait a day for a job of that name, and then fail."""
    job = call.stored(Job, name) or call.get(Job, name)
    check_editable(call, _masked(job) if isinstance(job, Job) else None)
    draft = Draft().delete(job)
    spec = call.state.job(name)
    call.tenant.regrouped += spec is None or any(spec.lines_up_by)
    reconsider(call, draft, call.tenant, lowered=name in call.system.catalogue.declared)
    call.commit(draft)
