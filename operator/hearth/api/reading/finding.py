"""From a name or an id to a stack, by the cheapest way first."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

from msgspec import structs

from hearth.api.access import rates
from hearth.api.access.call import Call
from hearth.api.access.projects import is_label_value
from hearth.api.errors import not_found
from hearth.api.reading.found import Found, Root, ids_in, name_of, note_owner
from hearth.cloud.wire import Json
from hearth.kube import names, processor
from hearth.kube.client.api import SECRETS, STACKS
from hearth.kube.client.errors import KubeMissing
from hearth.kube.ledgers import kept
from hearth.kube.ledgers.kept import Kept
from hearth.kube.ledgers.secrets import all_ledgers
from hearth.kube.ledgers.tombstones import Tombstone
from hearth.kube.objects.api_stacks import object_name
from hearth.kube.objects.snapshot import SNAPSHOTS, Snapshot
from hearth.kube.objects.stack import Stack, read_stack
from hearth.query.view import View, with_ledger

STACK = "/stacks/{stack_name}/{stack_id}"
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


async def addressed(call: Call) -> Found:
    """The stack whose name and id are in the path."""
    name, stack_id = call["stack_name"], call["stack_id"]
    if (root := await _made_here(call, name)) and root.id == stack_id:
        return Found(root)
    found = await _by_id(call, stack_id)
    if found is None or found.name != name:
        raise not_found("stack", name)
    return found


async def look_up(call: Call, reference: str) -> Found:
    """By a name, an id or an ARN."""
    if reference.startswith("arn:openstack:heat:"):
        found = await _by_id(call, reference.rpartition("/")[2])
    elif _UUID.fullmatch(reference):
        found = await _by_id(call, reference) or await by_name(call, reference)
    else:
        found = await by_name(call, reference) or await _nested_by_name(call, reference)
    if found is None:
        raise not_found("stack", reference)
    return found


async def by_name(call: Call, name: str) -> Found | None:
    if root := await _made_here(call, name):
        return Found(root)
    return next((Found(each) for each in await roots(call, f"!{names.STACK_ID}") if each.name == name), None)


async def roots(
    call: Call, labels: str = "", namespace: str = "", project_id: str = "", *, fresh: bool = False
) -> list[Root]:
    """The project's Stacks, or those of another namespace.

    Unless `fresh`, they are from the API server's cache, which may be a moment behind. A fresh list can make
    it decode every Stack of the namespace, whatever the labels.
    """
    if not (namespace := namespace or call.namespace):
        return []
    listing = call.services.kube.each(
        STACKS.path(namespace),
        f"!{names.SNAPSHOT},{labels}".rstrip(","),
        limit="2000",
        resourceVersion="" if fresh else "0",
    )
    return [Root(call, namespace, project_id or call.project_id, Stack.parse(each)) async for each in listing]


async def snapshots_of(call: Call, stack: Stack) -> list[Snapshot]:
    found = []
    with suppress(KubeMissing):  # the cluster may lack their CRD
        found = [
            Snapshot.parse(each) async for each in call.services.kube.each(SNAPSHOTS.path(stack.namespace))
        ]
    return sorted(
        (each for each in found if each.stack == stack.name),
        key=lambda each: each.metadata.creation_timestamp,
    )


async def deleted(call: Call, namespace: str, project_id: str) -> list[Root]:
    listing = call.services.kube.each(SECRETS.path(namespace), Kept.DELETED.selector())
    found = [await _tombstone(call, secret) async for secret in listing]
    return [Root(call, namespace, project_id, structs.replace(each, log=[])) for each in found if each]


async def with_ledgers(call: Call, namespace: str = "", project_id: str = "") -> AsyncIterator[Root]:
    """Each of the project's Stacks, with its view. It reads every ledger, so it counts for much."""
    call.services.rates.spend(call.caller.project_id, rates.SEARCH)
    by_name = {each.stack.name: each for each in await roots(call, "", namespace, project_id) if each.stack}
    if by_name:
        async for name, stored in all_ledgers(call.services.kube, namespace or call.namespace, call.limits):
            if root := by_name.pop(name, None):
                view = await processor.read(
                    with_ledger, View(call.cluster(root.namespace), name, root.stack), stored
                )
                if view.owned:
                    note_owner(call, view)
                    yield replace(root, known_view=view)


