"""The ports that a server has: compares them with its `networks`, and plugs and unplugs them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from hearth.cloud.client import segment
from hearth.cloud.services.neutron import FLOATING_IPS, PORTS
from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import (
    Api,
    CloudError,
    Conflict,
    Context,
    Feature,
    Json,
    NotFound,
    Refused,
    is_known,
)
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.fields import canonical
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, Retrying, Waiting
from hearth.resources.core.schema import Difference, Props
from hearth.resources.helpers.servers import DETACH_PATIENCE, changing, require_unlocked
from hearth.resources.neutron import addresses, public
from hearth.resources.neutron.association import EXCLUSIVE
from hearth.resources.neutron.floating_ip import associate, disassociate
from hearth.resources.neutron.port import give_address_if_bare
from hearth.resources.nova.server.networks import (
    allocation,
    entries,
    floating_ips,
    groups_for_nova,
    keeps_address,
    keyed,
    parts,
    supplied_ports,
    tag_field,
    wanted_ports,
)

_USUAL_DETACH = 30.0
_SHOWS_TAGS = "2.70"
_PLUGGED_WITH = "plugged_with"
_ALLOCATION = "allocation"
_UNPLUGGING = "unplugging"


async def bound_ports(ctx: Context) -> list[Json]:
    listed = await PORTS.list(ctx.cloud, {"device_id": ctx.id})
    return [port for port in listed if port["device_id"] == ctx.id]


async def address_bare_ports(ctx: Context) -> None:
    """For a create or an attach that Nova refused. It is sent again if this mends anything."""
    ports = filter(None, map(ctx.sibling, filter(ctx.owns, wanted_ports(ctx))))
    if any([await give_address_if_bare(port) for port in ports]):
        raise Retrying("One of its ports had no address, and has been given one.")


async def existing_parts(ctx: Context) -> dict[str, str]:
    unmatched = [] if allocation(ctx.props) else await bound_ports(ctx)
    unmatched = [port for port in unmatched if port["id"] not in supplied_ports(ctx.props)]
    unmatched.sort(key=lambda port: str(port.get("created_at")))
    matched = {}
    # The most demanding entries choose first, so that a plain one does not take their port.
    demanding = sorted(
        keyed(ctx.props), key=lambda item: ("fixed_ip" not in item[1], "subnet" not in item[1])
    )
    for key, entry in demanding:
        port = next((port for port in unmatched if "port" not in entry and _serves(port, entry)), None)
        if port:
            unmatched.remove(port)
            matched[key] = port["id"]
    return matched


def _serves(port: Json, entry: Json) -> bool:
    offered = {
        "network": [port["network_id"]],
        "subnet": [address["subnet_id"] for address in port["fixed_ips"]],
        "fixed_ip": [address["ip_address"] for address in port["fixed_ips"]],
    }
    return all(canonical(entry[name]) in values for name, values in offered.items() if name in entry)


async def differences(ctx: Context) -> Sequence[Difference]:
    """An interface that someone else added is not the template's business."""
    present: list[Any] = []
    for port_id, entry in wanted_ports(ctx).items():
        port = await PORTS.read(ctx.cloud, port_id)
        if not port or port["device_id"] != ctx.id:
            continue
        floating = "floating_ip" in entry and await FLOATING_IPS.read(ctx.cloud, entry["floating_ip"])
        astray = floating and floating["port_id"] != port_id
        present.append({name: value for name, value in entry.items() if name != "floating_ip" or not astray})
    return [] if present == entries(ctx.props) else [Difference("networks", ctx.props["networks"], present)]


async def loss(ctx: Context, wanted: Props | None) -> str:
    """The public addresses of the ports that were made for the server, and that it would no longer have."""
    if wanted and wanted.get("networks") == ctx.props.get("networks"):
        return ""
    if allocation(ctx.props) == "auto":
        ports = _allocated(ctx, await bound_ports(ctx))
    else:
        staying = parts(wanted) if wanted and is_known(wanted.get("networks")) else {}
        own = [ctx.sibling(ctx.parts.get(key, "")) for key in parts(ctx.props) if key not in staying]
        going = (
            p for p in own if p and not any(keeps_address(new.props, p.props) for new in staying.values())
        )
        ports = [found for port in going if (found := await PORTS.read(ctx.cloud, port.id))]
    lost = [await public.public_among(ctx, port["network_id"], public.addresses_of(port)) for port in ports]
    return public.as_loss(sorted(address for some in lost for address in some))


