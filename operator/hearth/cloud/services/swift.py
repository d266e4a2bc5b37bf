"""Swift. Containers and objects are known by their names, and say all else in headers, the marker too."""

import asyncio
import hmac
from collections.abc import Mapping, Sequence
from urllib.parse import quote, unquote, urlsplit

from hearth.cloud.client import Cloud, segment
from hearth.cloud.collections import Collection
from hearth.cloud.errors import NotFound, Unavailable
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Feature, Json, Query, Reply, Request

# With no version, the catalog's address is used as it is. It ends in the project's account.
PROFILE = Profile(probe="/", own_header="x-trans-id", optional=True)

SWIFT = Feature(Api.OBJECT_STORE)
ACCOUNT = "/"
CONTAINER_META, ACCOUNT_META, OBJECT_META = "x-container-meta-", "x-account-meta-", "x-object-meta-"
URL_KEYS = ("temp-url-key", "temp-url-key-2")
"""The metadata of an account or a container that signs temporary URLs."""
_EXPIRES = 4102444800  # the year 2100: a guest is told its URL only once
_PAGE = 1000
_HEADS_AT_ONCE = 100


async def send(
    cloud: Cloud,
    method: str,
    path: str,
    headers: Mapping[str, str] | None = None,
    *,
    query: Query | None = None,
    body: Json | None = None,
) -> Reply:
    """Headers are text in both directions. A read asks all replicas, since any one may be behind."""
    sent = {name: value.encode().decode("latin-1") for name, value in (headers or {}).items()}
    if method in ("GET", "HEAD"):
        sent["x-newest"] = "true"
    request = Request(Api.OBJECT_STORE, method, path, query or {}, body, headers=sent)
    reply = await cloud.service(Api.OBJECT_STORE).exchange(request)
    if PROFILE.own_header not in reply.headers:
        raise Unavailable(Api.OBJECT_STORE, "the reply is not Swift's", status=reply.status)
    shown = {name: value.encode("latin-1").decode(errors="replace") for name, value in reply.headers.items()}
    return Reply(reply.status, reply.body, shown)


async def if_there(cloud: Cloud, method: str, path: str) -> Reply | None:
    try:
        return await send(cloud, method, path)
    except NotFound:
        return None


async def page_of(cloud: Cloud, path: str, after: str = "", limit: int = _PAGE) -> list[Json]:
    """The account's containers, or a container's objects, in the order of their names."""
    query = {"format": "json", "limit": str(limit)} | ({"marker": after} if after else {})
    listed = (await send(cloud, "GET", path, query=query)).body or []
    if not isinstance(listed, list) or (listed and listed[-1]["name"] == after):
        raise Unavailable(Api.OBJECT_STORE, "the reply is not the listing that was asked for")
    return listed


async def all_of(cloud: Cloud, path: str) -> list[Json]:
    listed = page = await page_of(cloud, path)
    while len(page) >= _PAGE:
        page = await page_of(cloud, path, page[-1]["name"])
        listed = [*listed, *page]
    return listed


def metadata_in(headers: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {name.removeprefix(prefix): value for name, value in headers.items() if name.startswith(prefix)}


def as_headers(metadata: Mapping[str, str], prefix: str) -> dict[str, str]:
    return {prefix + name: value for name, value in metadata.items()}


def object_path(container: str, name: str) -> str:
    """A proxy would take dots between plain slashes for a way out of the container."""
    plain = "" if {".", ".."}.intersection(name.split("/")) else "/"
    return f"/{segment(container)}/{quote(name, safe=plain)}"


async def account_url(cloud: Cloud) -> str:
    return await cloud.link.transport.locate(Api.OBJECT_STORE)


def temporary_url(url: str, method: str, key: str) -> str:
    """The object's URL, signed so that it needs no token for this one method."""
    path = unquote(urlsplit(url).path)
    signed = f"{method}\n{_EXPIRES}\n{path[max(path.find('/v1/'), 0) :]}"
    signature = hmac.digest(key.encode(), signed.encode(), "sha256").hex()
    return f"{url}?temp_url_sig={signature}&temp_url_expires={_EXPIRES}"


class _Containers(Collection):
    """A container is given the usual shape: its name is its `id`, and its marker is in `metadata`."""

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        if (reply := await if_there(cloud, "HEAD", self.at(object_id))) is None:
            return None
        found = {
            "id": object_id,
            "name": object_id,
            "created_at": reply.headers.get("x-timestamp", ""),
            "metadata": metadata_in(reply.headers, CONTAINER_META),
            "headers": {k: v for k, v in reply.headers.items() if not k.startswith(CONTAINER_META)},
        }
        cloud.gate.saw(found)
        return found

    async def read(self, cloud: Cloud, object_id: str) -> Json | None:
        return await self.get(cloud, object_id)

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """A listing has no metadata and takes no filter, so this asks for every container."""
        names = [each["name"] for each in await all_of(cloud, ACCOUNT) if each["name"].strip(".")]
        found: Sequence[Json | None] = []
        for at in range(0, len(names), _HEADS_AT_ONCE):
            heads = (self.get(cloud, name) for name in names[at : at + _HEADS_AT_ONCE])
            found = [*found, *await asyncio.gather(*heads)]
        return [each for each in found if each]


CONTAINERS = _Containers(Api.OBJECT_STORE, "", "container", "containers", "metadata")
