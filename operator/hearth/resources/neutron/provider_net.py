"""A network that an admin maps onto a physical one."""

from collections.abc import Iterable
from dataclasses import replace

from hearth.resources.api import Fault
from hearth.resources.core.schema import Props, boolean, known, string
from hearth.resources.core.spelling import empty_is_unset
from hearth.resources.neutron import extensions
from hearth.resources.neutron.net import Net

_PHYSICAL = ("flat", "vlan")
_TUNNELS = ("vxlan", "gre", "geneve")
_SEGMENT = ("network_type", "physical_network", "segmentation_id")
_AS_IN_NET = ("name", "admin_state_up", "port_security_enabled", "dns_domain", "tags", "tenant_id")


class ProviderNet(Net):
    name = "OS::Neutron::ProviderNet"
    summary = "A network on a chosen physical network or tunnel. Needs an admin."
    quota = "network"
    needs_admin = True
    needs = [extensions.PROVIDER_NETWORKS]
    properties = {
        **{name: Net.properties[name] for name in _AS_IN_NET},
        "network_type": string(
            "How its traffic is carried.",
            required=True,
            allowed=("local", *_PHYSICAL, *_TUNNELS),
            update=True,
        ),
        "physical_network": string(
            "The physical network, for a flat or VLAN network.", update=True, spelling=empty_is_unset
        ),
        "segmentation_id": string(
            "Its VLAN or tunnel id.", update=True, spelling=lambda text: text.strip().lstrip("0") or None
        ),
        "router_external": boolean(
            "Whether routers can have their gateway on it.",
            default=False,
            update=True,
            needs=[extensions.EXTERNAL_NETWORKS],
        ),
        "shared": boolean("Lets every project use it.", default=True, update=True),
        "availability_zone_hints": replace(Net.properties["availability_zone_hints"], update=True),
    }
    attributes = {name: Net.attributes[name] for name in ("status", "subnets", "segments")}
    renamed = {"router_external": "router:external", **{name: f"provider:{name}" for name in _SEGMENT}}

    def check(self, props: Props) -> Iterable[Fault]:
        kind = known(props, "network_type")
        for name, kinds in (("physical_network", _PHYSICAL), ("segmentation_id", ("vlan", *_TUNNELS))):
            if kind and kind not in kinds and known(props, name):
                yield Fault(f"Property {name} needs a network_type of {', '.join(kinds)}.", (name,))

    def wanted(self, props: Props) -> Props:
        segment = props.get("segmentation_id", "").strip()
        return super().wanted(props) | ({"segmentation_id": int(segment)} if segment.isdecimal() else {})

    def exclusive(self, props: Props) -> Iterable[str]:
        if props["network_type"] == "flat" or props.get("segmentation_id"):
            yield ":".join(("segment", *(props.get(name, "") for name in _SEGMENT)))
