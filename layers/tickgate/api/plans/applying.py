"""One transaction's worth of bringing a tenant in line with its plan.

Each part goes through the code of an ordinary edit, under the plan's own stamp.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tickgate.api.operations import calendars, jobs
from tickgate.api.operations.call import Call
from tickgate.api.operations.membership import Definition, is_attached
from tickgate.api.operations.tenants import store_settings
from tickgate.api.operations.unscheduling import unschedule
from tickgate.api.operations.upsert import keys_for, upsert
from tickgate.api.plans.blueprint import Blueprint, Part, digest_of
from tickgate.base.times import HOUR, MINUTE, SECOND
from tickgate.engine.maintenance import replan
from tickgate.errors import Conflict, TickgateError, Unavailable
from tickgate.models import TenantSpec
from tickgate.records import (
    Calendar,
    Count,
    Draft,
    Job,
    Key,
    Membership,
    Tally,
    Tenant,
    Trigger,
    UnreadableError,
)

HANDOVER = 10 * SECOND
"""If whoever began on a tenant has not finished by then, the provisioner goes on."""
FULL_ENOUGH = 0.4
"""Of a transaction. One more part fits, even a deleted trigger with all of its open runs."""
REPLANNED_AT_ONCE = 10


@dataclass
class Step:
    draft: Draft = field(default_factory=Draft)
    changed: bool = False
    detached: bool = False
    """The tenant keeps its own version of a part that changed."""
    errors: list[str] = field(default_factory=list)
    unfinished: bool = False
    removed: list[Trigger] = field(default_factory=list)


def keys_to_apply(pk: str, parts: list[Part]) -> Iterator[Key]:
    for part in parts:
        yield part.key(pk)
        if part.kind is Trigger and part.spec:
            yield from keys_for(pk, part.name, part.spec)
        elif part.kind is Calendar:
            yield calendars.users_key(pk, part.name)


def note_errors(call: Call, membership: Membership, errors: list[str]) -> None:
    """A tenant that fails is tried again, after as long as it has been failing."""
    if errors:
        since = membership.failing_since = membership.failing_since or call.now
        membership.error = errors[0][:500]
        membership.look_at = call.now + min(max(call.now - since, MINUTE), HOUR)
    else:
        membership.error = membership.failing_since = membership.look_at = None


class Applier:
    """It changes the call's records as it goes, so that each part sees those before it."""

    def __init__(self, call: Call, membership: Membership, blueprint: Blueprint) -> None:
        self.call, self.membership, self.blueprint = call, membership, blueprint
        self.step, self._edited_calendars = Step(), list[Calendar]()

    def apply(self, reset: Part | None = None, whole: bool = False) -> Step:
        """`reset` is taken from the plan whatever the tenant has, and raises if it is refused.

        A step that is `whole` may be too large to commit.
        """
        call, membership, step = self.call, self.membership, self.step
        parts = [part for part in self.blueprint.differences(membership) if part != reset]
        call.read(keys_to_apply(call.pk, parts))
        self._take_settings()
        if reset:
            self._take(reset, by_force=True)
        for part in parts:
            if step.draft.fullness > FULL_ENOUGH and not whole:
                step.unfinished = True
                break
            if step.errors and part.spec is None and part.kind is not Trigger:
                continue  # A trigger that could not be edited may still need it.
            try:
                self._take(part)
            except Unavailable:
                raise
            except (TickgateError, UnreadableError) as error:
                step.errors.append(f"{part.field}.{part.name}: {error}")
        for calendar in self._edited_calendars:
            self._replan_users(calendar)
        if step.unfinished:
            membership.look_at = call.now + HANDOVER
        else:
            note_errors(call, membership, step.errors)
        step.draft.put(membership)
        return step

    def _take_settings(self) -> None:
        call, membership, tenant = self.call, self.membership, self.call.tenant
        if not (membership.plan or membership.applied.get(Tenant.KIND)):
            return
        spec = settings_in_force(call, membership, self.blueprint)
        if membership.applied.get(Tenant.KIND) != digest_of(spec):
            self.step.draft.check(tenant.key, tenant)
            if tenant.spec != spec:
                store_settings(call, self.step.draft, spec.inheriting_unknown(tenant.spec))
                self.step.changed = True
        note_settings(membership, spec)

    def _take(self, part: Part, by_force: bool = False) -> None:
        call, applied, key = self.call, self.membership.applied, part.key(self.call.pk)
        if by_force:
            call.stored(part.kind, part.name)
        old = None if by_force else call.find(part.kind, part.name)
        assert isinstance(old, Definition | None)
        if old and not is_attached(old) and not self._adopts(part, old):
            self.step.detached = True
        elif part.spec:
            self._write(part)
        elif old:
            self._remove(old)
        # The read may have shown half of an edit, and this is the last look at it.
        self.step.draft.check(key, call.items[key])
        if part.digest:
            applied[key.sk] = part.digest
        else:
            del applied[key.sk]

    def _adopts(self, part: Part, old: Definition) -> bool:
        """What the tenant had before the plan named it becomes the plan's, if it is the same."""
        if not part.spec:
            return False
        if isinstance(old, Job) and not old.changed.admin:
            raise Conflict("a tenant key wrote a job of that name; reset it, or delete it")
        spec = part.spec.model_copy(update={"paused": False}) if part.kind is Trigger else part.spec
        return old.key.sk not in self.membership.applied and old.spec.same_as(spec)

    def _write(self, part: Part) -> None:
        call, draft = self.call, Draft()
        old, new = call.items[key := part.key(call.pk)], None
        if isinstance(old, Definition) and old.spec.same_as(part.spec) and part.kind is not Trigger:
            new = old
        elif part.kind is Job:
            new = jobs.store_job(call, draft, part.name, part.spec)
        elif part.kind is Calendar:
            new = calendars.store_calendar(call, draft, part.name, part.spec)
            self._edited_calendars += [new] if old else []
        else:
            new = self._write_trigger(draft, part, is_new=old is None)
        if not is_attached(new):
            draft.put(new := replace(new, changed=call.stamp))
        call.items[key] = new
        self.step.changed |= key in draft.puts
        self.step.draft.absorb(draft)

    def _write_trigger(self, draft: Draft, part: Part, is_new: bool) -> Trigger:
        call, spec = self.call, part.spec
        job = Job.key_for(call.pk, spec.job).sk
        if job in self.blueprint.parts and job not in self.membership.applied:
            raise Conflict(f"job: the tenant lacks the plan's {spec.job!r}")
        # After its start, only the tenant's own pause and resume say whether it is paused.
        spec = spec.model_copy(update={"paused": spec.paused and is_new})
        created = self.step.draft.tallies.get(Count.key_for(call.pk), Tally(0)).by
        return upsert(call, draft, part.name, spec, created)[0]

    def _remove(self, old: Definition) -> None:
        call, draft = self.call, self.step.draft
        if isinstance(old, Trigger):
            unschedule(call, draft, old)
            self.step.removed.append(old)
        elif isinstance(old, Job):
            jobs.remove_job(call, draft, old)
        elif calendars.objection_to_deleting(call, draft, old):
            return  # It stays, for the tenant's own triggers that use it.
        else:
            draft.delete(old)
        self.step.changed = True

    def _replan_users(self, calendar: Calendar) -> None:
        """Where only the plan's triggers use it, that spares each tenant a walk through all."""
        call, draft = self.call, self.step.draft
        keys = keys_using(call.pk, self.blueprint, calendar.name)
        users = [
            trigger
            for trigger in map(call.read(keys).get, keys)
            if isinstance(trigger, Trigger) and trigger.spec.calendar == calendar.name
        ]
        few = len(users) <= REPLANNED_AT_ONCE and len(self._edited_calendars) == 1
        if few and calendars.count_users(call, draft, calendar) == len(users):
            zone = call.tenant.spec.timezone
            draft.put(*(replan.revised(each, zone, call.items, call.now) for each in users))
        else:
            replan.request(call.engine, draft, call.pk, call.items)


def keys_using(pk: str, blueprint: Blueprint, calendar: str) -> list[Key]:
    triggers = blueprint.spec.triggers.items()
    return [Trigger.key_for(pk, name) for name, spec in triggers if spec.calendar == calendar]


def settings_in_force(call: Call, membership: Membership, blueprint: Blueprint) -> TenantSpec:
    spec = blueprint.settings_under(membership.overrides)
    return spec.model_copy(update={"queue": "pooled"}) if call.scheduler.transient else spec


def note_settings(membership: Membership, spec: TenantSpec) -> None:
    membership.applied.pop(Tenant.KIND, None)
    if membership.plan:
        membership.applied[Tenant.KIND] = digest_of(spec)
