"""One tenant: joining and leaving a plan, and catching up with it."""

from contextlib import suppress
from dataclasses import replace

from tickgate.api.operations.access import PLAN
from tickgate.api.operations.call import Call
from tickgate.api.operations.cancelling import wakes_for_emptied
from tickgate.api.operations.pacing import write_units
from tickgate.api.operations.unscheduling import cancel_the_rest
from tickgate.api.plans.applying import HANDOVER, Applier, Step, note_errors
from tickgate.api.plans.blueprint import Blueprint, blueprint_of
from tickgate.errors import Conflict, TickgateError, Unavailable
from tickgate.records import Count, Draft, Key, Listing, Membership, UnreadableError
from tickgate.records.plans import roster_of

TRIES = 8


def listing_key(call: Call, plan: str) -> Key:
    return Listing.key_for(roster_of(call.address.scheduler, plan), call.address.tenant)


def enrol(call: Call, draft: Draft, membership: Membership, blueprint: Blueprint) -> None:
    """Move the tenant between rosters. What it has of the old plan goes when it catches up."""
    old, new = membership.plan, blueprint.plan
    if old == blueprint.name:
        return
    call.read(listing_key(call, plan) for plan in (old, blueprint.name) if plan)
    if old:
        strike_off(call, draft, old)
    if new:
        # An edit or a deletion of the plan comes wholly before this, or else finds the tenant.
        draft.check(new.key, new)
        if call.items[key := listing_key(call, new.name)] is None:
            draft.put(Listing(pk=key.pk, name=key.name)).tally(Count.key_for(key.pk), +1)
    membership.plan, membership.look_at = blueprint.name, call.now + HANDOVER


def strike_off(call: Call, draft: Draft, plan: str) -> None:
    if listing := call.read([key := listing_key(call, plan)])[key]:
        draft.delete(listing).tally(Count.key_for(key.pk), -1)


def as_the_plan(call: Call) -> Call:
    """With nothing read yet."""
    return replace(call.afresh(), who=PLAN)


def catch_up(call: Call) -> int:
    """Gives the write units that it took. Whatever stops it is left on the tenant's membership,
    for the provisioner to try again."""
    units, tries = 0, call.engine.tries(TRIES)
    next(tries)
    try:
        while membership := (call := as_the_plan(call)).find(Membership):
            step = Applier(call, membership, blueprint_of(call, membership.plan)).apply()
            units += write_units(step.draft)
            if call.write(step.draft, wakes_for_emptied(call, step.draft)):
                tidy_after(call, step)
                if not step.unfinished:
                    break
            elif next(tries, None) is None:
                raise Conflict("others kept changing the same items")
    except Unavailable:
        raise
    except (TickgateError, UnreadableError) as error:
        give_up(call, str(error))
    return units


def tidy_after(call: Call, step: Step) -> None:
    """A removed trigger's other runs are cancelled as they come up, which in a line may be late."""
    for trigger in step.removed if call.tenant.lines else ():
        with suppress(TickgateError):  # As when the tenant is being deleted.
            cancel_the_rest(call, trigger)


def give_up(call: Call, error: str) -> None:
    for _ in call.engine.tries(TRIES):
        if not (membership := (call := call.afresh()).find(Membership)):
            return
        note_errors(call, membership, [error])
        if call.write(Draft().put(membership)):
            return
    raise Unavailable("others are changing the same items; try again", "contended")


def reset(call: Call, key: Key) -> None:
    """Make a definition the plan's again."""
    call = as_the_plan(call)
    membership = call.find(Membership)
    blueprint = blueprint_of(call, membership.plan if membership else None)
    if not (membership and key.sk in blueprint.parts):
        what = f"{key.sk.partition('#')[0].lower()} {key.name!r}"
        raise Conflict(f"tenant {call.address.tenant!r} is on no plan with a {what}", "not_in_plan")
    step = Applier(call, membership, blueprint).apply(reset=blueprint.parts[key.sk])
    call.commit(step.draft, wakes_for_emptied(call, step.draft))
