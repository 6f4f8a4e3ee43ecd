"""Commands over every tenant, as processes, against `tickgate dev`."""

import json
import os
import resource
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from operator import sub
from pathlib import Path
from unittest.mock import patch

from benchmarks.interfaces import population
from benchmarks.processes import ROOT, Tree
from tickgate import Client
from tickgate_local.aws.variables import HOST
from tickgate_local.dev.launch import running_dev

KEY = "fleet-admin-key"
TRIGGERS = 3
KINDS = ("planned", "unplanned")
COLUMNS = [
    "Command",
    "Time, s",
    "Its CPU, s",
    "API's, s",
    "Emulator's, s",
    "Load before",
    "Its last line",
]
METHOD = f"""\
{{size:,}} tenants, each with {TRIGGERS} triggers and {{history}} finished runs.
Half have their triggers from a plan.
The command, the API and the emulator share this machine's {os.cpu_count()} cores."""

Row = list[float | str]


def measure(size: int, history: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TICKGATE_KEY=KEY):
        options = ["--data", f"{folder}/data", "--jobs", population.__file__]
        with running_dev(*options) as client:
            _onboard_originals(client, history)
        _copy_originals(Path(folder, "data", "table.sqlite3"), size // len(KINDS))
        with socket.create_server((HOST, 0)) as free:
            port = free.getsockname()[1]
        with running_dev(*options, "--port", str(port)):
            url, file = f"http://{HOST}:{port}", f"{folder}/fleet.yaml"
            yield _timed("export", url, "export", "--output", file)
            if (found := Path(file).read_text("utf-8").count("\n    triggers:")) < size:
                raise RuntimeError(f"the export has {found} tenants")
            yield _timed("apply, of that file", url, "apply", file)
            yield _timed("jobs check", url, "jobs", "check", population.__name__)


def _onboard_originals(client: Client, history: int) -> None:
    """Their triggers are half a day away."""
    hour = (datetime.now(UTC).hour + 12) % 24
    triggers = {
        f"report-{n}": {
            "job": "report",
            "schedule": {"cron": f"H {hour} * * *"},
            "data": {"command": f"send {n}"},
        }
        for n in range(TRIGGERS)
    }
    client.put_plan("pro", queue="pooled", triggers=triggers)
    planned, unplanned = (client.tenant(f"{kind}-00000") for kind in KINDS)
    planned.onboard(plan="pro", limits={"concurrency": 4})
    unplanned.onboard(queue="pooled", limits={"concurrency": 4})
    unplanned.schedule_many({"name": name, **trigger} for name, trigger in triggers.items())
    for tenant in (planned, unplanned):
        for _ in range(history):
            tenant.wait(tenant.run_now("report-0"))
    time.sleep(12 * bool(history))  # For the audit that takes them off the agenda.


def _copy_originals(file: Path, each: int) -> None:
    """In the data folder, since through the API it would take minutes."""
    with closing(sqlite3.connect(file)) as database, database:
        items = database.execute("SELECT pk, sk, item FROM items").fetchall()
        for kind in KINDS:
            original = f"#{kind}-00000"
            rows = [row for row in items if original in row[0] + row[1]]
            database.executemany(
                "INSERT INTO items VALUES (?, ?, ?)",
                (
                    [text.replace(f"{kind}-00000", f"{kind}-{number:05}") for text in row]
                    for number in range(1, each)
                    for row in rows
                ),
            )
        for pk, sk, text in items:
            if sk == "COUNT" and pk.startswith(("#tenants#", "#plan#")):
                item = json.loads(text)
                item["tally"]["N"] = str(int(item["tally"]["N"]) * each)
                database.execute("REPLACE INTO items VALUES (?, ?, ?)", (pk, sk, json.dumps(item)))


def _timed(name: str, url: str, *words: str) -> Row:
    def cpu_s() -> list[float]:
        used_ms = Tree(os.getpid(), "rest").cpu_ms()
        own_s, api_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), used_ms["api"] / 1000
        return [own_s, api_s, used_ms["rest"] / 1000 - own_s]

    command = [sys.executable, "-m", "tickgate.cli", *words, "--url", url]
    load, cpu_before_s, began_s = os.getloadavg()[0], cpu_s(), time.perf_counter()
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    took_s = time.perf_counter() - began_s
    if ended.returncode:
        raise RuntimeError(f"tickgate {name} failed: {ended.stderr}")
    last = (ended.stdout.splitlines() or [""])[-1]
    return [f"`{name}`", took_s, *map(sub, cpu_s(), cpu_before_s), load, last]
