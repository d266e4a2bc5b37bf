"""One deployment for each of several servers."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from hearth.resources.api import Attribute, Fault, Props, mapping
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.heat import groups
from hearth.resources.signals.software_deployment import SHARED_PROPERTIES
from hearth.resources.signals.structured_deployment import STRUCTURED_PROPERTIES
from hearth.template.data.values import Unknown, Value, select
from hearth.template.evaluation.members import Member


class SoftwareDeploymentGroup(Container):
    name = "OS::Heat::SoftwareDeploymentGroup"
    summary = "Applies one config on several servers. Each of its outputs is an attribute, by member."
    member_type: ClassVar[str] = "OS::Heat::SoftwareDeployment"
    properties = {
        "servers": mapping("The servers' ids, each under a name for its member.", required=True, update=True),
        **SHARED_PROPERTIES,
    }
    update_policy = {
        "rolling_update": mapping("Paces a change to the members.", groups.BATCH_FIELDS),
        "batch_create": mapping("Paces the first creation of the members.", groups.BATCH_FIELDS),
    }
    attributes = {
        "deploy_stdouts": Attribute("Each member's standard output."),
        "deploy_stderrs": Attribute("Each member's standard error."),
        "deploy_status_codes": Attribute("Each member's exit status."),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        if isinstance(props["servers"], dict) and any(not name or "/" in name for name in props["servers"]):
            yield Fault("A name in servers must not be empty or hold a slash.", ("servers",))

    def expand(self, site: Site) -> Expansion:
        if isinstance(site.props["servers"], Unknown):
            return groups.undecided(site)
        site.reserve(len(site.props["servers"]))
        shared = {
            name: Value(data, name in site.given and site.given[name].secret)
            for name, data in site.props.items()
            if name != "servers"
        }
        members = (
            (name, Member(self.member_type, {**shared, "server": server}))
            for name, server in groups.entries(site, "servers").items()
        )
        scope = site.scope.group(site.name, members, site.identity)
        return Expansion(scope, batches=groups.batches_by_policy(site))

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        output = name[:-1] if name in self.attributes else name
        by_member = groups.read_group_attribute(inside, "attributes", [output])
        return Value(select(by_member.data, path), by_member.secret)


class SoftwareDeployments(SoftwareDeploymentGroup):
    name = "OS::Heat::SoftwareDeployments"
    summary = "The older name of OS::Heat::SoftwareDeploymentGroup."


class StructuredDeploymentGroup(SoftwareDeploymentGroup):
    name = "OS::Heat::StructuredDeploymentGroup"
    summary = "Applies one StructuredConfig on several servers."
    member_type = "OS::Heat::StructuredDeployment"
    properties = {**SoftwareDeploymentGroup.properties, **STRUCTURED_PROPERTIES}


class StructuredDeployments(StructuredDeploymentGroup):
    name = "OS::Heat::StructuredDeployments"
    summary = "The older name of OS::Heat::StructuredDeploymentGroup."
