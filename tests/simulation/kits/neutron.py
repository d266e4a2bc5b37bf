"""Networks and what stands on them. Literal addresses lie outside the pools, so none is taken by chance."""

RETAIN = {"deletion_policy": "Retain"}
KEPT = "kept"
"""The description of an object that must outlive the Stack."""


def qos(d):
    labels = d.labels("policy", tags=False)
    d.made["qos"] = policy = d.add(
        "policy", "Neutron::QoSPolicy", description=d.pick("text", "a", "b"), **labels
    )
    if d.pick("limited", True, True, False):
        d.add(
            "limit",
            "Neutron::QoSBandwidthLimitRule",
            policy=policy,
            max_kbps=d.pick("rate", 1000, 2000),
            direction=d.pick("direction", "egress", "ingress"),
        )


def pools(d):
    scope = (
        d.add("scope", "Neutron::AddressScope", **d.labels("scope", tags=False))
        if d.maybe("scoped")
        else None
    )
    pool = d.add(
        "pool",
        "Neutron::SubnetPool",
        prefixes=["10.64.0.0/16"],
        default_prefixlen=24,
        max_prefixlen=d.pick("longest", 28, 30),
        address_scope=scope,
        **d.labels("pool"),
    )
    d.step_out()
    net = d.add("net", "Neutron::Net")
    d.add(
        "subnet",
        "Neutron::Subnet",
        network=net,
        subnetpool=pool,
        prefixlen=d.fixed("length", None, 26),
        allocation_pools=d.pick("ranges", None, []),
    )


def firewall(d):
    def rules(key, *more):
        protocol = d.pick("protocol", "tcp", "TCP", "6")
        tcp = [{"protocol": protocol, "port_range_min": port, "port_range_max": port} for port in (22, 80)]
        own = {"remote_mode": "remote_group_id"}
        return d.pick(
            key, [], tcp[:1], tcp, [own, tcp[1]], [{"direction": "egress", "protocol": "udp"}], *more
        )

    labels = d.labels("web", tags=False)
    web = d.add(
        "web", "Neutron::SecurityGroup", rules=rules("web"), description=d.pick("text", "a", "b"), **labels
    )
    d.made["group"] = web
    d.step_out()
    if d.maybe("db"):
        from_web = [{"remote_mode": "remote_group_id", "remote_group_id": web, "protocol": "icmp"}]
        d.add("db", "Neutron::SecurityGroup", rules=rules("db.rules", from_web, from_web))
    if d.maybe("rule"):
        port = d.pick("port", 443, 8443)
        d.add(
            "rule",
            "Neutron::SecurityGroupRule",
            security_group=web,
            protocol=d.pick("protocol", "tcp", "TCP", "6"),
            port_range_min=port,
            port_range_max=port,
            remote_group=d.pick("remote", None, web),
        )


def provider(d):
    net = d.add("net", "Neutron::ProviderNet", network_type="vxlan", shared=False, **d.labels("net"))
    if d.maybe("shared"):
        d.add(
            "grant",
            "Neutron::RBACPolicy",
            object_type="network",
            object_id=net,
            action="access_as_shared",
            target_tenant=d.pick("target", d.known["other project"], "*"),
        )


def network(d):
    d.made["net"] = net = d.add(
        "net",
        "Neutron::Net",
        tenant_id=d.pick("owner", None, None, d.known["project"]),
        qos_policy=d.pick("qos", None, d.made.get("qos")),
        **d.labels("net"),
    )
    renumbers = d.fixed("renumbers", False, True)
    d.made["prefix"] = prefix = d.pick("prefix", "10.1.0", "10.2.0") if renumbers else "10.1.0"
    d.made["subnet"] = d.add(
        "subnet",
        "Neutron::Subnet",
        network=net,
        cidr=f"{prefix}.{d.pick('host bits', 0, 0, 7)}/{d.pick('length', 24, 24, 24, 23)}",
        allocation_pools=[{"start": f"{prefix}.100", "end": f"{prefix}.{d.fixed('end', 200, 250)}"}],
        dns_nameservers=d.pick("dns", None, ["192.0.2.1"], ["192.0.2.2", "192.0.2.1"]),
        **d.labels("subnet"),
    )
    # While the old subnet and the new stand side by side, a port that names neither may land on either.
    d.made["nic"] = {"network": net} | ({"subnet": d.made["subnet"]} if renumbers else {})
    if d.pick("spare", False, False, False, True):
        d.add("kept", "Neutron::Net", RETAIN, value_specs={"description": KEPT})


