"""The steps of every type whose object is a container. A type says only which headers its properties set."""

import asyncio
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from hearth.cloud.markers import is_marker_key
from hearth.cloud.services import swift
from hearth.cloud.services.swift import CONTAINER_META, CONTAINERS, URL_KEYS
from hearth.resources.api import (
    Attribute,
    Blocked,
    Conflict,
    Context,
    Difference,
    Fault,
    Holder,
    InUse,
    Json,
    NotFound,
    Props,
    Reason,
    ResourceType,
    Waiting,
    is_known,
    marker_of,
)

Headers = dict[str, str]
"""By names in lower case. An empty value stands for a header that is not set."""
READ_ACL, WRITE_ACL = "x-container-read", "x-container-write"
HIDDEN = "******"
ADDRESSES = {
    "DomainName": Attribute("The host in its URL.", follows=()),
    "WebsiteURL": Attribute("Its URL.", follows=("name",)),
}
_COUNT = "x-container-object-count"
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_NAMED_HOLDERS = 5
_DELETES_A_STEP = 200


class ContainerType(ResourceType):
    collection = CONTAINERS
    kind = "swift_container"

    def headers(self, ctx: Context, props: Props) -> Mapping[str, Headers]:
        """What each property sets on the container."""
        return {}

    def first_headers(self, ctx: Context) -> Headers:
        """Those that go into the create call beside the marker."""
        return {}

    def name_for(self, ctx: Context) -> str:
        return ctx.props.get("name") or ctx.generated_name

    def purges(self, props: Props) -> bool:
        """Whether its objects are deleted with it."""
        return False

    async def create(self, ctx: Context) -> Json:
        """A PUT also succeeds on a container that exists. So it follows a look, and sets only the marker."""
        name, marker = self.name_for(ctx), swift.as_headers(ctx.marker.metadata, CONTAINER_META)
        if found := await CONTAINERS.get(ctx.cloud, name):
            if marker_of(found) != ctx.marker:
                raise _taken(name)
            return found
        is_first, ctx.data["asked"] = not ctx.data.get("asked"), True
        await ctx.save()
        reply = await swift.send(ctx.cloud, "PUT", CONTAINERS.at(name), marker | self.first_headers(ctx))
        if reply.status == 202 and is_first and "name" in ctx.props:  # someone has made it since the look
            await swift.send(ctx.cloud, "POST", CONTAINERS.at(name), dict.fromkeys(marker, ""))
            ctx.data["asked"] = False
            raise _taken(name)
        return {"id": name, "name": name, "metadata": ctx.marker.metadata, "headers": {}}

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await CONTAINERS.get(ctx.cloud, ctx.id or self.name_for(ctx))
        return [found] if found and marker_of(found) == ctx.marker else []

    async def finish(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, self.properties)

    async def update(self, ctx: Context, found: Json) -> None:
        await self._write(ctx, found, ctx.changed)

    async def _write(self, ctx: Context, found: Json, names: Iterable[str]) -> None:
        wanted: Headers = {}
        for props in (*ctx.earlier, ctx.props):
            by_property = self.headers(ctx, props)
            wanted = dict.fromkeys(wanted, "")
            wanted |= {k: v for name in names for k, v in by_property.get(name, {}).items()}
        present = headers_of(found)
        if changes := {name: value for name, value in wanted.items() if present.get(name, "") != value}:
            await swift.send(ctx.cloud, "POST", CONTAINERS.at(ctx.id), changes)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        """Metadata that the template does not name is left to whoever uses the container."""
        listed = list(compare(self.headers(ctx, ctx.props), headers_of(found)))
        if ctx.props.get("name") and ctx.props["name"] != ctx.id:
            listed.append(Difference("name", ctx.props["name"], ctx.id))
        return listed

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        root = await swift.account_url(ctx.cloud)
        headers = {k: v for k, v in headers_of(found).items() if not k.endswith(URL_KEYS)}
        lasting = {k: v for k, v in headers.items() if k.startswith("x-") and not k.endswith("-id")}
        return {
            "DomainName": urlsplit(root).hostname,
            "RootURL": root,
            "WebsiteURL": root + CONTAINERS.at(ctx.id),
            "ObjectCount": headers.get(_COUNT, "0"),
            "BytesUsed": headers.get("x-container-bytes-used", "0"),
        }.get(name, lasting)

    async def mark(self, ctx: Context, found: Json) -> None:
        await _set_metadata(ctx, ctx.marker.metadata)

    async def unmark(self, ctx: Context, found: Json) -> None:
        await _set_metadata(ctx, dict.fromkeys(ctx.marker.metadata, ""))

    async def delete(self, ctx: Context) -> None:
        if (found := await self.read(ctx)) is None:
            return
        path, purges = CONTAINERS.at(ctx.id), self.purges(ctx.props)
        count = int(found["headers"].get(_COUNT, 0))
        try:
            objects = await swift.page_of(
                ctx.cloud, path, limit=_DELETES_A_STEP if purges else _NAMED_HOLDERS
            )
            if objects and not purges:
                raise InUse(_holders(ctx.id, objects, count))
            await _delete_objects(ctx, objects)
            if len(objects) == _DELETES_A_STEP:
                raise Waiting(f"Emptying it of {count} objects, as far as {objects[-1]['name']}.", after=0)
            await swift.send(ctx.cloud, "DELETE", path)
        except NotFound:
            return
        except Conflict as conflict:
            if objects:  # an older version has taken the place of each
                raise Waiting(f"Emptying it of {count} objects.") from None
            unlisted = Holder("content", f"{ctx.id}/*", "that Swift does not list, such as older versions")
            raise InUse([unlisted]) from conflict


