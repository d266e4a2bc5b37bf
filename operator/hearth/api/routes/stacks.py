"""Listing, showing, creating, updating and deleting stacks."""

import time
import uuid
from collections.abc import Callable, Mapping
from functools import partial

from aiohttp import web
from msgspec import structs

from hearth.api.access.call import Call, Route
from hearth.api.errors import forbidden, json_reply, not_supported
from hearth.api.reading import finding, pages
from hearth.api.reading import stacks as shown
from hearth.api.reading.finding import STACK
from hearth.api.reading.found import Found, link, stack_url
from hearth.api.reading.states import State, States, unhealthy
from hearth.api.writing import bodies, checks
from hearth.api.writing import stacks as stored
from hearth.cloud.wire import Json
from hearth.engine.graph.nodes import Graph
from hearth.kube import names
from hearth.kube.objects.api_stacks import LONGEST_DESCRIPTION, new_request
from hearth.kube.objects.stack import HeatApi
from hearth.kube.status.summaries import shorten, timestamp
from hearth.template.files.bundle import Bundle, StackIdentity

_SORT_KEYS = ("stack_name", "stack_status", "creation_time", "updated_time")
_TAG_FILTERS: Mapping[str, Callable[[set[str], set[str]], bool]] = {
    "tags": lambda has, named: named <= has,
    "tags_any": lambda has, named: bool(named & has),
    "not_tags": lambda has, named: not named <= has,
    "not_tags_any": lambda has, named: not named & has,
}


async def index(call: Call) -> Json:
    everywhere, listed = call.flag("global_tenant"), list[Json]()
    if everywhere and not call.caller.is_admin:
        raise forbidden("Only an admin may list the stacks of all projects.")
    places = (
        await call.services.projects.all()
        if everywhere
        else {call.namespace: call.project_id}
        if call.namespace
        else {}
    )
    for namespace, project_id in places.items():
        found = await _summaries(call, namespace, project_id)
        listed += [each | {"project": project_id} for each in found] if everywhere else found
    if call.http.query:
        listed = [each for each in listed if _is_wanted(call, each)]
    keys = [key for key in call.wanted("sort_keys") if key in _SORT_KEYS] or ["creation_time"]
    listed.sort(
        key=lambda each: [each[key] or "" for key in (*keys, "id")], reverse=pages.is_descending(call)
    )
    return pages.page(call, "stacks", listed) | ({"count": len(listed)} if call.flag("with_count") else {})


async def _summaries(call: Call, namespace: str, project_id: str) -> list[Json]:
    roots = await finding.roots(call, "", namespace, project_id)
    if call.flag("show_deleted"):
        live = {root.id for root in roots}
        roots += [each for each in await finding.deleted(call, namespace, project_id) if each.id not in live]
    found = [shown.summary(Found(root)) for root in roots]
    if call.flag("show_nested") or call.wanted("owner_id"):
        async for root in finding.with_ledgers(call, namespace, project_id):
            view = await root.view()
            states = States(view)
            found += [shown.summary(Found(root, each), states) for each in view.records if each.container]
    return found


def _is_wanted(call: Call, stack: Json) -> bool:
    state, tags = State(stack["stack_status"]), set(stack["tags"])
    statuses = call.wanted("status")
    asked = (
        (test, set(given.split(",")))
        for name, test in _TAG_FILTERS.items()
        if (given := call.http.query.get(name))
    )
    return (
        pages.is_wanted(
            call,
            id=stack["id"],
            name=stack["stack_name"],
            action=state.action,
            owner_id=stack["parent"],
            username=stack["stack_owner"],
        )
        and (not statuses or state.status in statuses or state.name in statuses)
        and all(test(tags, named) for test, named in asked)
    )


