"""DBOS, with limits that hold across a cluster, as Tickgate's do.

BENCH_DBOS_POLL_S tries another polling interval for its queues.
"""

import os
import sys
import threading
import time
from datetime import datetime
from typing import Any

from dbos import DBOS
from dbos._scheduler import _Scheduler

from benchmarks.peers.nodes import obey, parse, work

PARTITIONED = sys.argv[2] == "dbos"
POLL_S = float(os.environ.get("BENCH_DBOS_POLL_S") or (0.01 if PARTITIONED else 0.25))
RELOAD_S = 30

_reload, _reloaded = _Scheduler.poll, threading.Event()
_reload_at_s = 0.0
_queues: set[str] = set()
_sharing: set[str] = set()


def _reload_when_due(scheduler: _Scheduler) -> None:
    """Reading every schedule is costly, and in its first minute DBOS does so each second.

    This has it do so straight after seeding, and otherwise at its usual, settled interval.
    """
    global _reload_at_s
    if time.monotonic() >= _reload_at_s:
        _reload_at_s = time.monotonic() + RELOAD_S
        _reload(scheduler)
        if _reload_at_s:
            _reloaded.set()


@DBOS.workflow()
def job(_scheduled_for: datetime, context: Any) -> None:
    work(*context)


def _queue(tenant: str, limit: int) -> str:
    if tenant in _sharing:
        return "shared"
    return f"limit-{limit}" if PARTITIONED else tenant


def prepare(limit: str, *tenants: str) -> None:
    """The last workload's queues go, or their polls would count against this one."""
    wanted = {_queue(tenant, int(limit)) for tenant in tenants}
    for name in _queues - wanted:
        DBOS.delete_queue(name)
    option = "partition_concurrency" if PARTITIONED else "global_concurrency"
    for name in wanted - _queues:
        DBOS.register_queue(name, polling_interval_sec=POLL_S, **{option: int(limit)})
    _queues.clear()
    _queues.update(wanted)
    time.sleep(1)  # It looks for new queues once a second.


def share(limit: str, *tenants: str) -> None:
    """One queue, first come first served, with no limit or weight for each tenant."""
    for name in _queues:
        DBOS.delete_queue(name)
    DBOS.register_queue("shared", polling_interval_sec=POLL_S, global_concurrency=int(limit))
    _queues.clear()
    _queues.add("shared")
    _sharing.update(tenants)
    time.sleep(1)


def seed(*words: str) -> None:
    global _reload_at_s
    DBOS.apply_schedules(
        [
            {
                "schedule_name": name,
                "workflow_fn": job,
                "context": (name, job_ms),
                "schedule": f"{due.tm_sec} {due.tm_min} * * * *",
                "queue_name": _queue(tenant, limit),
                "queue_partition_key": tenant if PARTITIONED and tenant not in _sharing else None,
            }
            for name, tenant, due, limit, job_ms in parse(words)
        ]
    )
    _reloaded.clear()
    _reload_at_s = 0
    _reloaded.wait()


_Scheduler.poll = _reload_when_due
DBOS(
    config={
        "name": "bench",
        "system_database_url": f"postgresql://bench@{sys.argv[1]}",
        "sys_db_pool_size": 40,
        "scheduler_polling_interval_sec": 0.1,
        "enable_otlp": False,
        "log_level": "WARNING",
    }
)
DBOS.launch()
obey(prepare, share, seed)
os._exit(0)
