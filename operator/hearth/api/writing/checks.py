"""Refuses at once what Heat would: a bad template, a name that the cloud lacks, a type not on offer."""

import asyncio

from hearth.api import phrases
from hearth.api.access.call import Call
from hearth.api.errors import Fault, forbidden
from hearth.api.reading.found import Root
from hearth.cloud.traffic import Way
from hearth.cloud.wire import Api
from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Facts, Graph, Node
from hearth.engine.graph.offline import evaluate_outputs, runaway
from hearth.engine.model.goals import Apply, Approval
from hearth.engine.operations.preview import preview
from hearth.engine.plan.survey import fingerprints
from hearth.resources.core.base import ResourceType
from hearth.resources.core.container import Container
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import TemplateError
from hearth.template.files.bundle import Bundle, StackIdentity
from hearth.template.library import Library
from hearth.template.syntax.versions import VERSION_KEYS

# Seconds. A cloud that is slower than this is left to the operator, who can wait for it.
_TIME_TO_ASK_THE_CLOUD = 15.0
_MOST_PROBLEMS = 10
_KINDS = {" has no parameter named ": "UnknownUserParameter", " needs a value.": "UserParameterMissing"}


def refusal(error: TemplateError) -> Fault:
    first, message = error.problems[0], "\n".join(map(str, error.problems[:_MOST_PROBLEMS]))
    if first.message.startswith(tuple(f"{key} must be" for key in VERSION_KEYS)):
        return Fault(400, "InvalidTemplateVersion", f"{phrases.INVALID_VERSION}: {message}")
    kinds = (kind for words, kind in _KINDS.items() if words in first.message and not first.resource)
    return Fault(400, next(kinds, "StackValidationFailed"), message)


async def evaluated(call: Call, bundle: Bundle, identity: StackIdentity, facts: Facts | None = None) -> Graph:
    """As far as can be told without the cloud. Raises `TemplateError` or `Fault`."""

    def work() -> Graph:
        library = Library(bundle, call.limits)
        try:
            graph = build(library.root(identity), facts or Facts(identity.name), library)
        except TemplateError as error:
            raise TemplateError(*map(library.secrecy.masked, error.problems)) from None
        if limit := runaway(evaluate_outputs(graph, Facts())):
            raise limit
        return graph

    graph: Graph = await call.host.offload(work)
    offered = services_of(call)
    for node in graph.nodes.values():
        if node.certain and node.definition.external_id is None and not _is_abroad(call, node):
            require_offered(call, node.type, offered)
    return graph


async def check(
    call: Call, bundle: Bundle, identity: StackIdentity, root: Root | None = None, facts: Facts | None = None
) -> Graph:
    """`root` is the stack that is to be updated."""
    graph, view = await evaluated(call, bundle, identity, facts), await root.view() if root else None
    before = view.head.immutable if view and view.head else {}
    if changed := [
        name for name, now in fingerprints(graph.root.scope).items() if before.get(name, now) != now
    ]:
        raise Fault(400, "ImmutableParameterModified", f"{phrases.IMMUTABLE}: {', '.join(changed)}")
    needs_cloud = graph.root.scope.checks or any(node.type.in_cloud for node in graph.nodes.values())
    if needs_cloud and identity.project_id == call.caller.project_id:
        try:
            async with asyncio.timeout(_TIME_TO_ASK_THE_CLOUD):
                await preview(view.chunks if view else {}, call.host, goal_for(bundle, identity))
        except Blocked as blocked:
            if blocked.reason in (Reason.REFERENCE_NOT_FOUND, Reason.REJECTED):
                raise Fault(400, "StackValidationFailed", str(blocked)) from None
        except TimeoutError:
            pass
    return graph


def goal_for(bundle: Bundle, identity: StackIdentity) -> Apply:
    return Apply(bundle, identity.name, str(identity.id), Approval.NEVER)


def services_of(call: Call) -> set[Api]:
    return set(call.services.user.catalog_of(call.caller.access))


def require_offered(call: Call, declared: ResourceType, offered: set[Api]) -> None:
    if declared.needs_admin and not call.caller.is_admin:
        raise forbidden(f"The resource type {declared.name} is for admins only.")
    if missing := {each.api for each in (declared.collection, *declared.needs) if each} - offered:
        message = f"The resource type {declared.name} needs {min(missing).label}, which the cloud lacks."
        raise Fault(400, "ResourceTypeUnavailable", message)


def _is_abroad(call: Call, node: Node) -> bool:
    """Whether it lies in another region or cloud. Refuses a region that does not exist."""
    ways = [each.type.context(each.props) for each in node.lineage() if isinstance(each.type, Container)]
    if (
        ways
        and isinstance(way := ways[0], Way)
        and way.region
        and not any(isinstance(each, Way) and each.secret for each in ways)
    ):
        endpoints = call.caller.access.service_catalog.get_endpoints_data().values()
        if all(each.region_name != way.region for listed in endpoints for each in listed):
            raise Fault(400, "StackValidationFailed", f"{node.path}: The cloud has no region {way.region}.")
    return any(ways)