async def point_floating_ips(ctx: Context) -> None:
    for port_id, entry in wanted_ports(ctx).items():
        if address_id := entry.get("floating_ip"):
            found = await FLOATING_IPS.get(ctx.cloud, address_id)
            if not found or found["port_id"] != port_id:
                fixed = {"fixed_ip_address": entry["fixed_ip"]} if "fixed_ip" in entry else {}
                await associate(ctx, address_id, {"port_id": port_id, **fixed})


async def drop_floating_ips(ctx: Context, address_ids: Sequence[str]) -> None:
    """Only those that still point at this server: its replacement may have them by now."""
    own = {*ctx.parts.values(), *_former_ports(ctx), *supplied_ports(ctx.props)}
    for address_id in address_ids:
        found = await FLOATING_IPS.get(ctx.cloud, address_id)
        port = await PORTS.get(ctx.cloud, found["port_id"]) if found and found["port_id"] else None
        if port and (port["device_id"] == ctx.id or (port["id"] in own and not port["device_id"])):
            await disassociate(ctx, address_id)


def _former_ports(ctx: Context) -> set[str]:
    return {*ctx.former_parts.values(), *(port for props in ctx.earlier for port in supplied_ports(props))}


async def update(ctx: Context, found: Json) -> None:
    dropped = floating_ips(*ctx.earlier).keys() - floating_ips(ctx.props).keys()
    # Another resource may point it from now on, perhaps at the same port.
    await drop_floating_ips(ctx, [each for each in sorted(dropped) if not ctx.heirs(f"{EXCLUSIVE}{each}")])
    ports = await bound_ports(ctx)
    bound, wanted, former = [port["id"] for port in ports], wanted_ports(ctx), _former_ports(ctx)
    await _outwait_detach(ctx, bound)
    left_to_nova = allocation(ctx.props) == "auto"
    if not left_to_nova and _was_left_to_nova(ctx):
        former |= {port["id"] for port in _to_unplug(ctx, ports)}
    unwanted = [port_id for port_id in bound if port_id in former and port_id not in wanted]
    if unplugged := unwanted + await _retagged(ctx, bound):
        await require_unlocked(ctx.cloud, found)
    await detach(ctx, unplugged)
    for port_id, entry in wanted.items():
        if port_id not in bound:
            await _note_tag(ctx, port_id, entry.get("tag", ""))
            await _attach(ctx, {"port_id": port_id, **tag_field(entry)})
    if left_to_nova:
        staying = [port for port in ports if port["id"] not in former]
        await _allocate(ctx, staying)
        for port in () if _is_unsure(ctx) else _allocated(ctx, staying):
            await addresses.settle(ctx, port, None, fill=False)
    await point_floating_ips(ctx)
    await _until_shown(ctx)


async def give_up_addresses(ctx: Context, holds: Sequence[str]) -> bool:
    """Those of the ports that Nova made."""
    if _is_unsure(ctx):
        return False
    return all(
        [await addresses.give_up(ctx, port, holds) for port in _allocated(ctx, await bound_ports(ctx))]
    )


async def regain(ctx: Context) -> None:
    if _UNPLUGGING in ctx.data:
        await _outwait_detach(ctx, [port["id"] for port in await bound_ports(ctx)])


async def _outwait_detach(ctx: Context, bound: Sequence[str]) -> None:
    """A port that is wanted again looks in place while its detach is under way, which nothing can stop."""
    if not (note := ctx.data.get(_UNPLUGGING)):
        return
    going = note["ports"] = [port_id for port_id in note["ports"] if port_id in bound]
    if wanted_ports(ctx).keys() & going and await _may_be_detaching(ctx, going, ctx.now() - note["at"]):
        Attempts(ctx, "detach ports").wait(f"detaching port {', '.join(going)}")
    if not going:
        del ctx.data[_UNPLUGGING]


