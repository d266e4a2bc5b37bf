from dataclasses import replace
from typing import Any

from hearth.resources.api import Attribute, Context, Json, Props, boolean, list_of, string
from hearth.resources.aws.common import NEUTRON_TAGS, Tagged, lacking
from hearth.resources.neutron.port import Port


class NetworkInterface(Tagged, Port):
    name = "AWS::EC2::NetworkInterface"
    summary = "An OS::Neutron::Port on one subnet."
    written = {
        "SubnetId": string("Its subnet.", required=True, refers="subnet"),
        "PrivateIpAddress": string("Its address. By default a free one.", format="ip_addr"),
        "GroupSet": list_of("Its security groups. Unset means the default one; empty, none.", update=True),
        "Description": string("Text for people to read.", update=True),
        "SourceDestCheck": lacking(boolean, "Drops traffic that is not its own."),
        "Tags": NEUTRON_TAGS,
    }
    becomes = {
        "SubnetId": "fixed_ips",
        "PrivateIpAddress": "fixed_ips",
        "GroupSet": "security_groups",
        "Description": "value_specs",
        "Tags": "tags",
    }
    properties = {**Port.properties, "network": replace(Port.properties["network"], required=False)}
    attributes = {"PrivateIpAddress": Attribute("Its address.", follows=["fixed_ips"])}

    def translate(self, given: Props) -> Props:
        return super().translate(given) | {
            "fixed_ips": [{"subnet": given["SubnetId"], "ip_address": given.get("PrivateIpAddress")}],
            "value_specs": {"description": given["Description"]} if "Description" in given else None,
        }

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name in self.attributes:
            return next((fixed["ip_address"] for fixed in found["fixed_ips"]), None)
        return await super().attribute(ctx, found, name)
