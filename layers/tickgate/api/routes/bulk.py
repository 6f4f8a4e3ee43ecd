"""Writing many triggers in one request."""

from collections.abc import Iterator

from tickgate import models
from tickgate.api.http.problems import problem_of
from tickgate.api.http.routing import T, route
from tickgate.api.operations.access import Need
from tickgate.api.operations.call import Call, LostRace
from tickgate.api.operations.refusing import validating
from tickgate.api.operations.upsert import keys_for, upsert
from tickgate.errors import Conflict, Invalid, TickgateError, Unavailable
from tickgate.records import Draft, UnreadableError
from tickgate.schedules.budget import Budget

Pending = dict[int, tuple[str, models.TriggerSpec]]


@route("POST", f"{T}/triggers", Need.OPERATOR, durable=True)
def put_triggers(call: Call, body: models.BulkRequest) -> models.BulkAnswer:
    """Each item is a PUT, and succeeds or is refused by itself."""
    call.pace_writes()
    results: dict[int, models.BulkResult] = {}
    pending: Pending = {}
    for index, item in enumerate(body.items):
        name = item.get("name") if isinstance(item, dict) else None
        try:
            with validating():
                named = models.NamedTrigger.model_validate(item)
            if any(named.name == other for other, _ in pending.values()):
                raise Invalid(f"name: {named.name!r} is in this request twice")
            fields = {field: getattr(named, field) for field in models.TriggerSpec.model_fields}
            pending[index] = named.name, models.TriggerSpec.model_construct(**fields)
        except Invalid as error:
            results[index] = _refusal(name[:128] if isinstance(name, str) else None, error)
    searches = Budget(share=3)
    for _ in call.engine.tries(12):
        try:
            for index, result in _write(call.afresh(), dict(pending), body.dry_run, searches):
                results[index] = result
                del pending[index]
            break
        except LostRace:
            continue
    for index, (name, _) in pending.items():
        results[index] = _refusal(
            name, Unavailable("others are changing it; try again", "contended")
        )
    if any(
        result.result == "updated" and body.items[i].get("paused") for i, result in results.items()
    ):
        call.outwait_executors()
    return models.BulkAnswer(items=[results[index] for index in sorted(results)])


def _write(
    call: Call, pending: Pending, dry_run: bool, searches: Budget
) -> Iterator[tuple[int, models.BulkResult]]:
    """Gives each item's result once it is final."""
    call.read(key for name, spec in pending.values() for key in keys_for(call.pk, name, spec))
    writes, created = [], 0
    for index, (name, spec) in pending.items():
        result, part = _judge(call, name, spec, created, searches)
        created += result.result == "created"
        if part and not dry_run:
            writes.append((index, result, part))
        else:
            yield index, result

    def fill(draft: Draft) -> None:
        for *_, part in draft.steps(writes):
            draft.include(part)

    while writes:
        draft, _ = Draft.fitted(fill)
        call.commit(draft)
        yield from ((index, result) for index, result, _ in writes[: draft.steps_taken])
        del writes[: draft.steps_taken]


def _judge(
    call: Call, name: str, spec: models.TriggerSpec, created: int, searches: Budget
) -> tuple[models.BulkResult, Draft | None]:
    if searches.spent:
        detail = "schedule: those before it in this request took too long to search; send it again"
        return _refusal(name, Invalid(detail, "invalid_schedule")), None
    try:
        trigger, change = upsert(call, draft := Draft(), name, spec, created)
    except Unavailable:
        raise
    except UnreadableError as error:
        return _refusal(name, Conflict(str(error), "unreadable")), None
    except TickgateError as error:
        return _refusal(name, error), None
    status = 201 if change == "created" else 200
    result = models.BulkResult(
        name=name, result=change, status=status, next_fire_at=trigger.fire_at
    )
    return result, draft


def _refusal(name: str | None, error: TickgateError) -> models.BulkResult:
    return models.BulkResult(
        name=name, result="refused", status=error.status, error=problem_of(error)
    )
