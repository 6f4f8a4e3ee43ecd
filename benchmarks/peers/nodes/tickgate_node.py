"""`tickgate dev` with a meter in it. Arguments: FOLDER LATENCY_MS [TABLE_URL]"""

import asyncio
import os
import signal
import sys
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from moto.sqs.responses import SQSResponse

from benchmarks.metered_kit import MeteredKit
from benchmarks.peers.nodes import obey, parse, tickgate_jobs
from tickgate import Client, Cron
from tickgate.base.settings import Settings
from tickgate.base.times import MINUTE, from_epoch_ms
from tickgate.cli import prices as cost
from tickgate.engine.planning.acquire import BUDGET
from tickgate_local.aws import variables
from tickgate_local.dev import command, console
from tickgate_local.dev.deployment import TICK_S, Deployment
from tickgate_local.dev.pool import Pool
from tickgate_local.dev.table import DurableTable
from tickgate_local.moto_patches.replace import replace
from tickgate_local.testing.meter import Meter

FOLDER, LATENCY_MS, *TABLE_URL = sys.argv[1:]
AUDITS_WITHIN = 3 * MINUTE
WEBHOOK = "webhook"

meter = Meter()


class Control:
    """The benchmark's commands, obeyed in a thread beside the deployment's loop."""

    def __init__(self, deployment: Deployment, loop: asyncio.AbstractEventLoop, key: str) -> None:
        self._deployment, self._loop = deployment, loop
        self._variables = deployment._parent.variables | {"TICKGATE_KEY": key}
        self._client = Client(self._variables["TICKGATE_URL"], self._variables["TICKGATE_KEY"])
        self._aimed: set[str] = set()
        self._sharing: set[str] = set()

    def serve(self, answers: Any) -> None:
        try:
            os.environ.update(self._variables)
            setting_up = self.prepare, self.aim, self.share, self.seed
            measuring = self.begin, self.minute, self.drain, self.end
            obey(*setting_up, *measuring, ready=dict(os.environ), answers=answers)
        except Exception:
            traceback.print_exc()
        os.kill(os.getpid(), signal.SIGTERM)

    def prepare(self, queue: str, limit: str, *tenants: str) -> None:
        settings: Any = {"limits": {"concurrency": int(limit)}, "queue": queue}
        _each(lambda name: self._client.tenant(name).onboard(**settings), tenants)
        for name in tenants:
            while self._client.tenant(name).get().state != "active":
                time.sleep(0.1)

    def aim(self, url: str, *tenants: str) -> None:
        """These tenants' triggers will call a URL, in place of a Python job."""
        target: Any = {"type": "http", "url": url}
        _each(lambda name: self._client.tenant(name).put_job(WEBHOOK, target=target), tenants)
        self._aimed.update(tenants)

    def share(self, limit: str, *tenants: str) -> None:
        self._client.put_shared_limit("shared", concurrency=int(limit))
        self._sharing.update(tenants)

    def seed(self, *words: str) -> None:
        triggers = defaultdict(list)
        for name, tenant, due, _, job_ms in parse(words):
            kind = "shared" if tenant in self._sharing else "sleep"
            job = WEBHOOK if tenant in self._aimed else f"{kind}-{job_ms}"
            data = {"name": name, "job_ms": job_ms}
            hourly = Cron(f"{due.tm_sec} {due.tm_min} * * * ?")
            triggers[tenant].append({"name": name, "job": job, "data": data, "schedule": hourly})
        _each(lambda name: self._client.tenant(name).schedule_many(triggers[name]), triggers)

    def begin(self) -> None:
        meter.reset()

    def minute(self) -> float:
        """All that happens in an idle minute: a tick and, on AWS, the empty polls."""
        asyncio.run_coroutine_threadsafe(self._deployment._tick(), self._loop).result()
        polls = cost.POLLS_A_MINUTE * cost.SHARED_QUEUES
        meter.requests["empty polls"] = meter.units["polls"] = polls
        return TICK_S

    def _wakes(self) -> Any:
        url = self._variables["TICKGATE_WAKE_QUEUE_URL"]
        return self._deployment._poller._queues[url.rpartition("/")[2]]

    def drain(self) -> None:
        async def is_busy() -> bool:
            soon_ms = (time.time() + BUDGET.total_seconds() / 10) * 1000
            due = any(message.delayed_until < soon_ms for message in self._wakes()._messages)
            return due or any(pool.busy for pool in self._deployment._pools)

        while asyncio.run_coroutine_threadsafe(is_busy(), self._loop).result():
            time.sleep(0.05)

    def end(self, audit: str = "") -> dict[str, cost.Units]:
        before, counted = dict(meter.requests), {}
        if audit and (cpu_s := self._audit()):
            audits = cost.add_up((1, meter.requests), (-1, before))
            counted = {"cpu_ms": {"audits": 1000 * cpu_s}, "audit_requests": audits}
        return counted | {name: dict(counts) for name, counts in vars(meter).items()}

    def _audit(self) -> float:
        """The audits come for another minute. Give their wakes to an engine that need not wait."""

        async def take() -> list[Any]:
            taken = list(self._wakes()._messages)
            for message in taken:
                self._wakes()._messages.remove(message)
            return taken

        kit = MeteredKit(Settings.from_environment(), datetime.now(UTC), meter)
        self.drain()
        if not (wakes := asyncio.run_coroutine_threadsafe(take(), self._loop).result()):
            return 0
        for wake in wakes:
            kit.mailbox.post("", wake.body, from_epoch_ms(int(wake.delayed_until)))
        kit.grouped |= {wake.body for wake in wakes if wake.group_id}
        began_s = time.thread_time()
        kit.drain(kit.now + AUDITS_WITHIN)
        return time.thread_time() - began_s


def _each(act: Callable[[str], object], tenants: Any) -> None:
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(act, tenants))


async def _invoke(run: Callable[..., Any], pool: Pool, environment: Any, event: Any) -> Any:
    if records := event.get("Records"):
        fair = any("MessageGroupId" in record["attributes"] for record in records)
        meter.delivered([record["body"] for record in records], fair)
    began_s = time.monotonic()
    try:
        return await run(pool, environment, event)
    finally:
        meter.invoked(pool.function, time.monotonic() - began_s)


def _send(send: Callable[..., Any], responder: SQSResponse) -> Any:
    meter.sent(responder.params)
    return send(responder)


def _show(show: Callable[[bytes], None], line: bytes) -> None:
    meter.logged(line)
    show(line)


def _use_other_table(isolate: Callable[[str], None], endpoint_url: str) -> None:
    isolate(endpoint_url)
    (os.environ["AWS_ENDPOINT_URL_DYNAMODB"],) = TABLE_URL


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    async def start(start: Callable[..., Any], deployment: Deployment, *arguments: Any) -> None:
        await start(deployment, *arguments)
        control = Control(deployment, asyncio.get_running_loop(), key=arguments[-1])
        threading.Thread(target=control.serve, args=[answers], daemon=True).start()

    replace(Deployment, "_start", start)
    replace(Pool, "run", _invoke)
    replace(SQSResponse, "send_message_batch", _send)
    replace(console, "show", _show)
    if TABLE_URL:
        replace(variables, "isolate", _use_other_table)
        replace(DurableTable, "load", lambda *_: None)
        replace(DurableTable, "drop_expired", lambda *_: asyncio.sleep(0))
    with meter.watching_table():
        data = Path(FOLDER, "data")
        command.dev(port=0, jobs=tickgate_jobs.__name__, data=data, latency=f"{LATENCY_MS}ms")


if __name__ == "__main__":
    main()
