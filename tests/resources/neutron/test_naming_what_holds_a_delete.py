"""A delete takes nothing foreign along. It names what holds it, and finishes once that is gone."""

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import FaultEffect
from tests.resources.neutron.scenario import Neutron, template
from tests.simulation.site import call
from tests.support.scenery import strikes
from tests.support.stacks import hot, resource
from tests.support.waiting import eventually

NETWORK = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
"""
PORT = NETWORK + """port: {type: Port, with: {network: "@net"}}\n"""
ROUTED = """
router: {type: Router, with: {external_gateway_info: {network: public}}}
interface: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
"""


async def held(stack, *expected, reason="InUse"):
    """Wait until the stuck resources are exactly these, each given as (path, holder's type, holder's id)."""

    def named(report):
        return {(b.path, h.type, h.id) for b in report.blockers if b.stuck for h in b.held_by}

    await stack.until(lambda report: len(named(report)) >= len(expected))
    blockers = [blocker for blocker in stack.report().blockers if blocker.stuck]
    assert named(stack.report()) == set(expected)
    assert {blocker.reason for blocker in blockers} == {reason}
    assert all(holder.id in blocker.message for blocker in blockers for holder in blocker.held_by)
    return {blocker.path: blocker for blocker in blockers}


async def test_foreign_objects_hold_what_they_use(no_leaks, stack, neutron):
    await stack.apply(
        template(
            NETWORK
            + """
bare: {type: Net}
six: {type: Net}
automatic:
  type: Subnet
  with: {network: "@six", cidr: "fd00:1::/64", ip_version: 6, ipv6_ra_mode: slaac, ipv6_address_mode: slaac}
used: {type: SecurityGroup}
named: {type: SecurityGroup}
router: {type: Router}
pool: {type: SubnetPool, with: {prefixes: [10.64.0.0/16]}}
scope: {type: AddressScope}
parent: {type: Port, with: {network: private}}
trunk: {type: Trunk, with: {port: "@parent"}}
trunked: {type: Port, with: {network: private}}
"""
        )
    )
    ids, private = stack.ids(), neutron.list("networks", name="private")[0]["id"]
    port = neutron.make("ports", network_id=ids["net"], security_groups=[ids["used"]])
    port6 = neutron.make("ports", network_id=ids["six"])
    subnet = neutron.make("subnets", network_id=ids["bare"], cidr="10.2.0.0/24", ip_version=4)
    group = neutron.make("security-groups", name="theirs")
    rule = neutron.make(
        "security-group-rules", security_group_id=group, direction="ingress", remote_group_id=ids["named"]
    )
    net = neutron.make("networks")
    pooled = neutron.make("subnets", network_id=net, subnetpool_id=ids["pool"], ip_version=4, prefixlen=24)
    interface = neutron.act("routers", ids["router"], "add_router_interface", subnet_id=pooled)["port_id"]
    pool = neutron.make(
        "subnetpools", name="theirs", prefixes=["10.65.0.0/16"], address_scope_id=ids["scope"]
    )
    trunk = neutron.make("trunks", port_id=ids["trunked"])
    child = neutron.make("ports", network_id=private)
    vlan = {"port_id": child, "segmentation_type": "vlan", "segmentation_id": 5}
    neutron.act("trunks", ids["trunk"], "add_subports", sub_ports=[vlan])

    stack.start_delete()
    await held(
        stack,
        ("subnet", "port", port),
        ("used", "port", port),
        ("automatic", "port", port6),
        ("bare", "subnet", subnet),
        ("named", "security group rule", rule),
        ("router", "port", interface),
        ("pool", "subnet", pooled),
        ("scope", "subnet pool", pool),
        ("trunked", "network trunk", trunk),
        ("trunk", "port", child),
    )

    assert neutron.get("ports", port6)["fixed_ips"]
    neutron.act("routers", ids["router"], "remove_router_interface", subnet_id=pooled)
    neutron.act("trunks", ids["trunk"], "remove_subports", sub_ports=[{"port_id": child}])
    for kind, foreign in {
        "ports": (port, port6, child),
        "subnets": (subnet,),
        "networks": (net,),
        "security-group-rules": (rule,),
        "security-groups": (group,),
        "subnetpools": (pool,),
        "trunks": (trunk,),
    }.items():
        for each in foreign:
            neutron.remove(kind, each)  # which fails if it was taken along
    await stack.done()


async def test_foreign_routes_and_floating_ips_hold_an_interface_and_a_port(no_leaks, stack, neutron):
    own_route = """
