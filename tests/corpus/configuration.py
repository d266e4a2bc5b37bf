"""A project's objects in a form that can be compared between two deployments of one template.

Ids become a short description of what they name. What a cloud or an engine picks by itself (addresses that
the template does not give, random suffixes, times, markers) is left out.
"""

import base64
import json
import re

import yaml

from hearth.cloud.markers import unmarked

KINDS = (
    *("servers", "volumes", "networks", "subnets", "ports", "routers", "floating_ips", "security_groups"),
    *(
        "trunks",
        "keypairs",
        "server_groups",
        "load_balancers",
        "qos_policies",
        "subnet_pools",
        "rbac_policies",
    ),
)
_PICKED = {
    *("id", "links", "created", "updated", "created_at", "updated_at", "revision_number", "standard_attr_id"),
    *("fingerprint", "hostId", "progress", "provider:segmentation_id", "dns_assignment", "attachment_id"),
    *("attached_at", "OS-SRV-USG:launched_at", "OS-EXT-SRV-ATTR:instance_name", "OS-EXT-IPS-MAC:mac_addr"),
    *("OS-EXT-SRV-ATTR:reservation_id", "OS-EXT-SRV-ATTR:hostname", "normalized_cidr"),
}
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ADDRESS = re.compile(r"\b\d+\.\d+\.\d+\.\d+\b|\b(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b")
_KEY = re.compile(r"ssh-\S+ \S+.*")


def configuration(cloud, stack_name, given, drawn):
    """By kind, sorted. `given` is all the text of the inputs: a value found there was not picked.

    `drawn` maps what the engine chose, a random string or a way to signal, to the type that it came from.
    """
    objects = {kind: [unmarked(found) for found in cloud.owned(kind)] for kind in KINDS}
    objects["servers"] = [_server(cloud, server["id"]) for server in objects["servers"]]

    def name(text):
        for value, kind in sorted(drawn.items(), key=lambda item: -len(item[0])):
            text = text.replace(value, f"<{kind}>")
        # Long names are cut in the middle, so only what is left of the random parts differs.
        generated = text.startswith((f"{stack_name}-", f"{stack_name[:2]}-")) and text not in given
        return re.sub(r"-[a-z0-9]{12}(?=-|$)|(?<=^..)-[a-z0-9]{0,11}(?=-)", "-*", text) if generated else text

    labels = {
        found["id"]: f"<{kind} {name(found.get('name') or '')} {found.get('cidr', '')}>"
        for kind in KINDS
        for found in objects[kind]
    }

    def plain(value):
        if isinstance(value, dict):
            return {plain(key): plain(item) for key, item in sorted(value.items()) if key not in _PICKED}
        if isinstance(value, list):
            return sorted(map(plain, value), key=json.dumps)
        if not isinstance(value, str):
            return value
        value = _UUID.sub(
            lambda found: labels.get(found[0], found[0] if found[0] in given else "<id>"), name(value)
        )
        value = _KEY.sub(lambda found: found[0] if found[0] in given else "<key>", value)
        return _ADDRESS.sub(lambda found: found[0] if found[0] in given else "<address>", value)

    return {kind: plain(found) for kind, found in objects.items() if found}


def _server(cloud, server_id):
    """Only an admin is shown user data. A multipart's own parts are each engine's, and are tested apart."""
    server = unmarked(
        cloud.get("compute", f"/servers/{server_id}", microversion="2.47", admin=True)["server"]
    )
    text = base64.b64decode(server[_USER_DATA] or "").decode(errors="replace")
    if text.startswith("#cloud-config"):  # The engines fold long lines differently.
        return server | {_USER_DATA: json.dumps(yaml.safe_load(text), sort_keys=True)}
    return server | {_USER_DATA: "" if text.startswith("Content-Type: multipart") else text}
