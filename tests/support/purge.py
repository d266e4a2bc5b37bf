"""Empties lab projects of whatever tests left, in any state: each round deletes what it can."""

from urllib.parse import quote

from tests.lab.openstack.oslab.inventory import COLLECTIONS
from tests.support.cloud import APIS
from tests.support.waiting import eventually

# Holders before what they hold.
_KINDS = (
    *("alarms", "metric_resources", "metrics", "zones", "containers"),
    *("share_snapshots", "shares", "share_networks", "security_services"),
    *("load_balancers", "servers", "server_groups", "keypairs", "images", "snapshots", "volumes"),
    *("secret_orders", "secret_containers", "secrets"),
    *("vpn_connections", "vpn_services", "vpn_endpoint_groups", "ike_policies", "ipsec_policies"),
    *("metering_labels", "trunks", "floating_ips", "routers", "ports", "networks", "subnets"),
    *("security_groups", "rbac_policies", "qos_policies", "subnet_pools", "address_scopes"),
)


def purge(labs):
    def empty():
        left = [refusal for lab in labs for refusal in _round(lab)]
        assert not left, f"the test project could not be emptied: {left}"
        return True

    eventually(empty, 300)


def _round(lab):
    """Yields each object that may still be there."""
    for stack in lab.get("orchestration", "/stacks")["stacks"] if lab.profile.has("heat") else ():
        if stack["stack_status"] != "DELETE_IN_PROGRESS":
            lab.call("orchestration", "DELETE", f"/stacks/{stack['stack_name']}/{stack['id']}")
        yield "stack", stack["stack_name"], stack["stack_status"]
    # Without that service Cinder still records a failed backup, and no call can delete it.
    has_backups = lab.profile.has("cinder-backup") and "block-storage" in lab.account.endpoints
    for backup in lab.listed("block-storage", "/backups", "backups") if has_backups else ():
        yield "backup", backup["id"], lab.call("block-storage", "DELETE", f"/backups/{backup['id']}").body
    for kind in _KINDS:
        api, collection = APIS[COLLECTIONS[kind].service], COLLECTIONS[kind].path.removesuffix("/detail")
        for item in lab.owned(kind):
            path = f"{collection}/{quote(item['id'])}"
            _loosen(lab, kind, path, item)
            query = {"cascade": "true"} if kind == "load_balancers" else None
            # Designate keeps a zone that is shared, unless it is told this.
            headers = {"X-Designate-Delete-Shares": "true"} if kind == "zones" else None
            reply = lab.call(api, "DELETE", path, query=query, headers=headers)
            if api != "network" or reply.status not in (204, 404):
                yield kind, item["id"], reply.status, reply.body


def _loosen(lab, kind, path, item):
    if kind == "servers":
        lab.call("compute", "POST", f"{path}/action", {"unlock": None}, admin=True)
        if item["status"] == "SOFT_DELETED":
            lab.call("compute", "POST", f"{path}/action", {"forceDelete": None})
    elif kind == "load_balancers" and item["provider"] == "layer4":  # it has no cascading delete
        for below in ("listeners", "pools"):
            for child in item[below]:
                lab.call("load-balancer", "DELETE", f"/lbaas/{below}/{child['id']}")
        lab.call("load-balancer", "DELETE", path)
    elif kind == "volumes":
        for key in ("lab_fail", "lab_delete_seconds"):
            if key in item["metadata"]:
                lab.call("block-storage", "DELETE", f"{path}/metadata/{key}")
        if item["status"] not in ("available", "error", "creating", "deleting"):
            reset = {"os-reset_status": {"status": "available", "attach_status": "detached"}}
            lab.call("block-storage", "POST", f"{path}/action", reset, admin=True)
    elif kind == "snapshots" and item["status"] == "error_deleting":
        lab.call("block-storage", "POST", f"{path}/action", {"os-force_delete": {}}, admin=True)
    elif kind == "containers":
        for stored in lab.call("object-store", "GET", path).body or ():
            lab.call("object-store", "DELETE", f"{path}/{quote(stored['name'])}")
    elif kind == "trunks" and not item["admin_state_up"]:
        lab.call("network", "PUT", path, {"trunk": {"admin_state_up": True}})
    elif kind == "routers":
        lab.call("network", "PUT", path, {"router": {"routes": []}})
        for port in lab.get("network", "/ports", {"device_id": item["id"]})["ports"]:
            lab.call("network", "PUT", f"{path}/remove_router_interface", {"port_id": port["id"]})
    elif kind == "ports" and item["device_owner"] and not item["device_owner"].startswith("network:"):
        lab.call("network", "PUT", path, {"port": {"device_id": "", "device_owner": ""}}, admin=True)
