"""One program for each system, which the benchmark drives through standard input.

A node answers with a line of JSON when it is ready, and after each of these lines:

    prepare LIMIT TENANT...
    share LIMIT TENANT...    (one limit for them all, where the system has such)
    seed NAME,TENANT,DUE,LIMIT,MS...

Every job sleeps for its MS, and appends "NAME START END" to the file in BENCH_NOTES.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TextIO


class Trigger(NamedTuple):
    name: str
    tenant: str
    due: time.struct_time
    limit: int
    job_ms: int


def parse(words: tuple[str, ...]) -> list[Trigger]:
    return [
        Trigger(name, tenant, time.gmtime(int(due)), int(limit), int(job_ms))
        for name, tenant, due, limit, job_ms in (word.split(",") for word in words)
    ]


@cache
def _notes() -> int:
    return os.open(os.environ["BENCH_NOTES"], os.O_WRONLY | os.O_APPEND)


def note(name: str, start_s: float) -> None:
    os.write(_notes(), f"{name} {start_s} {time.time()}\n".encode())


def work(name: str, job_ms: int) -> None:
    start_s = time.time()
    if job_ms:
        time.sleep(job_ms / 1000)
    note(name, start_s)


def obey(*commands: Callable[..., Any], ready: Any = None, answers: TextIO = sys.stdout) -> None:
    by_name = {command.__name__: command for command in commands}
    print(json.dumps(ready), file=answers, flush=True)
    for line in sys.stdin:
        name, *words = line.split()
        print(json.dumps(by_name[name](*words)), file=answers, flush=True)