route: {type: ExtraRoute, with: {router_id: "@router", destination: 10.8.0.0/16, nexthop: 10.1.0.8}}
"""
    await stack.apply(template(PORT + ROUTED + own_route))
    router, route = stack.id("router"), {"destination": "10.9.0.0/16", "nexthop": "10.1.0.9"}
    neutron.act("routers", router, "add_extraroutes", router={"routes": [route]})
    address = neutron.make("floatingips", floating_network_id=neutron.public(), port_id=stack.id("port"))

    stack.start_delete()
    await held(
        stack,
        ("interface", "route", f"{router}:10.9.0.0/16:10.1.0.9"),
        ("interface", "floating ip", address),
        ("port", "floating ip", address),
    )
    assert neutron.get("routers", router)["routes"] == [route]
    assert neutron.get("floatingips", address)["port_id"] == stack.id("port")

    neutron.act("routers", router, "remove_extraroutes", router={"routes": [route]})
    neutron.remove("floatingips", address)
    await stack.done()


async def test_the_server_router_or_load_balancer_behind_a_port_is_named(openstack, no_leaks, stack, neutron):
    await stack.apply(template(PORT))
    router = neutron.make("routers", name="their-router")
    interface = neutron.act("routers", router, "add_router_interface", subnet_id=stack.id("subnet"))[
        "port_id"
    ]
    request = {"loadbalancer": {"vip_subnet_id": stack.id("subnet")}}
    balancer = openstack.post("load-balancer", "/lbaas/loadbalancers", request)["loadbalancer"]
    server = start_server(openstack, stack.id("port"))

    stack.start_delete()
    blockers = await held(stack, ("port", "server", server))
    assert "their-server" in blockers["port"].message
    openstack.delete("compute", f"/servers/{server}")
    await stack.until(lambda report: "port" not in stack.ids() or stack.engine.retry())

    blockers = await held(stack, ("subnet", "port", interface), ("subnet", "port", balancer["vip_port_id"]))
    behind = {(holder.behind.type, holder.behind.id) for holder in blockers["subnet"].held_by}
    assert behind == {("router", router), ("loadbalancer", balancer["id"])}
    assert "their-router" in blockers["subnet"].message

    path = f"/lbaas/loadbalancers/{balancer['id']}"
    eventually(
        lambda: openstack.get("load-balancer", path)["loadbalancer"]["provisioning_status"] == "ACTIVE"
    )
    openstack.delete("load-balancer", path)
    neutron.act("routers", router, "remove_router_interface", port_id=interface)
    neutron.remove("routers", router)
    await stack.done()


def start_server(cloud, port):
    image = cloud.get("image", "/images", {"name": "cirros"})["images"][0]["id"]
    flavor = next(
        each["id"] for each in cloud.get("compute", "/flavors")["flavors"] if each["name"] == "m1.tiny"
    )
    request = {"name": "their-server", "imageRef": image, "flavorRef": flavor, "networks": [{"port": port}]}
    server = cloud.post("compute", "/servers", {"server": request})["server"]["id"]
    eventually(lambda: cloud.get("compute", f"/servers/{server}")["server"]["status"] == "ACTIVE")
    return server


async def test_another_projects_subnet_needs_an_admin_and_its_port_holds_a_grant(
    openstack, no_leaks, stack, neutron
):
    grant = {"object_type": "network", "object_id": "shared-one", "action": "access_as_shared"}
    await stack.apply(
        template(
            {
                "net": {"type": "Net"},
                "shared": {"type": "Net", "with": {"name": "shared-one"}},
                "grant": {
                    "type": "RBACPolicy",
                    "with": grant | {"target_tenant": openstack.other.project_id},
                },
            }
        )
    )
    admin, other = Neutron(openstack, admin=True), Neutron(openstack.other)
    subnet = admin.make("subnets", network_id=stack.id("net"), cidr="10.2.0.0/24", ip_version=4)
    port = other.make("ports", network_id=stack.id("shared"))

    stack.start_delete()
    await stack.until(lambda report: sum(blocker.stuck for blocker in report.blockers) == 2)
    assert {b.path: (b.reason, b.held_by[0].id) for b in stack.report().blockers} == {
        "net": ("NeedsAdmin", subnet),
        "grant": ("InUse", port),
    }
    admin.remove("subnets", subnet)
    other.remove("ports", port)
    await stack.done()


async def test_a_foreign_port_holds_a_qos_policy(openstack, stacks):
    stack, admin = stacks.new(admin=True), Neutron(openstack, admin=True)
    await stack.apply(template("policy: {type: QoSPolicy}"))
    private = Neutron(openstack).list("networks", name="private")[0]["id"]
    port = admin.make("ports", network_id=private, qos_policy_id=stack.id("policy"))
    stack.start_delete()
    await held(stack, ("policy", "port", port))
    admin.remove("ports", port)
    await stack.done()


async def test_a_retained_subnet_holds_its_network_and_a_retained_address_holds_nothing(
    no_leaks, stack, neutron
):
    rows = """
