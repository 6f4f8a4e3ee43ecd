"""One round for one tenant: load, decide, commit in one transaction, and only then send.

Several tenants' rounds may share that transaction, and the messages that follow it.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from math import inf
from typing import NamedTuple

from tickgate.base import tokens
from tickgate.base.times import SECOND
from tickgate.engine.engine import Engine
from tickgate.engine.planning import flood
from tickgate.engine.queues import OutgoingMessage
from tickgate.engine.system import System
from tickgate.engine.together import commit_each
from tickgate.policy import audit, batching
from tickgate.policy.admission import LAST_TURN, Front
from tickgate.policy.asking import needs_wakes
from tickgate.policy.decide import Decision, RoundState, decide, is_due
from tickgate.policy.limits import Capacity
from tickgate.policy.lines import Line
from tickgate.policy.state import related
from tickgate.policy.timing import Gap
from tickgate.records import (
    Address,
    Booking,
    Draft,
    Key,
    Record,
    Run,
    Seat,
    Slot,
    Snapshot,
    Tenant,
    Trigger,
    Unreadable,
    Wait,
)
from tickgate.records.messages import Wake
from tickgate.store import Page

MOST_READ = 10
"""A round reads no more lines than this, and the runs of no more overdue slots."""


@dataclass
class Done:
    """Nothing is left that a wake, an executor or the tick will not bring up."""


@dataclass
class Retry:
    """Another writer got there first, and nothing was written."""

    wake: Wake


@dataclass
class Continue:
    """There is more to do, from the wake's time on."""

    wake: Wake


Outcome = Done | Retry | Continue


class Decided(NamedTuple):
    """A round that has only to commit."""

    wake: Wake
    state: RoundState
    decision: Decision

    @property
    def unread(self) -> list[str]:
        return self.wake.keys[len(self.state.woken) :]

    @property
    def left(self) -> list[str]:
        return [key.sk for key in self.decision.left] + self.unread


def begin(engine: Engine, wake: Wake, items: Snapshot) -> Decided | Outcome:
    """Load and decide. `items` may have been read ahead."""
    # The tenant is read first, so whatever is read later is at least as new as its version.
    keys = [Tenant.key_for(wake.pk), *flood.page_of(wake)]
    system, items = engine.system.survey(Address.of(wake.pk).scheduler, keys, into=items)
    tenant, now = items.find(Tenant, wake.pk), engine.clock.now()
    if tenant is None:
        return _discard_strays(engine, wake, items)
    # Clocks differ, so this may be wrong. A shared limit would then stand idle until the audit.
    answered_since = wake.asked_at and wake.asked_at < tenant.busy_at and not tenant.asked
    if tenant.deleting or answered_since:
        return Done()
    state = RoundState(now, tenant, items, system.catalogue, system.pause_over(tenant))
    if flood.belongs_to_another(wake, tenant, now):
        if sum(wake.loads) > flood.PAGE:
            return Continue(flood.back_off(wake, now))
    elif flood.needs_ranking(wake, state):
        wake = flood.rank(engine, wake, tenant, now)

    load(engine, wake, system, state)
    for item in state.items.values():
        if isinstance(item, Unreadable):
            _set_aside(engine, wake, f"{item.key.sk} cannot be read: {item.problem}")
    decided = Decided(wake, state, decide(state))
    if not decided.decision.draft:
        return _after_commit(engine, decided)
    flood.pace(decided.decision, wake, more_pages=bool(decided.left))
    return decided


