"""How much of each quota a resource takes at least. A value that is not known yet counts for nothing."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from hearth.cloud.wire import Json
from hearth.resources.core.schema import Props, known_entries

_ONE_OF = {
    "OS::Nova::Server": "instances",
    "OS::Nova::KeyPair": "key_pairs",
    "OS::Nova::ServerGroup": "server_groups",
    "OS::Nova::FloatingIP": "floatingip",
    "OS::Cinder::Volume": "volumes",
    "OS::Neutron::Net": "network",
    "OS::Neutron::ProviderNet": "network",
    "OS::Neutron::Subnet": "subnet",
    "OS::Neutron::SubnetPool": "subnetpool",
    "OS::Neutron::Port": "port",
    "OS::Neutron::Router": "router",
    "OS::Neutron::FloatingIP": "floatingip",
    "OS::Neutron::SecurityGroup": "security_group",
    "OS::Neutron::SecurityGroupRule": "security_group_rule",
    "OS::Neutron::Trunk": "trunk",
    "OS::Neutron::RBACPolicy": "rbac_policy",
    "OS::Octavia::LoadBalancer": "load_balancer",
    "OS::Octavia::Listener": "listener",
    "OS::Octavia::Pool": "pool",
    "OS::Octavia::PoolMember": "member",
    "OS::Octavia::HealthMonitor": "health_monitor",
    "OS::Octavia::L7Policy": "l7policy",
    "OS::Octavia::L7Rule": "l7rule",
}
_DEFAULT_EGRESS_RULES = 2


def demands(objects: Iterable[tuple[str, Props]]) -> Counter[str]:
    """Of objects, each with its type. A `flavor` or a `volume_type` is given as the cloud shows it."""
    needed: Counter[str] = Counter()
    for type_name, props in objects:
        if not (quota := _ONE_OF.get(type_name)):
            continue
        needed[quota] += 1
        if quota == "instances":
            flavor = _object(props.get("flavor"))
            needed.update(cores=_number(flavor.get("vcpus")), ram=_number(flavor.get("ram")))
        elif quota == "volumes":
            needed["gigabytes"] += (size := _number(props.get("size")))
            needed["per_volume_gigabytes"] = max(needed["per_volume_gigabytes"], size)
            if name := _object(props.get("volume_type")).get("name"):
                needed.update({f"volumes_{name}": 1, f"gigabytes_{name}": size})
        elif quota == "security_group":
            rules = [rule for _, rule in known_entries(props, "rules")]
            limits_egress = any(rule.get("direction") == "egress" for rule in rules)
            needed["security_group_rule"] += len(rules) + (0 if limits_egress else _DEFAULT_EGRESS_RULES)
    return needed


def _number(value: Any) -> int:
    return value if isinstance(value, int) else 0


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
