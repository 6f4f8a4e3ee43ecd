"""Plans, and moving all the tenants of one."""

from tickgate import models
from tickgate.api.http.routing import S, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.paging import Cursor, Limit, cursor_at, listed
from tickgate.api.plans import blueprint, rollout
from tickgate.api.plans.checking import checked_plan, dry_run
from tickgate.api.plans.showing import across_tenants, plan_etag, present_plan, roster_keys
from tickgate.engine.system import DEFAULT_SCHEDULER
from tickgate.errors import Conflict, NotFound
from tickgate.models.fields import Name
from tickgate.models.plans import Latest
from tickgate.records import Draft, Plan, Rollout, Unreadable
from tickgate.records.plans import roster_of

PLAN = f"{S}/plans/{{name}}"
MAX_PAGE = 25
"""Each one's failures take requests of their own."""


@route("GET", f"{S}/plans", Need.ADMIN)
def list_plans(
    call: Call, cursor: Cursor | None = None, limit: Limit = MAX_PAGE
) -> models.Page[models.Plan]:
    page = listed(call, Plan, Plan.partition(call.scheduler.name), cursor, min(limit, MAX_PAGE))
    call.read(key for plan in page.items for key in roster_keys(call, plan.name))
    return models.Page(items=[present_plan(call, plan) for plan in page.items], next=page.next)


@route("GET", PLAN, Need.ADMIN)
def get_plan(call: Call, name: Name) -> models.Plan:
    """With how far its latest change has got."""
    return present_plan(call, blueprint.get_plan(call, name))


@route("PUT", PLAN, Need.ADMIN, 200, 201)
def put_plan(call: Call, name: Name, body: models.PlanSpec) -> models.Plan:
    """A change reaches the plan's tenants in the background. An identical PUT writes nothing.

    An HTTP job's signing secret is in the answer only when this request made it.
    """
    found = _stored(call, name)
    old = found if isinstance(found, Plan) else None
    call.check_preconditions(plan_etag(old) if old else None)
    spec, new_secrets = checked_plan(call, body, old.spec if old else None)
    if old and old.spec.same_as(spec):
        return present_plan(call, old)
    plan = _record(call, name, spec)
    plan.version, plan.unknown = found.version if found else None, old.unknown if old else None
    count_key, draft = roster_keys(call, name)[0], Draft().put(plan)
    if not (has_tenants := bool(call.items.count(count_key.pk))):
        draft.tally(count_key, 0, at_most=0)
    if call.scheduler.name != DEFAULT_SCHEDULER:  # The others can be deleted.
        draft.check(call.scheduler.key, call.scheduler)
    _start(call, draft, rollout.started(call, name, has_tenants))
    call.status = 200 if found else 201
    return present_plan(call, plan, new_secrets)


@route("POST", f"{PLAN}/dry-run", Need.ADMIN)
def dry_run_plan(
    call: Call, name: Name, body: models.PlanSpec, cursor: Cursor | None = None
) -> models.DryRun:
    """What a PUT would do to up to 500 of the plan's tenants. It writes nothing."""
    found = _stored(call, name)
    spec, _ = checked_plan(call, body, found.spec if isinstance(found, Plan) else None)
    outcome, last = dry_run(call, _record(call, name, spec), cursor)
    return outcome.model_copy(update={"next": cursor_at(last)})


@route("DELETE", PLAN, Need.ADMIN, 204)
def delete_plan(call: Call, name: Name) -> None:
    """Refused while it has tenants."""
    found = _stored(call, name) or blueprint.get_plan(call, name)
    call.check_preconditions(plan_etag(found) if isinstance(found, Plan) else None)
    count_key, rollout_key = roster_keys(call, name)
    if tenants := call.items.count(count_key.pk):
        raise Conflict(f"move its {tenants} tenant(s) before you delete it", "plan_in_use")
    draft = Draft().delete(found).tally(count_key, 0, at_most=0)
    draft.discard(rollout_key)
    call.commit(draft)


@route("POST", f"{PLAN}/move", Need.ADMIN, 202)
def move_tenants(call: Call, name: Name, body: models.MoveRequest) -> models.Plan:
    """Takes all its tenants to another plan, or off any, in the background.

    A move to the plan itself stops one that is under way.
    """
    plan, draft, walk = blueprint.get_plan(call, name), Draft(), rollout.started(call, name)
    walk.moving, walk.moving_to = body.to != name, body.to if body.to != name else None
    if walk.moving and (target := blueprint.blueprint_of(call, body.to, "to").plan):
        key = Rollout.key_for(roster_of(call.scheduler.name, target.name))
        other = call.read([key])[key]
        if isinstance(other, Rollout) and other.moving and other.look_at:
            raise Conflict(f"the tenants of plan {body.to!r} are being moved", "plan_moving")
        draft.check(target.key, target)
    draft.check(plan.key, plan)
    _start(call, draft, walk)
    return present_plan(call, plan)


@route("GET", f"{PLAN}/triggers/{{trigger}}", Need.ADMIN, durable=True)
def get_plan_trigger(
    call: Call,
    name: Name,
    trigger: Name,
    outcome: Latest | None = None,
    cursor: Cursor | None = None,
) -> models.PlanTrigger:
    """What became of its latest occurrence, for up to 1,000 of the plan's tenants."""
    if trigger not in blueprint.get_plan(call, name).spec.triggers:
        raise NotFound(f"plan {name!r} has no trigger {trigger!r}", "trigger_not_found")
    return across_tenants(call, name, trigger, outcome, cursor)


def _stored(call: Call, name: str) -> Plan | Unreadable | None:
    call.read([key := blueprint.plan_key(call, name), *roster_keys(call, name)])
    return call.stored(Plan, name, key.pk)


def _record(call: Call, name: str, spec: models.PlanSpec) -> Plan:
    pk, size = Plan.partition(call.scheduler.name), len(spec.model_dump_json(exclude_defaults=True))
    return Plan(pk=pk, name=name, spec=spec, changed=call.stamp, size_bytes=size)


def _start(call: Call, draft: Draft, walk: Rollout) -> None:
    call.commit(draft.put(walk))
    call.items[walk.key] = walk
