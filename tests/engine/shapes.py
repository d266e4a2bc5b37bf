"""Templates of about `n` resources, in shapes whose cost could grow faster than `n`. Each gives its files."""

from tests.engine.templates import child, group, net, port, server, subnet, volume
from tests.support.stacks import attr, hot, ref, resource

SHAPES = {}
NOTHING = resource("OS::Heat::None")


def shape(function):
    SHAPES[function.__name__] = function
    return function


def main(resources, outputs=None, **files):
    return {"": hot(resources, outputs), **{f"{name}.yaml": text for name, text in files.items()}}


def value(data, **keys):
    return resource("OS::Heat::Value", {"value": data}, **keys)


def param(name):
    return {"get_param": name}


def many(prefix, count, make):
    return {f"{prefix}{index}": make(index) for index in range(count)}


def cidr(index):
    return f"10.{index // 256}.{index % 256}.0/24"


def subnets(count):
    return many("subnet", count, lambda index: subnet(cidr=cidr(index)))


def router():
    return resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}})


def interface(router_name, subnet_name):
    return resource("OS::Neutron::RouterInterface", {"router": ref(router_name), "subnet": ref(subnet_name)})


def address(port_name):
    return resource("OS::Neutron::FloatingIP", {"floating_network": "public", "port_id": ref(port_name)})


@shape
def flat(n):
    return main(many("disk", n, lambda _: volume()))


@shape
def chain(n):
    return main({"v0": value("x")} | {f"v{i + 1}": value(attr(f"v{i}", "value")) for i in range(n - 1)})


@shape
def chain_written_backwards(n):
    return main(many("r", n - 1, lambda i: NOTHING | {"depends_on": f"r{i + 1}"}) | {f"r{n - 1}": NOTHING})


