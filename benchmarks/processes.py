"""Child processes, and the CPU and memory of all that descend from one. Linux only."""

import os
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGTERM
from typing import Any

ROOT = Path(__file__).parent.parent
BUILD = ROOT / ".build"
STOP_S = 8


@contextmanager
def running(
    command: Sequence[object], stop: int = SIGTERM, **options: Any
) -> Iterator[subprocess.Popen[str]]:
    process = subprocess.Popen([*map(str, command)], text=True, **{"cwd": ROOT, **options})
    try:
        yield process
    finally:
        process.send_signal(stop)
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_S)
        process.kill()
        process.wait()


class Tree:
    """Figures are by kind: Tickgate's own processes by their part, and the rest under `name`."""

    def __init__(self, pid: int, name: str) -> None:
        self._pid, self._name = pid, name

    def _members(self) -> Iterator[tuple[int, Path]]:
        pending = [self._pid]
        while pending:
            folder = Path(f"/proc/{(pid := pending.pop())}")
            with suppress(OSError):
                for children in folder.glob("task/*/children"):
                    with suppress(OSError):
                        pending += map(int, children.read_text().split())
            yield pid, folder

    def _kind(self, folder: Path) -> str:
        name, command = (folder / "comm").read_text().strip(), (folder / "cmdline").read_text()
        if name.startswith("tg-"):
            return name.removeprefix("tg-")
        marks = {"tickgate.worker.main": "worker", "guard.py": "guard"}
        return next((kind for mark, kind in marks.items() if mark in command), self._name)

    def cpu_ms(self) -> dict[str, float]:
        """So far. A process that has ended counts under its parent."""
        used: dict[str, float] = defaultdict(float)
        for pid, folder in self._members():
            with suppress(OSError):
                fields = (folder / "stat").read_text().rpartition(")")[2].split()
                ended_s = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
                # The id that clock_getcpuclockid(3) gives. /proc counts only whole ticks.
                own_s = time.clock_gettime(~pid << 3 | 2)
                used[self._kind(folder)] += 1000 * (own_s + ended_s)
        return used

    def counts(self) -> dict[str, float]:
        found: dict[str, float] = defaultdict(int)
        for _, folder in self._members():
            with suppress(OSError):
                found[self._kind(folder)] += 1
        return found

    def forget_peaks(self) -> None:
        for _, folder in self._members():
            with suppress(OSError):
                (folder / "clear_refs").write_text("5")

    def peak_mb(self, shared_once: bool = True) -> dict[str, float]:
        """The sum of each process's peak, with a page that several share divided among them."""
        used: dict[str, float] = defaultdict(float)
        for _, folder in self._members():
            with suppress(OSError, KeyError):
                text = (folder / "status").read_text() + (folder / "smaps_rollup").read_text()
                lines = (line.split() for line in text.splitlines() if line.endswith(" kB"))
                kb = {name: int(value) for name, value, _ in lines}
                others = kb["Rss:"] - kb["Pss:"] if shared_once else 0
                used[self._kind(folder)] += (kb["VmHWM:"] - others) / 1024
        return used
