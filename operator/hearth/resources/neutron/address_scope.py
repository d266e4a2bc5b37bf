"""An address scope. It is known by its name."""

from collections.abc import Sequence

from hearth.cloud.services.neutron import ADDRESS_SCOPES, SUBNET_POOLS
from hearth.resources.api import Context, Holder, boolean, integer
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.refusals import as_holders
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType


class AddressScope(KeyedType, NeutronType):
    name = "OS::Neutron::AddressScope"
    summary = "A set of subnet pools whose addresses never overlap, and are routed without translation."
    collection = ADDRESS_SCOPES
    kind = "address_scope"
    properties = {
        "name": common.NAME,
        "ip_version": integer("4 or 6.", default=4, allowed=(4, 6)),
        "shared": boolean("Lets every project use it, for good. Needs an admin.", default=False, update=True),
        "tenant_id": common.TENANT_ID,
    }
    key = ("name", "ip_version")

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        pools = await SUBNET_POOLS.list_if_offered(ctx.cloud, {"address_scope_id": ctx.id})
        return as_holders("subnet pool", pools)
