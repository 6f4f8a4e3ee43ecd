"""The stores that run as servers of their own, on loopback: PostgreSQL and ministack."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGKILL, SIGQUIT
from typing import Any, NamedTuple

from benchmarks.peers import install
from benchmarks.peers.relay import HOST
from benchmarks.processes import Tree, running

START_S = 60
QUIETLY: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


class Store(NamedTuple):
    port: int
    tree: Tree


def _free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _wait_until_up(name: str, server: subprocess.Popen[str], is_up: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + START_S
    while not is_up():
        if server.poll() is not None or time.monotonic() > deadline_s:
            raise RuntimeError(f"{name} did not start")
        time.sleep(0.05)


def sql(port: int, script: str, check: bool = True) -> bool:
    address = f"postgresql://bench@{HOST}:{port}/postgres"
    command = [install.postgresql() / "psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", address]
    return not subprocess.run(command, input=script, text=True, check=check, **QUIETLY).returncode


@contextmanager
def postgresql() -> Iterator[Store]:
    """A new cluster, with the default durability."""
    programs, port = install.postgresql(), _free_port()
    with tempfile.TemporaryDirectory() as folder:
        how = {"cwd": folder, **QUIETLY}
        if not os.geteuid():  # It refuses to run as root.
            shutil.chown(folder, "postgres")
            how |= {"user": "postgres", "group": "postgres"}
        create = [programs / "initdb", "-D", folder, "-U", "bench", "-A", "trust", "--no-sync"]
        subprocess.run([*create, "--encoding=UTF8"], check=True, **how)
        command = [programs / "postgres", "-D", folder, "-h", HOST, "-p", port, "-k", "", "-N", 250]
        with running(command, SIGQUIT, **how) as server:
            _wait_until_up("PostgreSQL", server, lambda: sql(port, "", check=False))
            yield Store(port, Tree(server.pid, "postgresql"))


@contextmanager
def ministack() -> Iterator[Store]:
    """It keeps its table in memory."""
    from tests.deployed import tools

    def is_up() -> bool:
        with socket.socket() as probe:
            return not probe.connect_ex((HOST, port))

    port = _free_port()
    with tempfile.TemporaryDirectory() as folder:
        variables = tools.environment(
            BIND_HOST=HOST,
            GATEWAY_PORT=port,
            SFTP_ENABLED=0,
            IOT_MTLS_ENABLED=0,
            DOCKER_HOST=f"unix://{Path(folder, 'no-docker.sock')}",
            TMPDIR=folder,
        )
        command = [tools.ministack_python(), "-m", "ministack"]
        with running(command, SIGKILL, env=variables, cwd=folder, **QUIETLY) as server:
            _wait_until_up("ministack", server, is_up)
            yield Store(port, Tree(server.pid, "ministack"))
