"""Groups, and the types that live in the ledger alone."""

from tests.simulation.nesting import text_of


def values(d):
    sources = [
        "text",
        *d.made.get("volumes", ())[:1],
        *(d.made[key] for key in ("net", "server") if key in d.made),
    ]
    sources += [port.attr("fixed_ips", 0, "ip_address") for port in d.made.get("ports", ())[:1]]
    value = d.add("value", "Heat::Value", value=d.pick("source", *sources))
    d.add("nothing", "Heat::None", anything=d.pick("anything", 1, value))
    d.step_out()
    d.add("reader", "Cinder::Volume", size=1, metadata={"read": value.attr("value")})


def _member(d):
    net = d.made.get("net", d.known["private"])
    note = d.pick("note", "a", "b")
    match (
        d.pick("member", "volume", "port", "stack")
        if d.fixed("changes", False, True)
        else d.fixed("member", "volume", "port", "stack")
    ):
        case "volume":
            zone = d.pick("zone", None, "nova")
            return d.define("Cinder::Volume", size=1, description=note, availability_zone=zone)
        case "port":
            return d.define("Neutron::Port", network=net, tags=[note])
    server = d.define(
        "Nova::Server",
        flavor="m1.tiny",
        image="cirros",
        networks=[{"network": {"get_param": "net"}}],
        user_data={"get_param": "note"},
        user_data_format="RAW",
    )
    attachment = d.define(
        "Cinder::VolumeAttachment",
        instance_uuid={"get_resource": "server"},
        volume_id={"get_resource": "volume"},
    )
    resources = {"server": server, "volume": d.define("Cinder::Volume", size=1), "attachment": attachment}
    d.files["member.yaml"] = text_of(resources, ["net", "note"])
    return d.define("member.yaml", net=net, note=note)


def group(d):
    batches = {"max_batch_size": d.fixed("batch", 1, 2), "pause_time": d.fixed("pause", 0, 3)}
    rolling = {"rolling_update": batches | {"min_in_service": d.fixed("in service", 0, 1, 2)}}
    policy = d.fixed("policy", None, rolling, rolling | {"batch_create": batches})
    d.add(
        "group",
        "Heat::ResourceGroup",
        {"update_policy": policy} if policy else None,
        count=d.pick("count", 0, 1, 2, 2, 3),
        resource_def=_member(d),
    )
