"""Changes a port's fixed addresses, and keeps each one for as long as the cloud allows."""

from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from hearth.cloud.errors import Conflict, Forbidden, Refused
from hearth.cloud.services.neutron import FLOATING_IPS, PORTS, SUBNETS
from hearth.resources.api import Context, Holder, InUse, Json, Upheaval
from hearth.resources.core.fields import canonical, is_from_mac, satisfies
from hearth.resources.core.holds import details
from hearth.resources.neutron import association, holders, ordering, router_users

LOST = "is without an address for a while"
_GIVEN_UP = "given_up"


async def give_up(ctx: Context, port: Json, holds: Sequence[str]) -> bool:
    """Takes addresses off a port, for the holds `ip` and `subnet`. False if Neutron keeps them on it."""
    addresses, subnets = [each.partition(":")[2] for each in details(holds, "ip")], details(holds, "subnet")
    going = [
        each
        for each in port["fixed_ips"]
        if canonical(each["ip_address"]) in addresses or each["subnet_id"] in subnets
    ]
    if not going:
        return True
    if port["device_owner"] in holders.INTERFACE_OWNERS:
        return False
    noted = _given_up(ctx, port)
    ctx.data.setdefault(_GIVEN_UP, {})[port["id"]] = noted + [each for each in going if each not in noted]
    await ctx.save()
    await association.drop_left_behind(ctx, port)
    try:
        await _write(ctx, port, [each for each in port["fixed_ips"] if each not in going])
    except Refused as refusal:
        if refusal.status != 400 and not isinstance(refusal, Conflict):
            raise
        return False
    return True


async def settle(ctx: Context, port: Json, wanted: list[Json] | None, *, fill: bool = True) -> None:
    """Gives the port the `wanted` addresses. With None it has any, but none on a subnet that is going.

    It keeps those that it has, and gets back those that it gave up, wherever they will do. With `fill`, a
    port that has none gets what a new one would.
    """
    present, former, named = port["fixed_ips"], _given_up(ctx, port), wanted
    going = [each for each in present if ctx.seems_leaving(each["subnet_id"])] if wanted is None else []
    is_bare = wanted is None and fill and not present and port.get("ip_allocation") != "deferred"
    subnets = []
    if former or going or is_bare:
        subnets = await SUBNETS.list(ctx.cloud, {"network_id": port["network_id"]})
    if wanted is None:
        wanted = [each for each in present if each not in going]
        for lost in (*going, *former):
            wanted += _instead_of(ctx, lost, wanted, subnets, must_have=lost in former)
        wanted = wanted or (_usual([s for s in subnets if not ctx.seems_leaving(s["id"])]) if is_bare else [])
    again = [
        {"subnet_id": subnet["id"], "ip_address": each["ip_address"]}
        for each in former
        for subnet in subnets
        if _is_in(each, subnet) and not is_from_mac(each["ip_address"])
    ]
    plain = _preferring(wanted, present)
    best = _preferring(plain, [each for each in again if each not in present])
    try:
        try:
            await _write(ctx, port, best)
        except Refused:  # another port has the address by now, or the subnet no longer offers it
            if best == plain:
                raise
            await _write(ctx, port, plain)
    except Forbidden:  # only a network's owner may name an address, even one that the port has
        if (least := named or [{"subnet_id": each["subnet_id"]} for each in wanted]) == plain:
            raise
        await _write(ctx, port, least)
    ctx.data.get(_GIVEN_UP, {}).pop(port["id"], None)


async def for_a_new_port(ctx: Context, network: str) -> list[Json]:
    """Empty if Neutron may choose. It would as soon choose a subnet that is about to go."""
    ids = [each.id for each in ctx.outgoing(ordering.SUBNET) if each.props["network"] == network]
    subnets = await SUBNETS.list(ctx.cloud, {"network_id": network}) if ids else []
    return _usual([each for each in subnets if each["id"] not in ids])


def _usual(subnets: Sequence[Json]) -> list[Json]:
    """What a new port would get: an address of each IP version."""
    return list({subnet["ip_version"]: {"subnet_id": subnet["id"]} for subnet in reversed(subnets)}.values())


async def floating_ips_at(ctx: Context, port: Json, kept: Sequence[Json]) -> list[Holder]:
    """Those that stand for an address of the port other than the `kept` ones, or forward to one."""
    staying = [canonical(each["ip_address"]) for each in kept if "ip_address" in each]
    floating = await FLOATING_IPS.list_if_offered(ctx.cloud, {"port_id": port["id"]})
    standing = holders.floating_ips(each for each in floating if each["fixed_ip_address"] not in staying)
    return standing + await router_users.forwardings_to(ctx, port, staying)


async def upheaval(ctx: Context, port: Json, wanted: list[Json]) -> Upheaval:
    kept = _preferring(wanted, port["fixed_ips"])
    if all(each in kept for each in port["fixed_ips"]):
        return Upheaval()
    return Upheaval("gives up an address", await floating_ips_at(ctx, port, kept))


def _given_up(ctx: Context, port: Json) -> list[Json]:
    return list(ctx.data.get(_GIVEN_UP, {}).get(port["id"], ()))


def _is_in(address: Json, subnet: Json) -> bool:
    return ip_address(address["ip_address"]) in ip_network(subnet["cidr"])


def _instead_of(
    ctx: Context, lost: Json, have: list[Json], subnets: list[Json], must_have: bool
) -> list[Json]:
    """Another address of the same IP version. A subnet that is going serves only if it `must_have` one."""
    alike = [each for each in subnets if each["ip_version"] == ip_address(lost["ip_address"]).version]
    if any(entry["subnet_id"] == each["id"] for entry in have for each in alike):
        return []
    usable = [each for each in alike if must_have or not ctx.seems_leaving(each["id"])]
    usable.sort(key=lambda each: (ctx.seems_leaving(each["id"]), not _is_in(lost, each)))
    return [{"subnet_id": each["id"]} for each in usable[:1]]


def _preferring(wanted: list[Json], offered: Sequence[Json]) -> list[Json]:
    """Neutron would draw a new address for an entry that names none, so each is given one that fits."""
    named = [entry for entry in wanted if "ip_address" in entry]
    left = [each for each in offered if not any(satisfies(each, entry) for entry in named)]
    chosen = []
    for entry in wanted:
        fitting = [each for each in (offered if entry in named else left) if satisfies(each, entry)]
        chosen.append(fitting[0] if fitting else entry)
        left = [each for each in left if each is not chosen[-1]]
    return chosen


async def _write(ctx: Context, port: Json, fixed_ips: list[Json]) -> None:
    automatic = [each for each in port["fixed_ips"] if fixed_ips and is_from_mac(each["ip_address"])]
    same = all(each in port["fixed_ips"] for each in fixed_ips)
    if same and all(each in fixed_ips or each in automatic for each in port["fixed_ips"]):
        return
    staying = [canonical(each["ip_address"]) for each in fixed_ips if "ip_address" in each]
    loses = any(each["ip_address"] not in staying for each in port["fixed_ips"])
    if loses and (forwardings := await router_users.forwardings_to(ctx, port, staying)):
        raise InUse(forwardings)
    # Neutron refuses to be told an address that it makes from the MAC address.
    asked = [{"subnet_id": each["subnet_id"]} if each in automatic else each for each in fixed_ips]
    try:
        port.update(await PORTS.update(ctx.cloud, port["id"], {"fixed_ips": asked}))
    except Refused as refusal:
        if refusal.status in (400, 409) and (floating := await floating_ips_at(ctx, port, fixed_ips)):
            raise InUse(floating) from refusal
        raise
