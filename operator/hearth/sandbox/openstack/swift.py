"""Swift: an account for each project, containers, objects with their older versions, and temporary URLs."""

import hashlib
import hmac
import json
from collections.abc import Callable
from functools import partial, wraps
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, route
from hearth.sandbox.openstack.core.rejections import Wording
from hearth.sandbox.openstack.core.services import simulate
from hearth.sandbox.openstack.core.table import Table
from hearth.sandbox.openstack.core.versions import Offer

_SETTINGS = ("x-container-read", "x-container-write", "x-versions-location")
_LONGEST_NAME = _LONGEST_VALUE = 256


def _page(refusal: Rejection) -> str:
    return f"<html><h1>{HTTPStatus(refusal.status).phrase}</h1><p>{refusal.message}</p></html>"


def _missing() -> Rejection:
    return Rejection(404, "The resource could not be found.")


simulate(
    Api.OBJECT_STORE,
    Offer("/v1", "v1", prefix_in_catalog=True),
    Wording(_page, _page(_missing())),
    listed=["containers"],
    unlisted=["accounts"],
)


def _serves(methods: str, pattern: str) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    """Each reply has a transaction id, a refusal too. The handler is given the method after the call."""

    def register(handler: Callable[..., Reply]) -> Callable[..., Reply]:
        @wraps(handler)
        def answer(method: str, call: ApiCall, *names: str) -> Reply:
            try:
                _check_signature(call, method, *names)
                reply = handler(call, method, *names)
            except Rejection as refusal:
                reply = refusal.reply(call.api)
            headers = {**reply.headers, "x-trans-id": f"tx{call.world.serial():021x}"}
            return Reply(reply.status, None if method == "HEAD" else reply.body, headers)

        for method in methods.split():
            route(Api.OBJECT_STORE, method, pattern)(partial(answer, method))
        return handler

    return register


def _check_signature(call: ApiCall, method: str, *names: str) -> None:
    if (signature := call.param("temp_url_sig")) is None:
        return
    expires = call.param("temp_url_expires") or ""
    holders = (_account(call), _named(call, names[0]) or {}) if len(names) == 2 else ()
    keys = [
        v for each in holders for k, v in each.get("metadata", {}).items() if k.startswith("temp-url-key")
    ]
    path = f"/v1/AUTH_{call.user.project_id}{unquote(call.path)}"
    texts = [f"{each}\n{expires}\n{path}" for each in (("GET", "PUT") if method == "HEAD" else (method,))]
    valid = [hmac.digest(key.encode(), text.encode(), "sha256").hex() for key in keys for text in texts]
    if signature not in valid or int(expires) < call.world.time:
        raise Rejection(401, "Temp URL invalid")


def _table(call: ApiCall, name: str = "containers") -> Table:
    table: Table = getattr(call.world, name)
    return table


def _named(call: ApiCall, name: str) -> Json | None:
    rows = _table(call).find("name", name)
    return next(
        (row for row in rows if (row["name"], row["project_id"]) == (name, call.user.project_id)), None
    )


def _account(call: ApiCall) -> Json:
    return _table(call, "accounts").get(call.user.project_id) or {"id": call.user.project_id, "metadata": {}}


def _container(call: ApiCall, name: str) -> Json:
    if (row := _named(call, name)) is None:
        raise _missing()
    return row


def _merged(call: ApiCall, metadata: Json, level: str) -> Json:
    """An empty value takes a key away. The web server drops a header with an underscore."""
    prefix = f"x-{level}-meta-"
    sent = {k.removeprefix(prefix): v for k, v in call.headers.items() if k.startswith(prefix)}
    if any(len(value) > _LONGEST_VALUE for value in sent.values()):
        raise Rejection(400, f"Metadata value longer than {_LONGEST_VALUE}")
    return {name: value for name, value in (metadata | sent).items() if value and "_" not in name}


def _shown(row: Json, level: str) -> dict[str, str]:
    return {f"x-{level}-meta-{name}": value for name, value in row["metadata"].items()}


def _listing(call: ApiCall, method: str, entries: list[Json], headers: dict[str, str]) -> Reply:
    after = (entry for entry in entries if entry["name"] > (call.param("marker") or ""))
    page = sorted(after, key=lambda entry: entry["name"])[: int(call.param("limit") or 10_000)]
    return Reply(204 if method == "HEAD" else 200, page, headers)


