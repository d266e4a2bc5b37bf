"""DNS, secrets and shares."""

from tests.simulation.kits.traits import Traits


def dns(d):
    domain = d.pick("domain", "one.example.", "one.example.", "two.example.")
    zone = d.add(
        "zone",
        "Designate::Zone",
        name=domain,
        email=d.pick("email", "a@example.org", "b@example.org"),
        ttl=d.pick("ttl", 60, 300),
        description=d.pick("about", None, "Ours", "x" * 160),
        attributes=d.pick("pool", None, None, None, {"tier": "gold"}),
    )
    if d.pick("below", False, False, True):
        d.add("below", "Designate::Zone", name=f"sub.{domain}", type="SECONDARY", masters=["192.0.2.53"])
    d.step_out()
    for number in range(d.pick("records", 0, 1, 2)):
        kind = d.pick(f"{number}.type", "A", "A", "CNAME")
        addresses = d.pick(f"{number}.addresses", ["192.0.2.1"], ["192.0.2.2", "192.0.2.1"])
        d.add(
            f"record_{number}",
            "Designate::RecordSet",
            zone=zone,
            name=d.pick(f"{number}.name", None, f"www{number}", f"www{number}", f"www{number}.{domain}"),
            type=kind,
            records=addresses if kind == "A" else ["elsewhere.example."],
            ttl=d.pick(f"{number}.ttl", None, 30),
            description=d.pick(f"{number}.about", None, "Web"),
        )


def secrets(d):
    first = d.add(
        "first",
        "Barbican::Secret",
        name=d.pick("name", None, "certificate", "certificate"),
        payload=d.pick("payload", "one\n", "one\n", "two", None),
        expiration=d.fixed("expiration", None, "2999-01-01T01:00:00.5+01:00"),
    )
    binary = {"payload_content_type": "application/octet-stream", "payload_content_encoding": "base64"}
    second = d.add(
        "second", "Barbican::Secret", name=d.fixed("second", None, "certificate"), payload="/wA=", **binary
    )
    d.step_out()
    name = d.pick("container.name", None, "bundle")
    match d.pick("container", None, "generic", "certificate", "rsa"):
        case "generic":
            held = [{"name": "a", "ref": first}, {"name": "b", "ref": second}][: d.pick("held", 1, 2)]
            d.add("any", "Barbican::GenericContainer", name=name, secrets=held)
        case "certificate":
            d.add(
                "tls",
                "Barbican::CertificateContainer",
                name=name,
                certificate_ref=first,
                private_key_ref=second,
            )
        case "rsa":
            d.add("pair", "Barbican::RSAContainer", name=name, public_key_ref=first, private_key_ref=second)


def keys(d):
    name = d.pick("name", None, "generated")
    if d.maybe("pair"):
        phrase = d.pick("phrase", None, "open sesame")
        d.add(
            "order",
            "Barbican::Order",
            name=name,
            type="asymmetric",
            algorithm="rsa",
            bit_length=2048,
            pass_phrase=phrase,
        )
        return
    order = d.add(
        "order",
        "Barbican::Order",
        name=name,
        type="key",
        algorithm="aes",
        bit_length=d.pick("bits", 128, 256),
    )
    if d.maybe("held"):
        d.add(
            "holder", "Barbican::GenericContainer", secrets=[{"name": "key", "ref": order.attr("secret_ref")}]
        )


def share_type(d):
    d.made["share type"] = d.add(
        "type",
        "Manila::ShareType",
        name=d.pick("name", "gold", "gold", "silver"),
        driver_handles_share_servers=False,
        snapshot_support=d.pick("snapshots", None, None, False),
        extra_specs=d.pick("specs", None, {"a.b": 1}, {"a.b": 2, "c": "d"}),
    )


def shares(d):
    rules = [{"access_type": "ip", "access_to": "192.0.2.0/24", "access_level": d.pick("level", "ro", "rw")}]
    rules.append({"access_type": "ip", "access_to": "198.51.100.7"})
    placed = {"share_type": d.made.get("share type")}
    if d.fixed("networked", False, True):
        services = []
        if d.pick("directory", False, True, True):
            password = d.pick("password", "first", "first", "first", "second")
            about = d.pick("directory.about", None, "Staff")
            services.append(
                d.add(
                    "directory", "Manila::SecurityService", type="ldap", password=password, description=about
                )
            )
        net = d.add("net", "Neutron::Net")
        subnet = d.add("subnet", "Neutron::Subnet", network=net, cidr="10.7.0.0/24")
        labels = d.labels("network", tags=False)
        network = d.add(
            "network", "Manila::ShareNetwork", neutron_subnet=subnet, security_services=services, **labels
        )
        placed = {"share_type": "networked", "share_network": network}
    d.step_out()
    d.add(
        "share",
        "Manila::Share",
        share_protocol="NFS",
        size=d.pick("size", 1, 1, 1, 2),
        description=d.pick("about", None, "Files"),
        metadata=d.pick("metadata", None, {"a": 1}, {"b": "c"}),
        access_rules=rules[: d.pick("rules", 0, 1, 2)],
        **placed,
        **d.labels("share", tags=False),
    )


KITS = {
    dns: Traits(),
    secrets: Traits(),
    keys: Traits(),
    share_type: Traits(admin=True),
    shares: Traits(likes=(share_type,)),
}
