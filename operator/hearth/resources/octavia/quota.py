"""OS::Octavia::Quota."""

from hearth.resources.api import Api, Collection
from hearth.resources.helpers.project_limits import QuotaType, limits


class Quota(QuotaType):
    name = "OS::Octavia::Quota"
    summary = "A project's limits in Octavia. Setting them needs an admin."
    quotas = Collection(Api.LOAD_BALANCER, "/lbaas/quotas", "quota", "")
    properties = limits(
        loadbalancer="load balancers",
        listener="listeners",
        pool="pools",
        member="members of all pools",
        healthmonitor="health monitors",
    )
    renamed = {"loadbalancer": "load_balancer", "healthmonitor": "health_monitor"}
