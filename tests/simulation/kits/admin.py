"""What an admin sets up: projects with their people and limits, the catalog, and what services offer."""

from tests.simulation.kits.traits import Traits


def tenancy(d):
    domain = None
    if d.pick("domain", False, True, True):
        domain = d.add("domain", "Keystone::Domain", name=d.pick("domain.name", None, "east", "west"))
    parent = (
        d.add("parent", "Keystone::Project", domain=domain) if d.pick("below", False, False, True) else None
    )
    project = d.made["project"] = d.add(
        "project",
        "Keystone::Project",
        domain=domain,
        parent=parent,
        description=d.pick("about", None, "Shop"),
        **d.labels("project"),
    )
    role = d.add("role", "Keystone::Role", name=d.pick("role.name", None, "auditor", "viewer"))
    choices = [{"role": role, "project": project}, {"role": "member", "project": project}]
    choices.append({"role": role, "domain": domain or "default"})

    def roles(key):
        return choices[slice(*d.pick(key, (0, 0), (0, 1), (1, 3), (0, 3)))]

    group = d.add("group", "Keystone::Group", domain=domain, roles=roles("group.roles"))
    user = d.add(
        "user",
        "Keystone::User",
        domain=domain,
        name=d.pick("user.name", None, "ann", "bea"),
        password=d.fixed("password", None, "open sesame"),
        email=d.pick("email", None, "a@example.org"),
        default_project=d.pick("home", None, project),
        groups=d.pick("groups", None, [group]),
        roles=roles("user.roles"),
    )
    d.step_out()
    if d.maybe("for user"):
        d.add("for_user", "Keystone::UserRoleAssignment", user=user, roles=roles("for_user.roles"))
    if d.maybe("for group"):
        d.add("for_group", "Keystone::GroupRoleAssignment", group=group, roles=roles("for_group.roles"))


def endpoints(d):
    land = d.add("land", "Keystone::Region", id=d.pick("id", None, "North", "South"))
    town = d.add("town", "Keystone::Region", parent_region=d.pick("within", None, land))
    service = d.add(
        "service",
        "Keystone::Service",
        type=d.pick("type", "mail", "chat"),
        description=d.pick("about", None, "Ours"),
        **d.labels("service", tags=False),
    )
    d.step_out()
    d.add(
        "endpoint",
        "Keystone::Endpoint",
        service=service,
        region=d.pick("region", None, land, town),
        interface=d.pick("interface", "public", "internal"),
        url="https://mail.example/v1",
    )


def limits(d):
    project = d.made.get("project") or d.add("project", "Keystone::Project")
    d.step_out()
    kinds = {
        "Nova": "cores ram",
        "Neutron": "port router",
        "Cinder": "volumes backups",
        "Octavia": "pool loadbalancer",
    }
    for service, names in kinds.items():
        first, second = names.split()
        if d.pick(service, False, True, True):
            given = {first: d.pick(first, 5, 6), second: d.pick(second, None, 7, -1)}
            d.add(service.lower(), f"{service}::Quota", project=project, **given)


def aggregate(d):
    d.add(
        "rack",
        "Nova::HostAggregate",
        name=d.fixed("name", "rack", "row"),
        availability_zone=d.pick("zone", None, "basement", "attic"),
        hosts=d.pick("hosts", None, ["host1"], ["host2", "host1"]),
        metadata=d.pick("metadata", None, {"ssd": True}, {"gpu": "a"}),
    )


def storage_classes(d):
    kinds = [d.add(name, "Cinder::VolumeType", name=f"class-{name}") for name in ("one", "two")]
    specs = d.pick("specs", {"read_iops_sec": 1}, {"consumer": "both", "write_iops_sec": "2"})
    qos = d.add("qos", "Cinder::QoSSpecs", name=d.pick("name", None, None, "slow"), specs=specs)
    if d.pick("encrypted", False, True, True):
        chosen, size = d.fixed("which", *kinds), d.pick("key", None, 256)
        d.add("secrecy", "Cinder::EncryptedVolumeType", volume_type=chosen, provider="luks", key_size=size)
    d.step_out()
    if count := d.pick("associated", 0, 1, 2):
        d.add("speed", "Cinder::QoSAssociation", qos_specs=qos, volume_types=kinds[:count])


def balancer_classes(d):
    for kind, word in (("Flavor", "flavor"), ("AvailabilityZone", "availability_zone")):
        name = d.fixed(f"{word}.profile", None, "plain")
        profile = d.add(
            f"{word}_profile",
            f"Octavia::{kind}Profile",
            name=name,
            provider_name="lab",
            **{f"{word}_data": "{}"},
        )
        d.add(
            word,
            f"Octavia::{kind}",
            name=d.pick(f"{word}.name", None, "offer-small", "offer-large"),
            description=d.pick(f"{word}.about", None, "Cheap"),
            enabled=d.pick(f"{word}.enabled", None, False),
            **{f"{word}_profile": profile},
        )


KITS = dict.fromkeys(
    (tenancy, endpoints, limits, aggregate, storage_classes, balancer_classes), Traits(admin=True)
)
KITS[limits] = Traits(admin=True, likes=(tenancy,))
