"""Errors as problem documents, in words that name the field and the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from tickgate.errors import Invalid, TickgateError
from tickgate.models import Problem
from tickgate.schedules.timetable import ScheduleError

ERRORS_SHOWN = 5


def problem_of(error: TickgateError) -> Problem:
    title = HTTPStatus(error.status).phrase
    return Problem(title=title, status=error.status, code=error.code, detail=error.detail)


@contextmanager
def validating(subject: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        worded = dict.fromkeys(_word(each, subject) for each in error.errors()[:ERRORS_SHOWN])
        raise Invalid("; ".join(worded)) from None


@contextmanager
def scheduling() -> Iterator[None]:
    try:
        yield
    except ScheduleError as error:
        raise Invalid(f"schedule: {error}", "invalid_schedule") from None


def _word(error: ErrorDetails, subject: str) -> str:
    path = [
        str(part)[:128] for part in (subject, *error["loc"]) if part != "" and "[" not in str(part)
    ]
    field = ".".join(path) or "body"
    if error["type"] == "value_error":
        return f"{field}: {error['msg'].removeprefix('Value error, ')}"
    if error["type"] == "missing":
        return f"{field}: required, but missing"
    if error["type"] == "model_type":
        return f"{field}: expected an object, got {error['input']!r:.80}"
    expected = error["msg"].replace("Input should be", "expected")
    return f"{field}: {expected[0].lower()}{expected[1:]}, got {error['input']!r:.80}"
