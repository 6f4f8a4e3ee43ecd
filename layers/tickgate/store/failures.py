"""Why a request failed: a lost race, an invalid request, or no clear answer."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore.exceptions import BotoCoreError, ClientError
from pynamodb.exceptions import PynamoDBException

from tickgate.errors import Unavailable, cause_of

_LOST = {"ConditionalCheckFailed", "TransactionConflict"}
_INVALID = {"Validation", "ValidationError"}
_THROTTLED = {"Throttling", "ThrottlingError", "ProvisionedThroughputExceeded"}


class Throttled(Unavailable):
    """The table, or one partition of it, had no room for the request just then."""


class Rejected(Exception):
    """DynamoDB found the request invalid, and wrote nothing. Sending it again will not help."""


def lost_race(error: PynamoDBException) -> bool:
    """Throttling also cancels a transaction, and is no lost race."""
    return _reasons(error).keys() <= _LOST


@contextmanager
def failing_closed() -> Iterator[None]:
    try:
        yield
    except (PynamoDBException, BotoCoreError, ClientError) as error:
        for code, message in _reasons(error).items():
            if code in _INVALID:
                raise Rejected(f"the table rejected a request: {message}") from error
        cause = cause_of(getattr(error, "cause", error))
        kind = Throttled if _reasons(error).keys() & _THROTTLED else Unavailable
        raise kind(f"the table did not answer ({cause})") from error


def _reasons(error: Exception) -> dict[str, str | None]:
    """Messages by code: those of a cancelled transaction's actions, or else the request's own."""
    cause = getattr(error, "cause", error)
    actions = filter(None, getattr(cause, "cancellation_reasons", ()))
    own = {cause_of(cause).removesuffix("Exception"): getattr(error, "cause_response_message", "")}
    return {reason.code: reason.message for reason in actions} or own
