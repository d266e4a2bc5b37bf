"""Software configs and deployments. Those of a stack can only be read: its template decides them."""

import time
import uuid
from functools import partial
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct, structs

from hearth.api.access.call import Call, Route
from hearth.api.errors import Fault, bad_request, not_supported
from hearth.api.reading import finding, pages, software
from hearth.cloud.wire import Json
from hearth.engine.ledger.documents import pack
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS
from hearth.kube.ledgers.kept import Kept
from hearth.kube.signals.offers import server_label
from hearth.kube.status.summaries import timestamp
from hearth.resources.heat.configs import UNGROUPED

_MOST_KEPT = 2000
_KEYS = {Kept.CONFIG: "software_config", Kept.DEPLOYMENT: "software_deployment"}


class _Config(Struct):
    name: str = ""
    group: str = UNGROUPED
    config: Any = ""
    inputs: list[Json] = []
    outputs: list[Json] = []
    options: Json = {}


class _Deployment(Struct):
    config_id: str
    server_id: str
    action: str = "INIT"
    status: str = "COMPLETE"
    status_reason: str = ""
    input_values: Json = {}
    output_values: Json | None = None


async def index(kind: Kept, call: Call) -> Json:
    found = await software.kept_documents(call, kind)
    async for root in finding.with_ledgers(call):
        found += await software.of_stack(root, kind)
    found.sort(key=lambda each: (each["creation_time"], each["id"]))
    if kind is Kept.CONFIG:
        found = [{key: each[key] for key in ("id", "name", "group", "creation_time")} for each in found]
    wanted = [_shown(each) for each in found if pages.is_wanted(call, server_id=each.get("server_id"))]
    return pages.page(call, f"{_KEYS[kind]}s", wanted)


async def show(kind: Kept, call: Call) -> Json:
    return {_KEYS[kind]: _shown(await _find(call, kind, call["id"]))}


async def create(kind: Kept, call: Call) -> Json:
    namespace, body = await call.services.projects.provide(call.project_id), await call.body()
    listing = call.services.kube.each(SECRETS.path(namespace), kind.selector(), metadata_only=True)
    if len([each async for each in listing]) >= _MOST_KEPT:
        raise Fault(
            400, "RequestLimitExceeded", f"A project may have {_MOST_KEPT} of these outside its stacks."
        )
    call.namespace = namespace
    document, secret = await _stored(
        call, kind, body, {"id": str(uuid.uuid4()), "creation_time": timestamp(time.time())}
    )
    await call.services.kube.create(SECRETS.path(namespace), secret)
    return {_KEYS[kind]: _shown(document)}


async def update(call: Call) -> Json:
    before, metadata = await _own(call, Kept.DEPLOYMENT)
    changes = {key: value for key, value in (await call.body()).items() if value is not None}
    own = {
        "id": before["id"],
        "creation_time": before["creation_time"],
        "updated_time": timestamp(time.time()),
    }
    document, secret = await _stored(call, Kept.DEPLOYMENT, before | changes, own)
    secret["metadata"]["resourceVersion"] = metadata["resourceVersion"]
    await call.services.kube.replace(SECRETS.path(call.namespace, metadata["name"]), secret)
    return {"software_deployment": _shown(document)}


async def delete(kind: Kept, call: Call) -> web.Response:
    _, metadata = await _own(call, kind)
    if kind is Kept.CONFIG and any(
        each["config_id"] == call["id"] for each in await software.kept_documents(call, Kept.DEPLOYMENT)
    ):
        raise Fault(400, "InvalidRestrictedAction", "A deployment still uses the config.")
    await call.services.kube.delete(SECRETS.path(call.namespace, metadata["name"]), metadata["uid"])
    return web.Response(status=204)


async def metadata(call: Call) -> Json:
    return {"metadata": await software.offers_for(call, call["server"])}


async def _stored(call: Call, kind: Kept, body: Json, own: Json) -> tuple[Json, Json]:
    """A deployment has its config with it, as the operator is to offer that to the server."""
    try:
        given = {key: value for key, value in body.items() if value is not None}
        document = (
            structs.asdict(msgspec.convert(given, _Config if kind is Kept.CONFIG else _Deployment)) | own
        )
    except msgspec.ValidationError as error:
        raise bad_request(str(error)) from None
    labels = {}
    if kind is Kept.DEPLOYMENT:
        document["offer"] = await _find(call, Kept.CONFIG, document["config_id"])
        labels[names.SERVER] = server_label(document["server_id"])
    return document, kind.secret(document["id"], await processor.read(pack, document), labels)


async def _find(call: Call, kind: Kept, key: str) -> Json:
    if own := await software.kept_document(call, kind, key):
        return own[0]
    root = await finding.holder_of(call, key)
    for each in await software.of_stack(root, kind) if root else ():
        if each["id"] == key:
            return each
    raise Fault(404, "NotFound", f"No {_KEYS[kind].replace('_', ' ')} {key[:100]} could be found.")


async def _own(call: Call, kind: Kept) -> tuple[Json, Json]:
    if own := await software.kept_document(call, kind, call["id"]):
        return own
    await _find(call, kind, call["id"])
    raise not_supported("It belongs to a stack. Update that, or signal the deployment's resource.")


def _shown(document: Json) -> Json:
    return {key: value for key, value in document.items() if key != "offer"}


ROUTES = [
    Route("GET", "/software_deployments/metadata/{server}", metadata),
    Route("PUT", "/software_deployments/{id}", update),
    *(
        Route(method, f"/{key}s{rest}", partial(handler, kind))
        for kind, key in _KEYS.items()
        for method, rest, handler in (
            ("GET", "", index),
            ("POST", "", create),
            ("GET", "/{id}", show),
            ("DELETE", "/{id}", delete),
        )
    ),
]
