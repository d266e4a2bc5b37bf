import urllib.error
import urllib.request

import pytest

from tests.support.operator import condition
from tests.support.signals import free_port
from tests.support.stacks import attr, ref, resource
from tests.support.waiting import eventually

WORD = resource("OS::Heat::RandomString")
READER = resource("OS::Heat::Value", {"value": {"get_param": "word"}})


def publishing(name):
    return {"template": {"resources": {name: WORD}, "outputs": {"word": {"value": attr(name, "value")}}}}


def reading(stack, **resources):
    template = {"parameters": {"word": {"type": "string"}}, "resources": {"reader": READER, **resources}}
    output = {"name": "word", "stackOutputRef": {"name": stack, "output": "word"}}
    return {"template": template, "parametersFrom": [output]}


def entry(**stack):
    return [{"from": "net", "to": "net", **stack}]


def with_network(spec):
    spec["template"]["resources"]["net"] = resource("OS::Neutron::Net")
    return spec


def test_the_giver_may_depend_on_a_receiver_that_does_not_exist_yet(tenant, hearth):
    before = publishing("word")
    shop = tenant.stack("shop", outputsSecretName="before", **before)
    shop.ready()
    word = tenant.secret_texts("before")["word"]

    shop.edit(moves=[{"from": "word", "toStack": "base", "to": "secret"}], **reading("base"))
    shop.until(lambda status: "MovePending" in [each["reason"] for each in status.get("blockers", ())])
    moves = [{"fromStack": "shop", "from": "word", "to": "secret"}]
    base = tenant.stack("base", moves=moves, outputsSecretName="after", **publishing("secret"))
    base.ready()
    shop.ready()
    assert tenant.secret_texts("after")["word"] == word
    eventually(lambda: "Handed to Stack base" in hearth.ok("events", "shop").out)
    assert "DELETE" not in hearth.ok("events", "shop").out


def test_a_new_receiver_may_depend_on_an_output_that_the_giver_has_yet_to_publish(tenant, openstack):
    shop = tenant.stack("shop", {"resources": {"net": resource("OS::Neutron::Net")}})
    shop.ready()
    networks = [each["id"] for each in openstack.inventory()["networks"]]

    app = tenant.stack("app", moves=entry(fromStack="shop"), **with_network(reading("shop")))
    app.until(lambda status: "MovePending" in [each["reason"] for each in status.get("blockers", ())])
    shop.edit(moves=entry(toStack="app"), **publishing("word"))
    app.ready()
    assert [each["id"] for each in openstack.inventory()["networks"]] == networks
    app.delete().gone()
    assert len(openstack.inventory()["networks"]) == len(networks) - 1


@pytest.mark.slow
def test_a_signal_url_outlasts_the_stack_that_it_names(tenant, operator):
    address = f"127.0.0.1:{free_port()}"
    operator.restart(f"--signal-listen={address}", f"--signal-url=http://{address}")
    group = {"resource": {"type": "OS::Heat::None"}, "min_size": 1, "max_size": 5}
    policy = {"auto_scaling_group_id": ref("g"), "adjustment_type": "change_in_capacity"}
    resources = {
        "g": resource("OS::Heat::AutoScalingGroup", group),
        "p": resource("OS::Heat::ScalingPolicy", policy | {"scaling_adjustment": 1}),
    }
    template = {"resources": resources, "outputs": {"url": {"value": attr("p", "signal_url")}}}
    shop = tenant.stack("shop", template, outputsSecretName="url")
    shop.ready()
    url = tenant.secret_texts("url")["url"]
    post = urllib.request.build_opener(urllib.request.ProxyHandler({})).open

    base = tenant.stack("base", template, moves=[{"fromStack": "shop", "from": n, "to": n} for n in "gp"])
    assert not condition(base.waiting("MovePending"), "Stalled")
    shop.edit(template={"resources": {}}, moves=[{"toStack": "base", "from": n, "to": n} for n in "gp"])
    base.ready()
    shop.delete().gone()
    post(url, b"{}").close()
    base.until(lambda status: status["resources"] == {"total": 4, "ready": 4, "remaining": 0})
    with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
        post(url + "x", b"{}")
    refusal.value.close()
