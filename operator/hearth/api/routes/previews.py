"""Validating a template, and showing what a create or an update would do."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from hearth.api.access.call import Call, Route
from hearth.api.errors import Fault
from hearth.api.reading import finding, schemas
from hearth.api.reading import stacks as shown
from hearth.api.reading.environments import whole_environment
from hearth.api.reading.finding import STACK
from hearth.api.reading.resources import Resources, dependants_in
from hearth.api.reading.states import INITIAL, State
from hearth.api.routes.stacks import proposed
from hearth.api.writing import bodies, checks
from hearth.api.writing import stacks as stored
from hearth.cloud.wire import Json
from hearth.engine.graph.build import build
from hearth.engine.graph.examine import examine
from hearth.engine.graph.nodes import Facts, Frame, Nesting, Node
from hearth.engine.graph.reader import attribute_names
from hearth.engine.model.report import Action
from hearth.engine.operations.preview import preview
from hearth.kube.objects.api_stacks import new_request
from hearth.kube.objects.stack import HeatApi
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.errors import TemplateError
from hearth.template.data.values import MASK, UNKNOWN
from hearth.template.files.bundle import StackIdentity
from hearth.template.files.names import TEMPLATE_SUFFIXES
from hearth.template.library import Library

_NO_ID = "None"
_SECTIONS = {
    Action.CREATE: "added",
    Action.USE: "added",
    Action.UPDATE: "updated",
    Action.REBUILD: "updated",
    Action.REPLACE: "replaced",
    Action.DELETE: "deleted",
    Action.RELEASE: "deleted",
}


class _Unmade(Facts):
    def nesting(self, node: Node) -> Nesting:
        return Nesting(f"{node.frame.scope.identity.name}-{node.name}", _NO_ID)


async def validate(call: Call) -> Json:
    body, nested = await call.body(), call.flag("show_nested")

    def work() -> Json:
        bundle = bodies.inputs(body, call.limits)
        if errors := examine(bundle, call.limits).errors:
            raise TemplateError(*errors)
        library = Library(bundle, call.limits, keep_going=True)
        scope = library.root(StackIdentity("stack", UNKNOWN, UNKNOWN), allow_missing=True)
        found = schemas.template_schema(scope, library.environment, bundle.parameters)
        with suppress(TemplateError):  # a default may not suit a nested template
            found |= (
                schemas.nested_schemas(build(scope, Facts(), library).root, library.environment)
                if nested
                else {}
            )
        environment = whole_environment(bundle, call.limits)
        del environment["encrypted_param_names"]
        types = (each.type for each in scope.template.resources.values())
        environment["resource_registry"] |= {name: name for name in types if name.endswith(TEMPLATE_SUFFIXES)}
        return found | {"Environment": environment}

    schema: Json = await call.host.offload(work)
    return schema


async def preview_create(call: Call) -> Json:
    body = await call.body()
    name, api = (
        bodies.stack_name(body),
        bodies.settings(body, HeatApi("", new_request("CREATE")), merging=False),
    )
    if await finding.by_name(call, name):
        raise stored.exists(name)
    bundle = await call.host.offload(partial(bodies.inputs, body, call.limits))
    graph = await checks.check(call, bundle, StackIdentity(name, _NO_ID, call.project_id), facts=_Unmade())

    def listed(frame: Frame) -> list[Any]:
        nodes, needed = (node for node in frame.nodes.values() if node.certain), dependants_in(frame)
        return [listed(node.inner) if node.inner else _planned(call, node, needed) for node in nodes]

    stack: Json = {
        "id": _NO_ID,
        "stack_name": name,
        "parent": None,
        "links": [],
        "creation_time": None,
        "updated_time": None,
    }
    stack |= {"disable_rollback": not api.rollback, "timeout_mins": api.timeout_minutes, "tags": api.tags}
    return {"stack": stack | shown.described(graph.root.scope) | {"resources": listed(graph.root)}}


async def preview_update(call: Call) -> Json:
    found, nested = await finding.addressed(call), call.flag("show_nested")
    bundle = await proposed(call, found, await call.body())
    identity, present = (
        StackIdentity(found.name, found.id, found.root.project_id),
        await Resources.of(found.root),
    )
    graph = await checks.evaluated(call, bundle, identity, present.contents.facts())
    try:
        plan = await preview(present.view.chunks, call.host, checks.goal_for(bundle, identity))
    except Blocked as blocked:
        raise Fault(400, "StackValidationFailed", str(blocked)) from None
    needed = cache(dependants_in)
    actions = {change.path: change.action for change in plan.changes}
    members = {
        member.path: member for member in present.below(found, call.limits.max_nesting) if member.record
    }
    changes: dict[str, list[Json]] = {name: [] for name in ("unchanged", *_SECTIONS.values())}
    for path in {**members, **graph.nodes}:
        if "/" in path and not nested:
            continue
        node, member = graph.nodes.get(path), members.get(path)
        if not (node and member and member.record):
            section = "added" if node else "deleted"
        elif node.inner or member.record.container:
            # Heat cannot tell that a nested stack stays as it is, and its clients expect that.
            section = "updated" if member.record.declared is node.type else "replaced"
        else:
            section = _SECTIONS.get(actions.get(path, Action.KEEP), "unchanged")
        shown = (_planned(call, node, needed(node.frame)) if node else {}) | (
            present.summary(member) if member else {}
        )
        state = State(shown["resource_status"]) if member else State(INITIAL)
        identity_of = {"stack_name": found.name, "stack_id": found.id, "tenant": found.root.project_id}
        own = {
            "resource_identity": identity_of | {"path": f"/resources/{shown['resource_name']}"},
            "stack_name": found.name,
        }
        changes[section].append(
            own | shown | {"resource_action": state.action, "resource_status": state.status}
        )
    return {"resource_changes": changes}


def _planned(call: Call, node: Node, required_by: Mapping[str, list[str]]) -> Json:
    scope, around = node.frame.scope, node.frame.parent
    identity = {"stack_name": scope.identity.name, "stack_id": scope.identity.id, "tenant": call.project_id}
    return {
        "resource_name": node.name,
        "resource_type": node.definition.type,
        "description": node.definition.description,
        "resource_action": "INIT",
        "resource_status": "COMPLETE",
        "resource_status_reason": "",
        "physical_resource_id": "",
        "creation_time": None,
        "updated_time": None,
        "stack_name": scope.identity.name,
        "stack_identity": identity | {"path": ""},
        "resource_identity": identity | {"path": f"/resources/{node.name}"},
        "required_by": required_by.get(node.name, []),
        "properties": {name: MASK if name in node.secret else value for name, value in node.props.items()},
        "attributes": dict.fromkeys(attribute_names(node)),
        "metadata": {},
    } | ({"parent_resource": around.name} if around else {})


FIRST = [Route("POST", "/stacks/preview", preview_create)]
"""Before the look-up of a stack by its name."""
ROUTES = [
    Route("POST", "/validate", validate, only_reads=True),
    Route("PUT", f"{STACK}/preview", preview_update),
    Route("PATCH", f"{STACK}/preview", preview_update),
]
