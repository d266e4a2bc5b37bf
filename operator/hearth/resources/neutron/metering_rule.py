"""A rule of a metering label. It cannot overlap another of its kind, so its fields are its key."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_network
from typing import Any

from hearth.cloud.services.neutron import METERING_RULES
from hearth.resources.api import Attribute, Context, Fault, Holder, Json, Props, boolean, string
from hearth.resources.core.base import Listing
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import known
from hearth.resources.neutron.base import NeutronType

_PREFIX = "remote_ip_prefix"
_GROUP = ("metering_label_id", "direction", "excluded")


class MeteringRule(KeyedType, NeutronType):
    name = "OS::Neutron::MeteringRule"
    summary = "Says which traffic a metering label counts. Needs an admin."
    collection = METERING_RULES
    properties = {
        "metering_label_id": string("Its label.", required=True, refers="metering_label"),
        _PREFIX: string("The addresses that it matches.", required=True),
        "direction": string(
            "The direction, as the project sees it.", default="ingress", allowed=("ingress", "egress")
        ),
        "excluded": boolean("Leaves this traffic out of the count.", default=False),
    }
    attributes = {
        "metering_label_id": Attribute("The id of its label."),
        _PREFIX: Attribute("The addresses that it matches."),
        "direction": Attribute("Its direction."),
        "excluded": Attribute("Whether its traffic is left out."),
    }
    key = (*_GROUP, _PREFIX)

    def check(self, props: Props) -> Iterable[Fault]:
        if known(props, _PREFIX) is not None and not _block(props[_PREFIX]):
            yield Fault(f"Property {_PREFIX} must be an IP address or a prefix.", (_PREFIX,))

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return _block(actual) == _block(wanted) if name == _PREFIX else super().matches(name, actual, wanted)

    def exclusive(self, props: Props) -> Iterable[str]:
        yield ":".join(map(str, ("meter", *(props[name] for name in _GROUP), _block(props[_PREFIX]))))

    def can_be_remade(self, props: Props) -> bool:
        return True

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        return [rule for rule in await _beside(ctx, key) if _block(rule[_PREFIX]) == _block(key[_PREFIX])]

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        wanted, rules = _block(ctx.props[_PREFIX]), await _beside(ctx, ctx.props)
        return as_holders(
            "network meter rule", (rule for rule in rules if wanted.overlaps(_block(rule[_PREFIX])))
        )

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return [
            (rule, {name: rule[name] for name in self.key})
            for rule in await listing(METERING_RULES)
            if rule[_PREFIX]
        ]


async def _beside(ctx: Context, key: Props) -> list[Json]:
    rules = await METERING_RULES.list_if_offered(ctx.cloud, {"metering_label_id": key["metering_label_id"]})
    return [rule for rule in rules if rule[_PREFIX] and all(rule[name] == key[name] for name in _GROUP)]


def _block(prefix: str) -> Any:
    try:
        return ip_network(prefix, strict=False)
    except ValueError:
        return None
