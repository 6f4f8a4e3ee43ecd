"""What a tenant has room for: its concurrency, its rate, its claims, and what it is offered."""

from collections import Counter
from datetime import datetime

from tickgate.models import JobSpec
from tickgate.models.runs import Reason
from tickgate.policy.lines import Claim, Line, key_value
from tickgate.policy.rates import Window
from tickgate.policy.state import TenantState
from tickgate.records import Job, Run, Slot, Tenant

SPARE_LINES = 32
"""Every line is listed in the tenant's item. Past this many, a key gets one only if it must."""


class Capacity:
    """Follows the state's slots, as long as new ones are added through `occupy`."""

    def __init__(self, state: TenantState) -> None:
        self._state, self._limits = state, state.tenant.spec.limits
        self._edition = f"{state.catalogue.revision}.{state.tenant.regrouped}"
        self._held = Counter(self._renamed(n) for slot in state.slots.values() for n in slot.groups)
        self.offered = Counter({lane: offer.slots for lane, offer in state.offers.items()})
        """By lane, how many more slots its shared limits will allow."""

    def _renamed(self, claim: str) -> str:
        """A slot may be from before its job was renamed."""
        scope, subject, value = Line(claim).parts
        new = self._state.catalogue.aliases.get(subject)
        stored = self._state.items.get(Job.key_for(self._state.tenant.pk, subject))
        if scope == "group" or not new or stored:
            return claim
        return Claim("key" if value else "job", new, None, value).name

    def occupy(self, slot: Slot) -> None:
        self._state.slots[slot.name] = slot
        self._held.update(slot.groups)
        self.offered[slot.lane] -= 1
        if self._limits.rate:
            self._state.tenant.starting.append(slot.name)

    @property
    def free_slots(self) -> int:
        """Slots above a lowered limit count too."""
        state = self._state
        return self._limits.concurrency - len(state.slots) - len(state.unreadable_slots)

    @property
    def room(self) -> int:
        """How many slots both its concurrency and its rate would allow."""
        window = window_of(self._state.tenant)
        return min(self.free_slots, window.room(self._state.now)) if window else self.free_slots

    def closed(self) -> Reason | None:
        """Why no run at all can have a slot now."""
        state = self._state
        if state.pause:
            return "paused"
        if self.free_slots <= 0 or state.now < state.tenant.rest_until:
            return "concurrency_limit"
        return "rate_limit" if self.room <= 0 else None

    def opens_at(self) -> datetime | None:
        """When a run can have a slot with no help from a finishing run or a change of settings."""
        state = self._state
        if state.pause or self.free_slots <= 0:
            return None
        at, window = max(state.now, state.tenant.rest_until), window_of(state.tenant)
        return window.opens_at(at) if window else at

    def claims(self, run: Run, job: JobSpec) -> list[Claim]:
        claims = [self._own(run.job, job)]
        if job.concurrency_by:
            claims.append(self._own(run.job, job, key_value(run, job)))
        return [*claims, self._group(job.group)] if job.group else claims

    def _own(self, name: str, job: JobSpec | None, value: str = "") -> Claim:
        """An alias counts against its job's present name, unless a stored job hides it."""
        new = self._state.catalogue.aliases.get(name)
        limit = job.concurrency if job and bool(job.concurrency_by) == bool(value) else None
        claim = Claim("key" if value else "job", name, limit, value)
        if new and self._state.items[Job.key_for(self._state.tenant.pk, name)] is None:
            return claim._replace(subject=new, alias=name)
        return claim

    def _group(self, name: str) -> Claim:
        return Claim("group", name, self._limits.groups.get(name))

    def is_full(self, claim: Claim) -> bool:
        """A slot that cannot be read may hold any claim."""
        held = self._held[claim.name] + len(self._state.unreadable_slots)
        return claim.limit is not None and held >= claim.limit

    def is_offered(self, lane: str) -> bool:
        return not lane or self.offered[lane] > 0

    def line_for(self, claim: Claim | None, lane: str) -> str:
        """A job's own line needs no edition, since the job's present limit is what closes it."""
        lasting = not lane and (claim is None or claim.scope == "job")
        return Line(claim.line if claim else "", lane, "" if lasting else self._edition).name

    def can_spare_line(self, claim: Claim, lane: str) -> bool:
        """Beyond the spare ones, a key's line forms only when its run is the very next, and so is
        served before any that are behind it. That keeps them to about one for each slot."""
        lines = self._state.tenant.lines
        exists = self.line_for(claim, lane) in lines
        return len(lines) < SPARE_LINES + exists * self._limits.concurrency

    def is_open(self, name: str) -> bool:
        """False if every run in the line is known to wait for a full claim or a shared limit."""
        line = Line.named(name)
        return self._is_outdated(line) or (self.is_offered(line.lane) and self._has_room(line))

    def _is_outdated(self, line: Line) -> bool:
        needs_edition = bool(line.edition) or line.claim.startswith("group:")
        return needs_edition and line.edition != self._edition

    def _has_room(self, line: Line) -> bool:
        scope, subject, value = line.parts
        if scope == "group":
            return not self.is_full(self._group(subject))
        return not (scope and self.is_full(self._own(subject, self._state.job(subject), value)))

    def open_lines(self) -> list[str]:
        """The one whose first run has the earliest turn comes first."""
        tenant = self._state.tenant
        return sorted(filter(self.is_open, tenant.lines), key=lambda n: tenant.heads.get(n, ""))

    def wanted_lanes(self) -> dict[str, str]:
        """Those with a run that none of the tenant's claims holds, and the earliest such turn."""
        tenant, heads = self._state.tenant, dict[str, str]()
        for name in tenant.lines:
            line, head = Line.named(name), tenant.heads.get(name, "")
            if line.lane and not self._is_outdated(line) and self._has_room(line):
                heads[line.lane] = min(head, heads.get(line.lane, head))
        return heads

    def is_lane(self, name: str, lane: str) -> bool:
        line = Line.named(name)
        return line.lane == lane and not self._is_outdated(line)

    def is_kept_from(self, turn: str) -> bool:
        """Whether the last slot is being left for an earlier run that needs a shared limit."""
        if self._state.now >= self._state.tenant.room_kept_until or self.room > 1:
            return False
        return any(first < turn for first in self.wanted_lanes().values())

    def unasked_lanes(self) -> list[str]:
        return [lane for lane in self.wanted_lanes() if not self._state.tenant.asked.get(lane)]


def window_of(tenant: Tenant) -> Window | None:
    rate = tenant.spec.limits.rate
    return Window(rate, tenant.starts, len(tenant.starting)) if rate else None


def count_launch(tenant: Tenant, slot_name: str, at: datetime, now: datetime) -> None:
    """Move a slot from those that are starting into the rate window."""
    tenant.starting.remove(slot_name)
    if window := window_of(tenant):
        tenant.starts = window.with_start(at, now)
