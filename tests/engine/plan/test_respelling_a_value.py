import pytest

from hearth.cloud.services.neutron import NETWORKS
from hearth.cloud.wire import Api
from hearth.resources import catalog
from hearth.resources.api import RestType, list_of, mapping, string
from hearth.resources.core.spelling import any_case, empty_is_unset, same, trimmed, unordered
from hearth.template.data.values import UNKNOWN
from tests.engine.templates import net, port, server, subnet
from tests.simulation.site import call
from tests.support.stacks import hot, ref, resource

MAC, CIDR, ADDRESS = (string(format=name) for name in ("mac_addr", "net_cidr", "ip_addr"))
ROUTES = list_of(
    items=mapping(fields={"to": CIDR, "note": string(spelling=empty_is_unset)}), spelling=unordered
)


@pytest.mark.parametrize(
    ("declared", "one", "other", "expected"),
    [
        (MAC, "fa:16:3e:00:0a:0b", "FA-16-3E-0-A-B", True),
        (MAC, "fa:16:3e:00:0a:0b", "fa16.3e00.a0b", True),
        (MAC, "fa:16:3e:00:0a:0b", "FA163E000A0B", True),
        (MAC, "fa:16:3e:00:0a:0b", "fa:16:3e:00:a0:b0", False),
        (ADDRESS, "fd00:1::a", "FD00:0001:0::000A", True),
        (CIDR, "10.71.1.0/20", "10.71.0.0/20", True),
        (CIDR, "10.71.0.0/20", "10.71.0.0/21", False),
        (string(format="ip_or_cidr"), "FD00::5/64", "fd00:0::5/64", True),
        (string(format="ip_or_cidr"), "10.0.0.5/24", "10.0.0.6/24", False),
        (string(spelling=trimmed), " a\n", "a", True),
        (string(spelling=trimmed), "a", None, False),
        (string(spelling=any_case), "TCP", "tcp", True),
        (string(), "TCP", "tcp", False),
        (list_of(spelling=empty_is_unset), [], None, True),
        (list_of(items=ADDRESS), ["::1", "::2"], ["::2", "::1"], False),
        (
            ROUTES,
            [{"to": "::1/64"}, {"to": "10.0.0.0/8"}],
            [{"to": "10.0.0.1/8", "note": ""}, {"to": "::/64"}],
            True,
        ),
        (ROUTES, [{"to": UNKNOWN}], [{"to": UNKNOWN}], False),
    ],
)
def test_which_values_mean_the_same(declared, one, other, expected):
    assert same(declared, one, other) is expected


def test_another_spelling_is_no_change_even_beside_a_real_one(scene):
    def template(cidr, mac, address, *more, name="first"):
        networks = [{"network": ref("net"), "fixed_ip": address}, *more]
        return hot(
            {
                "net": net(),
                "subnet": subnet(cidr=cidr, ip_version=6, name=name),
                "port": port(mac_address=mac, fixed_ips=[{"ip_address": "fd00:1::b"}]),
                "server": server(networks=networks),
            }
        )

    @scene
    async def _(cloud, stack):
        await stack.apply(template("fd00:1::7/64", "FA-16-3E-00-00-0A", "FD00:1::000A"))
        ids, start = stack.ids(), len(stack.writes)
        respelt = "FD00:0001::/64", "fa:16:3e:00:00:0a", "fd00:1:0::a"
        assert (await stack.plan(template(*respelt))).changes == []
        await stack.apply(template(*respelt))
        assert stack.writes[start:] == []

        await stack.apply(template(*respelt, {"network": "private"}, name="second"))
        assert ids.items() < stack.ids().items()
        assert not [each for each in stack.writes[start:] if each.method == "DELETE"]


class Trimmed(RestType):
    name, summary, collection = "My::Trimmed", "A network whose name is fixed.", NETWORKS
    properties = {"name": string(spelling=trimmed)}


@pytest.fixture
def _added(monkeypatch):
    monkeypatch.setitem(catalog.added().types, Trimmed.name, Trimmed())


@pytest.mark.usefixtures("_added")
def test_an_object_in_another_spelling_is_adopted_as_it_is(scene):
    @scene
    async def _(cloud, stack):
        made = call(cloud, Api.NETWORK, "POST", "/networks", {"network": {"name": "mine"}})["network"]["id"]
        await stack.apply(hot({"it": resource("My::Trimmed", {"name": " mine\n"})}), adopt={"it": made})
        assert (stack.id("it"), await stack.drift()) == (made, [])


def test_a_spelling_that_the_cloud_refuses_can_be_corrected(scene, monkeypatch):
    monkeypatch.setitem(Trimmed.properties, "name", string(update=True, spelling=trimmed))
    monkeypatch.setitem(catalog.added().types, Trimmed.name, Trimmed())

    @scene
    async def _(cloud, stack):
        await stack.apply(hot({"it": resource("My::Trimmed", {"name": "first"})}))
        stack.start(hot({"it": resource("My::Trimmed", {"name": "second" + " " * 255})}))
        assert (await stack.stuck()).reason == "Rejected"
        await stack.apply(hot({"it": resource("My::Trimmed", {"name": "second"})}))
        assert "second" in [each["name"] for each in cloud.inventory()["networks"]]
