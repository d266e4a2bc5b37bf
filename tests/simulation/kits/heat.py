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
    net = d.made["net"] if list(d.made.get("nic", ())) == ["network"] else d.known["private"]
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
        availability_zone=d.known["zone for attaching"],
        user_data={"get_param": "note"},
        user_data_format="RAW",
    )
    attachment = d.define(
        "Cinder::VolumeAttachment",
        instance_uuid={"get_resource": "server"},
        volume_id={"get_resource": "volume"},
    )
    resources = {"server": server, "volume": d.define("Cinder::Volume", size=1), "attachment": attachment}
    d.files[f"{d.kit}-member.yaml"] = text_of(resources, ["net", "note"])
    return d.define(f"{d.kit}-member.yaml", net=net, note=note)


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


def scaling_group(d):
    member = _member(d)
    if d.fixed("of groups", False, True):
        member = d.define("Heat::ResourceGroup", count=d.pick("count", 1, 1, 2), resource_def=member)
    made = d.add(
        "group",
        "Heat::AutoScalingGroup",
        resource=member,
        min_size=1,
        max_size=3,
        desired_capacity=d.pick("size", 1, 1, 2),
        rolling_updates={"min_in_service": d.fixed("in service", 0, 1), "pause_time": d.fixed("pause", 0, 3)},
    )
    d.made["policy"] = d.add(
        "policy",
        "Heat::ScalingPolicy",
        auto_scaling_group_id=made,
        adjustment_type="change_in_capacity",
        scaling_adjustment=d.pick("step", 1, -1),
    )


def stacks(d):
    """The other ways to nest."""
    volume = d.define("Cinder::Volume", size=1, description={"get_param": "note"})
    d.files["disk.yaml"] = text = text_of({"volume": volume}, ["note"])
    given = {"note": d.pick("note", "a", "b")}
    if d.maybe("stack"):
        d.add("stack", "Heat::Stack", template=text, parameters=given)
    if d.maybe("cfn"):
        d.add("cfn", "AWS::CloudFormation::Stack", TemplateURL="disk.yaml", Parameters=given)
    links = ["disk.yaml"] * d.pick("links", 1, 2)
    d.add("chain", "Heat::ResourceChain", resources=links, resource_properties=given)


def software(d):
    text = d.pick("text", "one", "two")
    parts = [
        d.add("script", "Heat::SoftwareConfig", config=f"#!/bin/sh\necho {text}"),
        d.add("cloud", "Heat::CloudConfig", cloud_config={"hostname": d.pick("host", "a", "b")}),
    ]
    d.add("mime", "Heat::MultipartMime", parts=[{"config": part} for part in parts])
    d.add("structured", "Heat::StructuredConfig", config={"text": text})
    d.add("component", "Heat::SoftwareComponent", configs=[{"config": text, "tool": "script"}])
    secret = d.add("secret", "Heat::RandomString", length=d.pick("length", 8, 12))
    d.step_out()
    wait = d.pick("wait", 0, 2)
    d.add("trial", "Heat::TestResource", value=secret.attr("value"), wait_secs=wait)
    d.add("delay", "Heat::Delay", min_wait=wait, actions=["CREATE", "DELETE"])
