"""RBAC policies, which share an object with other projects."""

from hearth.cloud.wire import Api, Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.rejections import forbidden
from hearth.sandbox.openstack.neutron.dialect import NeutronCollection, invalid
from hearth.sandbox.openstack.neutron.networks import NETWORKS
from hearth.sandbox.openstack.neutron.qos import QOS_POLICIES
from hearth.sandbox.openstack.neutron.security_groups import SECURITY_GROUPS
from hearth.sandbox.openstack.neutron.subnet_pools import ADDRESS_SCOPES, SUBNET_POOLS

_SHAREABLE = {
    kind.rbac_type: kind for kind in (NETWORKS, QOS_POLICIES, SECURITY_GROUPS, ADDRESS_SCOPES, SUBNET_POOLS)
}
# The field of a port through which another project comes to depend on a shared object.
_USED_THROUGH = {"network": "network_id", "security_group": "security_groups", "qos_policy": "qos_policy_id"}
_EXTERNAL = "access_as_external"


class RbacPolicies(NeutronCollection):
    path, singular, plural = "/rbac-policies", "rbac_policy", "rbac_policies"
    label, missing, stored_in = "RBAC policy", "RbacPolicyNotFound", "rbac_policies"
    standard = False
    indexed = ("object_id",)
    fields = {
        "object_type": Field(checks.one_of(*_SHAREABLE), REQUIRED, put=False),
        "object_id": Field(checks.uuid, REQUIRED, put=False),
        "action": Field(checks.string, REQUIRED, put=False),
        "target_tenant": Field(lambda target: target if target == "*" else checks.uuid(target), REQUIRED),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        shared = _SHAREABLE[row["object_type"]].get(call, row["object_id"])
        if not call.owns(shared):
            raise forbidden(Api.NETWORK, "create_rbac_policy")
        external = row["action"] == _EXTERNAL and row["object_type"] == "network"
        if row["action"] != "access_as_shared" and not external:
            raise invalid(f"action '{row['action']}' is not valid for a {row['object_type']}")
        _check_target(call, row, "create")
        if external:
            NETWORKS.save(call.world, shared, {"router:external": True})

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        _check_target(call, row | changes, "update")
        _refuse_if_needed(call, row, [(row | changes)["target_tenant"]])

    def release(self, call: ApiCall, row: Json) -> None:
        _refuse_if_needed(call, row, [])
        if row["action"] == _EXTERNAL and not _siblings(call, row):
            NETWORKS.save(call.world, call.world.networks.rows[row["object_id"]], {"router:external": False})


def _siblings(call: ApiCall, policy: Json) -> list[str]:
    """The other projects that have the same access."""
    others = call.world.rbac_policies.find("object_id", policy["object_id"])
    return [o["target_tenant"] for o in others if o["action"] == policy["action"] and o["id"] != policy["id"]]


def _check_target(call: ApiCall, policy: Json, verb: str) -> None:
    if policy["target_tenant"] == "*":
        call.require_admin(f"{verb}_rbac_policy:target_tenant")
    if policy["target_tenant"] in _siblings(call, policy):
        raise Rejection(409, "An RBAC policy already exists with those values.", "DuplicateRbacPolicy")


def _refuse_if_needed(call: ApiCall, policy: Json, added: list[str]) -> None:
    world, kind = call.world, policy["object_type"]
    owner = _SHAREABLE[kind].table(world).rows[policy["object_id"]]["project_id"]
    allowed = [owner, "", *added, *_siblings(call, policy)]
    if "*" in allowed or kind not in _USED_THROUGH:
        return
    for port in world.ports.find(_USED_THROUGH[kind], policy["object_id"]):
        project = (world.routers.get(port["device_id"]) or port)["project_id"]
        if project not in allowed and policy["target_tenant"] in ("*", project):
            message = f"Other objects depend on the RBAC policy on object {policy['object_id']}."
            raise Rejection(409, message, "RbacPolicyInUse")


RBAC_POLICIES = RbacPolicies()
