"""A container through which a guest and its Stack exchange documents and signals, by temporary URLs.

It is a part of the resource that it serves. Its key is its own, so its URLs end with it and the account is
not touched. A template may want the document in a container of its choice. That object is an *outpost*: it
names its mailbox in its metadata, and only the account's key can sign for it.
"""

import hashlib
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from hearth.cloud.services import swift
from hearth.cloud.services.swift import CONTAINER_META, CONTAINERS, OBJECT_META, URL_KEYS
from hearth.resources.api import (
    Blocked,
    Conflict,
    Context,
    Holder,
    Json,
    NotFound,
    Props,
    Reason,
    Waiting,
    boolean,
    string,
)
from hearth.resources.core.base import Listing, Part
from hearth.resources.swift import account
from hearth.resources.swift.base import ContainerType, Headers

KEY = "mailbox"
_WRITER, _DIGEST = f"{OBJECT_META}hearth-mailbox", f"{OBJECT_META}hearth-digest"
_MADE_FOR_OUTPOSTS = "hearth-made-for"
_NOTE, _PLACE = "hearth-mailbox", ("container", "object")


class Mailbox(ContainerType):
    name = "Hearth::Swift::Mailbox"
    summary = "The container through which a guest is served."
    properties = {
        "container": string("Another container, for the document."),
        "object": string("The document's name."),
        "versions": boolean("Keeps each upload to a URL, and not only the last.", default=False),
    }

    def exclusive(self, props: Props) -> Iterable[str]:
        named = props.get("container") and props.get("object")
        return [f"swift-object:{props['container']}/{props['object']}"] if named else []

    def name_for(self, ctx: Context) -> str:
        return str(ctx.data.get("name") or ctx.marker.tag)

    def purges(self, props: Props) -> bool:
        return True

    async def prepare(self, ctx: Context) -> None:
        ctx.data.setdefault("name", ctx.marker.tag)
        ctx.data.setdefault("key", account.new_key(ctx))

    def first_headers(self, ctx: Context) -> Headers:
        versions = {"x-versions-location": self.name_for(ctx)} if ctx.props["versions"] else {}
        place = {name: ctx.props.get(name, "") for name in _PLACE}
        noted = {f"{_NOTE}-{name}": value for name, value in place.items() if 0 < len(value.encode()) <= 256}
        return (
            swift.as_headers({URL_KEYS[0]: ctx.data["key"], _NOTE: "true", **noted}, CONTAINER_META)
            | versions
        )

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        """Each says where its document is, so that even one that no resource wants leaves no outpost."""
        return [
            (found, {name: value for name in _PLACE if (value := found["metadata"].get(f"{_NOTE}-{name}"))})
            for found in filter(is_mailbox, await listing(CONTAINERS))
        ]

    async def finish(self, ctx: Context, found: Json) -> None:
        """An object that is in an outpost's way is named before the server is made."""
        if "container" in ctx.props and not ctx.data.get("placed"):
            await publish(ctx, {})
            ctx.data["placed"] = True

    async def delete(self, ctx: Context) -> None:
        if "container" in ctx.props:
            await _remove_outpost(ctx)
        await super().delete(ctx)


def is_mailbox(found: Json) -> bool:
    return _NOTE in found["metadata"]


def part(prop: str, props: Props, *, optional: bool) -> dict[str, Part]:
    return {KEY: Part(Mailbox.name, props, prop, optional=optional)}


def of(owner: Context) -> Context | None:
    return owner.sibling(name) if (name := owner.parts.get(KEY)) else None


async def url(box: Context, name: str, method: str) -> str:
    """The key is read from the cloud, which still has it when a ledger is lost."""
    found = await CONTAINERS.get(await box.login(), box.id)
    if not (found and (key := found["metadata"].get(URL_KEYS[0]))):
        raise _lost(box)
    return await _signed(box, swift.object_path(box.id, name), method, key)


async def document_url(box: Context) -> str:
    if "container" in box.props:
        return await _signed(box, _document(box), "GET", await account.url_key(box))
    return await url(box, box.props.get("object", box.id), "GET")


async def publish(box: Context, document: Json) -> None:
    """It costs no write if the document is in place."""
    cloud, path = await box.login(), _document(box)
    digest = hashlib.sha256(json.dumps(document).encode()).hexdigest()
    present = await swift.if_there(cloud, "HEAD", path)
    if present and present.headers.get(_WRITER) != box.id and "container" in box.props:
        name = f"{box.props['container']}/{box.props.get('object', box.id)}"
        message = f"The object {name} exists, and is not this server's. Delete it, or pick another name."
        raise Blocked(Reason.IN_USE, message, held_by=[Holder("object", name)])
    if (present and present.headers.get(_DIGEST) == digest) or not box.owns(box.id):
        return
    headers = {_WRITER: box.id, _DIGEST: digest}
    if "container" not in box.props:
        await box.save()  # so that every offer in the document is durable
        try:
            await swift.send(cloud, "PUT", path, headers, body=document)
        except NotFound:
            raise _lost(box) from None
        return
    async with _writing_outside(box):
        if not present and await CONTAINERS.get(cloud, box.props["container"]) is None:
            purpose = {CONTAINER_META + _MADE_FOR_OUTPOSTS: "deployments"}
            await swift.send(cloud, "PUT", CONTAINERS.at(box.props["container"]), purpose)
        await swift.send(
            cloud, "PUT", path, headers | ({} if present else {"if-none-match": "*"}), body=document
        )


def _document(box: Context) -> str:
    return swift.object_path(box.props.get("container", box.id), box.props.get("object", box.id))


async def _signed(box: Context, path: str, method: str, key: str) -> str:
    return swift.temporary_url(await swift.account_url(await box.login()) + path, method, key)


def _lost(box: Context) -> Blocked:
    owner = box.path.rpartition("/")[0]
    message = f"The container {box.id}, through which {owner} is served, has lost its key or is gone."
    return Blocked(Reason.RESOURCE_ERROR, f"{message} Only a new {owner} can be given another.")


@asynccontextmanager
async def _writing_outside(box: Context) -> AsyncIterator[None]:
    """A write that is not answered may land late, and an outpost's container would still be there for it."""
    before, box.data["unsure_until"] = box.data.get("unsure_until", 0), box.now() + box.settle_time
    await box.save()
    yield
    box.data["unsure_until"] = before
    await box.save()


async def _remove_outpost(box: Context) -> None:
    """The last one takes along a container that was made for outposts."""
    if (left := box.data.get("unsure_until", 0) - box.now()) > 0:
        raise Waiting("A write that went unanswered may still land.", after=left, expected=True)
    found = await swift.if_there(box.cloud, "HEAD", _document(box))
    if found and found.headers.get(_WRITER) == box.id:
        await swift.if_there(box.cloud, "DELETE", _document(box))
        raise Waiting("Looking whether an older version has taken its document's place.", after=0.1)
    container = await CONTAINERS.get(box.cloud, box.props["container"])
    if container and _MADE_FOR_OUTPOSTS in container["metadata"] and not box.sibling(container["id"]):
        with suppress(Conflict):
            await swift.if_there(box.cloud, "DELETE", CONTAINERS.at(container["id"]))
