"""Taking a change to all of a plan's tenants, or all of them to another plan: a page a message."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import takewhile

from tickgate import models
from tickgate.api.operations.call import Call
from tickgate.api.operations.cancelling import wakes_for_emptied
from tickgate.api.operations.pacing import write_units
from tickgate.api.plans.applying import Applier, Step, keys_to_apply, keys_using
from tickgate.api.plans.blueprint import Blueprint, blueprint_of
from tickgate.api.plans.joining import (
    TRIES,
    catch_up,
    enrol,
    give_up,
    listing_key,
    strike_off,
    tidy_after,
)
from tickgate.base.times import MILLISECOND, SECOND
from tickgate.errors import TickgateError, Unavailable
from tickgate.models.plans import FAILURES_SHOWN
from tickgate.policy.audit import VISIBLE
from tickgate.policy.state import related
from tickgate.records import (
    Address,
    Calendar,
    Count,
    Draft,
    Key,
    Listing,
    Membership,
    Revision,
    Rollout,
    Tenant,
    Trigger,
    UnreadableError,
)
from tickgate.records.plans import roster_of
from tickgate.schedules.budget import Budget
from tickgate.store.failures import Rejected, Throttled

PAGE = 100
UNITS_A_SECOND = 1000
"""A quarter of what a new table can write. A page ends early once it has taken this many."""
LONGEST_PAGE = 5 * SECOND
"""Other chores have only two provisioners too."""


def started(call: Call, plan: str, has_tenants: bool = True) -> Rollout:
    """In place of any that is under way, whose worker then loses its next write, and stops."""
    pk = roster_of(call.scheduler.name, plan)
    old = call.read([key := Rollout.key_for(pk)])[key]
    rollout = Rollout(pk=pk, started_at=call.now, look_at=call.now)
    rollout.version = old.version if old else None
    if not has_tenants:
        rollout.look_at, rollout.finished_at = None, call.now
    elif isinstance(old, Rollout) and old.look_at:
        rollout.moving, rollout.moving_to = old.moving, old.moving_to
    return rollout


def advance(call: Call, rollout: Rollout) -> None:
    """A crash repeats the page, which changes nobody twice."""
    page = call.store.page(Listing, rollout.pk, after=rollout.cursor, limit=rollout.page or PAGE)
    ids = [listing.key.name for listing in page.items]
    walk = _Walk(call, rollout)
    reached = walk.through(ids)
    rollout.page = reached if ids[reached:] else min(PAGE, reached + reached // 8 + 1)
    if rollout.settled or rollout.moving:  # Otherwise it will meet them again.
        rollout.reached += reached
    # A message is sent only for a time that has changed, so even no rest at all takes a moment.
    rest_until = max(walk.rest_until, call.now + MILLISECOND)
    if not rollout.settled:
        # The second is for a provisioner whose clock is ahead of this one's.
        rollout.settled, rollout.look_at = True, max(rest_until, call.now + VISIBLE + SECOND)
    else:
        rollout.cursor = ids[reached - 1] if ids[reached:] else page.next
        rollout.look_at = rest_until if rollout.cursor else None
        rollout.finished_at = None if rollout.cursor else call.engine.clock.now()
    call.engine.commit(Draft().put(rollout))


def read_ahead(call: Call, ids: list[str], blueprint: Blueprint) -> None:
    """All that these tenants are likely to need, in a few requests for all of them together."""
    wanted: list[Key] = []
    for tenant in map(call.about, ids):
        if isinstance(membership := call.items[Membership.key_for(tenant.pk)], Membership):
            parts = blueprint.differences(membership)
            wanted += keys_to_apply(tenant.pk, parts)
            wanted += [Count.key_for(tenant.pk), Revision.key_for(tenant.pk)] if parts else []
            for part in (part for part in parts if part.kind is Calendar):
                wanted += keys_using(tenant.pk, blueprint, part.name)
            if membership.plan != blueprint.name:
                plans = filter(None, (membership.plan, blueprint.name))
                wanted += [listing_key(tenant, plan) for plan in plans]
    found = (call.read(wanted)[key] for key in wanted if key.sk not in blueprint.parts)
    call.read([key for each in found if isinstance(each, Trigger) for key in related(each)])


def read_members(call: Call, ids: list[str]) -> None:
    pks = (Address(call.address.scheduler, id).pk for id in ids)
    call.read(kind.key_for(pk) for pk in pks for kind in (Membership, Tenant))


def in_batches(call: Call, ids: list[str], blueprint: Blueprint) -> Iterator[str]:
    """Each id, once it has been read ahead for. A large plan's batches are small."""
    size = max(1, min(PAGE, 400 // (1 + len(blueprint.parts)), 2_000_000 // _size(blueprint)))
    for start in range(0, len(ids), size):
        read_ahead(call, some := ids[start : start + size], blueprint)
        yield from some


def _size(blueprint: Blueprint) -> int:
    return 1 + (blueprint.plan.size_bytes if blueprint.plan else 0)


class _Walk:
    def __init__(self, call: Call, rollout: Rollout) -> None:
        self.call, self.rollout, self.units = call, rollout, 0
        self._target = rollout.moving_to if rollout.moving else rollout.plan
        self._waiting: list[tuple[Call, Step]] = []

    @property
    def rest_until(self) -> datetime:
        """A message's delay is rounded up to whole seconds, which adds half of one."""
        return self.call.now + (self.units / UNITS_A_SECOND - 0.5) * SECOND

    def through(self, ids: list[str]) -> int:
        """Gives how many of them it reached."""
        call, searches, reached = self.call, Budget(share=10), 0
        read_members(call, ids)  # Before the plan: see `Membership`.
        try:
            blueprint = blueprint_of(call, self._target)
        except Unavailable:
            raise
        except (TickgateError, UnreadableError):
            blueprint = None  # Each tenant is told why.

        def has_time(_: str) -> bool:
            late = call.engine.clock.now() > call.now + LONGEST_PAGE
            return not (reached and (late or searches.spent or self.units >= UNITS_A_SECOND))

        for id in takewhile(has_time, in_batches(call, ids, blueprint or Blueprint(None))):
            self._visit(call.about(id), blueprint)
            reached += 1
        self._commit(self._waiting)
        return reached

    def _visit(self, call: Call, blueprint: Blueprint | None) -> None:
        """The membership is written even if nothing differs, so that whoever is applying an
        older plan to this tenant just now loses."""
        membership = call.items[Membership.key_for(call.pk)]
        if not (blueprint and isinstance(membership, Membership) and self._is_ours(membership)):
            return self._alone(call)
        try:
            enrol(call, moved := Draft(), membership, blueprint)
            step = Applier(call, membership, blueprint).apply()
        except Unavailable:
            raise
        except Exception:
            return self._alone(call)
        step.draft.absorb(self._while_it_lasts(moved))
        if sum(each.draft.fullness for _, each in self._waiting) + step.draft.fullness > 1:
            self._commit(self._waiting)
            self._waiting = []
        self.units += write_units(step.draft)
        return self._waiting.append((call, step))

    def _while_it_lasts(self, moved: Draft) -> Draft:
        """A worker that stalled must not move a tenant that joined after the move had ended."""
        if self.rollout.moving:
            moved.check(self.rollout.key, self.rollout)
        return moved

    def _is_ours(self, membership: Membership) -> bool:
        return membership.plan == self.rollout.plan

    def _commit(self, steps: list[tuple[Call, Step]]) -> None:
        """Tenants share a transaction. If it fails each is tried by itself, and then afresh."""
        joined, won = Draft.joined([step.draft for _, step in steps]), False
        with suppress(Throttled, Rejected):
            won = self.call.write(joined, wakes_for_emptied(self.call, joined))
        for call, step in steps:
            if won:
                tidy_after(call, step)
            if steps[1:] and not won:
                self.units += write_units(step.draft)
                self._commit([(call, step)])
            elif step.unfinished or not won:
                self._alone(call)

    def _alone(self, call: Call) -> None:
        """Nothing about one tenant stops the walk. Only a table that does not answer does."""
        with self._noting_refusal(call):
            self._mend_roster(call)
        with self._noting_refusal(call):
            try:
                self.units += catch_up(call)
            except Throttled as error:
                give_up(call, str(error))
            except (Unavailable, UnreadableError):
                raise
            except Exception as error:
                call.engine.telemetry.fault("plan.failed", call.pk, error, "it will be tried again")
                give_up(call, "something went wrong, and the cause has been logged")

    def _mend_roster(self, call: Call) -> None:
        """Move the tenant, or strike off one that damage or release 0.1.0 has left behind."""
        for _ in call.engine.tries(TRIES):
            call, draft = call.afresh(), Draft()
            if not ((membership := call.find(Membership)) and self._is_ours(membership)):
                strike_off(call, draft, self.rollout.plan)
                draft.check(Membership.key_for(call.pk), membership)
            elif self.rollout.moving:
                latest = call.read([self.rollout.key])[self.rollout.key]
                if not latest or latest.version != self.rollout.version:
                    return
                enrol(call, draft, membership, blueprint_of(call, self._target, "to"))
                self._while_it_lasts(draft.put(membership))
            if call.write(draft):
                return
        raise Unavailable("others are changing the same items", "contended")

    @contextmanager
    def _noting_refusal(self, call: Call) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise
        except (TickgateError, UnreadableError) as error:
            noted, id = self.rollout.failures, call.address.tenant
            if len(noted) < FAILURES_SHOWN and all(each.tenant != id for each in noted):
                noted.append(models.PlanFailure(tenant=id, error=str(error)))
