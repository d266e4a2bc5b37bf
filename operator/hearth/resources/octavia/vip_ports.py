"""Removes the port that Octavia leaves behind when a provider refuses a new load balancer.

Octavia makes the port first, and then rolls back only its own database. The port has no marker, and the
refusal has no id. So it is known by having appeared on the subnet during the call, in the name of a load
balancer that does not exist. Another's looks like that too while its create call is under way, so a port
goes only once any such call has ended.
"""

import re
from contextlib import suppress

from hearth.cloud.errors import Forbidden
from hearth.cloud.services.neutron import PORTS
from hearth.cloud.services.octavia import LOAD_BALANCERS
from hearth.resources.api import CloudError, Context
from hearth.resources.core.outcomes import Retrying
from hearth.resources.neutron.common import project_of

# The second is the OVN provider's.
_NAME = re.compile(r"(?:octavia-lb|ovn-lb-vip)-([0-9a-f-]{36})")
_BEFORE = "vip_ports_before"
_SUSPECTS = "vip_ports_left"


async def note_present(ctx: Context) -> None:
    """Before a create call."""
    ctx.data[_BEFORE] = list(await _listed(ctx))


def forget(ctx: Context) -> None:
    """The call has left no port behind."""
    ctx.data.pop(_BEFORE, None)


async def may_be_left(ctx: Context) -> bool:
    """Right after a call has failed. If this look fails too, `remove_left` repeats it."""
    with suppress(CloudError):
        await _look(ctx)
    return _BEFORE in ctx.data or _SUSPECTS in ctx.data


async def remove_left(ctx: Context) -> None:
    await _look(ctx)
    if not (suspects := ctx.data.get(_SUSPECTS)):
        return
    if (wait := suspects["seen"] + ctx.settle_time - ctx.now()) > 0:
        raise Retrying("Octavia seems to have left a port behind.", after=wait, expected=True)
    for port_id in await _orphans(ctx, suspects["ports"]):
        with suppress(Forbidden):  # it is then named if it holds up a subnet
            await PORTS.delete(ctx.cloud, port_id)
    del ctx.data[_SUSPECTS]


async def _look(ctx: Context) -> None:
    if _BEFORE in ctx.data:
        listed = await _listed(ctx)
        new = {port_id: listed[port_id] for port_id in sorted(listed.keys() - ctx.data[_BEFORE])}
        if orphans := await _orphans(ctx, new):
            ctx.data[_SUSPECTS] = {"ports": orphans, "seen": ctx.now()}
        forget(ctx)


async def _listed(ctx: Context) -> dict[str, str]:
    """The subnet's ports for load balancers that are not the Stack's, each with its load balancer's id."""
    project = ctx.props.get("tenant_id") or ctx.cloud.identity.project_id
    query = {
        "fixed_ips": [f"subnet_id={ctx.props['vip_subnet']}"],
        "fields": ["id", "name", "project_id", "tenant_id"],
    }
    return {
        port["id"]: named[1]
        for port in await PORTS.list(ctx.cloud, query)
        if (named := _NAME.fullmatch(port["name"] or ""))
        and project_of(port) == project
        and not ctx.sibling(named[1])
    }


async def _orphans(ctx: Context, ports: dict[str, str]) -> dict[str, str]:
    orphans = {}
    for port_id, balancer_id in ports.items():
        with suppress(Forbidden):  # Octavia says so only of one that exists
            if await LOAD_BALANCERS.get(ctx.cloud, balancer_id) is None:
                orphans[port_id] = balancer_id
    return orphans
