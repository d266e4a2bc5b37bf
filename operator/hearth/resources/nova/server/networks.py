"""A server's interfaces. Each port that the template does not supply is a part, never left to Nova."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from hearth.cloud.client import segment
from hearth.cloud.collections import FLOATING_IPS, PORTS, SERVERS
from hearth.cloud.errors import Conflict, NotFound
from hearth.cloud.wire import Json
from hearth.resources.attempts import Attempts
from hearth.resources.base import Part
from hearth.resources.coercion import Fault
from hearth.resources.context import Context, Peer, Peers
from hearth.resources.neutron import ordering
from hearth.resources.neutron.floating_ip import associate
from hearth.resources.neutron.port import Port
from hearth.resources.nova.refusals import changing
from hearth.resources.outcomes import Blocked, Holder, Reason, Waiting
from hearth.resources.schema import Difference, Props
from hearth.template.values import Unknown

_ADDRESS = {"subnet": "subnet", "fixed_ip": "ip_address"}
_DETACH_PATIENCE = 30.0


def entries(props: Props) -> list[Json]:
    """The interfaces that the template spells out, as far as they are known."""
    given = props.get("networks")
    listed = given if isinstance(given, list) else []
    return [entry for entry in listed if isinstance(entry, dict) and "allocate_network" not in entry]


def allocation(props: Props) -> str | None:
    """`auto` or `none`, where the choice is left to Nova."""
    given = props.get("networks")
    return given[0].get("allocate_network") if given else "auto"


def check(props: Props) -> Iterator[Fault]:
    given = props.get("networks")
    for index, entry in enumerate(given if isinstance(given, list) else ()):
        if not isinstance(entry, dict):
            continue
        keys = ("networks", index)
        certain = {name for name, value in entry.items() if value != Unknown()}
        if "allocate_network" in certain and (len(certain) > 1 or len(given or ()) > 1):
            yield Fault("allocate_network must be the only key of the only entry in networks.", keys)
        elif not entry.keys() & {"network", "subnet", "port", "allocate_network"}:
            yield Fault("An entry in networks needs a network, a subnet, a port or allocate_network.", keys)
        elif {"port", "fixed_ip"} <= certain:
            yield Fault(
                "A port brings its own address: set fixed_ip on the port instead.", (*keys, "fixed_ip")
            )
        elif "port" in certain and isinstance(groups := props.get("security_groups"), list) and groups:
            yield Fault("A port brings its own security groups: set them on the port.", ("security_groups",))
            return


def waits_for(props: Props, peers: Peers) -> Iterator[Peer]:
    spelt_out = entries(props)
    given = props.get("networks")
    if given != [{"allocate_network": "none"}] and (not spelt_out or len(spelt_out) < len(given or ())):
        yield from peers.of_type(ordering.SUBNET)  # Nova may pick any of the Stack's networks
    for entry in spelt_out:
        yield from ordering.subnets_on(peers, entry.get("network"))
        yield from peers.naming("OS::Neutron::Trunk", "port", entry.get("port"))
        if "floating_ip" in entry:
            yield from ordering.routing(peers, [entry.get("network")])


def _keyed(props: Props) -> Iterator[tuple[str, Json]]:
    """Each entry with the key of its part, which does not change when other entries come and go."""
    seen: Counter[str] = Counter()
    for entry in entries(props):
        place = repr([entry.get(name) for name in ("port", "network", "subnet", "fixed_ip")])
        seen[place] += 1
        yield "port-" + hashlib.sha256(f"{place}{seen[place]}".encode()).hexdigest()[:6], entry


def parts(props: Props) -> dict[str, Part]:
    made = {}
    for index, (key, entry) in enumerate(_keyed(props)):
        if "port" in entry:
            continue
        address = {field: entry[name] for name, field in _ADDRESS.items() if name in entry}
        given = {
            "network": entry.get("network"),
            "fixed_ips": [address] if address else None,
            "security_groups": props.get("security_groups"),
        }
        port = {name: value for name, value in given.items() if value} | entry.get(
            "port_extra_properties", {}
        )
        # Heat names the ports that it makes itself, and leaves the plain ones to Nova, which does not.
        name = f"{{owner}}-port-{index}" if "subnet" in entry or "port_extra_properties" in entry else ""
        made[key] = Part(Port.name, port, "networks", name=name, succeeds=partial(_agree, port))
    return made


def _agree(new: Props, old: Props) -> bool:
    """Spelling out a port's address, or no longer doing so, is no reason to unplug it."""
    now, before = (port.get("fixed_ips", [{}])[0] for port in (new, old))
    return new.get("network") == old.get("network") and all(now[k] == before[k] for k in now.keys() & before)