def load(engine: Engine, wake: Wake, system: System, state: RoundState) -> None:
    """Fill in all that the decision may need."""
    tenant, items, now = state.tenant, state.items, state.now
    state.woken = flood.page_of(wake)
    state.outages = [system.last_outage(now)]
    if since := wake.failing_since:
        # The waits between its failures were an outage. Its time in a queue was only lateness.
        state.outages.append(Gap(since, min(now, since + (2**wake.failures - 1) * SECOND)))
    # A tenant leaves the tick's sight only with a ledger that is known to be empty.
    if tenant.entry and not (tenant.held_by and state.offers):
        _read_ledger(engine, state)
    overdue = [slot for slot in state.slots.values() if audit.overdue_at(slot) <= now]
    unstarted = {slot.name for slot in overdue if audit.may_be_queued(slot, now)}
    if unstarted and engine.queues.has_backlog(tenant.queue_url):
        state.queued_slots = unstarted
        overdue = [slot for slot in overdue if slot.name not in unstarted]
    if len(overdue) > MOST_READ:  # At random, so that none which cannot be mended hides another.
        overdue = tokens.chance.sample(overdue, MOST_READ)
    state.overdue_slots = [slot.name for slot in overdue]

    due = _read_due(engine, state)
    _read_related(engine, items, [*due, *overdue, tenant])
    if flood.belongs_to_another(wake, tenant, now):
        state.unread_priority = tenant.flood_priority
    elif wake.ranked and due and len(state.woken) < len(wake.keys):
        state.unread_priority = due[-1].priority
    _read_fronts(engine, state)


def _read_ledger(engine: Engine, state: RoundState) -> None:
    for slot in engine.store.each(Slot, state.tenant.pk):
        state.items[slot.key] = slot
        if isinstance(slot, Slot):
            state.slots[slot.name] = slot
        else:
            state.unreadable_slots.add(slot.key.name)
    if state.unreadable_slots:
        state.items.update({seat.key: seat for seat in engine.store.each(Seat, state.tenant.pk)})


def _read_due(engine: Engine, state: RoundState) -> list[Trigger | Run]:
    """What the wake names, with each booking standing for its triggers."""
    items = engine.store.read(state.woken, into=state.items)
    bookings = [
        b for key in state.woken if isinstance(b := items[key], Booking) and is_due(state, b)
    ]
    _read_related(engine, items, bookings, layers=1)
    named = (items[key] for key in {*state.woken, *(key for b in bookings for key in b.keys)})
    due = [item for item in named if isinstance(item, Trigger | Run) and is_due(state, item)]
    due.sort(key=lambda item: (-item.priority, item.entry and item.entry.at, item.key))
    state.due, state.bookings = [item.key for item in due], [each.key for each in bookings]
    return due


def _read_fronts(engine: Engine, state: RoundState) -> None:
    """Of the lines that come first, as many runs as the free slots could take, and a few more in
    case some cannot start."""
    capacity = Capacity(state)
    if capacity.closed():
        return
    lines = capacity.open_lines()
    # These are counted as having runs, but showed none: a read may have seen half of a transaction.
    in_doubt = [line for line in lines if state.tenant.heads.get(line) == LAST_TURN]
    for line in dict.fromkeys(lines[: min(capacity.free_slots, MOST_READ)] + in_doubt[:MOST_READ]):
        page = _first_page(engine, state, line)
        waits = [_readable(wait, state.now) for wait in page.items]
        sizes = (state.catalogue.batch_sizes.get(wait.job, 1) for wait in waits)
        slots = accumulate(1 / batching.longest_batch(size) for size in sizes)
        room = capacity.offered[Line.named(line).lane] or inf
        count = sum(needed <= min(capacity.free_slots + 2, room + 0.001) for needed in slots)
        end = page.next.partition("#")[2] if page.next else LAST_TURN
        state.fronts[line] = Front(waits[:count], waits[count].turn if waits[count:] else end)
    waits = [wait for front in state.fronts.values() for wait in front.waits]
    state.items.update({wait.key: wait for wait in waits})
    _read_related(engine, state.items, waits, layers=2)


def _first_page(engine: Engine, state: RoundState, line: str) -> Page[Wait | Unreadable]:
    tenant = state.tenant
    head = state.items.get(Wait.key_for(tenant.pk, f"{line}#{tenant.heads.get(line)}"))
    if state.offers and tenant.lines[line] == 1 and isinstance(head, Wait):
        return Page([head], None)  # A shared limit's round reads its tenants' heads together.
    return engine.store.page(Wait, tenant.pk, prefix=f"{line}#", limit=flood.PAGE)


