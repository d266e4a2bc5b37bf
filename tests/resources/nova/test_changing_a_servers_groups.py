from tests.simulation.site import rows
from tests.support.compute import server
from tests.support.stacks import hot, ref, resource


def guarded(group, networks):
    groups = {group: resource("OS::Neutron::SecurityGroup")} if group else {}
    return hot(groups | {"vm": server(networks=networks, security_groups=[ref(each) for each in groups])})


def groups_of(cloud, server_id):
    now = rows(cloud)
    [port] = [row for (table, _), row in now.items() if table == "ports" and row["device_id"] == server_id]
    return [now["security_groups", each]["name"].split("-")[-2:][0] for each in port["security_groups"]]


def test_new_groups_go_to_the_ports_and_the_server_stays(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(guarded("web", [{"network": "private"}]))
        first = stack.id("vm")
        for group, expected in (("db", "db"), (None, "default"), ("web", "web")):
            await stack.apply(guarded(group, [{"network": "private"}]))
            assert (stack.id("vm"), groups_of(cloud, first)) == (first, [expected])


def test_a_server_whose_port_nova_chose_is_replaced(scene):
    @scene
    async def _(cloud, stack):
        await stack.apply(guarded("web", None))
        first = stack.id("vm")
        await stack.apply(guarded("db", None))
        assert stack.id("vm") != first
        assert groups_of(cloud, stack.id("vm")) == ["db"]
