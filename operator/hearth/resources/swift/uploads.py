"""Reads what guests have uploaded. A URL takes anything, so each upload is measured first."""

import json
from collections.abc import AsyncIterator, Container

from hearth.cloud.client import Cloud
from hearth.cloud.errors import NotFound
from hearth.cloud.services import swift
from hearth.cloud.wire import Json
from hearth.template.data.outline import is_deeper, outline

_LARGEST, _DEEPEST = 512 * 1024, 50
_HEATS_PLACEHOLDER = "in progress"
UNREADABLE = (
    f"A signal must be empty, or a JSON object of at most {_LARGEST // 1024} KiB and {_DEEPEST} levels."
)


async def uploads(
    cloud: Cloud, container: str, name: str, known: Container[str] = ()
) -> AsyncIterator[tuple[str, Json | None]]:
    """The versions of an object that are not `known`, the oldest first: each one's time, and its body.

    The body is None if it is `UNREADABLE`. An older version's name ends with the time of its upload.
    """
    older = f"{len(name):03x}{name}/"
    try:
        listed = await swift.all_of(cloud, swift.CONTAINERS.at(container))
    except NotFound:
        return
    versions = [each for each in listed if each["name"].startswith(older)]
    newest = [each for each in listed if each["name"] == name]
    for entry in (*versions, *newest):
        stamp = _rounded(entry["name"].removeprefix(older)) if entry["name"] != name else ""
        if stamp in known:
            continue
        method = "GET" if entry["bytes"] <= _LARGEST else "HEAD"
        if (
            reply := await swift.if_there(cloud, method, swift.object_path(container, entry["name"]))
        ) is None:
            continue
        stamp = stamp or _rounded(reply.headers["x-timestamp"])
        if stamp not in known and reply.body != _HEATS_PLACEHOLDER:
            yield stamp, _bounded(reply.body) if method == "GET" else None


def _rounded(stamp: str) -> str:
    seconds, _, fraction = stamp.partition(".")
    return f"{seconds}.{fraction[:5]}"


def _bounded(body: object) -> Json | None:
    if not isinstance(body, dict):
        return {} if body is None else None
    try:
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()
    except RecursionError:
        return None
    return None if len(text) > _LARGEST or is_deeper(outline(text)[0], _DEEPEST) else body