kept_net: {type: Net}
kept: {type: Subnet, with: {network: "@kept_net", cidr: 10.2.0.0/24}, deletion_policy: Retain}
address: {type: FloatingIP, with: {floating_network: public, port_id: "@port"}, deletion_policy: Retain}
"""
    await stack.apply(template(PORT + ROUTED + rows))
    ids = stack.ids()
    stack.start_delete()
    await held(stack, ("kept_net", "subnet", ids["kept"]))
    neutron.remove("subnets", ids["kept"])
    await stack.done()
    assert neutron.get("floatingips", ids["address"])["description"] == ""
    neutron.remove("floatingips", ids["address"])


async def test_an_interface_never_takes_a_foreign_port_or_subnet_along(no_leaks, stack, neutron):
    net = neutron.make("networks")
    own, theirs = (
        neutron.make("subnets", network_id=net, cidr=f"fd00:{n}::/64", ip_version=6) for n in (1, 2)
    )
    router = neutron.make("routers")
    port = neutron.make("ports", network_id=neutron.list("networks", name="private")[0]["id"])
    await stack.apply(
        template(
            {
                "by_subnet": {"type": "RouterInterface", "with": {"router": router, "subnet": own}},
                "by_port": {"type": "RouterInterface", "with": {"router": router, "port": port}},
            }
        )
    )
    shared = neutron.act("routers", router, "add_router_interface", subnet_id=theirs)["port_id"]
    assert len(neutron.get("ports", shared)["fixed_ips"]) == 2

    stack.start_delete()
    await held(stack, ("by_port", "port", port))
    neutron.act("routers", router, "remove_router_interface", port_id=port)
    await stack.done()
    assert [fixed["subnet_id"] for fixed in neutron.get("ports", shared)["fixed_ips"]] == [theirs]

    neutron.act("routers", router, "remove_router_interface", subnet_id=theirs)
    neutron.remove("routers", router)
    neutron.remove("networks", net)


async def test_a_dead_servers_id_is_cleared_from_a_port(no_leaks, stack, neutron):
    await stack.apply(template("port: {type: Port, with: {network: private}}"))
    dead = "0c05d78a-1820-4c1b-85be-dc9ef03d0000"
    neutron.change("ports", stack.id("port"), device_id=dead, device_owner="compute:nova")
    await stack.delete()


async def test_a_port_is_left_alone_while_nova_cannot_say_whether_its_server_lives(simulated, stack):
    neutron = Neutron(simulated)
    await stack.apply(template(PORT))
    server = start_server(simulated, stack.id("port"))
    simulated.faults.stop(Api.COMPUTE)
    stack.start_delete()
    blocker = await stack.blocked()
    assert (blocker.path, blocker.reason) == ("port", "ServiceUnavailable")
    assert neutron.get("ports", stack.id("port"))["device_id"] == server
    simulated.faults.start(Api.COMPUTE)
    simulated.delete("compute", f"/servers/{server}")


async def test_holders_are_named_without_the_services_behind_them(simulated, stack):
    neutron = Neutron(simulated)
    await stack.apply(template(NETWORK))
    port = neutron.make("ports", network_id=stack.id("net"))
    server = start_server(simulated, port)
    vip = neutron.make("ports", network_id=stack.id("net"), device_owner="Octavia", device_id="lb-7")
    simulated.faults.stop(Api.COMPUTE)
    simulated.faults.stop(Api.LOAD_BALANCER)

    stack.start_delete()
    blockers = await held(stack, ("subnet", "port", port), ("subnet", "port", vip))
    assert {holder.behind.id for holder in blockers["subnet"].held_by} == {server, "7"}
    Neutron(simulated).change("ports", port, device_id="", device_owner="")
    neutron.remove("ports", port)
    neutron.remove("ports", vip)
    await stack.done()


async def test_a_conflict_that_nothing_explains_is_not_stuck(simulated, stack):
    await stack.apply(template(NETWORK))
    with simulated.faults.on(
        FaultEffect.ERROR_BEFORE, Api.NETWORK, "DELETE", "/subnets/*", times=None, status=409
    ):
        stack.start_delete()
        blocker = await stack.blocked()
    assert (blocker.path, blocker.reason, blocker.stuck) == ("subnet", "InUse", False)
    await stack.done()


async def test_a_floating_ip_that_policy_protects_can_be_abandoned(simulated, stack):
    await stack.apply(template("address: {type: FloatingIP, with: {floating_network: public}}"))
    address = stack.id("address")
    simulated.faults.forbid(Api.NETWORK, "DELETE", "/floatingips/*")
    stack.start_delete()
    assert (await stack.stuck()).reason == "Forbidden"
    await stack.delete(abandon=frozenset({f"address@{address}"}))
    assert Neutron(simulated).get("floatingips", address)["description"] == ""


def test_a_subnet_pool_whose_holder_goes_as_its_delete_is_refused_is_not_stuck(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"pool": resource("OS::Neutron::SubnetPool", {"prefixes": ["10.64.0.0/16"]})}))
        net = call(cloud, Api.NETWORK, "POST", "/networks", {"network": {}})["network"]["id"]
        subnet = {"network_id": net, "subnetpool_id": stack.id("pool"), "ip_version": 4, "prefixlen": 24}
        assert call(cloud, Api.NETWORK, "POST", "/subnets", {"subnet": subnet})
        refusal = cloud.faults.on(FaultEffect.HOLD_REPLY, Api.NETWORK, "DELETE", "/subnetpools/*")
        stack.start_delete()
        await strikes(refusal)
        call(cloud, Api.NETWORK, "DELETE", f"/networks/{net}")
        refusal.release()
        await stack.done()
