"""A port. Neutron would delete one from under a floating IP or a load balancer, so it looks for those."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from hearth.cloud.errors import Forbidden, NoSuchService, Refused
from hearth.cloud.services.neutron import FLOATING_IPS, NETWORKS, PORTS, SECURITY_GROUPS, SUBNETS, TRUNKS
from hearth.cloud.services.nova import SERVERS
from hearth.cloud.services.octavia import LOAD_BALANCERS
from hearth.resources.api import Difference, Fault, Hold, Json, LetGo, Upheaval, is_known, unmarked
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.fields import canonical, has_addresses, is_from_mac
from hearth.resources.core.holds import details, kind_of
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason, replace_hint
from hearth.resources.core.refusals import as_holders, naming_rivals, unknown_fields
from hearth.resources.core.schema import Attribute, Props, boolean, list_of, mapping, string
from hearth.resources.core.spelling import any_case, empty_is_unset, unordered
from hearth.resources.helpers.lookups import FINDERS
from hearth.resources.neutron import addresses, common, extensions, holders, ordering, public, router_users
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension

_FIXED_IP = {
    "subnet": string("The subnet to take an address from.", refers="subnet", aliases=["subnet_id"]),
    "ip_address": string("The address.", format="ip_addr"),
}
_ADDRESS_PAIR = {
    "ip_address": string("An address or a prefix.", required=True, format="ip_or_cidr"),
    "mac_address": string("Its MAC address. By default the port's own.", format="mac_addr"),
}
_VNIC_TYPE = "binding:vnic_type"
_VNIC_TYPES = ("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic")
_SET_BY_IRONIC = ("baremetal", "smart-nic")
_ADDRESSES = ("fixed_ips", "no_fixed_ips")
_DEVICES = {"server": SERVERS, "loadbalancer": LOAD_BALANCERS}


class Port(NeutronType):
    name = "OS::Neutron::Port"
    summary = "A point of attachment to a network, with its addresses."
    quota = "port"
    collection = PORTS
    kind = "port"
    properties = {
        "name": common.NAME,
        "network": string("Its network.", required=True, refers="network", aliases=["network_id"]),
        "fixed_ips": list_of(
            "Its addresses. By default Neutron picks.",
            mapping(fields=_FIXED_IP),
            update=True,
            spelling=empty_is_unset,
        ),
        "no_fixed_ips": boolean("Gives it no address at all.", default=False, update=True),
        "mac_address": string("Its MAC address.", format="mac_addr"),
        "security_groups": list_of(
            "Its security groups. Unset means the project's default one; null or empty, none.",
            string(refers="security_group"),
            update=True,
            null=[],
            needs=[extensions.SECURITY_GROUPS],
            spelling=unordered,
        ),
        "port_security_enabled": boolean(
            "False lets it send and receive anything.", update=True, needs=[extensions.PORT_SECURITY]
        ),
        "allowed_address_pairs": list_of(
            "Other addresses that it may send from.",
            mapping(fields=_ADDRESS_PAIR),
            update=True,
            needs=[extension("allowed-address-pairs")],
            spelling=unordered,
        ),
        "admin_state_up": common.ADMIN_STATE_UP,
        "device_id": string("The id of the device that uses it.", default="", update=True),
        "device_owner": string("The kind of device that uses it.", default="", update=True),
        _VNIC_TYPE: string(
            "The kind of NIC.", default="normal", allowed=_VNIC_TYPES, update=True, needs=[extensions.BINDING]
        ),
        "propagate_uplink_status": boolean(
            "Whether a virtual function follows its link.",
            update=True,
            needs=[extension("uplink-status-propagation")],
        ),
        "dns_name": string(
            "Its host name in DNS.", format="dns_name", update=True, needs=[extensions.DNS], spelling=any_case
        ),
        "qos_policy": common.QOS_POLICY,
        "replacement_policy": string(
            "REPLACE_ALWAYS makes a new port at every update of the Stack.",
            default="AUTO",
            allowed=("AUTO", "REPLACE_ALWAYS"),
            update=True,
        ),
        "tags": common.TAGS,
        "value_specs": common.VALUE_SPECS,
    }
    attributes = {
        **common.BASIC_ATTRIBUTES,
        "network_id": Attribute("The id of its network.", follows=("network",)),
        "network": Attribute("Its network, in full."),
        "fixed_ips": Attribute("Its addresses, each with `ip_address` and `subnet_id`.", follows=_ADDRESSES),
        "subnets": Attribute("The subnet of each address, in full.", follows=_ADDRESSES),
        "mac_address": Attribute("Its MAC address."),
        "security_groups": Attribute("The ids of its security groups."),
        "port_security_enabled": Attribute("Whether it has port security."),
        "allowed_address_pairs": Attribute("Other addresses that it may send from."),
        "device_id": Attribute("The id of the device that uses it."),
        "device_owner": Attribute("The kind of device that uses it."),
        "propagate_uplink_status": Attribute("Whether a virtual function follows its link."),
        "dns_assignment": Attribute("Its names in DNS.", follows=("dns_name", *_ADDRESSES)),
        "qos_policy_id": Attribute("The id of its QoS policy.", follows=("qos_policy",)),
    }
    apart = ("no_fixed_ips", "replacement_policy")
    cleared = {
        "allowed_address_pairs": [],
        "device_id": "",
        "device_owner": "",
        "dns_name": "",
        "qos_policy": None,
    }

    def check(self, props: Props) -> Iterable[Fault]:
        yield from super().check(props)
        yield from common.at_most_one(props, "fixed_ips", "no_fixed_ips")

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        yield from ordering.subnets_on(peers, props.get("network"))
        if props.get("fixed_ips"):
            yield from ordering.routers_with_a_port_on(peers, props.get("network"))

    def replaced_by_every_update(self, props: Props) -> bool:
        return props.get("replacement_policy") == "REPLACE_ALWAYS"

    def exclusive(self, props: Props) -> Iterable[str]:
        network = props.get("network") or props["fixed_ips"][0]["subnet"]
        yield from common.address_exclusives(network, props.get("fixed_ips", ()))
        if "mac_address" in props:
            yield f"mac:{network}:{canonical(props['mac_address'])}"

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props)
        fixed_ips = [entry for entry in wanted.pop("fixed_ips", ()) if entry]
        if fixed_ips or props.get("no_fixed_ips"):
            wanted["fixed_ips"] = fixed_ips
        if "security_groups" in wanted:
            wanted["security_groups"] = list(dict.fromkeys(wanted["security_groups"]))
        return wanted

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return has_addresses(actual, wanted) if name == "fixed_ips" else super().matches(name, actual, wanted)

    async def post(self, ctx: Context, fields: Json) -> Json:
        if "network_id" not in fields:  # a server's port may name only its subnet
            subnet = SUBNETS.at(fields["fixed_ips"][0]["subnet_id"])
            fields["network_id"] = (await ctx.cloud.network.get(subnet))["subnet"]["network_id"]
        if "fixed_ips" not in fields and (usual := await addresses.for_a_new_port(ctx, fields["network_id"])):
            fields["fixed_ips"] = usual
        if ctx.props.get("security_groups") == [] and await ctx.cloud.offers(extensions.SECURITY_GROUPS):
            fields["security_groups"] = []  # or it would get the default group
        try:
            return await super().post(ctx, fields)
        except Refused as refusal:
            groups = fields.pop("security_groups", None)
            unknown = groups == [] and "security_groups" in unknown_fields(refusal)
            unsecured = refusal.kind == "PortSecurityAndIPRequiredForSecurityGroups" and ctx.owner
            if not (unknown or (unsecured and await is_only_default(ctx, groups or ()))):
                raise
            return await super().post(ctx, fields)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        passed_over = {"security_groups"} if await _goes_without_groups(ctx, found) else set()
        if ctx.props.get("no_fixed_ips") and all(map(is_from_mac, public.addresses_of(found))):
            passed_over.add("fixed_ips")  # a SLAAC subnet gives every port an address unasked
        if found.get(_VNIC_TYPE) in _SET_BY_IRONIC:
            # Ironic gives a port its machine's MAC address too, and leaves the type when it lets go.
            passed_over.add("mac_address")
            if ctx.props.get(_VNIC_TYPE) in ("normal", *_SET_BY_IRONIC):
                passed_over.add(_VNIC_TYPE)
        return [each for each in await super().differences(ctx, found) if each.property not in passed_over]

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name == "network":
            network = await NETWORKS.read(ctx.cloud, found["network_id"])
            return network and unmarked(network)
        if name == "subnets":
            subnets = [await SUBNETS.read(ctx.cloud, ip["subnet_id"]) for ip in found["fixed_ips"]]
            return [unmarked(subnet) for subnet in subnets if subnet]
        return await super().attribute(ctx, found, name)

    async def changes(self, ctx: Context, found: Json) -> Json:
        fields = await super().changes(ctx, found)
        fields.pop("fixed_ips", None)
        if isinstance(profile := fields.get("binding:profile"), dict):  # Nova keeps its own keys there
            merged = (found.get("binding:profile") or {}) | profile
            fields["binding:profile"] = {key: value for key, value in merged.items() if value is not None}
        if "security_groups" in fields and await _goes_without_groups(ctx, found):
            del fields["security_groups"]
        if fields.get("port_security_enabled") is False and await _goes_without_groups(ctx, found):
            fields["security_groups"] = []
        return fields | await _usual_security(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        try:
            if ctx.changed & set(_ADDRESSES):
                async with naming_rivals(lambda: self.rivals(ctx)):
                    await addresses.settle(ctx, found, self.wanted(ctx.props).get("fixed_ips"))
            await super().update(ctx, found)
        except Refused as refusal:
            if refusal.status == 400 and found["device_owner"] in holders.INTERFACE_OWNERS:
                message = f"{refusal} Take the change back, or {replace_hint(ctx.path, ctx.id)}"
                raise Blocked(Reason.REJECTED, message) from refusal
            if refusal.kind == "PortInUse" and (device := holders.device_of(found)):
                raise InUse([device]) from refusal
            raise

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        if wanted and all(wanted.get(name) == ctx.props.get(name) for name in _ADDRESSES):
            return ""
        if not (port := await self.read(ctx)):
            return ""
        given = {name: wanted[name] for name in _ADDRESSES if name in wanted} if wanted else {}
        asked = self.wanted(given).get("fixed_ips") if wanted and is_known(given) else []
        if wanted and (asked is None or has_addresses(port["fixed_ips"], asked)):
            return ""
        kept = [canonical(fixed.get("ip_address", "")) for fixed in asked or ()]
        going = [each for each in public.addresses_of(port) if canonical(each) not in kept]
        return public.as_loss(await public.public_among(ctx, port["network_id"], going))

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        kind, asked = kind_of(hold), [entry for entry in props.get("fixed_ips", ()) if entry]
        if kind == "security_group" and "security_groups" in props:
            return LetGo("leaves a security group while that is changed", "security_groups")
        if kind == "ip":
            asked = [each for each in asked if canonical(each.get("ip_address", "")) == hold.split(":", 2)[2]]
        return LetGo(addresses.LOST, "fixed_ips", optional=not asked) if kind in ("ip", "subnet") else None

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        if holder.type == "floating ip":
            return holders.hold_of(holder, "", for_good=False)
        if holder.type == "server" and not ctx.leaving(ctx.id):
            return holders.unplugging(ctx.id)
        if holder.type == "port" and (rival := await PORTS.read(ctx.cloud, holder.id)):
            own = common.address_exclusives(rival["network_id"], ctx.props.get("fixed_ips", ()))
            for value in common.address_exclusives(rival["network_id"], rival["fixed_ips"]):
                if value in own:
                    return Hold(value, for_good=True)
        return await super().hold_of(ctx, holder)

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        if not all(self.letting_go(ctx.props, hold) for hold in wanted):
            return False
        if (port := await self.read(ctx)) is None:
            return True
        if groups := details(wanted, "security_group"):
            kept = [group for group in port["security_groups"] if group not in groups]
            await self.collection.update(ctx.cloud, ctx.id, {"security_groups": kept})
        return await addresses.give_up(ctx, port, wanted)

    def can_be_remade(self, props: Props) -> bool:
        return True

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        if not wanted:  # it gives up early only an address that its successor may ask for
            named = any("ip_address" in entry for entry in ctx.props.get("fixed_ips", ()) if entry)
            return Upheaval(held_by=await addresses.floating_ips_at(ctx, {"id": ctx.id}, ()) if named else ())
        moving = await self._readdressing(ctx, wanted)
        rebinds = wanted.get(_VNIC_TYPE) != ctx.props.get(_VNIC_TYPE)
        device = holders.device_of(await self.read(ctx) or {}) if rebinds else None
        return replace(moving, held_by=[*moving.held_by, device]) if device else moving

    async def _readdressing(self, ctx: Context, wanted: Props) -> Upheaval:
        if all(wanted.get(name) == ctx.props.get(name) for name in _ADDRESSES):
            return Upheaval()
        given = {name: wanted[name] for name in _ADDRESSES if name in wanted}
        asked = self.wanted(given).get("fixed_ips") if is_known(given) else []
        if asked is None or not (port := await self.read(ctx)) or has_addresses(port["fixed_ips"], asked):
            return Upheaval()
        if port["device_owner"] in holders.INTERFACE_OWNERS:  # Neutron keeps a router's addresses as they are
            return Upheaval(takes_along=[ctx.id] if is_known(given) else ())
        return await addresses.upheaval(ctx, port, asked)

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        port = await self.read(ctx)
        if port is None:
            return ()
        device = holders.device_of(port)
        if (
            device
            and device.id != ctx.props.get("device_id")
            and (user := await _existing(ctx, port, device))
        ):
            return [user]
        floating = await FLOATING_IPS.list_if_offered(ctx.cloud, {"port_id": ctx.id})
        using = holders.floating_ips(floating) + await router_users.forwardings_to(ctx, port)
        return [each for each in using if not ctx.owns(each.id)]

    async def delete(self, ctx: Context) -> None:
        try:
            await super().delete(ctx)
        except Forbidden:
            # A server that went during an outage has left its id here, and Neutron protects a server's port.
            port = await self.read(ctx)
            if port and (not port["device_owner"].startswith("compute:") or await self.dependants(ctx)):
                raise
            if port:
                await self.collection.update(ctx.cloud, ctx.id, {"device_id": "", "device_owner": ""})
                await self.collection.delete(ctx.cloud, ctx.id)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        """The ports that have its new addresses."""
        found: list[Holder] = []
        for fixed in [each for each in self.wanted(ctx.props).get("fixed_ips", ()) if "ip_address" in each]:
            query = {"fixed_ips": [f"{field}={value}" for field, value in fixed.items()]}
            query |= {"network_id": [ctx.props["network"]]} if "network" in ctx.props else {}
            found += await holders.ports(ctx, query, lambda port: port["id"] != ctx.id)
        return found

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        port = await self.read(ctx) or {}
        if (device := holders.device_of(port)) and device.type == "router":
            return [holders.interface(device.id, "port", ctx.id)]
        trunks = await TRUNKS.list_if_offered(ctx.cloud)
        using = [t for t in trunks if any(use["port_id"] == ctx.id for use in (t, *t["sub_ports"]))]
        return as_holders("network trunk", using)


async def _existing(ctx: Context, port: Json, device: Holder) -> Holder | None:
    """The server or load balancer that a port names, unless it is proven gone."""
    if device.type not in _DEVICES:
        return None
    try:
        found = await _DEVICES[device.type].get(ctx.cloud, device.id)
    except (NoSuchService, Forbidden):  # Octavia forbids a look at another project's
        return device
    if found is None and common.project_of(port) != ctx.cloud.identity.project_id:
        message = f"Another project's {device} may still use it. An admin must detach it."
        raise Blocked(Reason.NEEDS_ADMIN, message, held_by=[device])
    return Holder(device.type, device.id, found.get("name") or "") if found else None


async def give_address_if_bare(ctx: Context) -> bool:
    """A port that was made while its network had no subnet has no address, and Nova refuses it."""
    port = None if ctx.props.get("no_fixed_ips") else await PORTS.get(ctx.cloud, ctx.id)
    if not port or port["fixed_ips"]:
        return False
    await addresses.settle(ctx, port, None)
    return bool(port["fixed_ips"])


async def is_only_default(ctx: Context, groups: Sequence[str]) -> bool:
    """Nova takes a server's `[default]` for no wish at all, so it suits a network without port security."""
    if len(set(groups)) != 1 or ctx.owns(groups[0]):
        return False
    return bool((await SECURITY_GROUPS.get(ctx.cloud, groups[0]) or {}).get("name") == "default")


