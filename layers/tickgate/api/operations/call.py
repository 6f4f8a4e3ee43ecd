"""One try at one request: who asks, about which tenant, and what has been read so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from tickgate.api.operations import access
from tickgate.api.operations.access import Principal
from tickgate.api.operations.pacing import Pace
from tickgate.base.validation import suggestion
from tickgate.engine.engine import Engine
from tickgate.engine.queues import OutgoingMessage
from tickgate.engine.system import System
from tickgate.errors import Conflict, Invalid, NotFound, PreconditionFailed
from tickgate.jobs.loading import not_included
from tickgate.models import DeclaredJob, JobSpec, Stamp
from tickgate.policy.audit import FRESH
from tickgate.policy.state import Catalogue, TenantState
from tickgate.records import (
    Address,
    Count,
    Draft,
    Job,
    Key,
    Revision,
    Run,
    Scheduler,
    Slot,
    Snapshot,
    Tenant,
    Unreadable,
)
from tickgate.records.draft import ANY_VERSION, R

INTAKE = "intake"
"""Names the count behind the backlog quota."""


class LostRace(Exception):
    """The request is tried again from the start, on fresh reads."""


@dataclass
class Call:
    engine: Engine
    who: Principal
    address: Address
    headers: Mapping[str, str]
    # These two are the same on every try, so that one can recognize what another wrote.
    request_id: str
    received_at: datetime
    tried_before: bool = False
    status: int | None = None
    incarnation: str | None = None
    """Of the tenant that the request began with. It never goes on with a later one of that id."""
    pace: Pace | None = None

    def __post_init__(self) -> None:
        self.store, self.pk, self.now = self.engine.store, self.address.pk, self.engine.clock.now()
        self.incarnation = self.incarnation or self.who.incarnation
        self.stamp = Stamp(key=self.who.id, admin=self.who.admin, at=self.received_at)

    def afresh(self) -> "Call":
        """The same request, with nothing read yet."""
        return replace(self, tried_before=True, status=None)

    def about(self, tenant: str) -> "Call":
        """The same request and reads, for one of the scheduler's tenants."""
        other = replace(self, address=self.address._replace(tenant=tenant), incarnation=None)
        other._survey = self._survey
        return other

    @cached_property
    def _survey(self) -> tuple[System, Snapshot]:
        keys = [Tenant.key_for(self.pk)] if self.address.tenant else []
        return self.engine.system.survey(self.address.scheduler, keys, fresh=not keys)

    @property
    def system(self) -> System:
        return self._survey[0]

    @property
    def items(self) -> Snapshot:
        return self._survey[1]

    @property
    def scheduler(self) -> Scheduler:
        if self.system.scheduler is None:
            detail = f"there is no scheduler {self.address.scheduler!r}"
            raise NotFound(detail, "scheduler_not_found")
        return self.system.scheduler

    @property
    def tenant(self) -> Tenant:
        tenant = self.items.find(Tenant, self.pk)
        if tenant is None:
            detail = f"scheduler {self.scheduler.name!r} has no tenant {self.address.tenant!r}"
            raise NotFound(f"{detail}; onboard it first", "tenant_not_found")
        self.incarnation = self.incarnation or tenant.incarnation
        if tenant.incarnation != self.incarnation:
            raise being_deleted(self.address)
        return tenant

    @cached_property
    def state(self) -> TenantState:
        tenant = self.tenant
        return TenantState(
            self.now, tenant, self.items, self.system.catalogue, self.system.pause_over(tenant)
        )

    def read(self, keys: Iterable[Key]) -> Snapshot:
        return self.store.read(keys, into=self.items)

    def find(self, kind: type[R], name: str = "") -> R | None:
        return self.read([kind.key_for(self.pk, name)]).find(kind, self.pk, name)

    def get(self, kind: type[R], name: str) -> R:
        if (found := self.find(kind, name)) is None:
            what = kind.KIND.lower()
            raise NotFound(
                f"tenant {self.address.tenant!r} has no {what} {name!r}", f"{what}_not_found"
            )
        return found

    def stored(self, kind: type[R], name: str, pk: str | None = None) -> R | Unreadable | None:
        """An admin can replace or delete a damaged definition, but not one from a newer release.

        `pk` is for one that is the scheduler's, and not a tenant's.
        """
        found = self.read([key := kind.key_for(pk or self.pk, name)])[key]
        if isinstance(found, Unreadable) and self.who.admin and not found.newer:
            return found
        return self.items.find(kind, key.pk, name)

    @cached_property
    def ledger(self) -> dict[str, Slot]:
        slots = self.store.each(Slot, self.pk) if self.tenant.entry else ()
        return {slot.name: slot for slot in slots if isinstance(slot, Slot)}

    def runs(self, names: Iterable[str]) -> list[Run]:
        """Those that exist and can be read."""
        items = self.read(keys := [Run.key_for(self.pk, name) for name in names])
        return [run for key in keys if isinstance(run := items[key], Run)]

    @cached_property
    def fresh_catalogue(self) -> Catalogue:
        """A deploy may have added or changed a job within the last second."""
        system, _ = self.engine.system.survey(self.address.scheduler, fresh=True)
        self._survey = system, self.items
        return system.catalogue

    def resolve(self, name: str, stored: Job | None) -> JobSpec | None:
        return self.system.catalogue.resolve(name, stored) or self.fresh_catalogue.resolve(
            name, stored
        )

    def job(self, name: str, data: Mapping[str, object]) -> JobSpec:
        """The job, if it exists, this key may use it, and its function takes this data."""
        stored = self.find(Job, name)
        access.may_use(self.who, self.tenant.spec.allow, name, stored, self.system.catalogue)
        if (job := self.resolve(name, stored)) is None:
            hint = self.hint_about(name) if not stored else ""
            detail = f"job: expected one declared in code or stored for this tenant, got {name!r}"
            raise Invalid(detail + hint, "unknown_job")
        doubted = self.objection(name, job, data) and self.fresh_catalogue
        if problem := doubted and self.objection(name, job, data):
            raise Invalid(problem)
        return job

    def declared(self, name: str | None) -> DeclaredJob | None:
        return self.engine.described.job(self.system.catalogue, name)

    def objection(self, name: str, job: JobSpec, data: Mapping[str, object]) -> str | None:
        """What the job's function, if it has one, would have against this data."""
        declared = self.declared(Catalogue.code_behind(name, job))
        return declared.objection_to(name, job.data | dict(data)) if declared else None

    def hint_about(self, unknown_job: str) -> str:
        """A tail for an error message. Tenants' keys learn nothing of the code."""
        catalogue = self.system.catalogue
        if not self.who.admin:
            return ""
        module = self.engine.described.left_out(catalogue).get(unknown_job)
        if module:
            return f"; {not_included(unknown_job, module)}"
        return suggestion(unknown_job, catalogue.declared)

    def seconds_since(self, instant: datetime) -> float:
        return round(max(0, (self.now - instant).total_seconds()), 3)

    def check_preconditions(self, etag: str | None) -> None:
        """`etag` is None where the resource does not exist."""
        for header, wanted in (("If-Match", True), ("If-None-Match", False)):
            if (value := self.headers.get(header.lower())) is not None:
                tags = {tag.strip().removeprefix("W/").strip('"') for tag in value.split(",")}
                if bool(etag and tags & {"*", etag}) != wanted:
                    state = f"its etag is {etag}" if etag else "it does not exist"
                    raise PreconditionFailed(f"{header} is not met: {state}")

    def rely_on_tenant(self, draft: Draft) -> None:
        """Commit only if the tenant is still there, and in the same zone."""
        tenant, seen = self.tenant, self.read([key := Revision.key_for(self.pk)])[key]
        if isinstance(seen, Revision) and seen.of == tenant.revision:
            draft.check(key, seen)
        else:  # Release 0.1.0 wrote the tenant.
            draft.put(revision_of(tenant)).check(tenant.key, tenant)

    def note_priority(self, draft: Draft, priority: int) -> None:
        """Only the rounds of a tenant that uses priorities pay for putting its work in order."""
        if priority and not self.tenant.uses_priorities:
            self.tenant.uses_priorities = True
            draft.put(self.tenant)

    def pace_writes(self) -> None:
        """For a request that writes much: it takes its time, and waits out throttling."""
        self.pace = self.pace or Pace(self.engine.clock, self.received_at)

    def write(self, draft: Draft, then: Iterable[OutgoingMessage] = ()) -> bool:
        """False if another writer got there first."""
        commit = partial(self.engine.commit, draft, then)
        return self.pace.send(draft, commit) if self.pace else commit()

    def commit(self, draft: Draft, then: Iterable[OutgoingMessage] = ()) -> None:
        creates = any(record.version is None for record in draft.puts.values())
        if not self.write(draft, then):
            raise LostRace
        vouchers = {Tenant.key_for(self.pk), Revision.key_for(self.pk)}
        if creates and self.address.tenant and vouchers.isdisjoint([*draft.puts, *draft.checks]):
            self._undo_if_deleted(draft)

    def _undo_if_deleted(self, draft: Draft) -> None:
        """The eraser may have gone by already. `rely_on_tenant` would close this too, but would
        make a tenant's enqueues conflict with each other. Instead a run names its tenant's
        incarnation, so that it never runs for a later one even if this undoing is lost."""
        tenant = self.store.get(Tenant, self.pk)
        if tenant is None or tenant.deleting or tenant.incarnation != self.incarnation:
            undo = Draft(deletes={key: record.version for key, record in draft.puts.items()})
            undo.discard(Count.key_for(self.pk, INTAKE))
            self.engine.commit(undo)
            raise being_deleted(self.address)

    def outwait_executors(self) -> None:
        """After a pause or a cancellation: return once no executor can act on an earlier read."""
        if self.store.page(Slot, self.pk, limit=1).items:
            self.engine.clock.sleep(FRESH)


def revision_of(tenant: Tenant) -> Revision:
    """Write it with the tenant, or with a check of the tenant."""
    return Revision(pk=tenant.pk, of=tenant.revision, version=ANY_VERSION)


def being_deleted(address: Address) -> Conflict:
    return Conflict(f"tenant {address.tenant!r} is being deleted", "tenant_deleting")
