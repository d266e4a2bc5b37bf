"""One rule of a security group. Nothing about a rule can change, so its marker stays for good."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.neutron import SECURITY_GROUP_RULES
from hearth.resources.api import Context, Difference, Fault, Json, Props, string
from hearth.resources.neutron import common
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.rules import (
    PROTOCOL_DOC,
    RULE,
    check_rule,
    identity,
    protocol_spelling,
    rule_key,
)


class SecurityGroupRule(NeutronType):
    name = "OS::Neutron::SecurityGroupRule"
    summary = "One rule of a security group, which need not be in the same Stack."
    quota = "security_group_rule"
    collection = SECURITY_GROUP_RULES
    fixed_marker = True
    properties = {
        "security_group": string("The group that it is in.", required=True, refers="security_group"),
        "protocol": string(f"{PROTOCOL_DOC} Empty means any.", default="tcp", spelling=protocol_spelling),
        "remote_group": string("The group at the other end.", refers="security_group"),
        **RULE,
    }

    def check(self, props: Props) -> Iterable[Fault]:
        yield from common.at_most_one(props, "remote_group", "remote_ip_prefix")
        yield from check_rule(props)

    def wanted(self, props: Props) -> Props:
        # Only recent releases take the word `any`.
        named = protocol_spelling(props.get("protocol", ""))
        return super().wanted(props if named else {**props, "protocol": ""})

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"rule:{props['security_group']}:{rule_key(self._fields(self.wanted(props)))}"

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        wanted, actual = identity(self._fields(self.wanted(ctx.props))), identity(found)
        plain = await super().differences(ctx, found)
        return [each for each in plain if self.field(each.property) not in wanted] + [
            Difference(name, ctx.props.get(name), found.get(field))
            for name in self.properties
            if wanted.get(field := self.field(name)) != actual.get(field)
        ]
