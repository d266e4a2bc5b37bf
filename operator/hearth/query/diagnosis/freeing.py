"""The `openstack` command that makes a holder let go. It takes a blocker from status, and its holder."""

from hearth.cloud.wire import Json
from hearth.query.quoting import operands, shell
from hearth.resources.catalog import native_name

# Deleting one of these frees whatever it holds, and the client spells it `openstack KIND delete ID`.
_DELETABLE = (
    *("port", "subnet", "floating ip", "network trunk", "security group rule", "keypair", "subnet pool"),
    *("network", "router", "volume snapshot", "volume transfer request", "network segment"),
)


def openstack(*words: str) -> str:
    return shell("openstack", *words)


def freeing(holder: Json, held: Json) -> tuple[str, ...]:
    """The least that makes a holder let go. Someone's server is unplugged, never deleted."""
    kind, holder_id, behind = holder["type"], holder["id"], holder.get("behind") or {}
    owner, owner_id = behind.get("type"), behind.get("id", "")
    held = held | {"type": native_name(held["type"])}
    match kind, owner:
        case "port", _ if held["type"] == "OS::Neutron::SecurityGroup":
            return "port", "unset", "--security-group", held["id"], holder_id
        case "port", "server" | "router":
            return owner, "remove", "port", owner_id, holder_id
        case "port", "floating ip":
            return "floating", "ip", "delete", owner_id
        case "port", "network trunk":
            return "network", "trunk", "unset", "--subport", holder_id, owner_id
        case "port", "loadbalancer":
            return "loadbalancer", "delete", "--cascade", owner_id
        case "volume attachment", "server":
            return "server", "remove", "volume", owner_id, held["id"].removeprefix("attachment:")
        case "loadbalancer member" | "loadbalancer l7rule", _:
            return *kind.split(), "delete", owner_id, holder_id
    return _free_alone(kind, holder_id, held)


def _free_alone(kind: str, holder_id: str, held: Json) -> tuple[str, ...]:
    router, _, rest = holder_id.partition(":")
    match kind:
        case "lock":
            return "server", "unlock", holder_id
        case "object" | "content":  # a person must decide what becomes of data
            return "object", "list", *operands(holder_id.partition("/")[0])
        case "account key":
            return "object", "store", "account", "show"
        case "protection":
            return "image", "set", "--unprotected", holder_id
        case "floating ip" if held["type"] not in ("OS::Neutron::Net", "OS::Neutron::Subnet"):
            return "floating", "ip", "unset", "--port", holder_id
        case "server" if held["type"] == "OS::Neutron::Port":
            return "server", "remove", "port", holder_id, held["id"]
        case "volume" if held["type"] == "OS::Nova::Server":
            return "server", "volume", "set", "--preserve-on-termination", held["id"], holder_id
        case "volume attachment":
            return "--os-volume-api-version", "3.27", "volume", "attachment", "delete", holder_id
        case "router interface":
            what, _, target = rest.partition("_id=")
            return "router", "remove", what, router, target
        case "route":
            network, _, after = rest.partition("/")
            length, _, gateway = after.partition(":")
            route = f"destination={network}/{length},gateway={gateway}"
            return "router", "remove", "route", "--route", route, router
        case "loadbalancer listener" | "loadbalancer l7policy" if held["type"] == "OS::Octavia::Pool":
            return *kind.split(), "show", holder_id
        case _ if kind.startswith("loadbalancer "):
            return *kind.split(), "delete", holder_id
    return *kind.split(), "delete" if kind in _DELETABLE else "show", *operands(holder_id)
