import pytest

from tests.support.compute import holders, server, volume
from tests.support.stacks import hot, ref, resource


def private(openstack):
    return openstack.get("network", "/networks", {"name": "private"})["networks"][0]["id"]


def plug(hand, server_id, port_id):
    hand.call("server", "POST", f"{server_id}/os-interface", {"interfaceAttachment": {"port_id": port_id}})


async def test_a_floating_ip_that_has_moved_to_a_free_port_stays_there(simulated, hand, stack):
    public = simulated.get("network", "/networks", {"name": "public"})["networks"][0]["id"]
    address = hand.make("floatingip", floating_network_id=public)
    theirs = hand.make("port", network_id=private(simulated))
    way_out = {
        "router": resource("OS::Neutron::Router", {"external_gateway_info": {"network": "public"}}),
        "way": resource(
            "OS::Neutron::RouterInterface", {"router": ref("router"), "subnet": "private-subnet"}
        ),
    }
    await stack.apply(
        hot(way_out | {"server": server(networks=[{"network": "private", "floating_ip": address}])})
    )
    hand.change("floatingip", address, port_id=theirs)
    await stack.apply(hot(way_out))
    left = hand.get("floatingip", address)["port_id"]
    hand.change("floatingip", address, port_id=None)
    assert left == theirs


async def test_a_port_that_someone_plugged_in_is_not_taken_for_novas_choice(openstack, hand, stack):
    theirs = hand.make("port", network_id=private(openstack), security_groups=[])

    async def others_after(networks):
        made = server(networks=networks, security_groups=["default"])
        await stack.apply(hot({"server": made}))
        return {each["id"] for each in hand.ports(stack.id("server"))} - {theirs}

    seen = await others_after(None)
    plug(hand, stack.id("server"), theirs)
    assert await others_after([{"allocate_network": "auto"}]) == seen
    for networks in ([{"network": "private"}], None, [{"network": "private"}]):
        (new,) = await others_after(networks)
        assert new not in seen
        seen.add(new)
        found = hand.get("port", theirs)
        assert (found["device_id"], found["security_groups"]) == (stack.id("server"), [])


@pytest.mark.parametrize("answer", ["name it", "unplug it"])
async def test_an_adopted_server_asks_which_port_nova_made(openstack, hand, stack, answer):
    theirs = hand.make("port", network_id=private(openstack))
    adopted = hand.server(networks="auto")
    (novas,) = (each["id"] for each in hand.ports(adopted))
    plug(hand, adopted, theirs)
    await stack.apply(hot({"server": server(networks=None)}), adopt={"server": adopted})
    stack.start(hot({"server": server(networks=[{"network": "private"}])}))
    message = (await stack.stuck()).message
    assert (novas in message, theirs in message) == (True, True)
    assert {each["id"] for each in hand.ports(adopted)} == {novas, theirs}

    if answer == "name it":
        await stack.apply(hot({"server": server(networks=[{"port": novas}])}))
        assert {each["id"] for each in hand.ports(adopted)} == {novas, theirs}
    else:
        hand.call("server", "DELETE", f"{adopted}/os-interface/{novas}")
        await stack.done()
        bound = {each["id"] for each in hand.ports(adopted)}
        assert (len(bound), theirs in bound, novas in bound) == (2, True, False)


async def test_a_volume_is_not_taken_off_a_server_that_the_stack_only_reads(openstack, hand, stack):
    foreign = hand.server()
    theirs = {"server": resource("OS::Nova::Server", external_id=foreign)}
    await stack.apply(hot(theirs | {"volume": volume()}))
    volume_id = stack.id("volume")
    hand.attach(foreign, volume_id)
    stack.start(hot(theirs | {"volume": volume(read_only=True)}))
    report = await stack.until(lambda report: (report.blockers or report.complete) and report)
    hand.detach(foreign, volume_id)
    assert [call.path for call in stack.writes if foreign in call.path] == []
    assert [kind for kind, _ in holders(report.blockers[0])] == ["volume attachment"]
    await stack.done()
