"""A tour of every command that talks to a scheduler, in this process and so without its start."""

import json
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from typing import Any
from unittest.mock import patch

from typer.main import get_group
from typer.testing import CliRunner

from benchmarks.interfaces.population import DAILY, PLAN, failed_run
from benchmarks.interfaces.routes import WEBHOOK
from benchmarks.interfaces.stopwatch import Stopwatch
from tickgate import cli
from tickgate.cli.session import Session
from tickgate_local.testing.kit import ADMIN_KEY

SCRIPT = f"""
status
cost --lone 1000000
preview '{DAILY}'
explain acme daily-0
schedulers list
schedulers show default
schedulers pause default
schedulers resume default
schedulers create new
schedulers delete new --yes
tenants list
tenants list --limit 50
tenants list --attention
tenants show acme
tenants create new --queue pooled
tenants update acme --concurrency 5
tenants pause acme
tenants resume acme
tenants delete new --yes
tenants list --plan pro --limit 50
plans list
plans show pro
plans export pro
plans put pro plan.json --dry-run
plans put new plan.json
plans trigger pro daily --outcome failed
plans move new --off --yes
plans delete new --yes
shared-limits put new --concurrency 5
shared-limits list
shared-limits show db
shared-limits delete new --yes
triggers reset other-00000 daily
jobs reset other-00000 digest
calendars reset other-00000 holidays
triggers list acme
triggers list acme --limit 50
triggers show acme daily-0
triggers upcoming acme daily-0
triggers create acme new --job report --cron '{DAILY}'
triggers update acme new --priority 1
triggers pause acme new
triggers resume acme new
triggers run acme new
triggers backfill acme new --from 2030-01-01T00:00:00Z
triggers delete acme new --yes
runs list
runs list acme
runs list acme --state failed
runs enqueue acme report --delay 1h
runs show acme PENDING
runs cancel acme PENDING
runs retry acme FAILED
jobs list
jobs check benchmarks.interfaces.population
jobs put acme new --target '{json.dumps(WEBHOOK)}'
jobs show acme new
jobs delete acme new --yes
calendars put acme new --date 2031-01-01
calendars list acme
calendars show acme new
calendars delete acme new --yes
keys create --tenant acme --role viewer
keys list --tenant acme
keys revoke KEY --tenant acme --yes
import crontab --tenant acme --job report --output imported.yaml
apply imported.yaml --dry-run
export acme
export
"""


def _every_command() -> Iterator[str]:
    for name, (module, _) in cli.COMMANDS.items():
        for verb in get_group(import_module(f"{cli.__name__}.commands.{module}").app).commands:
            yield name if verb == name else f"{name} {verb}"


def tour(watch: Stopwatch) -> None:
    kit, lines = watch.kit, SCRIPT.strip().splitlines()
    if missing := [c for c in _every_command() if not any(line.startswith(c) for line in lines)]:
        raise RuntimeError(f"the tour leaves out {missing}")
    acme = kit.client.tenant("acme")
    ids = {
        "FAILED": failed_run(kit),
        "PENDING": acme.enqueue("report", delay="1h").id,
        "KEY": acme.create_key("viewer").id,
    }
    runner = CliRunner(env={"TICKGATE_KEY": ADMIN_KEY})

    def over_kit(*_: Any) -> Any:
        return kit.send

    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        patch("tickgate.client.nearby.over_http", over_kit),
        patch.object(Session, "clock", kit.clock),
    ):
        Path("crontab").write_text(f"{DAILY} send-report\n")
        Path("plan.json").write_text(json.dumps(PLAN | {"weight": 2}))
        for line in lines:
            words = [ids.get(word, word) for word in shlex.split(line)]
            with watch.timing(line[:44]):
                if (result := runner.invoke(cli.build(), words, catch_exceptions=False)).exit_code:
                    raise RuntimeError(f"tickgate {line} failed: {result.output}")
