"""Properties, attributes and checks that several of Neutron's types share."""

from collections.abc import Iterable, Iterator

from hearth.resources.api import Fault
from hearth.resources.core.fields import canonical
from hearth.resources.core.schema import Attribute, Props, boolean, known, list_of, mapping, string

NAME = string("Its name. By default one is generated.", update=True)
DESCRIPTION = string("Text for people to read.", update=True)
ADMIN_STATE_UP = boolean("False switches it off.", default=True, update=True)
TENANT_ID = string("The project to own it. Only an admin can name another project.")
TAGS = list_of("Its tags.", string(), update=True)
QOS_POLICY = string("The QoS policy to apply.", refers="qos_policy", update=True)
VALUE_SPECS = mapping("More fields for Neutron, sent as they are.", default={}, update=True)
ROUTE = {
    "destination": string("The prefix that is routed.", required=True, format="net_cidr"),
    "nexthop": string("The address that its packets are sent to.", required=True, format="ip_addr"),
}

BASIC_ATTRIBUTES = {
    "name": Attribute("Its name."),
    "status": Attribute("Its status in Neutron.", follows=("admin_state_up",)),
    "admin_state_up": Attribute("Whether it is switched on."),
    "tenant_id": Attribute("The project that owns it."),
}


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
