"""Stores a request in its Stack. The Secrets that it names are made first, and removed if it is refused."""

import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress

from msgspec import structs

from hearth.api.access.call import Call
from hearth.api.errors import Fault, forbidden
from hearth.api.reading import finding
from hearth.api.writing import trusts
from hearth.cloud.wire import Json
from hearth.engine.ledger.codec import CHUNK_BYTES
from hearth.engine.ledger.documents import pack
from hearth.engine.model.goals import Approval
from hearth.kube import names, processor
from hearth.kube.client.api import METADATA_LIST, SECRETS, STACKS, Kube
from hearth.kube.client.errors import KubeConflict, KubeError, KubeMissing, KubeRefusal
from hearth.kube.ledgers.kept import Kept, belonging
from hearth.kube.objects.api_stacks import api_spec, api_stack, new_request, object_name
from hearth.kube.objects.snapshot import Snapshot, keeper_name
from hearth.kube.objects.stack import HeatApi, Stack
from hearth.kube.status.summaries import timestamp
from hearth.template.files.bundle import Bundle
from hearth.text.entries import format_entries


async def create(call: Call, name: str, stack_id: str, bundle: Bundle, api: HeatApi) -> None:
    kube, namespace = call.services.kube, await call.services.projects.provide(call.project_id)
    first = await kube.request("GET", STACKS.path(namespace), query={"limit": "1"}, accept=METADATA_LIST)
    if (
        len(first["items"] or ()) + first["metadata"].get("remainingItemCount", 0)
        >= call.services.options.max_stacks
    ):
        raise Fault(
            400, "RequestLimitExceeded", f"A project may have {call.services.options.max_stacks} stacks."
        )
    inputs = await _inputs_secret(bundle, stack_id, object_name(name))
    async with _undoing(kube, namespace) as made:
        credentials = await trusts.delegate(call, namespace, stack_id, object_name(name))
        made.append(credentials["secretName"])
        made.append((await kube.create(SECRETS.path(namespace), inputs))["name"])
        manifest = api_stack(name, stack_id, credentials, structs.replace(api, inputs_secret_name=made[-1]))
        manifest["metadata"]["finalizers"] = [names.STACK_FINALIZER]  # so that its Secrets go with it
        manifest["spec"]["approval"] = Approval.NEVER
        try:
            await kube.create(STACKS.path(namespace), manifest)
        except KubeConflict:
            raise exists(name) from None


async def update(
    call: Call,
    stack: Stack,
    bundle: Bundle,
    api: HeatApi,
    replaced: Iterable[str],
    restore: str | None = None,
) -> None:
    kube, stack_id = call.services.kube, str(stack.spec.stack_id)
    inputs = await _inputs_secret(bundle, stack_id, stack.name)
    async with _undoing(kube, stack.namespace) as made:
        spec = await trusts.renewal(call, stack, stack_id)
        made += [each["secretName"] for each in spec.values()]
        made.append((await kube.create(SECRETS.path(stack.namespace), inputs))["name"])
        api = structs.replace(api, inputs_secret_name=made[-1], updated_at=timestamp(time.time()))
        annotations = {
            names.UNHEALTHY: None,
            names.REPLACE: format_entries(replaced) or None,
            names.RESTORE: restore,
        }
        await ask(call, stack, api, spec | {"approval": Approval.NEVER}, annotations)


async def delete(call: Call, stack: Stack, api: HeatApi) -> None:
    """A further delete is a new operation."""
    kube = call.services.kube
    if stack.spec.deletion_protection:
        raise forbidden(f"The stack {stack.spec.stack_name} is protected by its spec.deletionProtection.")
    async with _undoing(kube, stack.namespace) as made:
        spec = await trusts.renewal(call, stack, str(stack.spec.stack_id))
        made += [each["secretName"] for each in spec.values()]
        if stack.deleting or spec:
            with suppress(KubeMissing):
                await ask(
                    call,
                    stack,
                    structs.replace(api, request=new_request("DELETE")) if stack.deleting else api,
                    spec,
                )
    for snapshot in await finding.snapshots_of(call, stack):
        if spec:  # its keeper has the dead trust too
            with suppress(KubeMissing):
                await kube.patch(STACKS.path(stack.namespace, keeper_name(snapshot.name)), {"spec": spec})
        await remove_snapshot(call, snapshot)
    await kube.delete(stack.path, stack.metadata.uid)


async def remove_snapshot(call: Call, snapshot: Snapshot) -> None:
    await call.services.kube.delete(snapshot.path, snapshot.metadata.uid)
    await _remove(call.services.kube, snapshot.metadata.namespace, [Kept.SNAPSHOT.named(snapshot.name)])


async def ask(
    call: Call, stack: Stack, api: HeatApi, spec: Json | None = None, annotations: Json | None = None
) -> None:
    """Refused if another request has come since the Stack was read. A change of its status is no obstacle."""
    before, spec = stack.spec.heat_api, (spec or {}) | api_spec(api)
    assert before
    patch: list[Json] = [
        {"op": "test", "path": "/metadata/uid", "value": stack.metadata.uid},
        {"op": "test", "path": "/metadata/generation", "value": stack.metadata.generation},
        *({"op": "add", "path": f"/spec/{key}", "value": value} for key, value in spec.items()),
    ]
    for key, value in (annotations or {}).items():
        path = f"/metadata/annotations/{key.replace('/', '~1')}"
        if value is not None:
            patch.append({"op": "add", "path": path, "value": value})
        elif key in stack.metadata.annotations:
            patch.append({"op": "remove", "path": path})
    try:
        await call.services.kube.patch(stack.path, patch)
    except KubeRefusal as refusal:
        if refusal.status == 422:
            raise in_progress(stack.spec.stack_name, "another request") from None
        raise
    outdated = [before.inputs_secret_name] * (before.inputs_secret_name != api.inputs_secret_name)
    outdated += [stack.spec.cloud_credentials_ref.secret_name] * ("cloudCredentialsRef" in spec)
    await _remove(call.services.kube, stack.namespace, outdated)


def exists(name: str) -> Fault:
    return Fault(409, "StackExists", f"The stack {name} already exists.")


def in_progress(name: str, what: str) -> Fault:
    return Fault(409, "ActionInProgress", f"The stack {name} is busy with {what}.")


async def _inputs_secret(bundle: Bundle, stack_id: str, name: str) -> Json:
    if len(data := await processor.read(pack, bundle)) > CHUNK_BYTES:
        raise Fault(
            413, "RequestLimitExceeded", f"The stack's inputs exceed {CHUNK_BYTES} bytes, even compressed."
        )
    return belonging(Kept.INPUTS, data, stack_id, name)


@asynccontextmanager
async def _undoing(kube: Kube, namespace: str) -> AsyncIterator[list[str]]:
    """After a write with an unknown outcome they stay, since the Stack may name them. The sweep decides."""
    made: list[str] = []
    try:
        yield made
    except (Fault, KubeRefusal):
        await _remove(kube, namespace, made)
        raise


async def _remove(kube: Kube, namespace: str, secrets: Iterable[str]) -> None:
    for name in secrets:
        if name.startswith((Kept.INPUTS.named(""), Kept.TRUST.named(""), Kept.SNAPSHOT.named(""))):
            with suppress(KubeError):
                await kube.request("DELETE", SECRETS.path(namespace, name))
