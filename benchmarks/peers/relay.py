"""A loopback relay that delays what clients send, and counts their round trips.

A round trip begins when a client speaks first, or again after the server has, so a pipelined batch
is one. The delay is an asyncio timer, as that of `tickgate dev --latency` is.
"""

import asyncio
import multiprocessing
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

HOST = "127.0.0.1"


class Relay:
    def __init__(self, port: int) -> None:
        self.port = port
        self.delay_s = multiprocessing.RawValue("d", 0)
        self.round_trips = multiprocessing.RawValue("Q", 0)


@contextmanager
def relay_to(port: int) -> Iterator[Relay]:
    """In a process of its own, so that it never waits for the benchmark's own work."""
    with socket.create_server((HOST, 0), backlog=256) as listener:
        relay = Relay(listener.getsockname()[1])
        process = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(_serve(relay, listener, port)), daemon=True
        )
        process.start()
    try:
        yield relay
    finally:
        process.kill()
        process.join()


async def _serve(relay: Relay, listener: socket.socket, port: int) -> None:
    server = await asyncio.get_running_loop().create_server(
        lambda: _Client(relay, port), sock=listener
    )
    await server.serve_forever()


class _Server(asyncio.Protocol):
    def __init__(self, hear: Callable[[bytes], None], close: Callable[[], None]) -> None:
        self._hear, self._close = hear, close

    def data_received(self, data: bytes) -> None:
        self._hear(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._close()


class _Client(asyncio.Protocol):
    def __init__(self, relay: Relay, port: int) -> None:
        self._relay, self._port, self._loop = relay, port, asyncio.get_running_loop()
        self._held: deque[bytes] = deque()
        self._answered = True

    def connection_made(self, transport: Any) -> None:
        self._client = transport
        # asyncio sets this only on sockets that it made itself.
        transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport.pause_reading()
        self._connecting = self._loop.create_task(self._connect())

    async def _connect(self) -> None:
        self._server, _ = await self._loop.create_connection(
            lambda: _Server(self._answer, self._client.close), HOST, self._port
        )
        self._client.resume_reading()

    def data_received(self, data: bytes) -> None:
        self._relay.round_trips.value += self._answered
        self._answered = False
        self._held.append(data)
        self._loop.call_later(self._relay.delay_s.value, self._pass_on)

    def _pass_on(self) -> None:
        # Timers that fall due together fire in any order, so none carries its own data.
        self._server.write(self._held.popleft())

    def _answer(self, data: bytes) -> None:
        self._answered = True
        self._client.write(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._loop.call_later(self._relay.delay_s.value, lambda: self._server.close())
