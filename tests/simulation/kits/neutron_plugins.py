"""What Neutron's optional plug-ins add: guarantees, segments, meters, port forwardings and VPNs."""

from tests.simulation.kits import neutron
from tests.simulation.kits.traits import Traits


def guarantees(d):
    policy = d.add("policy", "Neutron::QoSPolicy")
    if d.maybe("marked"):
        d.add("mark", "Neutron::QoSDscpMarkingRule", policy=policy, dscp_mark=d.pick("mark", 8, 46))
    direction = d.pick("direction", "egress", "ingress")
    d.add(
        "bits",
        "Neutron::QoSMinimumBandwidthRule",
        policy=policy,
        min_kbps=d.pick("bits", 1, 2),
        direction=direction,
    )
    d.add(
        d.pick("name", "packets", "frames"),
        "Neutron::QoSMinimumPacketRateRule",
        policy=policy,
        min_kpps=d.pick("packets", 1, 2),
        direction=d.pick("packet direction", "egress", "any"),
    )


def segments(d):
    net = d.add("net", "Neutron::Net")
    segment = d.add(
        "segment",
        "Neutron::Segment",
        network=net,
        network_type="vlan",
        physical_network="physnet1",
        segmentation_id=d.fixed("vlan", 100, 101),
        description=d.pick("text", "a", "b"),
        **d.labels("segment", tags=False),
    )
    if d.maybe("tunnel"):
        d.add(
            "tunnel",
            "Neutron::Segment",
            network=net,
            network_type="vxlan",
            segmentation_id=d.pick("id", 7, 8),
        )
    d.step_out()
    d.add("subnet", "Neutron::Subnet", network=net, cidr="10.80.0.0/24", segment=segment)


def meters(d):
    label = d.add("label", "Neutron::MeteringLabel", description=d.pick("text", "a", "a", "b"))
    d.step_out()
    prefix = d.pick("prefix", "10.81.0.0/24", "10.81.0.0/16", "10.82.0.0/24")
    d.add("rule", "Neutron::MeteringRule", metering_label_id=label, remote_ip_prefix=prefix)


def _routed(d, prefix):
    net = d.add("net", "Neutron::Net")
    subnet = d.add("subnet", "Neutron::Subnet", network=net, cidr=f"{prefix}.0/24")
    router = d.add(
        "router",
        "Neutron::Router",
        external_gateway_info={"network": "public"},
        tenant_id=d.pick("owner", None, None, d.known["project"]),
    )
    d.add("interface", "Neutron::RouterInterface", router=router, subnet=subnet)
    return net, subnet, router


def forwardings(d):
    net, subnet, _ = _routed(d, "10.83.0")
    host = f"10.83.0.{d.pick('host', 10, 10, 11)}"
    mac = d.pick("mac", None, None, "fa:16:3e:00:83:01")
    port = d.add(
        "port",
        "Neutron::Port",
        network=net,
        fixed_ips=[{"subnet": subnet, "ip_address": host}],
        mac_address=mac,
    )
    text = d.pick("text", "a", "a", "b")
    address = d.add("ip", "Neutron::FloatingIP", floating_network="public", value_specs={"description": text})
    d.step_out()
    for number, outside in enumerate(d.pick("outside", [80], [80, 81], [81, 80], [82])):
        d.add(
            str(number),
            "Neutron::FloatingIPPortForward",
            floating_ip=address,
            protocol=d.pick("protocol", "tcp", "tcp", "udp"),
            external_port=outside,
            internal_port=port,
            internal_ip_address=host,
            internal_port_number=d.pick(f"{number}.inside", None, 8000 + number),
        )


def tunnel(d):
    _, subnet, router = _routed(d, "10.84.0")
    service = d.add(
        "service", "Neutron::VPNService", router=router, subnet=subnet, **d.labels("vpn", tags=False)
    )
    ike = d.add("ike", "Neutron::IKEPolicy", ike_version=d.fixed("version", "v1", "v2"))
    ipsec = d.add("ipsec", "Neutron::IPsecPolicy", pfs=d.pick("group", "group5", "group14"))
    d.step_out()
    if d.pick("connected", True, True, False):
        d.add(
            "connection",
            "Neutron::IPsecSiteConnection",
            vpnservice_id=service,
            ikepolicy_id=ike,
            ipsecpolicy_id=ipsec,
            peer_address="192.0.2.1",
            peer_id="far",
            peer_cidrs=["10.85.0.0/24"],
            psk=d.pick("key", "first-shared-key", "second-shared-key"),
            dpd=d.pick("detection", None, {"actions": "clear"}),
            **d.labels("connection", tags=False),
        )


KITS = {
    guarantees: Traits(admin=True),
    segments: Traits(admin=True),
    meters: Traits(admin=True),
    forwardings: Traits(),
    tunnel: Traits(likes=(neutron.firewall,)),
}
