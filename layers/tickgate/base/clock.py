"""The one source of time, so that tests can replace it."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from typing import TypeVar

A = TypeVar("A")
T = TypeVar("T")


class Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def monotonic_s(self) -> float:
        return time.monotonic()

    def sleep(self, duration: timedelta) -> None:
        time.sleep(max(0.0, duration.total_seconds()))

    def at_once(self, wait: Callable[[A], T], arguments: Collection[A]) -> list[T]:
        """A few calls that mostly wait on a network, in the time of one."""
        with ThreadPoolExecutor(len(arguments) or 1) as threads:
            return list(threads.map(wait, arguments))