@shape
def chain_that_gathers_networks(n):
    links = many("v", n // 2, lambda i: value(ref(f"net{i}"), depends_on=[f"v{i - 1}"] if i else []))
    return main(many("net", n // 2, lambda _: net()) | links)


@shape
def resource_chain(n):
    return main({"c": resource("OS::Heat::ResourceChain", {"resources": ["OS::Heat::None"] * (n - 1)})})


@shape
def star(n):
    return main({"net": net(), "subnet": subnet()} | many("port", n - 2, lambda _: port()))


@shape
def hourglass(n):
    nets = many("net", n // 2, lambda _: net())
    readers = many("disk", n // 2 - 1, lambda _: volume() | {"depends_on": "all"})
    return main(nets | {"all": value(list(map(ref, nets)))} | readers)


@shape
def group_after_group(n):
    return main({"a": group(n // 2 - 1, net()), "b": group(n // 2 - 1, volume(), depends_on="a")})


@shape
def group_after_many(n):
    nets = many("net", n // 2, lambda _: net())
    return main(nets | {"disks": group(n // 2 - 1, volume(), depends_on=list(nets))})


@shape
def members_pick_from_a_group(n):
    readers = many("v", n // 2 - 1, lambda i: value(attr("nets", "refs", i)))
    return main({"nets": group(n // 2 - 1, net())} | readers)


def readers_of_nested(n, attribute):
    member = resource("OS::Heat::TestResource", {"value": "%index%"})
    inner = hot({"g": group(n // 2 - 1, member)}, {"all": attr("g", attribute)})
    readers = many("reader", n // 2 - 1, lambda i: value(attr("inner", "all", i)))
    return main({"inner": resource("inner.yaml")} | readers, inner=inner)


@shape
def readers_of_nested_references(n):
    return readers_of_nested(n, "refs")


@shape
def readers_of_nested_attributes(n):
    return readers_of_nested(n, "output")


@shape
def large_values(n):
    text = {"str_replace": {"template": "@" * 100, "params": {"@": param("p")}}}
    member = resource("one.yaml", {"p": "%index%" + "x" * 400})
    return main({"g": group(n // 2 - 1, member)}, one=child({"v": value(text)}, "p"))


@shape
def members_read_a_whole_group(n):
    return main({"nets": group(n // 2 - 1, net()), "readers": group(n // 2 - 1, value(attr("nets", "refs")))})


@shape
def groups_of_groups(n):
    return main({"g": group(n // 112, group(10, group(10, volume())))})


@shape
def deep_nesting(n):
    files = {f"level{i}": hot({"n" * 200: resource(f"level{i + 1}.yaml")}) for i in range(8)}
    return main({"n" * 200: resource("level0.yaml")}, **files, level8=hot({"g": group(n - 10, volume())}))


@shape
def ports_and_subnets(n):
    ranges = subnet(cidr="fd00:%index%::/64", ip_version=6)
    return main({"net": net(), "subnets": group(n // 2 - 2, ranges), "ports": group(n // 2 - 2, port())})


@shape
def ports_and_subnets_with_a_cycle(n):
    late = subnet(cidr="192.168.0.0/24") | {"depends_on": "ports"}
    return main({"net": net(), **subnets(n // 2 - 2), "ports": group(n // 2 - 2, port()), "late": late})


@shape
def ports_and_subnets_in_turns(n):
    resources = {"net": net()}
    for i in range(n // 2 - 1):
        resources[f"subnet{i}"] = subnet(cidr=cidr(i)) | {"depends_on": [f"port{i - 1}"] if i else []}
        resources[f"port{i}"] = port() | {"depends_on": f"subnet{i}"}
    return main(resources)


@shape
def routed_addresses(n):
    count = (n - 2) // 4
    return main(
        {"net": net(), "router": router(), **subnets(count)}
        | many("interface", count, lambda i: interface("router", f"subnet{i}"))
        | many("port", count, lambda _: port())
        | many("address", count, lambda i: address(f"port{i}"))
    )


@shape
def routed_sites(n):
    site = {"net": net(), "subnet": subnet(), "router": router(), "link": interface("router", "subnet")}
    site |= {"port": port(), "address": address("port")}
    return main({"sites": group((n - 1) // 7, resource("site.yaml"))}, site=hot(site))


@shape
def routes(n):
    count = (n - 2) // 3
    route = {"router_id": ref("router"), "nexthop": "10.0.0.9"}
    return main(
        {"net": net(), "router": router(), **subnets(count)}
        | many("interface", count, lambda i: interface("router", f"subnet{i}"))
        | many(
            "route", count, lambda i: resource("OS::Neutron::ExtraRoute", route | {"destination": cidr(i)})
        )
    )


@shape
def servers_with_ports(n):
    own = resource("OS::Neutron::Port", {"network": param("net")})
    node = child({"port": own, "server": server(networks=[{"port": ref("port")}])}, "net")
    nodes = group((n - 3) // 3, resource("node.yaml", {"net": ref("net")}))
    return main({"net": net(), "subnet": subnet(), "nodes": nodes}, {"all": attr("nodes", "refs")}, node=node)


@shape
def servers_on_any_network(n):
    return main({"net": net(), **subnets(n // 2 - 1), "servers": group(n // 2 - 1, server(networks=[]))})


@shape
def servers_with_user_data(n):
    return main({"servers": group(n - 1, server(user_data="echo %index%\n" + "x" * 6000))})


@shape
def l7_policies(n):
    policy = {"listener": ref("listener"), "action": "REJECT"}
    listener = {"loadbalancer": ref("balancer"), "protocol": "HTTP", "protocol_port": 80}
    return main(
        {"net": net(), "subnet": subnet(), "listener": resource("OS::Octavia::Listener", listener)}
        | {"balancer": resource("OS::Octavia::LoadBalancer", {"vip_subnet": ref("subnet")})}
        | many("policy", n - 4, lambda i: resource("OS::Octavia::L7Policy", policy | {"position": i + 1}))
    )


@shape
def named_networks(n):
    ports = many("port", n // 2, lambda i: resource("OS::Neutron::Port", {"network": f"own{i}"}))
    return main(many("net", n // 2, lambda i: net(name=f"own{i}")) | ports)


@shape
def paced_group(n):
    return main({"g": group(n - 1, volume(), update_policy={"batch_create": {"max_batch_size": 1}})})


@shape
def many_outputs(n):
    return main(many("v", n, value), many("o", n, lambda i: attr(f"v{i}", "value")))