def routing(d):
    prefix, inline = d.made["prefix"], d.pick("inline gateway", True, True, False)
    router = d.add(
        "router",
        "Neutron::Router",
        external_gateway_info={"network": "public"} if inline else None,
        **d.labels("router"),
    )
    if d.pick("namesake", False, False, False, True):
        d.add(
            "dmz", "Neutron::Net", d.pick("dmz.order", None, {"depends_on": "routing_router"}), name="public"
        )
    if d.pick("by port", False, False, True):
        address = [{"subnet": d.made["subnet"], "ip_address": f"{prefix}.1"}]
        port = d.add("port", "Neutron::Port", network=d.made["net"], fixed_ips=address)
        d.add("interface", "Neutron::RouterInterface", router=router, port=port)
    else:
        d.add("interface", "Neutron::RouterInterface", router=router, subnet=d.made["subnet"])
    if not inline:
        d.add("gateway", "Neutron::RouterGateway", router_id=router, network="public")
    d.step_out()
    routes = [{"destination": f"172.16.{number}.0/24", "nexthop": f"{prefix}.9"} for number in range(3)]
    if single := d.pick("route", None, None, routes[0], routes[1]):
        d.add("route", "Neutron::ExtraRoute", router_id=router, **single)
    if several := d.pick("routes", None, None, routes[1:], routes[2:]):
        d.add("routes", "Neutron::ExtraRouteSet", router=router, routes=[r for r in several if r != single])


def ports(d):
    d.made["ports"] = []
    for number in range(d.pick("count", 1, 2)):
        host = d.pick(f"{number}.host", None, 10 + number, 20 + number)
        address = {"subnet": d.made["subnet"]} | (
            {"ip_address": f"{d.made['prefix']}.{host}"} if host else {}
        )
        group = d.pick(f"{number}.group", None, d.made.get("group"))
        port = d.add(
            str(number),
            "Neutron::Port",
            network=d.made["net"],
            fixed_ips=[address],
            mac_address=d.pick(f"{number}.mac", None, None, f"fa:16:3e:00:00:0{number}"),
            security_groups=[group] if group else d.pick(f"{number}.no groups", None, []),
            allowed_address_pairs=d.pick(f"{number}.pairs", None, [], [{"ip_address": "192.0.2.0/28"}]),
            qos_policy=d.pick(f"{number}.qos", None, d.made.get("qos")),
            **d.labels(str(number)),
        )
        d.made["ports"].append(port)


def addresses(d):
    port, how = d.pick("port", *d.made["ports"]), d.pick("how", "inline", "association", "unused")
    kept = d.fixed("kept", False, False, False, True)
    address = d.add(
        "ip",
        "Neutron::FloatingIP",
        RETAIN if kept else None,
        floating_network="public",
        port_id=port if how == "inline" else None,
        value_specs={"description": KEPT if kept else d.pick("text", "a", "a", "b")},
    )
    d.step_out()
    if how == "association":
        d.add("association", "Neutron::FloatingIPAssociation", floatingip_id=address, port_id=port)


def trunk(d):
    parent, *others = (
        d.add(name, "Neutron::Port", network=d.made["net"], fixed_ips=[{"subnet": d.made["subnet"]}])
        for name in ("parent", "a", "b")[: d.pick("ports", 1, 2, 3)]
    )
    first = d.pick("vlan", 100, 101)
    carried = [
        {"port": port, "segmentation_type": "vlan", "segmentation_id": first + number}
        for number, port in enumerate(others)
    ]
    labels = d.labels("trunk", tags=False)
    made = d.add("trunk", "Neutron::Trunk", port=parent, sub_ports=carried, **labels)
    d.made["trunk port"] = made.attr("port_id")
