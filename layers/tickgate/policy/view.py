"""One tenant as a round sees it."""

from dataclasses import dataclass, field
from datetime import datetime

from tickgate.models import Declaration, JobSpec, Pause, Stamp
from tickgate.models.runs import Reason
from tickgate.models.targets import PythonTarget
from tickgate.policy import lifecycle
from tickgate.policy.allow import objection_to_use
from tickgate.records import Draft, Job, Run, Slot, Snapshot, Tenant, Trigger, Wait
from tickgate.records.draft import R


@dataclass
class Catalogue:
    """What the deployment's code declares, and what has been seen of it."""

    declared: dict[str, Declaration]
    batch_sizes: dict[str, int]

    def resolve(self, name: str, stored: Job | None) -> JobSpec | None:
        """A stored job hides a declared one. None if the code behind either is gone."""
        if stored:
            code = self.code_behind(name, stored.spec)
            return stored.spec if code is None or code in self.declared else None
        return self.declared[name].spec if name in self.declared else None

    def batch_size(self, name: str, spec: JobSpec) -> int:
        return self.batch_sizes.get(self.code_behind(name, spec) or "", 1)

    @staticmethod
    def code_behind(name: str, spec: JobSpec) -> str | None:
        return (spec.target.job or name) if isinstance(spec.target, PythonTarget) else None


def open_runs(items: Snapshot, draft: Draft, trigger: Trigger) -> list[Run]:
    """Its unfinished runs. One that is neither an item nor in its slot has expired, unless this
    is half of a transaction, so the commit checks both places."""
    runs = {name: items.find(Run, trigger.pk, name) for name in trigger.open_runs}
    for name in (name for name, run in runs.items() if run is None):
        draft.check(Run.key_for(trigger.pk, name), None)
        if trigger.carrier:
            key = Slot.key_for(trigger.pk, trigger.carrier)
            slot = items.find(Slot, trigger.pk, trigger.carrier) if key in items else None
            draft.check(key, slot.version if slot else None)
    return [run for run in runs.values() if run and not run.finished]


@dataclass
class View:
    now: datetime
    tenant: Tenant
    items: Snapshot
    catalogue: Catalogue
    pause: Pause | None
    """The pause, of the tenant or from above, that is in force."""
    slots: dict[str, Slot] = field(default_factory=dict)
    draft: Draft = field(default_factory=Draft)
    ready: dict[str, Run] = field(default_factory=dict)
    """Runs that came due in this round. Each ends it with a slot or a place in line."""
    to_send: list[Slot] = field(default_factory=list)

    def make_ready(self, run: Run) -> None:
        self.ready[run.name] = run
        self.draft.put(run)

    def has_room(self, actions: int) -> bool:
        return self.draft.has_room(len(self.ready) + actions)

    def find(self, kind: type[R], name: str) -> R | None:
        return self.items.find(kind, self.tenant.pk, name)

    def job(self, name: str) -> JobSpec | None:
        return self.catalogue.resolve(name, self.find(Job, name))

    def trigger_of(self, run: Run) -> Trigger | None:
        """None for a run whose trigger is gone, even if another has taken its name."""
        trigger = self.find(Trigger, run.trigger) if run.trigger else None
        return trigger if trigger and trigger.incarnation == run.incarnation else None

    def orphaned(self, run: Run) -> bool:
        """A recovery or a retry is cancelled with its trigger too: it has not started."""
        return run.incarnation is not None and self.trigger_of(run) is None

    def forbidden(self, run: Run) -> bool:
        """A tenant key asked for it, and `allow` has been narrowed since."""
        trigger = self.trigger_of(run)
        author = run.requested or (trigger.changed if trigger else None)
        if author is None or author.admin:
            return False
        return bool(objection_to_use(self.tenant.spec.allow, run.job, self.find(Job, run.job)))

    def trigger_pause(self, run: Run) -> Pause | None:
        """Runs that were asked for by hand pass their trigger's pause."""
        trigger = self.trigger_of(run) if run.origin == "schedule" else None
        return trigger.pause if trigger else None

    def cancel(self, run: Run, reason: Reason, by: Stamp | None) -> bool:
        """False if the run's slot is not in view: that is half of a transaction."""
        slot = self.slots.get(run.slot or "")
        if run.state == "reserved" and not (slot and slot.holds(run)):
            return False
        wait = self.find(Wait, run.wait) if run.wait else None
        lifecycle.cancel(
            self.draft, run, reason, by, self.now, tenant=self.tenant, wait=wait, slot=slot
        )
        self.ready.pop(run.name, None)
        if slot and not slot.runs:
            del self.slots[slot.name]
        return True
