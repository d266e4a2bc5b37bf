from collections.abc import Iterable

from hearth.cloud.services.octavia import LISTENERS
from hearth.resources.api import Attribute, Fault, Props, integer, list_of, string
from hearth.resources.core.spelling import unordered
from hearth.resources.octavia import base
from hearth.resources.octavia.child import ChildType


class Listener(ChildType):
    name = "OS::Octavia::Listener"
    summary = "A port at which a load balancer takes traffic."
    collection = LISTENERS
    kind = "listener"
    quota = "listener"
    properties = {
        **base.COMMON,
        "loadbalancer": string("Its load balancer.", required=True, refers="load_balancer"),
        "protocol": string(
            "What clients speak.",
            required=True,
            allowed=("TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"),
        ),
        "protocol_port": integer("The port.", required=True, minimum=1, maximum=65535),
        "default_pool": string("The pool for traffic that no policy takes.", refers="pool", update=True),
        "connection_limit": integer("The most connections, or -1.", default=-1, minimum=-1, update=True),
        "allowed_cidrs": list_of(
            "Where clients may be. By default anywhere.",
            string(format="net_cidr"),
            update=True,
            needs=base.since("2.12"),
            spelling=unordered,
        ),
        "default_tls_container_ref": string("The address of its certificate in Barbican.", update=True),
        "sni_container_refs": list_of(
            "Further certificates, chosen by host name.", update=True, spelling=unordered
        ),
        "tenant_id": base.TENANT_ID,
    }
    attributes = {
        "loadbalancers": Attribute(
            "Its load balancer, in a list of maps with an id.", follows=("loadbalancer",)
        ),
        "default_pool_id": Attribute("The id of its default pool.", follows=("default_pool",)),
    }
    unsettles = ("default_pool",)
    listed_parents = ("loadbalancer",)
    cleared = {
        "default_pool": None,
        "allowed_cidrs": [],
        "default_tls_container_ref": None,
        "sni_container_refs": [],
    }

    def check(self, props: Props) -> Iterable[Fault]:
        if props["protocol"] == "TERMINATED_HTTPS" and "default_tls_container_ref" not in props:
            yield Fault("The protocol TERMINATED_HTTPS needs default_tls_container_ref.", ("protocol",))

    def exclusive(self, props: Props) -> Iterable[str]:
        transport = "udp" if props["protocol"] == "UDP" else "tcp"
        yield f"listener:{props['loadbalancer']}:{transport}:{props['protocol_port']}"
