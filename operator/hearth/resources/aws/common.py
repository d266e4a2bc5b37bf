"""What CloudFormation's types have in common."""

from collections.abc import Callable
from typing import Any, cast

from hearth.resources.api import Context, Props, list_of, mapping, string
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.schema import Property
from hearth.template.data.values import Unknown, derived_from, is_known

NOT_IN_OPENSTACK = "OpenStack has nothing like it, and Heat refuses it too"
PAIR = mapping(
    fields={"Key": string("Its name.", required=True), "Value": string("Its text.", required=True)}
)
NEUTRON_TAGS = list_of("Each becomes a tag `KEY=VALUE`.", PAIR, update=True)


def each(listed: Any, convert: Callable[[Any], Any]) -> Any:
    """A list with each entry converted, as far as the list and its entries are there and known."""
    if not isinstance(listed, list):
        return listed
    return [entry if isinstance(entry, Unknown) else convert(entry) for entry in listed]


def joined(*lists: Any) -> Any:
    """One list of several, each of which may be unset or unknown."""
    if unknown := [listed for listed in lists if isinstance(listed, Unknown)]:
        return derived_from(unknown)
    return [entry for listed in lists for entry in listed or ()]


def as_map(pairs: Any) -> Any:
    """A map from a list of `PAIR`."""
    if not isinstance(pairs, list):
        return pairs
    if not is_known(keys := each(pairs, lambda pair: pair["Key"])):
        return derived_from(keys)
    return {pair["Key"]: pair["Value"] for pair in pairs}


class Tagged(Adapter):
    """One of Neutron's objects, with `NEUTRON_TAGS` as its `Tags`."""

    def translate(self, given: Props) -> Props:
        return super().translate(given) | {"tags": each(given.get("Tags"), _tag)}


def _tag(pair: Props) -> Any:
    return f"{pair['Key']}={pair['Value']}" if is_known(pair) else derived_from(pair)


def lacking(make: Callable[..., Property], doc: str, **options: Any) -> Property:
    return make(doc, unsupported=NOT_IN_OPENSTACK, **options)


class _Aside:
    def __init__(self, ctx: Context, object_id: str, props: Props) -> None:
        self._ctx, self.id, self.props, self.data = ctx, object_id, props, dict[str, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._ctx, name)


def aside(ctx: Context, object_id: str, **props: Any) -> Context:
    """For a step of a native link type, where a resource makes that link along with its own object."""
    return cast(Context, _Aside(ctx, object_id, props))