async def holder_of(call: Call, inner_id: str, *, search: bool = True) -> Root | None:
    """The Stack that has a nested stack, a config or a deployment with this id."""
    if name := call.services.owners.get((call.namespace, inner_id)):
        if stack := await read_stack(call.services.kube, call.namespace, name):
            root = Root(call, call.namespace, call.project_id, stack)
            return root if inner_id in ids_in(await root.view()) else None
        return None
    if search:
        async for root in with_ledgers(call):
            if inner_id in ids_in(await root.view()):
                return root
    return None


async def _made_here(call: Call, name: str) -> Root | None:
    stack = call.namespace and await read_stack(call.services.kube, call.namespace, object_name(name))
    return Root(call, call.namespace, call.project_id, stack) if stack and name_of(stack) == name else None


async def _by_id(call: Call, stack_id: str) -> Found | None:
    found = await _in_project(call, stack_id) if call.namespace else None
    if found or not (call.caller.is_admin and is_label_value(stack_id)):
        return found
    # As in Heat, an admin reaches any project's stack by its id.
    for namespace, project_id in (await call.services.projects.all()).items():
        if found := await _labelled(call, stack_id, namespace, project_id):
            return found
    return None


async def _in_project(call: Call, stack_id: str) -> Found | None:
    if not (root := await holder_of(call, stack_id, search=False)):
        if is_label_value(stack_id) and (
            found := await _labelled(call, stack_id, call.namespace, call.project_id)
        ):
            return found
        for other in await roots(call, f"!{names.STACK_ID}"):
            if other.id == stack_id:
                return Found(other)
        root = await holder_of(call, stack_id)
    records = (await root.view()).records if root else ()
    return next(
        (Found(root, each) for each in records if root and each.container and each.physical_id == stack_id),
        None,
    )


async def _labelled(call: Call, stack_id: str, namespace: str, project_id: str) -> Found | None:
    """The Stack wins over its tombstone, which is there before it goes."""
    kube, label = call.services.kube, f"{names.STACK_ID}={stack_id}"

    async def live(name: str) -> Found | None:
        stack = await read_stack(kube, namespace, name)
        is_it = stack and stack.metadata.labels.get(names.STACK_ID) == stack_id
        return Found(Root(call, namespace, project_id, stack)) if stack and is_it else None

    async def gone() -> Found | None:
        tombstone = await _tombstone(
            call, await kube.get(SECRETS.path(namespace, Kept.DELETED.named(stack_id)))
        )
        if not tombstone:
            return None
        return await live(object_name(tombstone.name)) or Found(Root(call, namespace, project_id, tombstone))

    for cached in await roots(call, label, namespace, project_id):
        if cached.stack and (found := await live(cached.stack.name)):
            return found
    if found := await gone():
        return found
    return next(map(Found, await roots(call, label, namespace, project_id, fresh=True)), None) or await gone()


async def _tombstone(call: Call, secret: Json | None) -> Tombstone | None:
    found = await kept.opened(secret, Tombstone, call.limits.max_value_bytes)
    return (
        found
        if found and 0 <= time.time() + 60 - found.deleted_at < call.services.options.keep_deleted + 60
        else None
    )


async def _nested_by_name(call: Call, name: str) -> Found | None:
    """A nested stack's name begins with that of its root, and ends in twelve random characters."""
    if not re.search(r"-\w{12}$", name):
        return None
    for root in await roots(call):
        for record in (await root.view()).records if name.startswith(f"{root.name}-") else ():
            if record.container and record.name == name:
                return Found(root, record)
    return None
