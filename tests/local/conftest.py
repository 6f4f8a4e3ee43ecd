"""`dev` starts the real `tickgate dev` command, in a folder that holds `jobs.py`."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import boto3
import pytest
import urllib3

TICKGATE = Path(sys.executable).with_name("tickgate")


def eventually(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return result


def processes():
    """The parent and name of each live process, by pid."""
    listing = subprocess.check_output(["ps", "-Ao", "pid=,ppid=,stat=,comm="], text=True)
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(pid): (int(ppid), name) for pid, ppid, state, name in rows if state[0] != "Z"}


class Dev:
    def __init__(self, folder, log, arguments, variables):
        self.folder, self._log = folder, log
        inherited = {name: v for name, v in os.environ.items() if name != "TICKGATE_KEY"}
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [TICKGATE, "dev", "--port", "0", "--jobs", "jobs.py", *map(str, arguments)],
                cwd=folder,
                env=inherited | variables,
                stdout=output,
                stderr=output,
            )
        self._http = urllib3.PoolManager(maxsize=16, retries=False, timeout=60)
        eventually(lambda: "\n  jobs: " in self.output or self.process.poll() is not None)
        self.printed = dict(re.findall(r"export TICKGATE_(\w+)=(\S+)", self.output))
        self.url, self.key = self.printed.get("URL"), self.printed.get("KEY")

    @property
    def output(self):
        return self._log.read_text()

    def request(self, method, path, body=None):
        """A path without a leading slash starts at the default scheduler's tenants."""
        assert self.url, self.output
        path = path if path.startswith("/") else f"/v1/schedulers/default/tenants/{path}"
        headers = {"Authorization": f"Bearer {self.key}"}
        return self._http.request(method, self.url + path, json=body, headers=headers)

    def call(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status < 300, response.data
        return response.json() if response.data else None

    def onboard(self, tenant, concurrency=10, **settings):
        self.call("PUT", tenant, {"limits": {"concurrency": concurrency}, **settings})
        eventually(lambda: self.call("GET", tenant)["state"] == "active")

    def enqueue(self, tenant, job="note", delay=None, **data):
        body = {"job": job, "data": data} | ({"delay": delay} if delay else {})
        return self.call("POST", f"{tenant}/runs", body)["id"]

    def wait_for(self, tenant, run, state="succeeded"):
        eventually(lambda: self.call("GET", f"{tenant}/runs/{run}")["state"] == state)
        return self.call("GET", f"{tenant}/runs/{run}")

    def notes(self, *events):
        """What the jobs themselves recorded, in order."""
        lines = (self.folder / "notes.jsonl").read_text().split("\n")[:-1]
        return [note for note in map(json.loads, lines) if note["event"] in events]

    def aws(self, service):
        """A client of the embedded moto, whose address is known once any job has started."""
        endpoint = self.notes("start")[-1]["endpoint"]
        return boto3.Session("test", "test").client(service, "us-east-1", endpoint_url=endpoint)

    def descendants(self):
        """The name of each process below this one, by pid."""
        table, found, parents = processes(), {}, {self.process.pid}
        while parents:
            children = {pid: name for pid, (ppid, name) in table.items() if ppid in parents}
            found, parents = found | children, set(children)
        return found

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()


def launcher(folder):
    shutil.copy(Path(__file__).with_name("jobs.py"), folder)
    (folder / "notes.jsonl").touch()
    started = []

    def start(*arguments, **variables):
        started.append(Dev(folder, folder / f"dev-{len(started)}.log", arguments, variables))
        return started[-1]

    yield start
    for each in started:
        each.stop()
        print(each.output[-6000:])


@pytest.fixture
def dev(tmp_path):
    """Call it with the command's options and any environment variables. Calls share a folder."""
    yield from launcher(tmp_path)


@pytest.fixture(scope="module")
def module_dev(tmp_path_factory):
    yield from launcher(tmp_path_factory.mktemp("dev"))
