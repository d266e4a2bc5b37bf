"""Barbican. An object has a URL and no id, so the URL's end serves as one. Nothing is ever updated.

Only secrets have metadata, which takes a call of its own to read and cannot go into the create call. An order
keeps whatever its create call says, so it is found by a marker there. That one never comes off, and so the
key that the order made overrules it in its metadata.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import Forbidden, NotFound, Unavailable
from hearth.cloud.markers import Marker, marker_of
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api, Json, Query, Request


def _fault(body: Json) -> tuple[str, str]:
    """Its 404 for a path has a title, and nothing to say or only its framework's words."""
    said = str(body.get("description") or "")
    about_a_path = body.get("title") == "Not Found" and (not said or "resource could not be found" in said)
    return Profile.no_such_path if about_a_path else "", said


PROFILE = Profile(
    version="v1",
    fault=_fault,
    unlinked=dict.fromkeys(("/secrets", "/containers", "/orders"), "offset"),
    probe="/secrets",
    optional=True,
)

RELEASED = "released"
OWNER_KEY = "hearth-owner"
"""In a secret's metadata: `RELEASED` once a Stack has let it go, or the tag of the order that made it."""


def id_in(reference: str) -> str:
    return reference.rstrip("/").rpartition("/")[2]


class _Objects(Collection):
    """An object is given an `id`, and its own URL as `ref`. Either names it in a call."""

    def at(self, object_id: str, *below: str) -> str:
        return super().at(id_in(object_id), *below)

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """A page has only 10 unless more are asked for."""
        listed = await super().list(cloud, {"limit": "100", **(query or {})})
        return list({found["id"]: found for found in map(self._unwrap, listed)}.values())

    def _unwrap(self, reply: Json) -> Json:
        if not isinstance(reference := reply.get(f"{self.many.removesuffix('s')}_ref"), str):
            raise Unavailable(self.api, "the reply holds no reference")
        return reply | {"id": id_in(reference), "ref": reference}


SECRETS = _Objects(Api.KEY_MANAGER, "/secrets", "", "secrets", missing="Secret not found")
CONTAINERS = _Objects(Api.KEY_MANAGER, "/containers", "", "containers", missing="container not found")
ORDERS = _Objects(Api.KEY_MANAGER, "/orders", "", "orders", missing="Order not found")


async def metadata_of(cloud: Cloud, secret: str) -> Json | None:
    """None if the secret is gone."""
    try:
        return dict((await cloud.service(SECRETS.api).get(SECRETS.at(secret, "metadata")))["metadata"])
    except NotFound:
        if await SECRETS.get(cloud, secret):
            raise
        return None


async def set_metadata(cloud: Cloud, secret: str, metadata: Json) -> None:
    await cloud.service(SECRETS.api).put(SECRETS.at(secret, "metadata"), {"metadata": metadata})


async def payload_of(cloud: Cloud, secret: Json) -> bytes | None:
    """None for a secret that has yet to be given one."""
    if not (content_type := secret.get("content_types", {}).get("default")):
        return None
    request = Request(
        SECRETS.api, "GET", SECRETS.at(secret["id"], "payload"), headers={"accept": content_type}
    )
    return bytes((await cloud.service(SECRETS.api).exchange(request)).body)


def secrets_in(container: Json) -> dict[str, str]:
    """Their ids, by their names in the container."""
    return {each.get("name") or "": id_in(each["secret_ref"]) for each in container.get("secret_refs", ())}


async def key_of(cloud: Cloud, order: Json) -> str:
    """The id of the secret that speaks for an order: the key that it made, or the private one of a pair."""
    if reference := order.get("container_ref"):
        return secrets_in(await CONTAINERS.get(cloud, reference) or {}).get("private_key", "")
    return id_in(order.get("secret_ref") or "")


class _Marked(Collection):
    """The same objects, each with its marker in `metadata`. That costs further calls for each one."""

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        found = await self._plain.get(cloud, object_id)
        if found := found and await self._with_metadata(cloud, found):
            cloud.gate.saw(found)
        return found

    async def read(self, cloud: Cloud, object_id: str) -> Json | None:
        return await self.get(cloud, object_id)

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        async def shown(found: Json) -> Json | None:
            with suppress(Forbidden):  # a secret can be private to another user
                return await self._with_metadata(cloud, found)
            return found

        reads = map(shown, await self._plain.list(cloud, query))
        listed: list[Json] = []
        for outcome in await asyncio.gather(*reads, return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
            listed += [outcome] if outcome else []
        return listed

    @property
    def _plain(self) -> Collection:
        return SECRETS

    async def _with_metadata(self, cloud: Cloud, found: Json) -> Json | None:
        metadata = await metadata_of(cloud, found["id"])
        return None if metadata is None else found | {"metadata": metadata}


class _MarkedOrders(_Marked):
    """What an order asks for, in `meta`, is shown as its own fields too."""

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        made = [each for each in await ORDERS.list(cloud) if marker_of(each["meta"]) == marker]
        return [found for each in made if (found := await self._with_metadata(cloud, each))]

    @property
    def _plain(self) -> Collection:
        return ORDERS

    async def _with_metadata(self, cloud: Cloud, found: Json) -> Json | None:
        meta = dict(found["meta"])
        metadata = meta.pop("metadata", {})
        key = await key_of(cloud, found)
        if owner := key and (await metadata_of(cloud, key) or {}).get(OWNER_KEY):
            marker = marker_of({"tags": [owner]})
            metadata = marker.metadata if marker else {}
        return meta | found | {"meta": meta, "metadata": metadata}


MARKED_SECRETS = _Marked(Api.KEY_MANAGER, "/secrets", "", "secrets", "metadata")
MARKED_ORDERS = _MarkedOrders(Api.KEY_MANAGER, "/orders", "", "orders", "metadata")
