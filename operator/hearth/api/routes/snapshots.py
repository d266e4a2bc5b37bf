"""A stack's snapshots. As in Heat, each also keeps the stack's inputs, and a restore applies those again."""

import uuid

from aiohttp import web
from msgspec import structs

from hearth.api.access.call import Call, Route
from hearth.api.errors import Fault, not_found, not_supported
from hearth.api.reading import finding
from hearth.api.reading.finding import STACK
from hearth.api.reading.found import Found
from hearth.api.routes.actions import require_rest
from hearth.api.writing import stacks as stored
from hearth.cloud.wire import Json
from hearth.engine.ledger.documents import pack
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS
from hearth.kube.ledgers import kept
from hearth.kube.ledgers.kept import Kept
from hearth.kube.objects.api_stacks import new_request
from hearth.kube.objects.snapshot import SNAPSHOTS, Snapshot, restore_request, snapshot_manifest
from hearth.template.files.bundle import Bundle

_MOST, _LONGEST_NAME = 32, 255


async def index(call: Call) -> Json:
    found = await finding.addressed(call)
    return {"snapshots": [_shown(each, found) for each in await _all(call, found)]}


async def show(call: Call) -> Json:
    found = await finding.addressed(call)
    return {"snapshot": _shown(await _one(call, found), found)}


async def create(call: Call) -> Json:
    found, body, kube = await finding.addressed(call), await call.body(), call.services.kube
    (stack, api), bundle = found.own(), await found.root.inputs()
    await require_rest(found, "SNAPSHOT")
    if len(await _all(call, found)) >= _MOST:
        raise Fault(400, "RequestLimitExceeded", f"A stack may have {_MOST} snapshots.")
    name, title = str(uuid.uuid4()), str(body.get("name") or "")[:_LONGEST_NAME]
    await kube.create(
        SECRETS.path(stack.namespace),
        kept.belonging(Kept.SNAPSHOT, await processor.read(pack, bundle), found.id, stack.name, name),
    )
    metadata = await kube.create(
        SNAPSHOTS.path(stack.namespace), snapshot_manifest(name, stack.name, {names.TITLE: title})
    )
    await stored.ask(call, stack, structs.replace(api, request=new_request("SNAPSHOT", name)))
    return _shown(Snapshot.parse(snapshot_manifest(name, stack.name) | {"metadata": metadata}), found)


async def delete(call: Call) -> web.Response:
    found = await finding.addressed(call)
    found.own()
    await stored.remove_snapshot(call, await _one(call, found))
    return web.Response(status=204)


async def restore(call: Call) -> web.Response:
    found = await finding.addressed(call)
    (stack, api), snapshot = found.own(), await _one(call, found)
    await require_rest(found, "RESTORE")
    if stack.spec.hibernate or not snapshot.is_ready:
        raise not_supported(
            "The stack is suspended." if stack.spec.hibernate else "The snapshot is not complete."
        )
    secret = await call.services.kube.get(SECRETS.path(stack.namespace, Kept.SNAPSHOT.named(snapshot.name)))
    if not (
        bundle := await kept.opened(secret, Bundle, call.limits.max_value_bytes) or await found.root.inputs()
    ):
        raise not_supported("The stack's inputs are lost. Update it first.")
    api = structs.replace(api, request=new_request("RESTORE", snapshot.name))
    await stored.update(call, stack, bundle, api, (), restore_request(stack, snapshot.name))
    return web.Response(status=202)


async def _all(call: Call, found: Found) -> list[Snapshot]:
    return await finding.snapshots_of(call, found.root.stack) if found.root.stack and not found.record else []


async def _one(call: Call, found: Found) -> Snapshot:
    if snapshot := next((each for each in await _all(call, found) if each.name == call["snapshot"]), None):
        return snapshot
    raise not_found("snapshot", call["snapshot"])


def _shown(snapshot: Snapshot, found: Found) -> Json:
    status = "COMPLETE" if snapshot.is_ready else "FAILED" if snapshot.condition("Stalled") else "IN_PROGRESS"
    left_out = ", ".join(snapshot.status.get("leftOut", ()))
    return {
        "id": snapshot.name,
        "name": snapshot.metadata.annotations.get(names.TITLE, snapshot.name) or None,
        "stack_id": found.id,
        "action": "DELETE" if snapshot.metadata.deletion_timestamp else "CREATE",
        "status": status,
        "status_reason": snapshot.condition("Ready").get("message", "")
        + f" It lacks the data of {left_out}." * bool(left_out),
        "creation_time": snapshot.metadata.creation_timestamp,
        "data": None,
    }


ROUTES = [
    Route("GET", f"{STACK}/snapshots", index),
    Route("POST", f"{STACK}/snapshots", create),
    Route("GET", f"{STACK}/snapshots/{{snapshot}}", show),
    Route("DELETE", f"{STACK}/snapshots/{{snapshot}}", delete),
    Route("POST", f"{STACK}/snapshots/{{snapshot}}/restore", restore),
]
