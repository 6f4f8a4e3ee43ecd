"""Checking, writing and showing a stored job, without giving its secrets away."""

from base64 import b64encode

from tickgate import models
from tickgate.api.operations import access
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of, reconsider
from tickgate.api.operations.membership import marks_of, membership_of
from tickgate.api.operations.refusing import validating
from tickgate.api.operations.shared import limiting_concurrency
from tickgate.base import tokens
from tickgate.errors import Invalid
from tickgate.models.targets import HIDDEN, HttpTarget
from tickgate.records import Draft, Job, Unreadable


def present_job(call: Call, job: Job, new_secret: str | None = None) -> models.StoredJob:
    return models.StoredJob(
        **dict(masked(job.spec, new_secret)),
        **marks_of(membership_of(call), job),
        name=job.name,
        changed=job.changed,
        etag=etag_of(masked(job.spec), job.changed),
    )


def masked(spec: models.JobSpec, new_secret: str | None = None) -> models.JobSpec:
    """What answers are made from, and etags too: a hash of a secret lets it be guessed at."""
    if not isinstance(target := spec.target, HttpTarget):
        return spec
    return _with_secrets(spec, new_secret or HIDDEN, dict.fromkeys(target.secret_headers, HIDDEN))


def checked_job(
    call: Call, name: str, body: models.JobSpec, old: models.JobSpec | None
) -> tuple[models.JobSpec, str | None]:
    """As it is to be stored, and its signing secret if one had to be made."""
    catalogue = call.fresh_catalogue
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
    return _unmasked(body, old)


def _check_limits(call: Call, spec: models.JobSpec, declared: models.DeclaredJob | None) -> None:
    try:
        spec.check_key_has_limit()
    except ValueError as error:
        raise Invalid(str(error)) from None
    if problem := declared and declared.objection_to_key(spec):
        raise Invalid(problem)
    if len(both := limiting_concurrency(call, spec.shared_limits)) > 1:
        raise Invalid(f"shared_limits: at most one may limit concurrency, but {both} both do")


def _unmasked(
    spec: models.JobSpec, old: models.JobSpec | None
) -> tuple[models.JobSpec, str | None]:
    """With the stored secrets filled in, and the signing secret if one had to be made.

    Secrets stay with their origin, or whoever can edit a job could have them sent anywhere.
    """
    if not isinstance(target := spec.target, HttpTarget):
        return spec, None
    secret, stored = None, {}
    if old and isinstance(was := old.target, HttpTarget) and was.origin == target.origin:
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


def store_job(call: Call, draft: Draft, name: str, spec: models.JobSpec) -> Job:
    found = call.stored(Job, name)
    old = found if isinstance(found, Job) else None
    job = Job(pk=call.pk, name=name, spec=spec, changed=call.stamp)
    job.version, job.unknown = found.version if found else None, old.unknown if old else None
    call.rely_on_tenant(draft.put(job))
    before = call.system.catalogue.resolve(name, old) or (old and old.spec)
    moved = before and before.lines_up_by != spec.lines_up_by
    if found is not old or moved or (before and before.concurrency != spec.concurrency):
        call.tenant.regrouped += not before or bool(moved and any(before.lines_up_by))
        reconsider(call, draft, call.tenant, lowered=True)
    return job


def remove_job(call: Call, draft: Draft, job: Job | Unreadable) -> None:
    name = job.key.name
    spec = call.state.job(name)
    call.tenant.regrouped += spec is None or any(spec.lines_up_by)
    reconsider(call, draft.delete(job), call.tenant, lowered=name in call.system.catalogue.declared)