async def _goes_without_groups(ctx: Context, port: Json) -> bool:
    """A server's port that has no port security by design, where the server only says `[default]`."""
    secured = ctx.props.get("port_security_enabled", port.get("port_security_enabled", True))
    if secured or not ctx.owner or not await is_only_default(ctx, ctx.props.get("security_groups", [])):
        return False
    network = await NETWORKS.read(ctx.cloud, port["network_id"]) or {}
    return "port_security_enabled" in ctx.props or not network.get("port_security_enabled", True)


async def _usual_security(ctx: Context, port: Json) -> Json:
    """Port security and groups that the template leaves open, as a new port would have them."""
    usual: Json = {}
    secured = ctx.props.get("port_security_enabled", port.get("port_security_enabled", True))
    if "port_security_enabled" in ctx.changed and "port_security_enabled" not in ctx.props:
        network = await NETWORKS.read(ctx.cloud, port["network_id"]) or {}
        secured = usual["port_security_enabled"] = network.get("port_security_enabled", True)
    switched = secured != port.get("port_security_enabled", True)
    left_open = "security_groups" in port and "security_groups" not in ctx.props
    if left_open and (switched or "security_groups" in ctx.changed):
        usual["security_groups"] = [await FINDERS["security_group"](ctx.cloud, "default")] if secured else []
    return {field: value for field, value in usual.items() if port.get(field) != value}
