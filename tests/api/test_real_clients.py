import json

import pytest

from tests.api.templates import NETWORK, port_in, step
from tests.support.api import in_the_catalog
from tests.support.clients import Clients
from tests.support.stacks import attr, hot, resource
from tests.support.waiting import eventually


@pytest.fixture
def clients(lab, frontend, heat, tmp_path):
    with in_the_catalog(lab, frontend.url) as interface:
        made = Clients(tmp_path, lab, interface)
        made.write("net.yaml", NETWORK)
        yield made


def names(lab):
    return {each["name"] for each in lab.owned("networks")} - {"private"}


def test_the_openstack_command(lab, heat, clients):
    def stack(*arguments, **options):
        return clients.openstack("stack", *arguments, **options)

    child = resource("net.yaml", {"label": {"get_param": "name"}})
    parameters = {"name": {"type": "string"}}
    clients.write("top.yaml", hot({"child": child}, {"net": attr("child", "net")}, parameters=parameters))
    assert "CREATE_COMPLETE" in stack("create", "web", "-t", "top.yaml", "--parameter", "name=one", "--wait")
    assert [each["stack_name"] for each in heat.get("/stacks")["stacks"]] == ["web"]
    assert "UPDATE_COMPLETE" in stack("update", "web", "--existing", "--parameter", "name=two", "--wait")
    assert names(lab) == {"two"}

    network = json.loads(stack("output", "show", "web", "net", "-f", "json"))["output_value"]
    port = port_in(lab, network)
    assert "DELETE_FAILED" in stack("delete", "web", "--yes", "--wait", code=1)
    failures = stack("failures", "list", "web", "--long")
    assert "web.child.net:" in failures and port.removeprefix("/ports/") in failures
    stack("delete", "web", "--yes", "--wait", code=1)
    lab.delete("network", port)
    eventually(lambda: names(lab) == set(), 120)

    clients.write("bad.yaml", hot({"bad": step(fail=True)}))
    assert "CREATE_FAILED" in stack("create", "bad", "-t", "bad.yaml", "--wait", code=1)
    stack("delete", "bad", "--yes", "--wait")
    assert stack("list", "-f", "json").strip() == "[]"


def test_ansible(lab, heat, clients):
    made = clients.ansible(name="web", template="net.yaml", parameters={"label": "one"}, tags="a,b")
    assert (made["stack"]["status"], names(lab)) == ("CREATE_COMPLETE", {"one"})
    assert [each["id"] for each in heat.get("/stacks")["stacks"]] == [made["stack"]["id"]]
    again = clients.ansible(name="web", template="net.yaml", parameters={"label": "two"})
    assert (again["stack"]["status"], names(lab)) == ("UPDATE_COMPLETE", {"two"})
    assert clients.ansible(name="web", state="absent")["changed"]
    assert names(lab) == set()


def test_opentofu(lab, heat, clients):
    def configure(name):
        stack = {
            "name": "web",
            "template_opts": {"Bin": NETWORK},
            "environment_opts": {"Bin": "\n"},
            "parameters": {"label": name, "size": "5", "password": "******"},
        }
        clients.configure_tofu(heat.base, resource={"openstack_orchestration_stack_v1": {"web": stack}})

    for name, state in (("one", "CREATE_COMPLETE"), ("two", "UPDATE_COMPLETE")):
        configure(name)
        clients.tofu("apply", "-auto-approve")
        (listed,) = heat.get("/stacks")["stacks"]
        heat.wait(f"web/{listed['id']}", state)  # this provider waits for no update, with Heat either
        assert names(lab) == {name}
    assert "No changes" in clients.tofu("plan", "-detailed-exitcode")
    clients.tofu("destroy", "-auto-approve")
    assert names(lab) == set()
