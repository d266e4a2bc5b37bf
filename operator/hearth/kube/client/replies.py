"""Reads the API server's replies and watch events, of no more than a bounded size."""

from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from hearth.kube.client.decoding import decode

# Far above one object, of which etcd takes 1.5 MiB. A page of a list can be as many times that.
LARGEST = 32 * 2**20


class BoundedReply(aiohttp.ClientResponse):
    """For a session whose middlewares include `BoundedReplies`."""

    received = b""

    async def json(self, **_: Any) -> Any:
        body = decode(self.received)
        # An empty list of metadata has `items: null`, which kopf cannot take.
        return body | {"items": []} if body.get("items", ()) is None else body


class BoundedReplies:
    """An aiohttp middleware. A page of a list that is too large is asked for again with fewer objects."""

    def __init__(self) -> None:
        self._shortened: dict[str, int] = {}

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        path, query = request.url.path, request.url.query
        if "continue" not in query:
            self._shortened.pop(path, None)
        while True:
            if "limit" in query and path in self._shortened:
                request.url = request.url.update_query(limit=self._shortened[path])
            reply = await send(request)
            assert isinstance(reply, BoundedReply)
            if ("watch" in query and reply.ok) or await _receive(reply):
                return reply
            if (limit := int(request.url.query.get("limit", 1))) == 1:
                raise _too_large()
            self._shortened[path] = max(limit // 4, 1)


async def event_lines(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    line = bytearray()
    async for data in content.iter_any():
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield bytes(line + end)
            line.clear()
        line += rest
        if len(line) > LARGEST:
            raise _too_large()


async def _receive(reply: BoundedReply) -> bool:
    """False if it is too large."""
    pieces, size = [], 0
    try:
        async for data in reply.content.iter_any():
            pieces.append(data)
            if (size := size + len(data)) > LARGEST:
                return False
    finally:
        if not reply.content.at_eof():
            reply.close()
    reply.received = b"".join(pieces)
    return True


def _too_large() -> Exception:
    return aiohttp.ClientPayloadError(f"an object is larger than {LARGEST // 2**20} MiB")