def headers_of(found: Json) -> Headers:
    return {**found["headers"], **swift.as_headers(found["metadata"], CONTAINER_META)}


def metadata_headers(values: Mapping[str, Any], prefix: str) -> Headers:
    """Swift takes an underscore for a dash, where its web server does not drop the header."""
    texts = {str(name).lower().replace("_", "-"): "" if v is None else str(v) for name, v in values.items()}
    return swift.as_headers({name: text.strip() for name, text in texts.items()}, prefix)


def compare(wanted: Mapping[str, Headers], present: Headers) -> Iterator[Difference]:
    """A signing key is never shown, and only told from the wanted one."""
    for name, headers in wanted.items():
        if odd := [header for header, value in headers.items() if present.get(header, "") != value]:
            expected = {k: HIDDEN if k.endswith(URL_KEYS) else headers[k] for k in odd}
            actual = {k: "another" if k.endswith(URL_KEYS) and k in present else present.get(k) for k in odd}
            if odd == [name.lower()]:
                yield Difference(name, expected[odd[0]], actual[odd[0]] or "")
            else:
                yield Difference(name, expected, actual)


def check_header(prop: str, value: Any, name: Any = None) -> Iterator[Fault]:
    """`name` is the key, for an entry of metadata."""
    if is_known(value) and _CONTROL.search(str(value).strip()):
        yield Fault(
            f"A value in {prop} has a line break or a control character, which no header can.", (prop,)
        )
    if name is None or not is_known(name):
        return
    if not _HEADER_NAME.fullmatch(str(name)):
        yield Fault(f"A key in {prop} is not fit for a header's name.", (prop,))
    elif is_marker_key(str(name).lower().replace("_", "-")):
        yield Fault(f"The key {name} in {prop} is Hearth's own.", (prop,))


def check_name(name: Any, *keys: str) -> Iterator[Fault]:
    if name and isinstance(name, str) and ("/" in name or not name.strip(".") or len(name.encode()) > 256):
        yield Fault("A container's name has at most 256 bytes, no slash, and more than dots.", keys)


def _taken(name: str) -> Blocked:
    message = f"The project already has a container named {name}. Adopt it, delete it or pick another name."
    return Blocked(Reason.IN_USE, message, held_by=[Holder("container", name)])


def _holders(container: str, objects: Sequence[Json], count: int) -> list[Holder]:
    if count > len(objects):
        return [Holder("content", f"{container}/*", f"of {count} objects")]
    return [Holder("object", f"{container}/{each['name']}") for each in objects]


async def _set_metadata(ctx: Context, metadata: Mapping[str, str]) -> None:
    await swift.send(ctx.cloud, "POST", CONTAINERS.at(ctx.id), swift.as_headers(metadata, CONTAINER_META))


async def _delete_objects(ctx: Context, objects: Sequence[Json]) -> None:
    """Every call has ended before a failure is raised."""
    calls = (swift.if_there(ctx.cloud, "DELETE", swift.object_path(ctx.id, each["name"])) for each in objects)
    for outcome in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
