"""Kills a worker's process group at a deadline, or as soon as the executor is gone.

It is a process of its own because the worker may hold the GIL and the executor may be stopped.
It is run as a script with the group's id, and reads deadlines from standard input.
"""

import os
import select
import signal
import struct
import sys
import time

DEADLINE = struct.Struct("d")
NEVER = float("inf")


def watch() -> None:
    deadline_s = NEVER
    while True:
        timeout_s = None if deadline_s == NEVER else max(0, deadline_s - time.monotonic())
        if not select.select([0], [], [], timeout_s)[0]:
            return
        if not (message := os.read(0, DEADLINE.size)):
            return
        (deadline_s,) = DEADLINE.unpack(message)


if __name__ == "__main__":
    watch()
    os.killpg(int(sys.argv[1]), signal.SIGKILL)