@_serves("GET HEAD POST", "/")
def account(call: ApiCall, method: str) -> Reply:
    row = _account(call)
    if method == "POST":
        _table(call, "accounts").add(row | {"metadata": _merged(call, row["metadata"], "account")})
        return Reply(204)
    names = [{"name": each["name"]} for each in _table(call).find("project_id", call.user.project_id)]
    return _listing(call, method, names, _shown(row, "account"))


@_serves("GET HEAD", "/*")
def show_container(call: ApiCall, method: str, name: str) -> Reply:
    row = _container(call, name)
    entries = [
        {"name": k, "bytes": len(v["text"].encode()), "hash": _etag(v)} for k, v in row["_objects"].items()
    ]
    headers = _shown(row, "container") | row["settings"] | {"x-timestamp": row["created_at"]}
    headers["x-container-object-count"] = str(len(entries))
    headers["x-container-bytes-used"] = str(sum(entry["bytes"] for entry in entries))
    return _listing(call, method, entries, headers)


@_serves("PUT POST", "/*")
def write_container(call: ApiCall, method: str, name: str) -> Reply:
    if len(name.encode()) > _LONGEST_NAME:
        raise Rejection(400, f"Container name length of {len(name.encode())} longer than {_LONGEST_NAME}")
    if ".r:" in call.headers.get("x-container-write", ""):
        raise Rejection(400, "Referrers not allowed in write ACL")
    old = _container(call, name) if method == "POST" else _named(call, name)
    key = f"{call.user.project_id}/{name}" if _table(call).get(name) else name  # another project may have it
    row = old or {"id": key, "name": name, "project_id": call.user.project_id, "_objects": {}}
    settings = row.get("settings", {}) | {k: v for k, v in call.headers.items() if k in _SETTINGS}
    row["metadata"] = _merged(call, row.get("metadata", {}), "container")
    row["settings"] = {k: ",".join(map(str.strip, v.split(","))) for k, v in settings.items() if v}
    if not old:
        _table(call).add(row | {"created_at": _timestamp(call)})
    return Reply(204 if method == "POST" else 202 if old else 201)


@_serves("DELETE", "/*")
def delete_container(call: ApiCall, method: str, name: str) -> Reply:
    if (row := _container(call, name))["_objects"]:
        raise Rejection(409, "There was a conflict when trying to complete your request.")
    _table(call).remove(row)
    return Reply(204)


@_serves("GET HEAD", "/*/**")
def show_object(call: ApiCall, method: str, container: str, name: str) -> Reply:
    if (stored := _container(call, container)["_objects"].get(name)) is None:
        raise _missing()
    headers = _shown(stored, "object") | {"x-timestamp": stored["at"], "etag": _etag(stored)}
    return Reply(200, _decoded(stored["text"]), headers)


@_serves("PUT", "/*/**")
def write_object(call: ApiCall, method: str, container: str, name: str) -> Reply:
    row = _container(call, container)
    if old := row["_objects"].get(name):
        if call.headers.get("if-none-match") == "*":
            raise Rejection(412, "A precondition for this request was not met.")
        if (versions := _versions(call, row)) is not None:
            versions[f"{len(name):03x}{name}/{old['at']}"] = old
    body = "" if call.body is None else call.body
    text = body if isinstance(body, str) else json.dumps(body, separators=(",", ":"))
    at = max(_timestamp(call), f"{float(old['at']) + 0.01:016.5f}" if old else "")
    row["_objects"][name] = {"text": text, "at": at, "metadata": _merged(call, {}, "object")}
    return Reply(201)


@_serves("DELETE", "/*/**")
def delete_object(call: ApiCall, method: str, container: str, name: str) -> Reply:
    """The version before it takes its place."""
    row = _container(call, container)
    versions = _versions(call, row) or {}
    if older := [each for each in versions if each.startswith(f"{len(name):03x}{name}/")]:
        row["_objects"][name] = versions.pop(max(older))
    elif row["_objects"].pop(name, None) is None:
        raise _missing()
    return Reply(204)


def _versions(call: ApiCall, row: Json) -> Json | None:
    place = _named(call, unquote(row["settings"].get("x-versions-location", "")))
    return place["_objects"] if place else None


def _timestamp(call: ApiCall) -> str:
    return f"{call.world.time:016.5f}"


def _etag(stored: Json) -> str:
    return hashlib.md5(stored["text"].encode(), usedforsecurity=False).hexdigest()


def _decoded(text: str) -> Any:
    try:
        return json.loads(text) if text else None
    except (ValueError, RecursionError):
        return text
