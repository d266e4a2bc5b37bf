from collections.abc import Iterable

from hearth.resources.api import Props, integer, list_of, string
from hearth.resources.core.fields import canonical
from hearth.resources.core.spelling import unordered
from hearth.resources.octavia import base
from hearth.resources.octavia.child import NestedChildType


class PoolMember(NestedChildType):
    name = "OS::Octavia::PoolMember"
    summary = "An address and port to which a pool sends traffic."
    one = "member"
    parent = "pool"
    quota = "member"
    properties = {
        "pool": string("Its pool.", required=True, refers="pool"),
        "address": string("The address.", required=True, format="ip_addr"),
        "protocol_port": integer("The port.", required=True, minimum=1, maximum=65535),
        "subnet": string("The address's subnet. By default the load balancer's.", refers="subnet"),
        "weight": integer("Its share of the traffic.", default=1, minimum=0, maximum=256, update=True),
        "admin_state_up": base.ADMIN_STATE_UP,
        "monitor_address": string("Another address for health checks.", format="ip_addr"),
        "monitor_port": integer("Another port for health checks.", minimum=1, maximum=65535),
        "tags": list_of("Its tags.", string(), update=True, spelling=unordered),
    }
    apart = (parent,)
    cleared = {"tags": []}

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"member:{props['pool']}:{canonical(props['address'])}:{props['protocol_port']}"

    def about(self, props: Props) -> str:
        return str(props.get("subnet", ""))

    def wanted(self, props: Props) -> Props:
        distinct = {"tags": list(dict.fromkeys(props["tags"]))} if "tags" in props else {}
        return super().wanted(props) | distinct
