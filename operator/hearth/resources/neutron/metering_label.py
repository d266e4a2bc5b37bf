"""A metering label. Nothing about it can change, so its marker stays for good."""

from collections.abc import Sequence

from hearth.cloud.services.neutron import METERING_LABELS, METERING_RULES
from hearth.resources.api import Attribute, Context, Holder, boolean, string
from hearth.resources.core.refusals import as_holders
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType


class MeteringLabel(NeutronType):
    name = "OS::Neutron::MeteringLabel"
    summary = "Counts the traffic through a project's routers that matches its rules. Needs an admin."
    collection = METERING_LABELS
    fixed_marker = True
    properties = {
        "name": string(common.NAME.doc),
        "description": string(common.DESCRIPTION.doc),
        "shared": boolean("Counts on the routers of every project.", default=False),
    }
    attributes = {
        "name": Attribute("Its name."),
        "description": Attribute("Its description."),
        "shared": Attribute("Whether it counts for every project."),
    }

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        rules = await METERING_RULES.list_if_offered(ctx.cloud, {"metering_label_id": ctx.id})
        return as_holders("network meter rule", rules)
