"""The calls that all kinds of cloud object have in common. The kinds themselves are in `services/`."""

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from hearth.cloud.batching import BatchReader, pooled_reader, pooling
from hearth.cloud.client import Cloud, segment
from hearth.cloud.errors import Lacking, NoSuchService, NotFound, Unavailable
from hearth.cloud.markers import LEDGER_KEY, Marker, Place, ledger_tag, marker_of
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api, Feature, Json, Query


def project_of(found: Json) -> str:
    """Empty where the service does not say."""
    names = ("project_id", "tenant_id", "owner", "os-vol-tenant-attr:tenant_id")
    return str(next(filter(None, map(found.get, names)), ""))


@dataclass(frozen=True)
class Collection:
    """One kind of cloud object: its service, its `path` below the service's version, and the calls on it.

    `one` and `many` are the keys that wrap an object and a listing. `marked_by` is the field that carries the
    marker. `version` is the microversion, and `list_suffix` follows the path in a listing, as `/detail` does.
    `missing` is for a service whose 404 does not name the id: the words that it has only for such an object.
    """

    api: Api
    path: str
    one: str
    many: str
    marked_by: Place | None = None
    version: str | None = None
    list_suffix: str = ""
    missing: str = ""

    @property
    def extension(self) -> Feature | None:
        """The extension that brings these objects, if it takes one."""
        alias = profile_of(self.api).extensions.get(self.path)
        return Feature(self.api, alias) if alias else None

    def at(self, object_id: str, *below: str) -> str:
        """The path of an object, or of something below it."""
        return "/".join((self.path, segment(object_id), *below))

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        """The object, or None when the service itself says that this id does not exist."""
        try:
            reply = await cloud.service(self.api).get(self.at(object_id), version=self.version)
        except NotFound as error:
            self._require_named(error, object_id)
            return None
        except Unavailable as error:
            await self._name_absence(cloud, error)
            raise
        cloud.gate.saw(found := self._unwrap(reply))
        return found

    async def read(self, cloud: Cloud, object_id: str) -> Json | None:
        """Like `get`, but reads made at the same time share a list call. For the Stack's own objects."""
        if not profile_of(self.api).ids_per_list and not (cloud.ledger and self.marked_by):
            return await self.get(cloud, object_id)
        found = None
        if pooling.get():
            async with cloud.gate.interruptible():
                reader = pooled_reader(cloud.link.transport, self)
                found = await reader(object_id, partial(self._list_with, cloud, ""))
        found = found or await cloud.shared(self, BatchReader)(
            object_id, partial(self._list_with, cloud, cloud.ledger)
        )
        if found:
            cloud.gate.saw(found)
        return found or await self.get(cloud, object_id)

    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """Every object that matches the query, from all pages."""
        path = self.path + self.list_suffix
        async with self._naming_absence(cloud):
            return await cloud.service(self.api).list(path, self.many, query, version=self.version)

    async def list_if_offered(self, cloud: Cloud, query: Query | None = None) -> Sequence[Json]:
        """Like `list`, but a service or an extension that the cloud lacks holds nothing.

        An outage or a proxy's 404 still raises, so a delete may rely on an empty result.
        """
        try:
            return await self.list(cloud, query)
        except (NoSuchService, Lacking) as error:
            if error.status == 406:  # the objects may be there, and only this version cannot show them
                raise
            return ()

    async def marked(self, cloud: Cloud, marker: Marker, description: str | None = None) -> Sequence[Json]:
        """The objects with this marker. Neutron matches whole descriptions, so it needs the one sent."""
        query = {
            "description": {"description": marker.describe(description)},
            "tags": {profile_of(self.api).tag_filter: marker.tag},
            "metadata": {"metadata": json.dumps(marker.metadata)},
        }[str(self.marked_by)]
        listed = await (self.list_if_offered if self.extension else self.list)(cloud, query)
        # A filter that the cloud does not know is dropped in silence.
        return [found for found in listed if marker_of(found) == marker]

    async def create(self, cloud: Cloud, fields: Json) -> Json:
        """POST these fields, and return the new object."""
        body = {self.one: fields} if self.one else fields
        async with self._naming_absence(cloud):
            return self._unwrap(await cloud.service(self.api).post(self.path, body, version=self.version))

    async def update(self, cloud: Cloud, object_id: str, fields: Json) -> Json:
        """PUT these fields, and return the object."""
        service = cloud.service(self.api)
        return self._unwrap(await service.put(self.at(object_id), {self.one: fields}, version=self.version))

    async def delete(self, cloud: Cloud, object_id: str, query: Query | None = None) -> bool:
        """Ask for the object's removal. False when it is proven gone already."""
        try:
            await cloud.service(self.api).delete(self.at(object_id), query, version=self.version)
        except NotFound as error:
            self._require_named(error, object_id)
            return False
        except Unavailable as error:
            await self._name_absence(cloud, error)
            raise
        return True

    async def _list_with(self, cloud: Cloud, ledger: str, ids: Sequence[str]) -> Sequence[Json]:
        """It may give more than `ids`: all of the ledger's objects, or without one all of the project's."""
        if most := profile_of(self.api).ids_per_list:
            calls = (self.list(cloud, {"id": ids[at : at + most]}) for at in range(0, len(ids), most))
            found: list[Json] = []
            for page in await asyncio.gather(*calls, return_exceptions=True):
                if isinstance(page, BaseException):
                    raise page
                found += page
            return found
        if not ledger:
            return await self.list(cloud)
        if self.marked_by == "metadata":
            return await self.list(cloud, {"metadata": json.dumps({LEDGER_KEY: ledger})})
        return await self.list(cloud, {profile_of(self.api).tag_filter: ledger_tag(ledger)})

    @asynccontextmanager
    async def _naming_absence(self, cloud: Cloud) -> AsyncIterator[None]:
        """Around a call on the collection's own path, whose 404 may mean that its extension is absent.

        That takes a service whose other paths work, and either its own 404 or a list without the extension.
        """
        try:
            yield
        except Unavailable as error:
            if not (self.extension and error.is_lone_404):
                raise
            own_reply = error.kind == profile_of(self.api).no_such_path
            if not own_reply and await cloud.offers(self.extension):
                raise
            (await cloud.link.discovery(self.api)).note_refusal(self.extension)
            raise Lacking(self.extension, status=404, request_id=error.request_id) from error

    async def _name_absence(self, cloud: Cloud, error: Unavailable) -> None:
        """Policy hides one object behind the same 404, so only a listing can tell."""
        if self.extension and error.is_lone_404:
            async with self._naming_absence(cloud):
                await cloud.service(self.api).get(self.path, {"limit": "1"})

    def _unwrap(self, reply: Json) -> Json:
        found = reply.get(self.one) if self.one else reply
        if not isinstance(found, dict) or not found:
            raise Unavailable(self.api, f"the reply holds no {self.one or 'object'}")
        return found

    def _require_named(self, error: NotFound, object_id: str) -> None:
        if not error.names(self.missing or object_id):
            detail = f"a 404 that does not name {object_id} proves nothing: {error.detail}"
            raise Unavailable(self.api, detail, status=404) from error
