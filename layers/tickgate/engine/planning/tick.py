"""Once a minute: find what is due soon, or overdue, and send its wakes."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from tickgate.base.times import END_OF_TIME, EPOCH, MINUTE, SECOND
from tickgate.engine import chores
from tickgate.engine.engine import Engine
from tickgate.engine.maintenance import resume, upgrade
from tickgate.engine.queues import TOLERANCE_S, OutgoingMessage
from tickgate.engine.system import HORIZON
from tickgate.engine.wakes import KEYS_PER_WAKE, wakes_for
from tickgate.errors import Unavailable
from tickgate.records import SYSTEM, Draft, Heartbeat, Key
from tickgate.records.messages import Maintenance, Sweep, Wake
from tickgate.records.record import DUE_SHARDS
from tickgate.records.tenant import QUEUES_AGENDA
from tickgate.store import Page

FEW = 100
"""The tick wakes a list of up to this many items itself, and leaves a longer one to sweeps."""
PAGE = 1000
"""At most 100 sends. An invocation may be handed ten sweeps, and has a minute for them all."""
RETRY = 10 * SECOND
QUEUES_A_MINUTE = 200
"""Checked after a deploy. It leaves the provisioner time for other chores."""
MAX_OVERDUE = 10 * KEYS_PER_WAKE
"""For each tenant: more than one partition can work off before the next tick."""
LEAD_S = 0.1
"""A wake that is sent this long before a whole second arrives just before its own."""
ALIGNING = 10 * SECOND
"""The longest that a tick goes on timing its sends."""


def tick(engine: Engine, restart: bool = False) -> None:
    """`restart` says that the queues have been lost, and with them all that was planned."""
    now = engine.clock.now()
    beat = engine.store.get(Heartbeat, SYSTEM)
    if beat is None:
        beat = Heartbeat(ticked_at=now, planned_until=now, up_since=now, upgrade_from=None)
        engine.commit(Draft().put(beat))
    elif restart or now - beat.ticked_at > HORIZON:
        beat = replace(beat, down_since=beat.ticked_at, up_since=now)
        beat.ticked_at = beat.planned_until = now
        engine.commit(Draft().put(beat))
    until, later = now + HORIZON, list[OutgoingMessage]()
    for shard in DUE_SHARDS:
        order = Sweep(agenda=shard, until=until, planned_until=beat.planned_until)
        page, read_at = _read(engine, order, FEW), engine.clock.now()
        messages = [OutgoingMessage(order)] if page.next else _messages(order, page, read_at)
        later += [each for each in messages if _can_be_aligned(each, read_at)]
        engine.queues.send(each for each in messages if not _can_be_aligned(each, read_at))
    _send_aligned(engine, later, now + ALIGNING)
    if beat.upgrade_from is not None:
        beat.upgraded_at = beat.upgraded_at if beat.upgrade_from else now
        beat.upgrade_from = upgrade.step(engine, beat.upgrade_from)
    # Only now, so that a tick that dies half way is made up for by the next.
    beat.ticked_at, beat.planned_until = now, until
    engine.commit(Draft().put(beat))
    engine.telemetry.count("Ticks")


def sweep(engine: Engine, order: Sweep) -> None:
    """Wake one page of one list, and leave the next page to whichever acquirer is free."""
    if order.agenda == QUEUES_AGENDA:
        _check_queues(engine, order)
        return
    if order.ended_pause and not (order.cursor or resume.is_due(engine, order.ended_pause)):
        return
    try:
        page = _read(engine, order, PAGE)
    except Unavailable:
        again_at = engine.clock.now() + RETRY
        if not order.until or order.until < again_at:
            raise
        # The queue would bring it back only after its wakes were due.
        engine.queues.send([OutgoingMessage(order, again_at)])
        return
    engine.queues.send(_messages(order, page, engine.clock.now()))
    if order.ended_pause and not order.cursor:
        resume.swept(engine, order.ended_pause, found_any=bool(page.items or page.next))


def _read(engine: Engine, order: Sweep, limit: int) -> Page[tuple[Key, datetime]]:
    return engine.store.agenda(
        order.agenda, since=EPOCH, until=order.until or END_OF_TIME, after=order.cursor, limit=limit
    )


def _messages(
    order: Sweep, page: Page[tuple[Key, datetime]], now: datetime
) -> list[OutgoingMessage]:
    """The sweep of the next page comes first, so that the two pages are sent side by side."""
    overdue, resent, due, late_chores = Counter(order.overdue), Counter(order.chores), [], []
    for key, at in page.items:
        if at > now and order.until:  # What a pause held is woken at once, to be refiled.
            if at > (order.planned_until or EPOCH):
                due.append((key, at))
        elif chores.is_chore(key):
            late_chores.append(key)
        else:
            overdue[key.pk] += 1
            if overdue[key.pk] <= MAX_OVERDUE:
                due.append((key, now))
    messages = [*wakes_for(due, now), *chores.rationed(late_chores, resent, now)]
    if page.next:
        backlogged = {pk: count for pk, count in overdue.items() if count >= PAGE // 10}
        rest = {"cursor": page.next, "overdue": backlogged, "chores": dict(resent)}
        messages.insert(0, OutgoingMessage(order.model_copy(update=rest)))
    return messages


def _check_queues(engine: Engine, order: Sweep) -> None:
    page, now = _read(engine, order, QUEUES_A_MINUTE), engine.clock.now()
    gap = MINUTE / QUEUES_A_MINUTE
    checks: list[Maintenance | Sweep] = [
        Maintenance(pk=key.pk, reconcile=True) for key, _ in page.items
    ]
    if page.next:
        checks.append(order.model_copy(update={"cursor": page.next}))
    engine.queues.send(OutgoingMessage(each, now + n * gap) for n, each in enumerate(checks))


def _can_be_aligned(outgoing: OutgoingMessage, now: datetime) -> bool:
    """A wake for a whole second, and so far off that holding it back cannot make it late."""
    wake = outgoing.message
    return isinstance(wake, Wake) and not wake.at.microsecond and wake.at > now + 6 * ALIGNING


def _send_aligned(engine: Engine, wakes: list[OutgoingMessage], deadline: datetime) -> None:
    """A delay is whole seconds, so an acquirer waits out the rest of the second in which its wake
    was sent. The tick waits in their place, if there are several."""
    for start in range(0, len(wakes), 10):
        now = engine.clock.now()
        past_s = now.microsecond / 1e6
        if wakes[start + 1 :] and now < deadline and TOLERANCE_S < past_s < 1 - LEAD_S:
            engine.clock.sleep((1 - LEAD_S - past_s) * SECOND)
        engine.queues.send(wakes[start : start + 10])
