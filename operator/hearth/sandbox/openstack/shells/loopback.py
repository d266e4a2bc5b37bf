"""A loopback port that can refuse connections for a while and then serve again, as a killed service does."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp import web

HOST = "127.0.0.1"


class LoopbackPort:
    def __init__(self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]) -> None:
        self._loop = asyncio.get_running_loop()
        self._server = web.Server(handler, access_log=None, max_line_size=65536)
        self._socket = _bound(0)
        self._listening = False
        self._accepting: set[asyncio.Task[object]] = set()
        self.port: int = self._socket.getsockname()[1]

    def switch(self, on: bool) -> None:
        if on and not self._listening:
            self._socket.listen(1024)
            self._loop.add_reader(self._socket, self._accept)
        elif self._listening and not on:
            self._loop.remove_reader(self._socket)
            self._socket.close()
            for connection in self._server.connections:
                hang_up(connection.transport)
            self._socket = _bound(self.port)  # Keeps the port from being given to someone else.
        self._listening = on

    async def close(self) -> None:
        self.switch(False)
        self._socket.close()
        await asyncio.gather(*self._accepting, return_exceptions=True)
        self._server.pre_shutdown()
        await self._server.shutdown(0.1)

    def _accept(self) -> None:
        with suppress(BlockingIOError, ConnectionAbortedError):
            connection, _ = self._socket.accept()
            task = self._loop.create_task(self._loop.connect_accepted_socket(self._server, connection))
            self._accepting.add(task)
            task.add_done_callback(self._accepting.discard)


def hang_up(transport: asyncio.Transport | None) -> None:
    """End a connection now: `abort` alone would leave it open until the loop's next turn."""
    if transport is not None:
        with suppress(OSError):
            transport.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        transport.abort()


def _bound(port: int) -> socket.socket:
    bound = socket.socket()
    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    bound.setblocking(False)
    bound.bind((HOST, port))
    return bound