def wanted_ports(ctx: Context) -> dict[str, Json]:
    """The template's entries by the id of their port."""
    ports = {entry.get("port") or ctx.parts.get(key): entry for key, entry in _keyed(ctx.props)}
    return {port_id: entry for port_id, entry in ports.items() if port_id}


def supplied_ports(props: Props) -> list[str]:
    return [entry["port"] for entry in entries(props) if "port" in entry]


def request(ctx: Context) -> Json:
    """The fields for the create call."""
    if choice := allocation(ctx.props):
        groups = [{"name": group} for group in ctx.props["security_groups"]]
        return {"networks": choice, **({"security_groups": groups} if groups and choice == "auto" else {})}
    return {"networks": [{"port": port_id, **_tag(entry)} for port_id, entry in wanted_ports(ctx).items()]}


def _tag(entry: Json) -> Json:
    return {"tag": entry["tag"]} if entry.get("tag") else {}


async def bound_ports(ctx: Context) -> list[Json]:
    return [
        port for port in await PORTS.list(ctx.cloud, {"device_id": ctx.id}) if port["device_id"] == ctx.id
    ]


async def existing_parts(ctx: Context) -> dict[str, str]:
    unclaimed = [] if allocation(ctx.props) else await bound_ports(ctx)
    unclaimed = [port for port in unclaimed if port["id"] not in supplied_ports(ctx.props)]
    unclaimed.sort(key=lambda port: str(port.get("created_at")))
    matched = {}
    # The most demanding entries choose first, so that a plain one does not take their port.
    demanding = sorted(
        _keyed(ctx.props), key=lambda item: ("fixed_ip" not in item[1], "subnet" not in item[1])
    )
    for key, entry in demanding:
        port = next((port for port in unclaimed if "port" not in entry and _serves(port, entry)), None)
        if port:
            unclaimed.remove(port)
            matched[key] = port["id"]
    return matched


def _serves(port: Json, entry: Json) -> bool:
    offered = {
        "network": [port["network_id"]],
        "subnet": [address["subnet_id"] for address in port["fixed_ips"]],
        "fixed_ip": [address["ip_address"] for address in port["fixed_ips"]],
    }
    return all(entry[name] in values for name, values in offered.items() if name in entry)


async def differences(ctx: Context) -> Sequence[Difference]:
    """An interface that someone else added is not the template's business."""
    present: list[Any] = []
    for port_id, entry in wanted_ports(ctx).items():
        port = await PORTS.read(ctx.cloud, port_id)
        if not port or port["device_id"] != ctx.id:
            continue
        floating = (
            await FLOATING_IPS.read(ctx.cloud, entry["floating_ip"]) if "floating_ip" in entry else None
        )
        astray = floating and floating["port_id"] != port_id
        present.append({name: value for name, value in entry.items() if name != "floating_ip" or not astray})
    return [] if present == entries(ctx.props) else [Difference("networks", ctx.props["networks"], present)]


async def point_floating_ips(ctx: Context) -> None:
    for port_id, entry in wanted_ports(ctx).items():
        if address_id := entry.get("floating_ip"):
            found = await FLOATING_IPS.get(ctx.cloud, address_id)
            if not found or found["port_id"] != port_id:
                fixed = {"fixed_ip_address": entry["fixed_ip"]} if "fixed_ip" in entry else {}
                await associate(ctx, address_id, {"port_id": port_id, **fixed})


def floating_ips(*versions: Props) -> dict[str, None]:
    return {
        entry["floating_ip"]: None for props in versions for entry in entries(props) if "floating_ip" in entry
    }


