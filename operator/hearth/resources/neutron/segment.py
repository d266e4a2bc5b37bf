"""A further segment of a network. It belongs to no project, and only an admin sees it."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.neutron import SEGMENTS, SUBNETS
from hearth.resources.api import Context, Fault, Holder, Props, integer, string
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import known
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType

_TUNNELS = ("vxlan", "gre", "geneve")
_LAST_VLAN = 4094
_REQUIRED_BY = {"physical_network": ("flat", "vlan"), "segmentation_id": ("vlan",)}
_REFUSED_BY = {"physical_network": _TUNNELS, "segmentation_id": ("local", "flat")}


class Segment(NeutronType):
    name = "OS::Neutron::Segment"
    summary = "One layer 2 part of a network, which subnets can be tied to. Needs an admin."
    needs_admin = True
    collection = SEGMENTS
    kind = "segment"
    taggable = False
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "network": string("Its network.", required=True, refers="network"),
        "network_type": string(
            "How it is carried.", required=True, allowed=("local", "flat", "vlan", *_TUNNELS)
        ),
        "physical_network": string(
            "The physical network, for a flat or VLAN segment.", spelling=empty_is_unset
        ),
        "segmentation_id": integer("Its VLAN or tunnel id.", minimum=1),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        kind = known(props, "network_type")
        for name in _REQUIRED_BY:
            if kind in _REQUIRED_BY[name] and name not in props:
                yield Fault(f"Property {name} is required for this network_type.", ("network_type",))
            if kind in _REFUSED_BY[name] and known(props, name):
                yield Fault(f"Property {name} cannot be used with this network_type.", (name,))
        if kind == "vlan" and (known(props, "segmentation_id") or 0) > _LAST_VLAN:
            yield Fault(
                f"Property segmentation_id must be at most {_LAST_VLAN} for a VLAN.", ("segmentation_id",)
            )

    def exclusive(self, props: Props) -> Iterable[str]:
        kind, physical = props["network_type"], props.get("physical_network", "")
        if kind == "flat" or "segmentation_id" in props:  # spelt as a ProviderNet's
            yield f"segment:{kind}:{physical}:{props.get('segmentation_id', '')}"
        if physical:  # a network has one segment on each
            yield f"physical-network:{props['network']}:{physical}"

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        subnets = await SUBNETS.list(ctx.cloud, {"network_id": ctx.props["network"]})
        return as_holders("subnet", (each for each in subnets if each.get("segment_id") == ctx.id))
