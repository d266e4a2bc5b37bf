"""A network. Neutron deletes its subnets along with it, whoever made them, so any that is left holds it."""

from collections.abc import Sequence
from typing import Any

from hearth.cloud.services.neutron import NETWORKS, SEGMENTS, SUBNETS
from hearth.resources.api import Blocked, Context, Holder, Json, Reason, unmarked
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Attribute, boolean, list_of, string
from hearth.resources.core.spelling import any_case, unordered
from hearth.resources.neutron import common, extensions, holders
from hearth.resources.neutron.agents import HostedType
from hearth.resources.neutron.extensions import extension


class Net(HostedType):
    name = "OS::Neutron::Net"
    summary = "A layer 2 network."
    quota = "network"
    collection = NETWORKS
    kind = "network"
    properties = {
        "name": common.NAME,
        "admin_state_up": common.ADMIN_STATE_UP,
        "shared": boolean("Lets every project use it. Needs an admin.", default=False, update=True),
        "port_security_enabled": boolean(
            "Whether new ports on it have port security.", update=True, needs=[extensions.PORT_SECURITY]
        ),
        "qos_policy": common.QOS_POLICY,
        "dns_domain": string(
            "The DNS domain of its ports.",
            format="dns_domain",
            update=True,
            needs=[extensions.DNS],
            spelling=any_case,
        ),
        "dhcp_agent_ids": list_of(
            "The DHCP agents to serve it. Needs an admin.", update=True, spelling=unordered
        ),
        "availability_zone_hints": list_of(
            "The zones in which its services may run.",
            needs=[extension("network_availability_zone")],
            spelling=common.set_or_unset,
        ),
        "tags": common.TAGS,
        "tenant_id": common.TENANT_ID,
        "value_specs": common.VALUE_SPECS,
    }
    attributes = {
        **common.BASIC_ATTRIBUTES,
        "subnets": Attribute("The ids of its subnets."),
        "segments": Attribute("Its segments, the unnamed ones first."),
        "mtu": Attribute("The largest packet that it carries, in bytes.", follows=("value_specs",)),
        "port_security_enabled": Attribute("Whether new ports on it have port security."),
        "qos_policy_id": Attribute("The id of its QoS policy.", follows=("qos_policy",)),
        "l2_adjacency": Attribute("Whether all its ports reach each other without a router."),
    }
    agent_kind = "dhcp"
    apart = ("dhcp_agent_ids",)
    cleared = {"qos_policy": None, "dns_domain": "", "port_security_enabled": True}

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name != "segments":
            return await super().attribute(ctx, found, name)
        if "l2_adjacency" not in found:  # which comes with the segments plug-in
            return []
        segments = await SEGMENTS.list_if_offered(ctx.cloud, {"network_id": ctx.id})
        return sorted(map(unmarked, segments), key=lambda segment: segment.get("name") is not None)

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        network = await self.read(ctx)
        if network and network.get("segments"):  # shown to an admin, and only if there are several
            listed = await SEGMENTS.list_if_offered(ctx.cloud, {"network_id": ctx.id})
            # Those that came with the network have neither.
            if added := [each for each in listed if each.get("name") or each.get("description")]:
                return as_holders("network segment", added)
        if not network or not network["subnets"]:
            return ()
        if visible := await SUBNETS.list(ctx.cloud, {"network_id": ctx.id}):
            return as_holders("subnet", visible)
        # Read again: a subnet that was deleted between the two calls is not a hidden one.
        if hidden := (await self.read(ctx) or {}).get("subnets"):
            message = f"Another project has the subnet {', '.join(hidden)} on it. An admin must delete that."
            raise Blocked(Reason.NEEDS_ADMIN, message, held_by=[Holder("subnet", each) for each in hidden])
        return ()

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        return await holders.ports(ctx, {"network_id": ctx.id})
