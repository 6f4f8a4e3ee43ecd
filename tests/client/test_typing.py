import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]

PROGRAM = """
from tickgate import Client, Context, Cron, Every, Jobs

jobs = Jobs()

@jobs.job("report.send")
def send(ctx: Context, *, report_id: int, draft: bool = False) -> None: ...

@jobs.job("tidy")
def tidy(ctx: Context) -> None: ...

acme = Client().tenant("acme")
acme.schedule("weekly", send.bind(report_id=7), Cron("0 9 * * MON"), overlap="skip")
acme.update_trigger("weekly", job=send.bind(report_id=8, draft=True), end_at=None)
attempts: int = len(acme.wait(acme.enqueue(tidy, delay="10m")).attempts)

send.bind(report_id="7")  # refused
send.bind()  # refused
send.bind(report_id=7, drat=True)  # refused
send.bind(7)  # refused
acme.enqueue(send)  # refused
acme.schedule("t", tidy, "0 9 * * MON")  # refused
acme.schedule("t", tidy, Every("1h"), overlap="never")  # refused
acme.update_trigger("t", priorty=1)  # refused
"""


def test_mypy_accepts_the_good_calls_and_refuses_each_bad_one(tmp_path):
    (program := tmp_path / "program.py").write_text(PROGRAM)
    # As in a user's project: without this one's configuration and its pydantic plugin.
    options = ["--strict", "--config-file=", f"--cache-dir={ROOT}/.mypy_cache/client"]

    checked = subprocess.run(
        [sys.executable, "-m", "mypy", *options, program],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )

    refused = {int(line) for line in re.findall(r"program.py:(\d+): error", checked.stdout)}
    marked = {n for n, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# refused")}
    assert refused == marked, checked.stdout + checked.stderr
