import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from threading import RLock

import pytest

from tickgate import Jobs, Retry
from tickgate.base.clock import Clock
from tickgate.cli import build
from tickgate.cli.session import Session
from tickgate.client.nearby import Wherever, nearby
from tickgate_local.testing.kit import ADMIN_KEY

jobs = Jobs()


@jobs.job("report.send", timeout="2m")
def send_report(ctx, *, report_id, **extra):
    pass


@jobs.job("fail", retry=Retry(attempts=1))
def fail(ctx, *, message="no luck"):
    raise RuntimeError(message)


@jobs.job("anything")
def anything(ctx, **data):
    pass


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shell(monkeypatch, tmp_path):
    """Runs a command line, in an empty folder, and insists on its exit status."""
    app = build()
    monkeypatch.chdir(tmp_path)
    for name in ("TICKGATE_URL", "TICKGATE_KEY", "TICKGATE_SCHEDULER", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)

    def run(line, status=0, typed=None, terminal=False):
        monkeypatch.setattr("sys.stdin", io.StringIO() if typed is None else Keyboard(typed))
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
        out.isatty = lambda: terminal
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            app(shlex.split(line), prog_name="tickgate")
        shown = out.buffer.getvalue().decode()
        outcome = Outcome(ended.value.code, shown, err.buffer.getvalue().decode())
        assert outcome.status == status, outcome
        return outcome

    return run


@pytest.fixture
def cli(shell, tickgate, monkeypatch):
    """The same, over the kit. `cli.writes` lists the requests that could have changed anything."""

    def send(method, target, headers, body):
        rehearsal = b'"dry_run":true' in (body or b"") or "/dry-run" in target
        (shell.reads if method == "GET" or rehearsal else shell.writes).append(f"{method} {target}")
        with one_at_a_time:  # The kit is not for threads.
            return tickgate.send(method, target, headers, body)

    shell.reads, shell.writes, clock, one_at_a_time = [], [], Clock(), RLock()
    clock.now, clock.sleep = tickgate.clock.now, tickgate.advance
    tickgate.use(jobs)
    monkeypatch.setenv("TICKGATE_KEY", ADMIN_KEY)
    monkeypatch.setattr(Session, "clock", clock)
    monkeypatch.setattr(nearby, "transport", None)
    monkeypatch.setattr("tickgate.client.nearby.over_http", lambda *_: send)
    monkeypatch.setattr(Wherever, "_sleep", lambda _, seconds: tickgate.advance(seconds))
    return shell


@pytest.fixture
def acme(cli, tickgate):
    return tickgate.client.tenant("acme")


@pytest.fixture
def silo(cli, tickgate):
    """Another scheduler stands in for another deployment."""
    tickgate.client.scheduler("silo").create()

    def move(status=0):
        exported = cli("export acme -o acme.yaml")
        return exported.err + cli("apply acme.yaml --scheduler silo", status).err

    move.client = tickgate.client.scheduler("silo")
    move.acme = lambda: move.client.tenant("acme")
    return move


@pytest.fixture
def save(shell):
    def write(text, name="f.yaml"):
        Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    return write


@pytest.fixture
def sample():
    return lambda name: (Path(__file__).parent / "samples" / name).read_text("utf-8")
