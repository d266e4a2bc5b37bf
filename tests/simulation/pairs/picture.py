"""How a Stack's objects are wired, as any cloud's API shows it, without what the cloud draws by chance."""

import json
import re

_KINDS = ("networks", "subnets", "ports", "routers", "floating_ips", "security_groups", "trunks")
_KINDS += ("servers", "volumes", "load_balancers")
_FIELDS = (
    *("network_id", "cidr", "gateway_ip", "fixed_ips", "mac_address", "device_id", "security_groups"),
    *("routes", "external_gateway_info", "port_id", "fixed_ip_address", "router_id", "sub_ports"),
    *("vip_subnet_id", "vip_address", "loadbalancers", "protocol", "protocol_port", "default_pool_id"),
    *("pools", "members", "address", "subnet_id", "type", "listener_id", "redirect_pool_id", "position"),
    *("rules", "provisioning_status"),
)
_RULE = ("direction", "ethertype", "protocol", "port_range_min", "remote_group_id")
_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
_ADDRESS = re.compile(r"10\.\d\.0\.\d+|198\.\d+\.\d+\.\d+|203\.0\.113\.\d+|fa:16:3e(?::[0-9a-f]{2}){3}")
_PART = re.compile(r"(?<=/port-)[0-9a-f+]+$")


def objects_in(cloud):
    """By id, all that the project has of the kinds that pairs are drawn from."""
    found = [each for kind in _KINDS for each in cloud.owned(kind)]
    for kind in ("listeners", "pools", "healthmonitors", "l7policies"):
        found += cloud.listed("load-balancer", f"/lbaas/{kind}", kind)
    for pool in [each for each in found if each.get("members")]:
        found += cloud.listed("load-balancer", f"/lbaas/pools/{pool['id']}/members", "members")
    return {each["id"]: each for each in found}


def picture(objects, records, text):
    """Sorted lines. Ids read as paths, and an address is left out unless the template's `text` has it."""
    paths = {}
    for record in sorted(records, key=lambda record: -record.serial):  # an attachment borrows its volume's id
        if record.physical_id in objects:
            paths[record.physical_id] = _PART.sub("", record.path)
    for key, found in objects.items():
        device = found.get("device_id", "").removeprefix("lb-")
        if device in paths and key not in paths:
            paths[key] = f"a port of {paths[device]}"

    def plain(value):
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return sorted(map(plain, value), key=str)
        if isinstance(value, str) and _ADDRESS.fullmatch(value):
            return value if f'"{value}"' in text else "drawn"
        return _ID.sub(lambda match: paths.get(match[0], "other"), value) if isinstance(value, str) else value

    def described(found):
        shown = {field: found[field] for field in _FIELDS if found.get(field)}
        if "flavor" in found:  # a server names its ports' groups, by names that are generated
            shown = {"status": found["status"]}
        if gateway := shown.get("external_gateway_info"):
            shown["external_gateway_info"] = gateway["network_id"]
        shown["attached"] = [each["server_id"] for each in found.get("attachments", ())]
        shown["allows"] = [[rule[field] for field in _RULE] for rule in found.get("security_group_rules", ())]
        return json.dumps(plain({field: value for field, value in shown.items() if value}), sort_keys=True)

    return sorted(f"{path}: {described(objects[key])}" for key, path in paths.items())
