"""Limits that all of a scheduler's tenants share."""

from tickgate import models
from tickgate.api.http.routing import S, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.editing import etag_of
from tickgate.api.operations.paging import Cursor, Limit, listed
from tickgate.api.operations.shared import limiting_concurrency, present_limit, settings_key
from tickgate.errors import Invalid, NotFound
from tickgate.models.fields import Name
from tickgate.records import Ask, Draft, SharedLimit, Unreadable, UnreadableError
from tickgate.records.draft import ANY_VERSION
from tickgate.records.shared import limit_partition

LIMIT = f"{S}/shared-limits/{{name}}"
MAX_PAGE = 25
"""Each one's usage takes requests of its own."""


@route("GET", f"{S}/shared-limits", Need.ADMIN, durable=True)
def list_shared_limits(
    call: Call, cursor: Cursor | None = None, limit: Limit = MAX_PAGE
) -> models.Page[models.SharedLimit]:
    partition = SharedLimit.partition(call.scheduler.name)
    page = listed(call, SharedLimit, partition, cursor, min(limit, MAX_PAGE))
    return models.Page(items=[present_limit(call, each) for each in page.items], next=page.next)


@route("GET", LIMIT, Need.ADMIN, durable=True)
def get_shared_limit(call: Call, name: Name) -> models.SharedLimit:
    """With what is in use, who holds it, and who waits."""
    if isinstance(found := _existing(call, name), Unreadable):
        raise UnreadableError(found)
    return present_limit(call, found)


@route("PUT", LIMIT, Need.ADMIN, 200, 201, durable=True)
def put_shared_limit(call: Call, name: Name, body: models.SharedLimitSpec) -> models.SharedLimit:
    """After a lowering, running attempts finish, and nothing is admitted until there is room."""
    found = _stored(call, name)
    old = found if isinstance(found, SharedLimit) else None
    call.check_preconditions(etag_of(old.spec, old.changed) if old else None)
    if old and old.spec == body:
        return present_limit(call, old)
    if body.concurrency is not None:
        _check_declared_jobs(call, name)
    limit = SharedLimit(pk=settings_key(call, name).pk, name=name, spec=body, changed=call.stamp)
    limit.version, limit.unknown = found.version if found else None, old.unknown if old else None
    pk = limit_partition(call.scheduler.name, name)
    call.commit(Draft().put(limit, Ask(pk=pk, name=Ask.SETTINGS, at=call.now, version=ANY_VERSION)))
    call.status = 200 if found else 201
    return present_limit(call, limit)


@route("DELETE", LIMIT, Need.ADMIN, 204, durable=True)
def delete_shared_limit(call: Call, name: Name) -> None:
    """The runs of jobs that still name it wait until it is made again."""
    found = _existing(call, name)
    old = found if isinstance(found, SharedLimit) else None
    call.check_preconditions(etag_of(old.spec, old.changed) if old else None)
    call.commit(Draft().delete(found))


def _stored(call: Call, name: str) -> SharedLimit | Unreadable | None:
    return call.stored(SharedLimit, name, settings_key(call, name).pk)


def _existing(call: Call, name: str) -> SharedLimit | Unreadable:
    if (found := _stored(call, name)) is None:
        detail = f"scheduler {call.scheduler.name!r} has no shared limit {name!r}"
        raise NotFound(detail, "shared_limit_not_found")
    return found


def _check_declared_jobs(call: Call, name: str) -> None:
    for job, declared in call.system.catalogue.declared.items():
        others = [other for other in declared.shared_limits if other != name]
        if name in declared.shared_limits and limiting_concurrency(call, others):
            raise Invalid(
                f"concurrency: job {job!r} also names {others[0]!r}, "
                "and at most one of a job's shared limits may limit concurrency"
            )
