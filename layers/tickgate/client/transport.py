"""Requests, their safe retries, and answers as models or errors."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import urllib3
from pydantic import TypeAdapter
from pydantic_core import to_json

from tickgate.errors import Invalid, TickgateError, Unavailable, error_for
from tickgate.model import FROM_TICKGATE
from tickgate.models import Page
from tickgate.times import format_duration, format_instant
from tickgate.tokens import chance

T = TypeVar("T")

Send = Callable[[str, str, dict[str, str], bytes | None], tuple[int, bytes]]
"""From a method, a path with its query, headers and a body, to a status and a body."""

TRIES = 4


def over_http(url: str, timeout_s: float) -> Send:
    if not url.startswith(("http://", "https://")):
        raise Invalid(f"expected a URL that starts with https:// or http://, got {url!r}")
    pool = urllib3.PoolManager(maxsize=16, retries=False, timeout=timeout_s)

    def send(
        method: str, path: str, headers: dict[str, str], body: bytes | None
    ) -> tuple[int, bytes]:
        try:
            reply = pool.request(method, url.rstrip("/") + path, headers=headers, body=body)
        except urllib3.exceptions.HTTPError as error:
            raise Unavailable(f"no answer from {url}: {error}", "unreachable") from None
        return reply.status, reply.data

    return send


def segment(name: str) -> str:
    """A name as part of a path. Gateways decode these, so some could reach another route."""
    if not name.strip(".") or any(character in name for character in "/?#"):
        raise Invalid(f"expected a name of letters, digits or '_.:-', got {name!r}")
    return quote(name, safe=":")


def given(**fields: Any) -> dict[str, Any]:
    """The fields that were not left out, with times as the API writes them."""
    return {name: _plain(value) for name, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, timedelta) and value >= timedelta(0):
        return format_duration(value)
    return format_instant(value) if isinstance(value, datetime) and value.tzinfo else value


class Transport:
    def __init__(self, send: Send, key: str, sleep: Callable[[float], None] = time.sleep) -> None:
        self._send, self._key, self.sleep = send, key, sleep

    def request(
        self,
        answer: type[T],
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, Any] | None = None,
        etag: str | None = None,
        repeatable: bool = True,
    ) -> T:
        """A request that is not `repeatable` is sent again only if it was certainly not served."""
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        headers |= {"If-Match": f'"{etag}"'} if etag else {}
        target = f"{path}?{urlencode(query)}" if query else path
        payload = None if body is None else to_json(body)
        for tried in range(1, TRIES + 1):
            try:
                status, reply = self._send(method, target, headers, payload)
                if status < 300:
                    return _adapter(answer).validate_json(reply or "null", context=FROM_TICKGATE)
                raise _refusal(status, reply)
            except TickgateError as error:
                unanswered = isinstance(error, Unavailable) and repeatable
                if tried == TRIES or not (unanswered or error.code == "throttled"):
                    raise
                self.sleep(chance.uniform(0.5, 1) * 0.1 * 3**tried)
        raise AssertionError

    def each(self, item: type[T], path: str, **query: Any) -> Iterator[T]:
        """Pages are fetched as they are needed."""
        cursor = None
        while True:
            kind = Page[item]  # type: ignore[valid-type]
            page = self.request(kind, "GET", path, query=given(**query, cursor=cursor))
            yield from page.items
            if not (cursor := page.next):
                return


_adapters: dict[Any, TypeAdapter[Any]] = {}


def _adapter(kind: type[T]) -> TypeAdapter[T]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def _refusal(status: int, reply: bytes) -> TickgateError:
    try:
        problem = json.loads(reply)
        return error_for(status)(problem["detail"], problem["code"])
    except (ValueError, KeyError, TypeError):  # The gateway's own answer, not Tickgate's.
        kind = Unavailable if status == 429 or status >= 500 else error_for(status)
        return kind(f"HTTP {status}: {reply[:200]!r}", "throttled" if status == 429 else None)
