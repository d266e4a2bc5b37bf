"""Evaluates one node. A plan does it with values that may be unknown, and a run again once they are known."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hearth.engine.graph.nodes import Facts, Frame, Node
from hearth.engine.graph.reader import Reader
from hearth.resources.core.adapter import take, written_properties
from hearth.resources.core.base import METADATA
from hearth.resources.core.coercion import Fault, coerce, spellings
from hearth.resources.core.container import Container, Site
from hearth.resources.core.schema import Props, known
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import UNKNOWN, Unknown, Value, is_known
from hearth.template.files.bundle import StackIdentity


class Misspelt(TemplateError):
    """A type or a property that does not exist, whatever the unknown values turn out to be."""


def evaluate(node: Node, facts: Facts, reserve: Callable[[int], None] = lambda _: None) -> None:
    """Set the node's properties and, for a container, its expansion. Raises `TemplateError`."""
    try:
        _evaluate(node, facts, reserve)
    except TemplateError as error:
        raise type(error)(*(attribute_to(node, problem) for problem in error.problems)) from None


def attribute_to(node: Node, problem: Problem) -> Problem:
    """Give a problem the node's path, and its place unless it has a closer one."""
    below = problem.resource if problem.resource not in ("", node.name, node.path) else ""
    path = f"{node.path}/{below}" if below else node.path
    return replace(problem, resource=path, location=problem.location or node.definition.location)


def _evaluate(node: Node, facts: Facts, reserve: Callable[[int], None]) -> None:
    scope, declared = node.frame.scope, node.type
    resolver = Reader(node.frame, facts)
    given = scope.properties(node.name, resolver)
    metadata = scope.metadata(node.name, resolver)
    given_policy = scope.update_policy(node.name, resolver)
    policy = given_policy.data
    external_id = node.definition.external_id

    node.exact = is_known([[value.data for value in given.values()], metadata.data, policy, external_id])
    faults = [] if declared.unchecked or external_id is not None else _set_properties(node, given, metadata)
    update_policy, more = _update_policy(node, policy)
    misspelt = faults and given.keys() - spellings(written_properties(declared)).keys()
    if faults := [*faults, *more, *_definition_faults(node)]:
        problems = (Problem(fault.message, node.definition.locate(*fault.keys)) for fault in faults)
        raise (Misspelt if misspelt else TemplateError)(*problems)

    if isinstance(declared, Container):
        node.update_policy = Value(update_policy, given_policy.secret)
        nesting, is_placed = facts.nesting(node), _find_place(node, declared, facts)
        node.expansion = declared.expand(
            Site(
                scope,
                node.name,
                resolver,
                given,
                node.props,
                replace(_identity_inside(node, facts), name=nesting.name, id=nesting.id),
                nesting.data,
                reserve,
                update_policy,
                nesting.created,
                lambda: facts.member_references(node),
                lambda: facts.serving_members(node),
            )
        )
        node.exact &= not declared.reads_neighbours
        if not is_placed:
            node.expansion, node.exact = replace(node.expansion, tentative=True), False
        node.inner = node.inner or Frame(node.expansion.scope, node)
        node.inner.scope = node.expansion.scope
        if node.spares and node.expansion.spares:
            node.spares.scope = node.expansion.spares(len(node.spares.nodes))


def _find_place(node: Node, declared: Container, facts: Facts) -> bool:
    """False if its own context leads to a place that is not known yet."""
    context = declared.context(node.props)
    if context is None or not node.is_placed:
        node.leads_to = node.place if node.is_placed else UNKNOWN
        return True
    node.leads_to = facts.place(node, context)
    return not isinstance(node.leads_to, Unknown)


def _identity_inside(node: Node, facts: Facts) -> StackIdentity:
    identity, place = node.frame.scope.identity, node.leads_to
    if isinstance(place, Unknown):
        return replace(identity, project_id=UNKNOWN, region=UNKNOWN, availability_zones=UNKNOWN)
    if place == node.place:
        return identity
    if place is None:
        return [*node.lineage()][-1].frame.scope.identity
    project, region = place.cloud.project_id, place.cloud.region
    return replace(identity, project_id=project, region=region, availability_zones=facts.zones(place))


def _set_properties(node: Node, given: dict[str, Value], metadata: Value) -> list[Fault]:
    schema = node.type.properties
    secret = frozenset(name for name, value in given.items() if value.secret)
    node.props, secret, faults = take(node.type, {name: value.data for name, value in given.items()}, secret)
    # As in Heat, the resource's own description stands in for an unset property of that name.
    description = node.definition.description
    if description and "description" in schema and schema["description"].update:
        node.props.setdefault("description", description)
        secret |= {"description"} if node.frame.scope.holds_secret(description) else set()
    if secret:
        names = spellings(schema)
        secret = frozenset(names.get(name, name) for name in secret)
    node.secret = secret.union(name for name in node.props if schema[name].secret)
    faults = faults or list(node.type.check(node.props))
    if node.type.reads_metadata and metadata.data:
        node.props[METADATA] = metadata.data
        node.secret |= {METADATA} if metadata.secret else set()
    return faults


def _update_policy(node: Node, policy: object) -> tuple[Props, list[Fault]]:
    if not policy or isinstance(policy, Unknown):
        return {}, []
    schema = node.type.update_policy if isinstance(node.type, Container) else {}
    if not schema or not isinstance(policy, dict):
        complaint = "must be a map" if schema else f"has no effect on {node.type_name}; remove it"
        return {}, [] if node.type.unchecked else [Fault(f"update_policy {complaint}.")]
    values, faults = coerce(schema, policy)
    return values, [Fault(f"In update_policy: {fault.message}") for fault in faults]


def _definition_faults(node: Node) -> Iterable[Fault]:
    definition = node.definition
    if definition.deletion_policy == "Snapshot" and not node.type.snapshots:
        yield Fault(f"{node.type_name} cannot have deletion_policy Snapshot.")
    for prop in node.type.name_resources:
        names = known(node.props, prop) or ()
        if not all(node.frame.scope.declares(each) for each in names if isinstance(each, str)):
            yield Fault(f"Property {prop} names a resource that the template does not have.", (prop,))
    if definition.external_id is not None and isinstance(node.type, Container):
        yield Fault("external_id cannot name a nested stack or a group: they exist only within a Stack.")
