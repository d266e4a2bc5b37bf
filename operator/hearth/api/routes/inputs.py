"""What a stack was made from, and its outputs."""

from functools import partial
from typing import Any

from hearth.api.access.call import Call, Route
from hearth.api.errors import forbidden, not_found
from hearth.api.reading import finding
from hearth.api.reading import stacks as shown
from hearth.api.reading.environments import whole_environment
from hearth.api.reading.finding import STACK
from hearth.api.reading.found import Root
from hearth.cloud.wire import Json
from hearth.template.data.values import MASK
from hearth.template.syntax.versions import HOT, VERSION_KEYS


async def template(call: Call) -> Json:
    found = await finding.addressed(call)
    if not (scope := await shown.scope_of(found)):
        raise not_found("template of the stack", found.name)
    data: Json = scope.template.document.data
    if found.record and not any(key in data for key in VERSION_KEYS):
        members = {name: {"type": each.type} for name, each in scope.definitions.items()}
        data = {HOT: "2021-04-16", "resources": members}
    return await _masked(found.root, data)


async def files(call: Call) -> Json:
    root = (await finding.addressed(call)).root
    return await _masked(root, dict(bundle.files) if (bundle := await root.inputs()) else {})


async def environment(call: Call) -> Json:
    found = await finding.addressed(call)
    if not (bundle := await found.root.inputs()):
        raise not_found("environment of the stack", found.name)
    whole: Json = await call.host.offload(partial(whole_environment, bundle, call.limits))
    if scope := await shown.scope_of(found):
        declared = {name: scope.parameters[name] for name in scope.template.parameters}
        given = {
            name: found.root.shown(value) for name, value in declared.items() if found.record or value.secret
        }
        whole["parameters"] = (
            given
            if found.record
            else {k: v if found.root.api else given.get(k, v) for k, v in whole["parameters"].items()}
        )
    elif not found.root.api:
        whole["parameters"] = dict.fromkeys(whole["parameters"], MASK)
    if not found.root.api:  # any of them may be for a hidden parameter of a nested stack
        whole["parameter_defaults"] = dict.fromkeys(whole["parameter_defaults"], MASK)
    return await _masked(found.root, whole)


async def outputs(call: Call) -> Json:
    scope = await shown.scope_of(await finding.addressed(call))
    return {"outputs": shown.output_names(scope) if scope else []}


async def output(call: Call) -> Json:
    found = await finding.addressed(call)
    for each in await shown.outputs(found, await shown.scope_of(found)):
        if each["output_key"] == call["key"]:
            return {"output": each}
    raise not_found("output", call["key"])


async def _masked(root: Root, document: Json) -> Json:
    """Of a Stack that is managed elsewhere, whose files may spell out a hidden value."""
    if root.api:
        return document
    contents, bundle = await root.contents(), await root.inputs()
    if bundle and not contents.graph:
        raise forbidden(
            "The Stack is managed elsewhere, and its secrets cannot be masked while it is invalid."
        )

    def mask(data: Any) -> Any:
        if isinstance(data, dict):
            is_hidden = str(data.get("hidden") or data.get("NoEcho")).lower() == "true"
            return {
                key: MASK if is_hidden and key.lower() == "default" else mask(item)
                for key, item in data.items()
            }
        if isinstance(data, list):
            return list(map(mask, data))
        return contents.redact(data) if isinstance(data, str) else data

    masked: Json = await root.call.host.offload(partial(mask, document))
    return masked


ROUTES = [
    Route("GET", f"{STACK}/template", template),
    Route("GET", f"{STACK}/files", files),
    Route("GET", f"{STACK}/environment", environment),
    Route("GET", f"{STACK}/outputs", outputs),
    Route("GET", f"{STACK}/outputs/{{key}}", output),
]
