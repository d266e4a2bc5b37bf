"""OS::Neutron::Quota."""

from hearth.resources.api import Api, Collection
from hearth.resources.helpers.project_limits import QuotaType, limits
from hearth.resources.neutron.extensions import extension


class Quota(QuotaType):
    name = "OS::Neutron::Quota"
    summary = "A project's limits in Neutron. Setting them needs an admin."
    quotas = Collection(Api.NETWORK, "/quotas", "quota", "")
    needs = [extension("quotas")]
    properties = limits(
        network="networks",
        subnet="subnets",
        subnetpool="subnet pools",
        port="ports",
        router="routers",
        floatingip="floating IPs",
        security_group="security groups",
        security_group_rule="rules in all security groups",
        rbac_policy="RBAC policies",
    )
    can_force = True