async def _may_be_detaching(ctx: Context, port_ids: Sequence[str], seconds: float) -> bool:
    """Nova shows no sign of a detach that is under way. Its list of actions shows one that has failed."""
    if _USUAL_DETACH <= seconds < DETACH_PATIENCE:
        with suppress(Refused):
            actions = await ctx.cloud.compute.list(
                SERVERS.at(ctx.id, "os-instance-actions"), "instanceActions"
            )
            latest = [each for each in actions if each["action"] == "detach_interface"][: len(port_ids)]
            return not (latest and all(each["message"] for each in latest))
    return seconds < DETACH_PATIENCE


def _tags(props: Props) -> Json:
    return {key: entry["tag"] for key, entry in keyed(props) if entry.get("tag")}


def _changes_tags(ctx: Context) -> bool:
    return any(_tags(props) != _tags(ctx.props) for props in ctx.earlier)


async def _note_tag(ctx: Context, port_id: str, tag: str) -> None:
    if _changes_tags(ctx):
        ctx.data.setdefault(_PLUGGED_WITH, {})[port_id] = tag
        await ctx.save()


async def _retagged(ctx: Context, bound: Sequence[str]) -> list[str]:
    """The ports whose tag is to change. Nova sets one only as it plugs a port in."""
    if not _changes_tags(ctx):
        return []
    if await ctx.cloud.offers(Feature(Api.COMPUTE, _SHOWS_TAGS)):
        path = SERVERS.at(ctx.id, "os-interface")
        links = await ctx.cloud.compute.list(path, "interfaceAttachments", version=_SHOWS_TAGS)
        in_place = {link["port_id"]: link["tag"] or "" for link in links}
    else:
        before = _tags(ctx.earlier[0])
        in_place = {e.get("port") or ctx.parts.get(key): before.get(key, "") for key, e in keyed(ctx.props)}
        in_place |= ctx.data.get(_PLUGGED_WITH, {})
    wanted = {
        port_id: entry.get("tag", "") for port_id, entry in wanted_ports(ctx).items() if port_id in bound
    }
    return [port_id for port_id, tag in wanted.items() if in_place.get(port_id, tag) != tag]


def note_allocated(ctx: Context, found: Json) -> None:
    """Nothing on a port that Nova made tells it from one that someone plugs in later."""
    listed = _addresses(found)
    if allocation(ctx.props) == "auto" and listed:
        ctx.data.setdefault(_ALLOCATION, {"macs": [entry.get("OS-EXT-IPS-MAC:mac_addr") for entry in listed]})


async def note_candidates(ctx: Context) -> None:
    """For an adopted server. A port that Nova made has no name, and nor may one that a stranger made."""
    if allocation(ctx.props) == "auto":
        ctx.data[_ALLOCATION] = {"macs": [p["mac_address"] for p in await bound_ports(ctx) if not p["name"]]}


def _is_unsure(ctx: Context) -> bool:
    """Whether the noted ports are only those that Nova may have made."""
    note = ctx.data.get(_ALLOCATION, {})
    return ctx.adopted and "macs" in note and not note.get("sure")


def _to_unplug(ctx: Context, ports: Sequence[Json]) -> list[Json]:
    """Nova's own ports. Of an adopted server's, a person must point one out, and the others then stay."""
    made = _allocated(ctx, ports)
    if not _is_unsure(ctx):
        return made
    unnamed = [port for port in made if port["id"] not in wanted_ports(ctx)]
    if unnamed and len(unnamed) == len(ctx.data[_ALLOCATION]["macs"]):
        raise Blocked(
            Reason.REJECTED,
            "The server was adopted without networks, and nothing shows which of its ports Nova made: "
            f"{', '.join(port['id'] for port in unnamed)}. Give that port's id as `port` in networks to keep "
            f"it, or unplug it, and lose its address, with `openstack server remove port {ctx.id} PORT`.",
        )
    return []


def _was_left_to_nova(ctx: Context) -> bool:
    return any(allocation(props) == "auto" for props in ctx.earlier or [ctx.props])


def _allocated(ctx: Context, ports: Sequence[Json]) -> list[Json]:
    """Those that Nova made."""
    note = ctx.data.get(_ALLOCATION, {})
    if "macs" in note:
        return [port for port in ports if port["mac_address"] in note["macs"]]
    return [port for port in ports if port["id"] not in note.get("others", ())]


