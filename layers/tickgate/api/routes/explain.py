"""Why a trigger did or did not run at some instant."""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from typing import Any

from tickgate import models
from tickgate.api.http.routing import TRIGGER, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call
from tickgate.api.operations.presenting import present_runs
from tickgate.api.operations.refusing import scheduling
from tickgate.base.times import format_instant
from tickgate.models.fields import Name, QueryInstant
from tickgate.policy.timing import at_or_after, timetable_of
from tickgate.records import HISTORY, SYSTEM, Calendar, Change, Run, Trigger
from tickgate.records.work import history_of, sortable
from tickgate.schedules.budget import Budget

NEARBY = 25

_WHY_WAITING: dict[Any, tuple[Any, str]] = {
    "concurrency_limit": ("limit", "It is waiting for one of the tenant's slots."),
    "group_limit": (
        "limit",
        "It is waiting for room in its group, or under its job's concurrency.",
    ),
    "rate_limit": ("limit", "It is waiting for the tenant's rate limit."),
    "overlap": ("overlap", "It is waiting for the trigger's previous run to finish."),
    "job_missing": ("job_missing", "It is waiting because its job does not exist."),
    "not_allowed": ("not_allowed", "It is waiting because `allow` no longer lists its job."),
}


@route("GET", f"{TRIGGER}/explain", Need.VIEWER, durable=True)
def explain(call: Call, name: Name, at: QueryInstant | None = None) -> models.Explanation:
    """Without `at`, explains the latest occurrence, even one that a calendar excluded."""
    trigger = call.get(Trigger, name)
    with scheduling():
        return Inquiry(call, trigger, at or _latest(trigger, call.now)).answer()


def _latest(trigger: Trigger, now: datetime) -> datetime:
    timetable = timetable_of(trigger, None)
    first = timetable.only or timetable.next_after(trigger.last_at or trigger.created_at)
    if first and first <= now:
        return timetable.span(first, now).last
    return trigger.last_at or first or now


