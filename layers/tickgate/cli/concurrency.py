"""Many requests at once."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from threading import Event
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = 8
"""Few enough to leave the API to its other callers."""


def concurrently(work: Callable[[T], Iterable[R]], items: Sequence[T]) -> Generator[R]:
    """Each item's steps, in order. After an error or an interruption, no further step begins.

    A few items are worked through one by one, so that each step is seen as it ends.
    """
    if len(items) <= THREADS:
        for item in items:
            yield from work(item)
        return
    stopped = Event()

    def steps_of(item: T) -> list[R]:
        try:
            return [] if stopped.is_set() else list(takewhile(wanted, work(item)))
        except BaseException:
            stopped.set()
            raise

    def wanted(_: R) -> bool:
        return not stopped.is_set()

    with ThreadPoolExecutor(THREADS) as threads:
        try:
            for steps in threads.map(steps_of, items):
                yield from steps
        finally:
            stopped.set()


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
