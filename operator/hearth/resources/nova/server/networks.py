"""What a server's `networks` ask for. Each port that the template does not supply is a part."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from hearth.resources.api import Fault, Json
from hearth.resources.core.base import Part
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.fields import canonical
from hearth.resources.core.schema import Props, known, known_entries
from hearth.resources.neutron import ordering
from hearth.resources.neutron.port import Port, is_only_default
from hearth.template.data.values import UNKNOWN, Unknown

_EXTRAS = "port_extra_properties"
_ADDRESS = {"subnet": "subnet", "fixed_ip": "ip_address"}


def entries(props: Props) -> list[Json]:
    """The interfaces that the template spells out, as far as they are known."""
    return [entry for _, entry in known_entries(props, "networks") if "allocate_network" not in entry]


def allocation(props: Props) -> str | None:
    """`auto` or `none`, where the choice is left to Nova."""
    given = props.get("networks")
    return given[0].get("allocate_network") if given else "auto"


def check(props: Props) -> Iterator[Fault]:
    for index, entry in known_entries(props, "networks"):
        keys = ("networks", index)
        certain = {name for name, value in entry.items() if value != Unknown()}
        extras = known(entry, _EXTRAS) or {}
        if "allocate_network" in certain and (len(certain) > 1 or len(props["networks"]) > 1):
            yield Fault("allocate_network must be the only key of the only entry in networks.", keys)
        elif not entry.keys() & {"network", "subnet", "port", "allocate_network"}:
            yield Fault("An entry in networks needs a network, a subnet, a port or allocate_network.", keys)
        elif {"port", "fixed_ip"} <= certain:
            yield Fault(
                "A port brings its own address: set fixed_ip on the port instead.", (*keys, "fixed_ip")
            )
        elif "port" in certain and any(
            known(extras, name) not in (None, [], Port.properties[name].default) for name in extras
        ):
            yield Fault("A port brings its own settings: set them on the port.", (*keys, _EXTRAS))
        elif extras.get("no_fixed_ips") is True and (address := sorted(certain & _ADDRESS.keys())):
            yield Fault(f"no_fixed_ips cannot be used together with {address[0]}.", (*keys, _EXTRAS))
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


def keyed(props: Props) -> Iterator[tuple[str, Json]]:
    """Each entry with the key of its part, which does not change when other entries come and go."""
    seen: Counter[str] = Counter()
    for entry in entries(props):
        place = repr([entry.get(name) for name in ("port", "network", "subnet", "fixed_ip")])
        seen[place] += 1
        yield "port-" + hashlib.sha256(f"{place}{seen[place]}".encode()).hexdigest()[:6], entry


def parts(props: Props) -> dict[str, Part]:
    made = {}
    for index, (key, entry) in enumerate(keyed(props)):
        if "port" in entry:
            continue
        address = {field: entry[name] for name, field in _ADDRESS.items() if name in entry}
        given = {
            "network": entry.get("network"),
            "fixed_ips": [address] if address else None,
            "security_groups": _groups(props),
        }
        port = {name: value for name, value in given.items() if value} | entry.get(_EXTRAS, {})
        # Heat names the ports that it makes itself, and leaves the plain ones to Nova, which does not.
        name = f"{{owner}}-port-{index}" if "subnet" in entry or _EXTRAS in entry else ""
        made[key] = Part(Port.name, port, "networks", name=name, succeeds=partial(_succeeds, port))
    return made


def _groups(props: Props) -> Any:
    """The name `default` is left without an id only on a cloud that has no security groups."""
    groups = props.get("security_groups")
    return [] if groups == ["default"] else groups


def _succeeds(new: Props, old: Props) -> bool:
    """No two ports of a network can have one MAC address, so the port that has it changes its IP address."""
    same_mac = new.get("mac_address") and canonical(new["mac_address"]) == canonical(old.get("mac_address"))
    return keeps_address(new, old) or bool(same_mac and _place(new) == _place(old))


def _place(port: Props) -> Any:
    return port.get("network") or port.get("fixed_ips", [{}])[0].get("subnet")


def keeps_address(new: Props, old: Props) -> bool:
    """Spelling out a port's address, or no longer doing so, is no reason to unplug it."""
    now, before = (port.get("fixed_ips", [{}])[0] for port in (new, old))
    return new.get("network") == old.get("network") and all(now[k] == before[k] for k in now.keys() & before)


def wanted_ports(ctx: Context) -> dict[str, Json]:
    """The template's entries by the id of their port."""
    ports = {entry.get("port") or ctx.parts.get(key): entry for key, entry in keyed(ctx.props)}
    return {port_id: entry for port_id, entry in ports.items() if port_id}


def sets(ctx: Context) -> dict[str, Props]:
    """What plugging the server in does to its ports and floating IPs."""
    values: dict[str, Props] = {}
    for port_id, entry in wanted_ports(ctx).items():
        values[port_id] = {"device_id": ctx.id, "device_owner": UNKNOWN}
        if "floating_ip" in entry:
            values[entry["floating_ip"]] = {"port_id": port_id, "fixed_ip_address": UNKNOWN}
    return values


def supplied_ports(props: Props) -> list[str]:
    return [entry["port"] for entry in entries(props) if "port" in entry]


async def groups_for_nova(ctx: Context) -> list[str]:
    """The groups for a port that Nova makes. It would refuse the default one's id without port security."""
    groups = list(dict.fromkeys(_groups(ctx.props)))
    return [] if await is_only_default(ctx, groups) else groups


async def request(ctx: Context) -> Json:
    """The fields for the create call."""
    if choice := allocation(ctx.props):
        groups = [{"name": group} for group in await groups_for_nova(ctx)] if choice == "auto" else []
        return {"networks": choice, **({"security_groups": groups} if groups else {})}
    ports = [{"port": port_id, **tag_field(entry)} for port_id, entry in wanted_ports(ctx).items()]
    return {"networks": ports}


def tag_field(entry: Json) -> Json:
    return {"tag": entry["tag"]} if entry.get("tag") else {}


def floating_ips(*versions: Props) -> dict[str, None]:
    return {
        entry["floating_ip"]: None for props in versions for entry in entries(props) if "floating_ip" in entry
    }
