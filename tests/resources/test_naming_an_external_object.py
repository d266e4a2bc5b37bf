"""With `external_id` a resource has no properties. Every type copes, or says that it cannot."""

from hearth.resources.catalog import built_in_types
from tests.resources.neutron.scenario import template
from tests.support.scenery import neighbour
from tests.support.stacks import attr, hot, ref, resource

NOBODYS = "0c05d78a-1820-4c1b-85be-dc9ef03d0000"
NEED_NO_OBJECT = {f"OS::Heat::{name}" for name in ("AccessPolicy", "Delay", "None", "TestResource", "Value")}
NEED_NO_OBJECT |= {"AWS::EC2::InternetGateway", "AWS::IAM::User"}


def test_an_id_that_names_nothing_is_explained_by_every_type(scene):
    @scene
    async def _(cloud, stack):
        with cloud.state() as world:
            world.users["demo"].admin = True
        unexplained = {}
        for name in sorted(built_in_types().keys() - NEED_NO_OBJECT):
            stack = neighbour(stack, signal_url="http://127.0.0.1/signals")
            stack.start(hot({"it": resource(name, external_id=NOBODYS)}, {"all": attr("it")}))
            report = await stack.until(lambda report: (report.blockers or report.complete) and report)
            said = " ".join(blocker.message for blocker in report.blockers)
            if not any(each in said for each in ("external_id cannot name", "There is no", "only together")):
                unexplained[name] = said
            await stack.close()
        assert unexplained == {}


async def test_a_route_that_was_the_stacks_own_can_still_be_handed_out(simulated, stack):
    route = {"router_id": ref("router"), "destination": "10.8.0.0/16", "nexthop": "10.0.0.8"}
    around = {
        "router": resource("OS::Neutron::Router"),
        "way": resource(
            "OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": "private-subnet"}
        ),
    }
    await stack.apply(hot(around | {"route": resource("OS::Neutron::ExtraRoute", route)}))
    handed_out = resource("OS::Neutron::ExtraRoute", external_id=stack.id("route"))
    await stack.apply(hot(around | {"route": handed_out}, {"to": attr("route", "show", "destination")}))
    assert stack.outputs == {"to": "10.8.0.0/16"}


OBJECTS = """
net: {type: Net}
subnet: {type: Subnet, with: {network: "@net", cidr: 10.1.0.0/24}}
port: {type: Port, with: {network: "@net"}}
router: {type: Router, with: {external_gateway_info: {network: public}}}
way: {type: RouterInterface, with: {router: "@router", subnet: "@subnet"}}
address: {type: FloatingIP, with: {floating_network: public}}
old_address: {type: "OS::Nova::FloatingIP"}
group: {type: SecurityGroup}
rule: {type: SecurityGroupRule, with: {security_group: "@group"}}
trunk: {type: Trunk, with: {port: "@port"}}
qos: {type: QoSPolicy}
scope: {type: AddressScope}
pool: {type: SubnetPool, with: {prefixes: [10.64.0.0/16]}}
grant:
  type: RBACPolicy
  with: {object_type: qos_policy, object_id: "@qos", action: access_as_shared, target_tenant: "*"}
server: {type: "OS::Nova::Server", with: {image: cirros, flavor: m1.tiny, networks: [{network: "@net"}]}}
key: {type: "OS::Nova::KeyPair", with: {name: key}}
apart: {type: "OS::Nova::ServerGroup"}
flavor: {type: "OS::Nova::Flavor", with: {ram: 64, vcpus: 1}}
volume: {type: "OS::Cinder::Volume", with: {size: 1}}
kind: {type: "OS::Cinder::VolumeType", with: {name: kind}}
balancer: {type: "OS::Octavia::LoadBalancer", with: {vip_subnet: "@subnet"}}
listener: {type: "OS::Octavia::Listener", with: {loadbalancer: "@balancer", protocol: TCP, protocol_port: 1}}
"""


async def test_another_stacks_objects_are_read_and_never_changed(simulated, stacks):
    owner, reader, made = stacks.new(admin=True), stacks.new(admin=True), template(OBJECTS)
    await owner.apply(made)
    named = {
        name: resource(each["type"], external_id=owner.id(name)) for name, each in made["resources"].items()
    }
    outputs = {name: attr(name, "show", "id") for name in named} | {
        f"all_{name}": attr(name) for name in named
    }
    await reader.apply(hot(named, outputs))
    assert {name: reader.outputs[name] for name in named} == {name: owner.id(name) for name in named}
    assert await reader.drift() == []
    await reader.delete()
    assert {call.path.rpartition("/")[2] for call in reader.writes} <= {"remote-consoles"}