async def create(call: Call) -> web.Response:
    body = await call.body()
    name, stack_id = bodies.stack_name(body), str(uuid.uuid4())
    if call.project_id != call.caller.project_id:
        raise forbidden("A stack is created with a token of its own project.")
    if await finding.by_name(call, name):
        raise stored.exists(name)
    new = HeatApi(
        "", new_request("CREATE"), owner=call.caller.access.username or "", created_at=timestamp(time.time())
    )
    api = bodies.settings(body, new, merging=False)
    bundle = await call.host.offload(partial(bodies.inputs, body, call.limits))
    graph = await checks.check(call, bundle, StackIdentity(name, stack_id, call.project_id))
    await stored.create(call, name, stack_id, bundle, _described(api, graph))
    url = stack_url(call, call.project_id, name, stack_id)
    return json_reply({"stack": {"id": stack_id, "links": [link(url)]}}, 201, {"Location": url})


async def redirect(call: Call) -> web.Response:
    found, query = await finding.look_up(call, call["reference"]), call.http.rel_url.raw_query_string
    rest = call.http.rel_url.raw_path.split("/", 5)[5:]
    url = "/".join([found.url, *rest]) + f"?{query}" * bool(query)
    return web.Response(status=302, headers={"Location": url})


async def show(call: Call) -> Json:
    found = await finding.addressed(call)
    return {"stack": await shown.details(found, with_outputs=call.flag("resolve_outputs", default=True))}


async def update(call: Call) -> web.Response:
    found, body = await finding.addressed(call), await call.body()
    stack, api = found.own()
    bundle = await proposed(call, found, body)
    api = bodies.settings(body, api, merging=call.http.method == "PATCH")
    graph = await checks.check(
        call, bundle, StackIdentity(found.name, found.id, found.root.project_id), found.root
    )
    view = await found.root.view()
    gone = (view.record_of(each) for each in view.status.get("drift", ()) if "property" not in each)
    replaced = [*unhealthy(stack), *(f"@{record.id}" for record in gone if record)]
    # An update that failed may not have got to those that were marked for it.
    replaced += [each for each in stack.entries(names.REPLACE) if view.named_by(each)]
    await stored.update(
        call, stack, bundle, structs.replace(_described(api, graph), request=new_request("UPDATE")), replaced
    )
    return web.Response(status=202)


async def proposed(call: Call, found: Found, body: Json) -> Bundle:
    """The inputs that an update would have."""
    stack, _ = found.own()
    if stack.deleting or stack.spec.hibernate:
        raise not_supported(
            f"A stack that is {'being deleted' if stack.deleting else 'suspended'} cannot be updated."
        )
    before = await found.root.inputs() if call.http.method == "PATCH" else None
    if call.http.method == "PATCH" and before is None:
        raise not_supported("The stack's present inputs are lost. Send them all, without --existing.")
    bundle: Bundle = await call.host.offload(partial(bodies.inputs, body, call.limits, before))
    return bundle


async def delete(call: Call) -> web.Response:
    await stored.delete(call, *(await finding.addressed(call)).own())
    return web.Response(status=204)


async def abandon(call: Call) -> Json:
    (await finding.addressed(call)).own()
    raise not_supported(
        "Abandoning and exporting are off. An admin can delete the Stack with deletionPolicy: Retain."
    )


def _described(api: HeatApi, graph: Graph) -> HeatApi:
    return structs.replace(
        api, description=shorten(shown.description(graph.root.scope.template), LONGEST_DESCRIPTION)
    )


REDIRECTS = [
    Route("*", "/stacks/{reference}", redirect, only_reads=True),
    Route(
        "*",
        "/stacks/{reference}/{part:resources|events|template|actions|environment|files|snapshots}{rest:(/.*)?}",
        redirect,
        only_reads=True,
    ),
]
ROUTES = [
    Route("GET", "/stacks", index),
    Route("POST", "/stacks", create),
    Route("GET", STACK, show),
    Route("PUT", STACK, update),
    Route("PATCH", STACK, update),
    Route("DELETE", STACK, delete),
    Route("DELETE", f"{STACK}/abandon", abandon),
    Route("GET", f"{STACK}/export", abandon),
]
