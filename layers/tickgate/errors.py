"""What the API refuses with, and what the client raises: the same classes on both sides."""

from typing import ClassVar


class TickgateError(Exception):
    """`code` is stable and meant for programs; `detail` is meant for people."""

    status: ClassVar[int] = 500
    default_code: ClassVar[str] = "internal"

    def __init__(self, detail: str, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.default_code


class BadRequest(TickgateError):
    status, default_code = 400, "bad_request"


class Unauthorized(TickgateError):
    status, default_code = 401, "unauthorized"


class Forbidden(TickgateError):
    status, default_code = 403, "forbidden"


class NotFound(TickgateError):
    status, default_code = 404, "not_found"


class MethodNotAllowed(TickgateError):
    status, default_code = 405, "method_not_allowed"


class Conflict(TickgateError):
    status, default_code = 409, "conflict"


class PreconditionFailed(TickgateError):
    status, default_code = 412, "precondition_failed"


class Invalid(TickgateError):
    status, default_code = 422, "invalid"


class QuotaExceeded(TickgateError):
    status, default_code = 429, "quota_exceeded"


class Unavailable(TickgateError):
    """No answer came. A write may or may not have happened."""

    status, default_code = 503, "unavailable"


def cause_of(error: Exception | None) -> str:
    """AWS's code for an SDK error, or else its class. Its message might name a resource."""
    response = getattr(error, "response", None) or {}
    return str(response.get("Error", {}).get("Code") or type(error).__name__)


def error_for(status: int) -> type[TickgateError]:
    by_status = {error.status: error for error in TickgateError.__subclasses__()}
    return by_status.get(status, Invalid if status < 500 else TickgateError)
