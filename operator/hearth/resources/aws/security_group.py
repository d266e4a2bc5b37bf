from collections.abc import Iterable
from functools import partial
from typing import Any

from hearth.resources.api import Fault, Props, list_of, mapping, string
from hearth.resources.aws.common import each, joined, lacking
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.schema import known, known_entries
from hearth.resources.neutron import security_group
from hearth.template.data.values import Unknown

_PORT = r"(-?\d{1,9})?"
_RULE = mapping(
    fields={
        "IpProtocol": string("A protocol's name or number. By default, or with -1, any."),
        "FromPort": string("The first port, or the ICMP type. -1 is any.", pattern=_PORT),
        "ToPort": string("The last port, or the ICMP code. -1 is any.", pattern=_PORT),
        "CidrIp": string("The addresses at the other end.", format="net_cidr"),
        "SourceSecurityGroupId": string("The group at the other end.", refers="security_group"),
        "SourceSecurityGroupName": string("The same.", refers="security_group"),
        "SourceSecurityGroupOwnerId": lacking(string, "That group's owner."),
    }
)
_DIRECTIONS = {"SecurityGroupIngress": "ingress", "SecurityGroupEgress": "egress"}
_GROUPS = ("SourceSecurityGroupId", "SourceSecurityGroupName")


class SecurityGroup(Adapter, security_group.SecurityGroup):
    name = "AWS::EC2::SecurityGroup"
    summary = "An OS::Neutron::SecurityGroup."
    written = {
        "GroupDescription": string("Text for people to read.", required=True),
        "VpcId": string("A VPC to make it after. In Neutron a group serves all of a project's networks."),
        "SecurityGroupIngress": list_of("The traffic to let in.", _RULE, update=True),
        "SecurityGroupEgress": list_of("The traffic to let out. By default all.", _RULE, update=True),
    }
    becomes = {"GroupDescription": "description", **dict.fromkeys(_DIRECTIONS, "rules")}

    def check_written(self, given: Props) -> Iterable[Fault]:
        for name in _DIRECTIONS:
            for index, rule in known_entries(given, name):
                if (
                    len(
                        ends := [end for end in ("CidrIp", *_GROUPS) if rule.get(end, Unknown()) != Unknown()]
                    )
                    > 1
                ):
                    yield Fault(f"A rule takes {ends[0]} or {ends[1]}, not both.", (name, index))

    def translate(self, given: Props) -> Props:
        rules = (each(given.get(name), partial(_rule, way)) for name, way in _DIRECTIONS.items())
        return super().translate(given) | {"rules": joined(*rules)}


def _rule(direction: str, given: Props) -> Props:
    group = next((given[name] for name in _GROUPS if name in given), None)
    return {
        "direction": direction,
        "ethertype": "IPv6" if ":" in (known(given, "CidrIp") or "") else "IPv4",
        "protocol": _unless_any(given.get("IpProtocol")),
        "port_range_min": _unless_any(given.get("FromPort")),
        "port_range_max": _unless_any(given.get("ToPort")),
        "remote_ip_prefix": given.get("CidrIp"),
        "remote_mode": "remote_group_id" if group else "remote_ip_prefix",
        "remote_group_id": group,
    }


def _unless_any(value: Any) -> Any:
    return None if isinstance(value, str) and value[:1] in ("", "-") else value
