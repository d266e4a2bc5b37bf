"""Draws one valid template, in which everything may be wired to anything that fits.

Where the cloud would have to choose, such as a subnet for a port that names none of two, the template says
it. So two creates of one template come out alike.
"""

from dataclasses import dataclass, field

from tests.simulation.nesting import Ref
from tests.simulation.pairs.balancers import add_balancers
from tests.simulation.pairs.genes import define

TOPICS = ("routing", "firewall", "ports", "trunks", "volumes", "servers", "groups", "balancers")
_PREFIXES = ("10.1.0", "10.2.0", "10.3.0")
_HOSTS = (None, None, 10, 11, 12)
_MACS = (None, None, None, "fa:16:3e:00:00:01", "fa:16:3e:00:00:02")


@dataclass
class Subnet:
    ref: Ref
    net: Ref
    prefix: str
    gateway: str
    is_alone: bool = True
    is_public: bool = False


@dataclass
class Plug:
    """Something that a floating IP can be given to."""

    subnet: Subnet
    port: Ref | None = None
    address: str | None = None
    """Which of several it is to stand for."""
    server: Ref | None = None


@dataclass
class Layout:
    """Each of the tables is by slot."""

    d: object
    topics: tuple
    known: dict
    subnets: dict = field(default_factory=dict)
    groups: dict = field(default_factory=dict)
    ports: dict = field(default_factory=dict)
    volumes: dict = field(default_factory=dict)
    plugs: dict = field(default_factory=dict)
    addresses: dict = field(default_factory=dict)

    def draw(self):
        """A nested stack holds a run of the stages, which closes no cycle."""
        stages = [self._networks, self._routing, self._firewall, self._ports, self._trunks, self._volumes]
        stages += [self._bare_addresses, self._servers, self._groups, self._balancers, self._bind_addresses]
        runs = [range(0, 1), range(0, 2), range(1, 5), range(3, 9), range(7, 11), range(10, 11)]
        nest = self.d.pick("nest", *[range(0)] * 9, *runs)
        inner = self.d.pick("nest.inner", False, False, True) if nest else False
        for number, stage in enumerate(stages):
            self.d.home = ("nest", "inner")[: (number in nest) * (1 + (inner and number == nest[0]))]
            stage()
        return self.d.resources

    def slots(self, topic, kind, *odds):
        return self.d.slots(kind, *odds) if topic in self.topics else []

    def place(self, slot):
        """A subnet, and perhaps a fixed address on it."""
        subnet = self.subnets[self.d.pick(f"{slot}.subnet", *self.subnets)]
        host = self.d.claim(f"{slot}.host", (subnet.net, subnet.prefix), *_HOSTS)
        return subnet, host and f"{subnet.prefix}.{host}"

    def _networks(self):
        d = self.d
        nets = {slot: d.add(slot, "Neutron::Net") for slot in d.slots("net", 4, 1)}
        for slot in d.slots("subnet", 4, 2):
            net = nets[d.pick(f"{slot}.net", *nets)]
            prefix = d.claim(f"{slot}.prefix", "prefixes", *_PREFIXES)
            last = d.pick(f"{slot}.gateway", None, None, None, 254)
            made = d.add(
                slot,
                "Neutron::Subnet",
                network=net,
                cidr=f"{prefix}.0/{d.pick(f'{slot}.length', 24, 24, 23)}",
                gateway_ip=f"{prefix}.{last or 1}",
                allocation_pools=[{"start": f"{prefix}.100", "end": f"{prefix}.200"}],
            )
            self.subnets[slot] = Subnet(made, net, prefix, f"{prefix}.{last or 1}")
        for subnet in self.subnets.values():
            subnet.is_alone = sum(other.net == subnet.net for other in self.subnets.values()) == 1

    def _routing(self):
        d, routers = self.d, {}
        for slot in self.slots("routing", "router", 4, 1):
            how = d.pick(f"{slot}.gateway", *["inline"] * 5, "apart", "apart", None)
            info = {"network": "public"} if how == "inline" else None
            router = d.add(slot, "Neutron::Router", external_gateway_info=info)
            if how == "apart":
                d.add(f"gateway{slot[-1]}", "Neutron::RouterGateway", router_id=router, network="public")
            routers[slot] = router, bool(how)
        for slot, subnet in self.subnets.items() if routers else ():
            if not (chosen := d.pick(f"{slot}.router", *list(routers) * 5, None)):
                continue
            (router, subnet.is_public), number = routers[chosen], slot[-1]
            target = {"subnet": subnet.ref}
            if d.pick(f"{slot}.by port", False, False, False, True):
                fixed = [{"subnet": subnet.ref, "ip_address": subnet.gateway}]
                target = {"port": d.add(f"leg{number}", "Neutron::Port", network=subnet.net, fixed_ips=fixed)}
            d.add(f"interface{number}", "Neutron::RouterInterface", router=router, **target)
            if how := d.pick(f"{slot}.route", None, None, None, "one", "set"):
                destination = d.claim(f"{slot}.destination", router, "172.16.0.0/24", "172.16.1.0/24")
                route = {"destination": destination, "nexthop": f"{subnet.prefix}.9"}
                if how == "one":
                    d.add(f"route{number}", "Neutron::ExtraRoute", router_id=router, **route)
                else:
                    d.add(f"route{number}", "Neutron::ExtraRouteSet", router=router, routes=[route])

    def _firewall(self):
        d = self.d
        for slot in self.slots("firewall", "firewall", 4, 2):
            remote = self._group(f"{slot}.remote")
            rules = [{"remote_mode": "remote_group_id", "remote_group_id": remote}] if remote else []
            if port := d.claim(f"{slot}.port", slot, None, 22, 80):
                rules.append({"protocol": "tcp", "port_range_min": port, "port_range_max": port})
            self.groups[slot] = d.add(slot, "Neutron::SecurityGroup", rules=rules)
        for slot in self.slots("firewall", "rule", 2, 1):
            group = d.pick(f"{slot}.group", *self.groups)
            port = d.claim(f"{slot}.port", group, 22, 80, 443)
            d.add(
                slot,
                "Neutron::SecurityGroupRule",
                security_group=self.groups[group],
                remote_group=self._group(f"{slot}.remote"),
                port_range_min=port,
                port_range_max=port,
            )

    def _group(self, key):
        return self.groups.get(self.d.pick(key, None, *self.groups)) if self.groups else None

    def _ports(self):
        d = self.d
        for slot in self.slots("ports", "port", 4, 3, 3 if "trunks" in self.topics else 1):
            subnet, address = self.place(slot)
            entry = _given(subnet=subnet.ref, ip_address=address)
            if (address or subnet.is_alone) and d.pick(f"{slot}.terse", False, True):
                del entry["subnet"]
            others = [each for each in self.subnets.values() if each.net == subnet.net and each is not subnet]
            second = others if others and d.pick(f"{slot}.second", False, False, True) else []
            group = self._group(f"{slot}.group")
            self.ports[slot] = port = d.add(
                slot,
                "Neutron::Port",
                network=subnet.net,
                fixed_ips=[entry, *({"subnet": each.ref} for each in second)] if entry else None,
                mac_address=d.claim(f"{slot}.mac", "macs", *_MACS),
                security_groups=group and [group],
            )
            if address or not second:
                self.plugs[slot] = Plug(subnet, port, address if second else None)

    def _trunks(self):
        d = self.d
        for slot in self.slots("trunks", "trunk", 4, 1) if self.ports else ():
            if not (parent := d.claim(f"{slot}.parent", "trunked", *self.ports)):
                continue
            carried = []
            for child in (f"{slot}.child0", f"{slot}.child1"):
                if port := d.claim(child, "trunked", None, *self.ports):
                    vlan = d.claim(f"{child}.vlan", slot, 100, 101)
                    carried.append({"port": self.ports.pop(port), "segmentation_type": "vlan"})
                    carried[-1]["segmentation_id"] = vlan
            trunk = d.add(slot, "Neutron::Trunk", port=self.ports[parent], sub_ports=carried)
            self.ports[parent] = trunk.attr("port_id")

    def _volumes(self):
        for slot in self.slots("volumes", "volume", 4, 2):
            self.volumes[slot] = self.d.add(slot, "Cinder::Volume", size=1, image="cirros")

    def _bare_addresses(self):
        """Those that name no port themselves."""
        for slot in self.slots("routing", "address", 3, 3, 1):
            how = self.d.pick(f"{slot}.how", "inline", "inline", "association", "association", "by Nova")
            bare = how != "inline" and self.d.add(slot, "Neutron::FloatingIP", floating_network="public")
            self.addresses[slot] = how, bare

    def _nic(self, slot):
        d = self.d
        if port := self.ports and d.claim(f"{slot}.port", "plugged", None, *self.ports, *self.ports):
            return {"port": self.ports[port]}, port
        subnet, address = self.place(slot)
        entry = _given(network=subnet.net, subnet=subnet.ref, fixed_ip=address)
        spare = ["network", *(["subnet"] if address or subnet.is_alone else [])]
        entry.pop(d.pick(f"{slot}.terse", None, *spare), None)
        self.plugs[slot] = Plug(subnet)
        return entry, slot

    def _servers(self):
        d, servers = self.d, {}
        for slot in self.slots("servers", "server", 4, 2):
            nics = [self._nic(nic) for nic in d.slots(f"{slot}.nic", 4, 1)]
            for entry, plug in nics:
                self._float_in_place(entry, plug)
            group = None if any("port" in entry for entry, _ in nics) else self._group(f"{slot}.group")
            servers[slot] = server = d.add(
                slot,
                "Nova::Server",
                **self._machine(slot) | self._disks(slot),
                networks=[entry for entry, _ in nics],
                security_groups=group and [group],
            )
            if len(nics) == 1 and (plug := self.plugs.get(nics[0][1])) and not plug.address:
                plug.server = server
        for slot in d.free("attached", self.volumes) if servers else ():
            if server := servers.get(d.pick(f"{slot}.server", *servers, *servers, None)):
                ends = {"instance_uuid": server, "volume_id": self.volumes[slot]}
                d.add(f"attachment{slot[-1]}", "Cinder::VolumeAttachment", **ends)

    def _float_in_place(self, entry, slot):
        plug = self.plugs.get(slot)
        offered = [each for each, (how, _) in self.addresses.items() if how == "by Nova"]
        fits = offered and plug and plug.subnet.is_public and not plug.address
        if fits and (chosen := self.d.pick(f"{slot}.floating", None, *offered)):
            entry["floating_ip"] = self.addresses.pop(chosen)[1]
            del self.plugs[slot]

    def _machine(self, slot):
        return {
            "flavor": "m1.tiny",
            "image": "cirros",
            "availability_zone": self.known.get("zone for attaching"),
            "user_data": self.d.pick(f"{slot}.user data", "one", "one", "one", "two"),
            "user_data_format": "RAW",
        }

    def _disks(self, slot):
        volume = self.volumes and self.d.claim(f"{slot}.disk", "attached", *[None] * 4, *self.volumes)
        if not volume:
            return {}
        is_root = self.d.pick(f"{slot}.boots from it", True, False)
        disk = {"volume_id": self.volumes[volume], "boot_index": 0 if is_root else -1}
        return {"block_device_mapping_v2": [disk]} | ({"image": None} if is_root else {})

    def _groups(self):
        d = self.d
        for slot in self.slots("groups", "group", 4):
            subnet = self.subnets[d.pick(f"{slot}.subnet", *self.subnets)]
            tens = d.pick(f"{slot}.tens", None, 2, 3)
            address = tens and f"{subnet.prefix}.{tens}%index%"
            if d.pick(f"{slot}.of servers", True, True, False):
                nic = _given(subnet=subnet.ref, fixed_ip=address)
                member = define("Nova::Server", **self._machine(slot), networks=[nic])
            else:
                fixed = [_given(subnet=subnet.ref, ip_address=address)]
                member = define("Neutron::Port", network=subnet.net, fixed_ips=fixed)
            d.add(slot, "Heat::ResourceGroup", count=d.pick(f"{slot}.count", 1, 2), resource_def=member)

    def _balancers(self):
        for slot, (subnet, balancer) in add_balancers(self).items():
            self.plugs[slot] = Plug(subnet, balancer.attr("vip_port_id"))

    def _bind_addresses(self):
        d = self.d
        for slot, (how, address) in self.addresses.items():
            end = "server" if how == "by Nova" else "port"
            fitting = [
                key for key, plug in self.plugs.items() if plug.subnet.is_public and getattr(plug, end)
            ]
            plug = self.plugs.get(d.claim(f"{slot}.plug", "floating", *fitting * 3, None))
            target = {"port_id": plug.port, "fixed_ip_address": plug.address} if plug else {}
            link = f"association{slot[-1]}"
            if how == "inline":
                d.add(slot, "Neutron::FloatingIP", floating_network="public", **target)
            elif plug and how == "association":
                d.add(link, "Neutron::FloatingIPAssociation", floatingip_id=address, **target)
            elif plug:
                d.add(link, "Nova::FloatingIPAssociation", floating_ip=address, server_id=plug.server)


def _given(**values):
    return {name: value for name, value in values.items() if value}
