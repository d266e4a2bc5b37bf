"""Templates with a load balancer, and a way to change one by hand."""

from pathlib import Path

import yaml

from tests.support.stacks import hot, ref, resource
from tests.support.waiting import eventually_async

WORKLOAD = yaml.safe_load((Path(__file__).parents[2] / "lab/workloads/load-balancer.yaml").read_text())
API = "load-balancer"


def workload(without=(), **changes):
    """A change is further properties for one of the workload's resources, or a whole new resource."""
    resources = {name: dict(each) for name, each in WORKLOAD["resources"].items() if name not in without}
    for name, change in changes.items():
        if name in resources:
            resources[name]["properties"] = resources[name].get("properties", {}) | change
        else:
            resources[name] = change
    return hot(resources, {name: output["value"] for name, output in WORKLOAD["outputs"].items()})


def policy(**properties):
    return resource("OS::Octavia::L7Policy", {"listener": ref("listener"), **properties})


def rule(**properties):
    properties = {
        "l7policy": ref("policy"),
        "compare_type": "EQUAL_TO",
        "value": "/a",
        "type": "PATH",
    } | properties
    return resource("OS::Octavia::L7Rule", properties)


def member(address, **properties):
    return resource(
        "OS::Octavia::PoolMember",
        {"pool": ref("pool"), "address": address, "protocol_port": 80, **properties},
    )


async def by_hand(cloud, stack, method, path, body=None):
    """Another client's change, carried out in full."""
    balancer = f"/lbaas/loadbalancers/{stack.id('load_balancer')}"

    def at_rest():
        """A change that frees the Stack's delete may be followed by that delete at once."""
        found = cloud.call(API, "GET", balancer)
        return found.status == 404 or found.body["loadbalancer"]["provisioning_status"] == "ACTIVE"

    await eventually_async(at_rest)
    reply = cloud.call(API, method, f"/lbaas/{path}", body)
    assert reply.status < 300, reply.body
    await eventually_async(at_rest)
    return next(iter(reply.body.values())) if reply.body else None


def shown(cloud, stack, kind, path):
    return next(iter(cloud.get(API, f"/lbaas/{kind}/{stack.id(path)}").values()))


def deletes(stack):
    return [call for call in stack.writes if call.method == "DELETE" and call.api == API]