async def _allocate(ctx: Context, ports: Sequence[Json]) -> None:
    made = _allocated(ctx, ports) if _ALLOCATION in ctx.data or _was_left_to_nova(ctx) else []
    if made and _is_unsure(ctx):
        return
    if made:
        port_id, mac = made[0]["id"], made[0]["mac_address"]
    else:
        ctx.data[_ALLOCATION] = {"others": [port["id"] for port in ports]}  # in case the reply is lost
        await ctx.save()
        link = await _attach(ctx, {})
        port_id, mac = link["port_id"], link["mac_addr"]
    ctx.data[_ALLOCATION] = {"macs": [mac], "sure": True}
    if groups := await groups_for_nova(ctx):
        await PORTS.update(ctx.cloud, port_id, {"security_groups": groups})


def _addresses(server: Json) -> list[Json]:
    return [entry for some in (server.get("addresses") or {}).values() for entry in some]


async def _until_shown(ctx: Context) -> None:
    """Attributes come from Nova's own copy of the addresses, which trails Neutron's."""
    server = await SERVERS.get(ctx.cloud, ctx.id) or {}
    shown = {entry["addr"] for entry in _addresses(server) if entry.get("OS-EXT-IPS:type") == "fixed"}
    bound = {ip["ip_address"]: port["id"] for port in await bound_ports(ctx) for ip in port["fixed_ips"]}
    wanted = wanted_ports(ctx)
    if not {address for address, port_id in bound.items() if port_id in wanted} <= shown <= bound.keys():
        raise Waiting("Nova does not show the new addresses yet")


async def _attach(ctx: Context, fields: Json) -> Json:
    async with changing(ctx.cloud, ctx.id):
        try:
            path, body = SERVERS.at(ctx.id, "os-interface"), {"interfaceAttachment": fields}
            reply = await ctx.cloud.compute.post(path, body, version=SERVERS.version)
        except Conflict:
            if "port_id" in fields:
                await require_free(ctx, fields["port_id"])
            raise
        except Refused as refusal:
            if refusal.status == 400:
                await address_bare_ports(ctx)
            raise
    return dict(reply["interfaceAttachment"])


async def require_free(ctx: Context, port_id: str) -> None:
    port = await PORTS.get(ctx.cloud, port_id)
    if port and (device := port["device_id"]) and device != ctx.id:
        holder = Holder("server" if port["device_owner"].startswith("compute:") else "device", device)
        if ctx.seems_leaving(device):  # a recovered server's record need not tell of the port
            raise InUse([holder])
        # One of the Stack's own servers may be about to give it up.
        final = ctx.sibling(device) is None
        raise Blocked(Reason.IN_USE, f"Port {port_id} is in use by {holder}.", held_by=[holder], final=final)


async def detach(ctx: Context, port_ids: Sequence[str]) -> None:
    """Return once none is left to detach."""
    attempts = Attempts(ctx, "detach ports")
    if not port_ids or not set(port_ids) <= set(ctx.data.get(_UNPLUGGING, {}).get("ports", ())):
        attempts.end()
    if not port_ids:
        return
    waiting = f"detaching port {', '.join(port_ids)}"
    if attempts.is_open and await _may_be_detaching(ctx, port_ids, attempts.age):
        attempts.wait(waiting)
    attempts.block_if_failing(f"The server does not let go of port {', '.join(port_ids)}.")
    asked = list(ctx.data.get(_UNPLUGGING, {}).get("ports", ()))
    note = ctx.data[_UNPLUGGING] = {"ports": list(port_ids), "at": ctx.now()}
    try:
        await ctx.save()
        for port_id in port_ids:
            async with changing(ctx.cloud, ctx.id):
                await ctx.cloud.compute.delete(SERVERS.at(ctx.id, "os-interface", segment(port_id)))
            asked.append(port_id)
    except NotFound:
        raise Waiting(waiting) from None
    except Exception as error:
        if not isinstance(error, CloudError):  # no call is unanswered, so nothing need wait for the rest
            note["ports"] = [port_id for port_id in port_ids if port_id in asked]
        raise
    attempts.sent(waiting)
