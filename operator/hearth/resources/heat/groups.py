"""What all groups of like members have in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hearth.resources.api import Props, integer, mapping, number, string
from hearth.resources.core.container import MEMBER_PREFIX, Batches, Expansion, Inside, Site, read_member
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import Unknown, Value, is_known, select
from hearth.template.evaluation.members import Member

BATCH_FIELDS = {
    "max_batch_size": integer("How many members change at a time.", default=1, minimum=1),
    "pause_time": number("Seconds between one batch and the next.", default=0, minimum=0),
}
ROLLING_FIELDS = {
    "min_in_service": integer("How many members stay untouched at any moment.", default=0, minimum=0),
    **BATCH_FIELDS,
}
MEMBER_FIELDS = {
    "type": string("A resource type or a template file.", required=True),
    "properties": mapping("Each member's properties."),
    "metadata": mapping("Each member's metadata."),
}


def batches(policy: Props | Unknown | None) -> Batches | None:
    if not isinstance(policy, dict) or not is_known(policy):
        return None
    return Batches(policy["max_batch_size"], policy["pause_time"], policy.get("min_in_service", 0))


def batches_by_policy(site: Site) -> Batches | None:
    return batches(site.update_policy.get("rolling_update" if site.created else "batch_create"))


def model_member(site: Site, prop: str) -> Member | None:
    """The member that a property defines, each value with its own secrecy. None if its shape is unknown."""
    definition = site.props[prop]
    if isinstance(definition, Unknown):
        return None
    properties = definition.get("properties") or {}
    if isinstance(definition["type"], Unknown) or isinstance(properties, Unknown):
        return None

    def value(data: Any, *keys: str) -> Value:
        secret = site.given[prop].secret and site.scope.secret_at(site.name, (prop, *keys), site.resolver)
        return Value(data, secret)

    return Member(
        definition["type"],
        {name: value(data, "properties", name) for name, data in properties.items() if data is not None},
        value(definition.get("metadata") or {}, "metadata"),
    )


def entries(site: Site, prop: str) -> dict[str, Value]:
    """The entries of a property that is a known map, each with its own secrecy."""
    mixed = prop in site.given and site.given[prop].secret
    return {
        key: Value(data, mixed and site.scope.secret_at(site.name, (prop, key), site.resolver))
        for key, data in site.props.get(prop, {}).items()
        if data is not None
    }


def undecided(site: Site) -> Expansion:
    """For a container of which nothing can be said until more values are known."""
    return Expansion(site.scope.group(site.name, {}, site.identity), site.data, tentative=True)


def gathered(values: Mapping[str, Value]) -> Value:
    """One map, which is secret if any of its values is."""
    secret = any(value.secret for value in values.values())
    return Value({name: value.data for name, value in values.items()}, secret)


def each_member(inside: Inside, read: Callable[[str], Value]) -> Value:
    """A map from each member's name to what `read` gives for it."""
    return gathered({name: read(name) for name in inside.scope.definitions})


def in_order(by_member: Value) -> Value:
    return Value(list(by_member.data.values()), by_member.secret)


def one_reference(inside: Inside, member: Any, path: Sequence[Any]) -> Value:
    """Without a look at the other members, since each of them may be picked in its turn."""
    if not isinstance(member, str) or member not in inside.scope.definitions:
        return Value(None)
    reference = inside.resolver.reference(member)
    return Value(select(reference.data, path), reference.secret)


def read_group_attribute(inside: Inside, name: str, path: Sequence[Any]) -> Value:
    """`refs`, `refs_map`, `attributes`, one member, or else an attribute of every member as a list."""
    members = inside.resolver
    if name.startswith(MEMBER_PREFIX):
        return read_member(inside, name, path)
    if name == "refs":
        if path:
            return one_reference(inside, select(inside.expansion.names, path[:1]), path[1:])
        return in_order(each_member(inside, members.reference))
    if name == "refs_map":
        return each_member(inside, members.reference)
    if name == "attributes":
        if not path:
            raise TemplateError(Problem("The attribute attributes needs the name of a member's attribute."))
        return each_member(inside, lambda member: members.attribute(member, path[0], path[1:]))
    return in_order(each_member(inside, lambda member: members.attribute(member, name, path)))
