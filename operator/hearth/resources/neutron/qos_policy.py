"""A QoS policy. Its rules are resources of their own."""

from collections.abc import Sequence

from hearth.cloud.services.neutron import FLOATING_IPS, NETWORKS, QOS_POLICIES, ROUTERS
from hearth.resources.api import Attribute, Context, Holder, Json, boolean
from hearth.resources.core.refusals import as_holders
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.base import NeutronType


class QoSPolicy(NeutronType):
    name = "OS::Neutron::QoSPolicy"
    summary = "A set of quality-of-service rules for networks and ports. Needs an admin."
    needs_admin = True
    collection = QOS_POLICIES
    kind = "qos_policy"
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "shared": boolean("Lets every project use it.", default=False, update=True),
        "tenant_id": common.TENANT_ID,
    }
    attributes = {"rules": Attribute("Its rules.")}

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        def uses(found: Json) -> bool:
            gateway = found.get("external_gateway_info") or {}
            return ctx.id in (found.get("qos_policy_id"), gateway.get("qos_policy_id"))

        # Neutron has no filter for this.
        return [
            *as_holders("network", filter(uses, await NETWORKS.list(ctx.cloud))),
            *await holders.ports(ctx, {}, uses),
            *as_holders("router", filter(uses, await ROUTERS.list_if_offered(ctx.cloud))),
            *holders.floating_ips(filter(uses, await FLOATING_IPS.list_if_offered(ctx.cloud))),
        ]
