"""What the Leases say about whether an operator serves a Stack."""

import time
from dataclasses import dataclass

from hearth.kube.client.errors import KubeRefusal
from hearth.kube.leadership.leases import read_leases
from hearth.kube.leadership.shards import stack_shard
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess
from hearth.query.wording import duration

# Seconds. A Lease's time is by another machine's clock.
_CLOCK_SKEW = 30.0


@dataclass(frozen=True)
class Attendance:
    served: bool
    message: str


async def attendance(cluster: ClusterAccess, stack: Stack) -> Attendance | None:
    """None for someone who may not list Leases in every namespace."""
    try:
        leases = await read_leases(cluster.kube)
    except KubeRefusal:
        return None
    shard, now = stack_shard(stack.metadata.labels), time.time()
    covering = [lease for lease in leases if lease.scope.covers(stack.namespace, shard)]
    for lease in covering:
        if lease.holder and now < lease.renewed_at + lease.duration + _CLOCK_SKEW:
            return Attendance(True, f"{lease.holder} holds Lease {lease.name}, and should serve it.")
    place = f"shard {shard} in namespace {stack.namespace}" if shard else f"namespace {stack.namespace}"
    message = f"No operator is running for {place}."
    if covering:
        message += f" Lease {covering[0].name} was last renewed {duration(now - covering[0].renewed_at)} ago."
    return Attendance(False, message)
