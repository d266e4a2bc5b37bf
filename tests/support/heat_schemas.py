"""Compares a type's declaration with what the lab's Heat says of the same type."""

from hearth.resources.core.adapter import written_properties
from hearth.resources.core.base import SHOW

# Heat still takes these, but its API leaves them out. Older spellings are aliases, and need no entry.
HIDDEN_TYPES = {
    "OS::Heat::SoftwareDeployments",
    "OS::Heat::StructuredDeployments",
    "OS::Neutron::RouterGateway",
    "OS::Nova::FloatingIP",
    "OS::Nova::FloatingIPAssociation",
}
HIDDEN = {
    "OS::Heat::RandomString": {"sequence"},
    "OS::Cinder::Volume": {"multiattach"},
    "OS::Manila::ShareNetwork": {"nova_network"},
    "OS::Nova::Server": {"admin_user"},
    "OS::Neutron::Port": {"replacement_policy"},
    "OS::Neutron::Router": {"l3_agent_id"},
}
# Where Hearth differs on purpose: `TYPE property aspect`, with the reason.
DELIBERATE = {
    "OS::Heat::StructuredConfig config type": "Heat's own Chef example gives a list.",
    "OS::Heat::Delay actions allowed": "The same values are declared on the list's items.",
    **{
        f"OS::Heat::{kind}Deployment{group} actions allowed": "As for Delay."
        for kind in ("Software", "Structured")
        for group in ("", "Group")
    },
    "OS::Heat::ResourceChain concurrent update": "Heat makes every member anew, though none differs.",
    "OS::Heat::ResourceChain resource_properties update": "Each member is updated or replaced as it needs.",
    **{
        f"{kind} {name} update": "Heat makes the container anew, which its objects do not survive."
        for kind, names in {
            "OS::Swift::Container": "X-Container-Read X-Container-Write X-Container-Meta X-Account-Meta "
            "PurgeOnDelete",
            "AWS::S3::Bucket": "AccessControl WebsiteConfiguration Tags",
        }.items()
        for name in names.split()
    },
    **{
        f"OS::Neutron::{kind}Policy auth_algorithm default": "It depends on the cloud, in Heat too."
        for kind in ("IKE", "IPsec")
    },
    **{
        f"OS::Keystone::{kind} domain update": "Keystone refuses to move it to another domain."
        for kind in ("Project", "User", "Group")
    },
    "OS::Heat::Stack context.ca_cert bounds": "The ledger keeps it with each record that is made there.",
    "OS::Octavia::AvailabilityZone name update": "Octavia cannot rename one.",
    **{
        f"AWS::EC2::{kind} {name} update": "Heat makes the object anew, and drops the value."
        for kind, names in {
            "VPC": "Tags",
            "Subnet": "Tags AvailabilityZone",
            "RouteTable": "Tags",
            "NetworkInterface": "Tags Description",
        }.items()
        for name in names.split()
    },
    **{
        f"AWS::EC2::VolumeAttachment {name} {aspect}": "Heat cannot follow a server that is replaced."
        for name in ("InstanceId", "VolumeId", "Device")
        for aspect in ("update", "immutable")
    },
    "AWS::AutoScaling::AutoScalingGroup LaunchConfigurationName required": "InstanceId cannot stand in.",
    "AWS::ElasticLoadBalancing::LoadBalancer Subnets surplus": "Heat refuses it, and Octavia needs one.",
    "AWS::IAM::User Path default": "It is the one value that is not refused.",
    "OS::Nova::Server security_groups update": "Heat makes the server anew, though only its ports differ.",
    "OS::Nova::ServerGroup policies allowed": "The same values are declared on the list's items.",
    "OS::Nova::ServerGroup policies.* allowed": "Heat declares the same values on the list.",
}


def disagreements(lab, declared):
    """One line for each way in which the declaration differs from Heat's."""
    path = f"/resource_types/{declared.name}"
    reply = lab.call("orchestration", "GET", path)
    if reply.status == 403:
        reply = lab.call("orchestration", "GET", path, admin=True)
    if declared.name in HIDDEN_TYPES:
        return [] if reply.status == 400 else [f"Heat does not hide it: {reply.status}"]
    assert reply.status == 200, f"Heat does not describe {declared.name}: {reply.body}"
    theirs, hidden = reply.body, HIDDEN.get(declared.name, set())
    attributes = {name for name, each in declared.attributes.items() if not each.hidden} | {SHOW}
    found = [
        *_names("attribute ", attributes - hidden, theirs["attributes"].keys() - hidden),
        *_properties("", written_properties(declared), theirs["properties"], hidden),
    ]
    return [line for line in found if f"{declared.name} {line.partition(':  ')[0]}" not in DELIBERATE]


def _names(prefix, ours, theirs):
    yield from (f"{prefix}{name} missing:  Heat has it" for name in sorted(theirs - ours))
    yield from (f"{prefix}{name} surplus:  Heat lacks it" for name in sorted(ours - theirs))


def _properties(prefix, ours, theirs, hidden):
    aliases = {alias for each in ours.values() for alias in each.aliases}
    # Heat's API also leaves out what Heat refuses.
    shown = {n for n in ours if prefix + n not in hidden and (n in theirs or not ours[n].unsupported)}
    yield from _names(prefix, shown, theirs.keys() - aliases - (ours.keys() - shown))
    for name in sorted(ours.keys() & theirs.keys()):
        yield from _property(prefix + name, ours[name], theirs[name], hidden)


def _default(theirs):
    """Heat spells some truth values as text."""
    default = theirs.get("default")
    return default.lower() == "true" if theirs["type"] == "boolean" and isinstance(default, str) else default


def _property(path, ours, theirs, hidden):
    constraints = {key: value for each in theirs.get("constraints", ()) for key, value in each.items()}
    bounds = constraints.get("range") or constraints.get("length") or {}
    aspects = {
        "type": (ours.kind.value, theirs["type"]),
        "default": (ours.default, _default(theirs)),
        "required": (ours.required, theirs["required"]),
        "bounds": ((ours.minimum, ours.maximum), (bounds.get("min"), bounds.get("max"))),
    }
    if not path.endswith("protocol") or ours.allowed:  # several hundred values, which the type checks itself
        aspects["allowed"] = (
            sorted(map(str, ours.allowed)),
            sorted(map(str, constraints.get("allowed_values", ()))),
        )
    if "." not in path:  # Heat ignores these two below the top
        aspects["update"] = (ours.update, theirs["update_allowed"])
        aspects["immutable"] = (ours.immutable, theirs["immutable"])
    for aspect, (our, their) in aspects.items():
        if our != their:
            yield f"{path} {aspect}:  {our!r} here, {their!r} in Heat"
    inner = theirs.get("schema")
    if inner and not ours.unsupported:
        if "*" not in inner:
            yield from _properties(f"{path}.", ours.fields or {}, inner, hidden)
        elif ours.items:
            yield from _property(f"{path}.*", ours.items, inner["*"], hidden)
        else:
            yield f"{path} items:  Heat checks them"