async def drop_floating_ips(ctx: Context, address_ids: Sequence[str]) -> None:
    """Only those that still point at this server: its replacement may have them by now."""
    for address_id in address_ids:
        found = await FLOATING_IPS.get(ctx.cloud, address_id)
        port = await PORTS.get(ctx.cloud, found["port_id"]) if found and found["port_id"] else None
        if port and port["device_id"] in (ctx.id, ""):
            await FLOATING_IPS.update(ctx.cloud, address_id, {"port_id": None})


async def update(ctx: Context) -> None:
    dropped = floating_ips(*ctx.earlier).keys() - floating_ips(ctx.props).keys()
    await drop_floating_ips(ctx, sorted(dropped))
    bound = [port["id"] for port in await bound_ports(ctx)]
    wanted, choice = wanted_ports(ctx), allocation(ctx.props)
    former = {*ctx.former_parts.values(), *(port for props in ctx.earlier for port in supplied_ports(props))}
    if choice != "auto" and any(allocation(props) == "auto" for props in ctx.earlier):
        former |= set(bound)
    await detach(ctx, [port_id for port_id in bound if port_id in former and port_id not in wanted])
    for port_id, entry in wanted.items():
        if port_id not in bound:
            await _attach(ctx, {"port_id": port_id, **_tag(entry)})
    if choice == "auto":
        chosen = [port_id for port_id in bound if port_id not in former] or [await _attach(ctx, {})]
        if groups := ctx.props["security_groups"]:
            await PORTS.update(ctx.cloud, chosen[0], {"security_groups": groups})
    await point_floating_ips(ctx)
    await _until_shown(ctx)


async def _until_shown(ctx: Context) -> None:
    """Attributes come from Nova's own copy of the addresses, which trails Neutron's."""
    server = await SERVERS.get(ctx.cloud, ctx.id) or {}
    listed = [entry for some in (server.get("addresses") or {}).values() for entry in some]
    shown = {entry["addr"] for entry in listed if entry.get("OS-EXT-IPS:type") == "fixed"}
    bound = {ip["ip_address"]: port["id"] for port in await bound_ports(ctx) for ip in port["fixed_ips"]}
    wanted = wanted_ports(ctx)
    if not {address for address, port_id in bound.items() if port_id in wanted} <= shown <= bound.keys():
        raise Waiting("Nova does not show the new addresses yet")


async def _attach(ctx: Context, fields: Json) -> str:
    async with changing(ctx.cloud, ctx.id):
        try:
            path, body = SERVERS.at(ctx.id, "os-interface"), {"interfaceAttachment": fields}
            reply = await ctx.cloud.compute.post(path, body, version=SERVERS.version)
        except Conflict:
            if "port_id" in fields:
                await require_free(ctx, fields["port_id"])
            raise
    return str(reply["interfaceAttachment"]["port_id"])


async def require_free(ctx: Context, port_id: str) -> None:
    port = await PORTS.get(ctx.cloud, port_id)
    if port and (device := port["device_id"]) and device != ctx.id:
        holder = Holder("server" if port["device_owner"].startswith("compute:") else "device", device)
        # One of the Stack's own servers may be about to give it up.
        final = ctx.sibling(device) is None
        raise Blocked(Reason.IN_USE, f"Port {port_id} is in use by {holder}.", held_by=[holder], final=final)


async def detach(ctx: Context, port_ids: Sequence[str]) -> None:
    """Return once none is left to detach. Nova shows no sign of a detach that is under way."""
    attempts = Attempts(ctx, "detach ports")
    if not port_ids:
        attempts.end()
        return
    waiting = f"detaching port {', '.join(port_ids)}"
    if attempts.is_open and attempts.age < _DETACH_PATIENCE:
        attempts.wait(waiting)
    if attempts.keeps_failing():
        raise Blocked(Reason.RESOURCE_ERROR, f"The server does not let go of port {', '.join(port_ids)}.")
    for port_id in port_ids:
        try:
            async with changing(ctx.cloud, ctx.id):
                await ctx.cloud.compute.delete(SERVERS.at(ctx.id, "os-interface", segment(port_id)))
        except NotFound:
            raise Waiting(waiting) from None
    attempts.sent(waiting)