def _readable(wait: Wait | Unreadable, now: datetime) -> Wait:
    """The name of a place in line says all that matters about it."""
    if isinstance(wait, Wait):
        return wait
    return Wait(pk=wait.key.pk, name=wait.key.name, version=wait.version, job="", since=now)


def _read_related(
    engine: Engine, items: Snapshot, records: Iterable[Record], layers: int = 4
) -> None:
    """One request a layer: what these records refer to, then what that refers to, and so on."""
    layer, seen = list(records), set[Key]()
    for _ in range(layers):
        keys = {key: None for record in layer for key in related(record) if key not in seen}
        seen.update(keys)
        engine.store.read(keys, into=items)
        layer = [item for key in keys if isinstance(item := items[key], Record)]


def commit(
    engine: Engine, rounds: list[Decided], outbox: list[OutgoingMessage]
) -> list[Outcome | Exception]:
    """Write the decisions and send their slots. Messages in no hurry are left in `outbox`."""
    outcomes: list[Outcome | Exception] = []
    committed: list[Decision] = []
    drafts = [decided.decision.draft for decided in rounds]
    for decided, written in zip(rounds, commit_each(engine, drafts, outbox), strict=True):
        if written is True:
            committed.append(decided.decision)
            outcomes.append(_after_commit(engine, decided))
        else:
            outcomes.append(written or _after_loss(engine, decided))
    send_slots(engine, committed)
    return outcomes


def send_slots(engine: Engine, decisions: list[Decision]) -> None:
    loads = (batching.load_of(d.after, slot) for d in decisions for slot in (*d.resent, *d.taken))
    engine.hint([OutgoingMessage(each, queue_url=url) for each, url in batching.pack(loads)])


def _after_commit(engine: Engine, decided: Decided) -> Outcome:
    wake, tenant, now = decided.wake, decided.decision.after.tenant, engine.clock.now()
    if left := decided.left:
        return Continue(_successor(wake, max(now, tenant.paced_until), left, tenant.paced_until))
    # An executor sends a wake only if it sees a line. One that finished just before this line
    # formed saw none, so the line is looked at once more.
    formed = needs_wakes(tenant) and not needs_wakes(decided.state.tenant)
    if formed or decided.decision.more:
        return Continue(Wake(pk=wake.pk, at=now, asked_at=now, ranked=wake.ranked))
    return Done()


def _after_loss(engine: Engine, decided: Decided) -> Outcome:
    wake, state, _ = decided
    retry = flood.after_loss(wake, state)
    if retry.stuck < flood.MAX_STUCK:
        return Retry(retry)
    if retry.stuck == flood.MAX_STUCK:  # It may be losing to a half-visible transaction.
        return Continue(retry.model_copy(update={"at": state.now + audit.VISIBLE}))
    _set_aside(engine, wake, f"{next(iter(wake.keys), 'the audit')} never commits")
    return Continue(_successor(wake, state.now, decided.unread)) if decided.unread else Done()


def _successor(wake: Wake, at: datetime, keys: list[str], pace: datetime | None = None) -> Wake:
    return Wake(pk=wake.pk, at=at, keys=keys, paced_until=pace, ranked=wake.ranked)


def _set_aside(engine: Engine, wake: Wake, problem: str) -> None:
    """Only reports it. The item stays as it is."""
    engine.telemetry.fault("item.set_aside", wake.pk, problem, "the tenant's other work goes on")


def _discard_strays(engine: Engine, wake: Wake, items: Snapshot) -> Done:
    """Items whose writer died between writing them and seeing that the tenant was gone."""
    draft = Draft()
    for key in flood.page_of(wake):
        if isinstance(item := items[key], Record):
            draft.delete(item)
    if draft:
        draft.check(Tenant.key_for(wake.pk), None)
        engine.commit(draft)
    return Done()
