"""Properties, attributes and checks that several of Neutron's types share."""

from collections.abc import Iterable, Iterator
from typing import Any

from hearth.resources.api import Fault, Json, RestType
from hearth.resources.core.fields import canonical
from hearth.resources.core.needs import asks_for_something
from hearth.resources.core.schema import Attribute, Props, boolean, known, list_of, mapping, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.neutron import extensions
from hearth.template.data.values import UNKNOWN

NAME = string("Its name. By default one is generated.", update=True)
DESCRIPTION = string("Text for people to read.", update=True)
ADMIN_STATE_UP = boolean("False switches it off.", default=True, update=True)
TENANT_ID = string("The project to own it. Only an admin can name another project.", spelling=empty_is_unset)
TAGS = list_of("Its tags.", string(), update=True, needs=[extensions.TAGS], spelling=unordered)
QOS_POLICY = string("The QoS policy to apply.", refers="qos_policy", update=True, needs=[extensions.QOS])
VALUE_SPECS = mapping("More fields for Neutron, sent as they are.", default={}, update=True)
ROUTE = {
    "destination": string("The prefix that is routed.", required=True, format="net_cidr"),
    "nexthop": string("The address that its packets are sent to.", required=True, format="ip_addr"),
}
ANY_DEVICE = {"device_id": UNKNOWN, "device_owner": UNKNOWN}
"""What Neutron sets on a port that it puts to use."""

BASIC_ATTRIBUTES = {
    "name": Attribute("Its name."),
    "status": Attribute("Its status in Neutron.", follows=("admin_state_up",)),
    "admin_state_up": Attribute("Whether it is switched on."),
    "tenant_id": Attribute("The project that owns it."),
}


def set_or_unset(items: list[Any]) -> list[str] | None:
    """A `spelling` for a list whose order does not count, and which is as good as left out when empty."""
    return unordered(items) or None


def unasked(declared: RestType, props: Props) -> set[str]:
    """The fields that a cloud may lack, and of which these values ask nothing."""
    return {
        declared.field(name)
        for name, each in declared.properties.items()
        if each.needs and not asks_for_something(each, props.get(name))
    }


def project_of(found: Json) -> str:
    """The newer name comes with an extension."""
    return str(found.get("project_id", found.get("tenant_id")))


def at_most_one(props: Props, first: str, second: str) -> Iterator[Fault]:
    if known(props, first) and known(props, second):
        yield Fault(f"Properties {first} and {second} cannot be used together.", (second,))


def exactly_one(props: Props, first: str, second: str) -> Iterator[Fault]:
    yield from at_most_one(props, first, second)
    if first not in props and second not in props:
        yield Fault(f"One of the properties {first} and {second} is required.")


def address_exclusives(network: str, fixed_ips: Iterable[Props]) -> list[str]:
    """One spelling for ports, gateways and floating IPs, so that an address can pass from one to another."""
    return [f"ip:{network}:{canonical(entry['ip_address'])}" for entry in fixed_ips if "ip_address" in entry]