class Inquiry:
    def __init__(self, call: Call, trigger: Trigger, at: datetime) -> None:
        self.call, self.trigger, self.at = call, trigger, at

    def _say(
        self, cause: Any, detail: str, run: Run | None = None, by: models.Stamp | None = None
    ) -> models.Explanation:
        shown = present_runs(self.call, [run])[0] if run else None
        return models.Explanation(at=self.at, cause=cause, detail=detail, run=shown, by=by)

    def answer(self) -> models.Explanation:
        trigger, at, runs = self.trigger, self.at, self._nearby_runs()
        own = [
            run for run in runs if at in (run.scheduled_for, trigger.jittered(run.scheduled_for))
        ]
        if own:
            return self._about(min(own, key=lambda run: run.state == "skipped"))
        edits = [change for change in self._changes(trigger.pk, trigger.name) if change.before]
        spec = edits[0].before if edits else trigger.spec
        if at < trigger.created_at:
            when = format_instant(trigger.created_at)
            return self._say("not_scheduled", f"The trigger was created later, at {when}.")
        if not self._is_occurrence(spec):
            return self._not_scheduled(spec)
        name = spec and spec.calendar
        calendar = self.call.find(Calendar, name) if name else None
        if calendar and not self._is_occurrence(spec, calendar):
            return self._say("calendar", f"Calendar {name!r} excludes it.", by=calendar.changed)
        merged = [run for run in runs if run.missed and run.missed.first <= at <= run.missed.last]
        if merged:
            return self._about_merged(min(merged, key=lambda run: run.state != "skipped"))
        return self._without_run(calendar)

    def _about(self, run: Run) -> models.Explanation:
        shown = present_runs(self.call, [run])[0]
        reason = shown.reason
        if run.state == "skipped":
            return self._about_merged(run)
        if run.state == "cancelled":
            return self._say(
                "cancelled", f"Its run was cancelled ({run.reason}).", run, run.cancelled
            )
        if reason == "paused" and (pause := self.trigger.pause or self.call.state.pause):
            return self._paused(pause, "Its run is waiting.", run)
        if run.data_error and run.reason == "job_missing":
            fate = "Its run failed, after a day," if run.finished else "It is waiting"
            detail = f"{fate} because the deployed job cannot take its {run.data_error}"
            return self._say("job_missing", detail, run)
        if shown.shared_limit:
            why = f", but {shown.shared_limit_error}" if shown.shared_limit_error else ""
            detail = f"It is waiting for its turn at shared limit {shown.shared_limit!r}{why}."
            return self._say("limit", detail, run)
        if run.state == "waiting" and reason in _WHY_WAITING:
            cause, detail = _WHY_WAITING[reason]
            return self._say(
                cause, detail, run, self.call.tenant.changed if cause == "limit" else None
            )
        if run.reason in ("job_missing", "not_allowed"):
            return self._say(run.reason, "Its run failed, after a day without its job.", run)
        if not run.attempts:
            return self._say("ran", "Its run is under way.", run)
        last = shown.attempts[
            len(run.attempts) - 1
        ]  # With as much of its error as this key may see.
        error = f": {last.error.splitlines()[0]}" if last.error else ""
        detail = f"It ran. State: {run.state}. Attempt {last.number}: {last.outcome}{error}"
        return self._say("ran", detail, run)

    def _about_merged(self, run: Run) -> models.Explanation:
        fate = (
            "It was skipped." if run.state == "skipped" else f"It was merged into run {run.name}."
        )
        reason = run.reason if run.state == "skipped" else run.missed_for
        if reason != "overlap" and (pause := self._pause_then()):
            return self._paused(pause, fate, run)
        if reason == "overlap":
            return self._say("overlap", f"The trigger's previous run was unfinished. {fate}", run)
        if reason == "misfire":
            return self._say("misfire", f"It was found too late. {fate}", run)
        return self._say("edited", f"It was overdue at an edit. {fate}", run, self.trigger.changed)

    def _without_run(self, calendar: Calendar | None) -> models.Explanation:
        trigger, at, now = self.trigger, self.at, self.call.now
        reached = trigger.last_at is not None and at <= trigger.last_at and not trigger.owed
        if pause := None if reached else trigger.pause or self.call.state.pause:
            return self._paused(pause, "On resume, the misfire policy decides.")
        if trigger.error and not reached:
            return self._say("error", f"The trigger cannot fire: {trigger.error}")
        if trigger.jittered(at) > now:
            return self._say("upcoming", f"It will fire at {format_instant(trigger.jittered(at))}.")
        if at < now - HISTORY and reached:
            return self._say("expired", "The history does not go back that far.")
        if calendar and calendar.changed.at > at and (reached or (trigger.next_at or now) > at):
            detail = f"Calendar {calendar.name!r} excluded it, and has been changed since."
            return self._say("calendar", detail, by=calendar.changed)
        if trigger.blocked:
            return self._say("overlap", "It is queued behind the trigger's earlier runs.")
        return self._say("pending", "It is due, and no round has reached it yet.")

    def _not_scheduled(self, spec: models.TriggerSpec | None) -> models.Explanation:
        trigger = self.trigger
        earlier = self.call.store.page(
            Change, trigger.pk, prefix=f"{trigger.name}#", limit=100, backwards=True
        )
        searches = Budget()
        for edit in takewhile(lambda _: not searches.spent, earlier.items):
            if (
                isinstance(edit, Change)
                and edit.before
                and edit.by.at <= self.at
                and self._is_occurrence(edit.before)
            ):
                detail = f"An edit at {format_instant(edit.by.at)} took it off the schedule."
                return self._say("edited", detail, by=edit.by)
        timetable = timetable_of(trigger, None, spec)
        following = timetable.next_after(self.at)
        after = f"The next is {format_instant(following)}." if following else "None comes after it."
        return self._say(
            "not_scheduled", f"It is not an occurrence of: {timetable.describe()}. {after}"
        )

    def _paused(self, pause: models.Pause, fate: str, run: Run | None = None) -> models.Explanation:
        why = f" ({pause.reason})" if pause.reason else ""
        detail = f"Key {pause.by.key} paused it at {format_instant(pause.by.at)}{why}. {fate}"
        return self._say("paused", detail, run, pause.by)

    def _is_occurrence(
        self, spec: models.TriggerSpec | None, calendar: Calendar | None = None
    ) -> bool:
        timetable = timetable_of(self.trigger, calendar.spec if calendar else None, spec)
        return at_or_after(timetable, self.at) == self.at

    def _nearby_runs(self) -> list[Run]:
        store, history, point = (
            self.call.store,
            history_of(self.call.pk, self.trigger.name),
            sortable(self.at),
        )
        keys = store.history(history, "", point, limit=NEARBY).items
        keys += store.history(history, point, "~", limit=NEARBY, backwards=False).items
        return self.call.runs([*(key.name for key in keys), *self.trigger.open_runs])

    def _changes(self, pk: str, subject: str) -> Iterator[Change]:
        """Those made after the instant, oldest first."""
        since = f"{subject}#{sortable(self.at)}"
        page = self.call.store.page(Change, pk, prefix=f"{subject}#", since=since, limit=200)
        return (change for change in page.items if isinstance(change, Change))

    def _pause_then(self) -> models.Pause | None:
        scheduler, tenant = self.call.address
        subjects = [(self.call.pk, self.trigger.name), (self.call.pk, ""), (SYSTEM, scheduler)]
        lifted = (change.lifted for subject in subjects for change in self._changes(*subject))
        for pause in lifted:
            if pause and pause.by.at <= self.at and tenant.startswith(pause.prefix or ""):
                return pause
        return None
