"""A small asynchronous client for the API server. Objects are plain dicts."""

import asyncio
import base64
import copy
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import quote
from weakref import WeakValueDictionary

import aiohttp
import msgspec

from hearth.cloud.wire import Json
from hearth.engine.ledger.store import Fenced
from hearth.kube import names, processor
from hearth.kube.client.config import Connection
from hearth.kube.client.decoding import decode
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.client.replies import BoundedReplies, BoundedReply

METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
JSON = "application/json"
_CONNECTIONS = 16
_PAGE = 500
_DECODED_IN_PLACE = 64 * 1024
_THROTTLED_ATTEMPTS = 5


@dataclass(frozen=True, slots=True)
class ObjectKind:
    name: str
    api_version: str
    plural: str

    def path(self, namespace: str | None = None, name: str = "") -> str:
        root = "/apis" if "/" in self.api_version else "/api"
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace else ""
        member = f"/{quote(name, safe='')}" if name else ""
        return f"{root}/{self.api_version}{scope}/{self.plural}{member}"


STACKS = ObjectKind(names.KIND, names.API_VERSION, "stacks")
SECRETS = ObjectKind("Secret", "v1", "secrets")
CONFIG_MAPS = ObjectKind("ConfigMap", "v1", "configmaps")
EVENTS = ObjectKind("Event", "v1", "events")
NAMESPACES = ObjectKind("Namespace", "v1", "namespaces")
CRDS = ObjectKind("CustomResourceDefinition", "apiextensions.k8s.io/v1", "customresourcedefinitions")


class Kube:
    """An async context manager. Every failure is a `KubeError`.

    Writes return the object's metadata alone, which spares both sides the encoding of a large template.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._permit: Callable[[], None] = lambda: None
        # Requests queue here and not in the connector, so that the permit is asked after the wait.
        self._slots = asyncio.Semaphore(_CONNECTIONS)
        # So that a namespace with many Stacks cannot make that queue long.
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        # No total: a large reply that keeps coming is not a failure.
        timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=30)
        self._session = self.connection.session(BoundedReplies(), timeout=timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    def permitted_by(self, permit: Callable[[], None]) -> Self:
        """The same client, but a write fails unsent once `permit` raises `Fenced`."""
        client = copy.copy(self)
        client._permit = permit
        return client

    async def get(self, path: str, accept: str = JSON) -> Json | None:
        try:
            return await self.request("GET", path, accept=accept)
        except KubeMissing:
            return None

    async def metadata(self, path: str) -> Json | None:
        """Of one object, without the rest of it. None if there is no such object."""
        found = await self.get(path, METADATA)
        return found["metadata"] if found else None

    async def pages(self, path: str, *, metadata_only: bool = False, **query: str) -> AsyncIterator[Json]:
        """The replies that make up a list. Each has `items`."""
        query, accept = {"limit": str(_PAGE)} | query, METADATA_LIST if metadata_only else JSON
        while True:
            page = await self.request("GET", path, query=query, accept=accept)
            yield page | {"items": page.get("items") or []}
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    async def each(
        self, path: str, labels: str = "", *, metadata_only: bool = False, **query: str
    ) -> AsyncIterator[Json]:
        """The objects of a collection that match a label selector, as they are now."""
        async for page in self.pages(path, metadata_only=metadata_only, labelSelector=labels, **query):
            for item in page["items"]:
                yield item

    async def create(self, path: str, body: Json) -> Json:
        return await self._write("POST", path, body, JSON)

    async def replace(self, path: str, body: Json) -> Json:
        return await self._write("PUT", path, body, JSON)

    async def patch(self, path: str, patch: Json | list[Json]) -> Json:
        """A dict is a merge patch, and a list a JSON patch."""
        style = "merge" if isinstance(patch, dict) else "json"
        return await self._write("PATCH", path, patch, f"application/{style}-patch+json")

    async def delete(self, path: str, uid: str) -> None:
        """Does nothing if the object is gone, or another has taken its name."""
        with suppress(KubeMissing, KubeConflict):
            await self.request("DELETE", path, {"preconditions": {"uid": uid}})

    async def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        *,
        query: Mapping[str, str] | None = None,
        accept: str = JSON,
        content_type: str = JSON,
    ) -> Json:
        data = None if body is None else msgspec.json.encode(body)
        headers = {"Accept": accept, "Content-Type": content_type}
        url = self.connection.server + path
        share = self._shares.setdefault(processor.namespace.get(), asyncio.Semaphore(_CONNECTIONS))
        for attempt in range(1, _THROTTLED_ATTEMPTS + 1):
            try:
                async with share, self._slots:
                    if method != "GET":
                        self._permit()
                    async with self._session.request(
                        method, url, params=query, data=data, headers=headers, allow_redirects=False
                    ) as response:
                        assert isinstance(response, BoundedReply)
                        status, content = response.status, response.received
            except Fenced as error:
                raise KubeError(f"Nothing is written, since {error}.") from error
            except (aiohttp.ClientError, TimeoutError) as error:
                cause = getattr(error, "os_error", None) or str(error) or "no reply came in time"
                raise KubeError(
                    f"Cannot reach the API server at {self.connection.server}: {cause}"
                ) from error
            if status != 429:
                break
            await asyncio.sleep(attempt / 2)
        if len(content) > _DECODED_IN_PLACE:
            return await processor.read(_decode, status, content)
        return _decode(status, content)

    async def _write(self, method: str, path: str, body: Any, content_type: str) -> Json:
        reply = await self.request(method, path, body, accept=METADATA, content_type=content_type)
        metadata: Json = reply["metadata"]
        return metadata


def secret_data(secret: Json) -> dict[str, bytes]:
    return {key: base64.b64decode(value or "") for key, value in (secret.get("data") or {}).items()}


def _decode(status: int, content: bytes) -> Json:
    try:
        body = decode(content)
    except ValueError:
        body = {"message": content[:200].decode(errors="replace").strip()}
        if status < 300:
            raise KubeError("The API server's reply is not JSON.") from None
    if status < 300:
        return body
    message = f"The API server answered {status}: {str(body.get('message'))[:600]}"
    if not 400 <= status < 500 or status in (401, 408, 429):
        raise KubeError(message)
    raise {404: KubeMissing, 409: KubeConflict}.get(status, KubeRefusal)(status, message)
