import base64
import json
import re

import pytest

from hearth.template.secrets.masking import Masker
from tests.cli.stacks import flattened
from tests.support.commands import paste
from tests.support.operator import hot
from tests.support.waiting import eventually
from tests.template.secrets import views
from tests.template.secrets.cases import NET, SECRET, only

MARK, NEXT = "kq7zvmarkedxw3", "pj4yrotatedhb9"
PIECE = {"str_split": [",", SECRET, 1]}


def declaring(template, kind="string"):
    return template | {"parameters": {"secret": {"type": kind}}}


def inline(resources):
    text = {"str_replace": {"template": hot({"resources": resources}), "params": {"@": PIECE}}}
    return declaring(only("OS::Heat::Stack", {"template": text}))


def test_a_piece_is_masked_as_an_id_a_type_an_attribute_and_a_key(tenant, openstack, hearth, operator):
    reading = only(NET) | {"outputs": {"out": {"value": {"get_attr": ["it", PIECE]}}}}
    cases = {
        "id": (only(NET, external_id=PIECE), "with the id ******"),
        "group": (only("OS::Heat::ResourceGroup", {"resource_def": {"type": PIECE}}), "type ******"),
        "chain": (only("OS::Heat::ResourceChain", {"resources": [PIECE]}), "type ******"),
        "attribute": (reading, "has no attribute ******"),
    }
    stacks = [views.start(tenant, name, declaring(case[0]), f"a,{MARK}") for name, case in cases.items()]
    keyed = declaring(only(NET, {"value_specs": SECRET}), "json")
    stacks.append(views.start(tenant, "key", keyed, json.dumps({MARK: 1})))
    for stack, expected in zip(stacks, [*(case[1] for case in cases.values()), "'******'"], strict=True):
        views.at_rest(stack)
        said = views.of_stack(stack, hearth)
        assert expected in said and MARK not in said
    assert MARK not in views.of_operator(tenant, operator)


def test_a_plan_hides_the_old_and_new_secret_of_an_inline_template(tenant, openstack, hearth, tmp_path):
    template = inline({"net": {"type": NET, "properties": {"name": "net-@", "tags": ["readable"]}}})
    stack = views.start(tenant, "web", template, f"a,{MARK}")
    stack.ready(timeout=120)
    eventually(lambda: "creating" not in hearth.ok("tree", "web").out)
    for flags in ([], ["-o", "json"]):
        said = views.of_plan(stack, hearth, tmp_path, f"a,{NEXT}", *flags)
        assert "it/net" in said and "******" in said and MARK not in said and NEXT not in said

    stack.edit(suspend=True, template=json.loads(json.dumps(template).replace("readable", "legible")))
    assert 'tags: ["readable"] -> ["legible"]' in views.of_plan(stack, hearth, tmp_path, f"a,{MARK}")
    stack.delete().gone(timeout=120)


@pytest.mark.slow
def test_a_secret_name_stays_masked_after_a_restart_and_can_be_steered(
    tenant, openstack, hearth, operator, cluster
):
    stack = views.start(tenant, "web", inline({"net-@": {"type": NET}}), f"a,{MARK}")
    stack.ready(timeout=120)

    def network():
        item = flattened(hearth.ok("tree", "web", "-o", "json").json)["it/******"]
        return item["state"] == "ready" and item["id"]

    first = eventually(network)
    assert MARK not in hearth.ok("replace", "web", f"it/net-{MARK}").out
    second = eventually(lambda: network() not in (first, False) and network(), 120)
    stack.ready(timeout=120)
    port = openstack.post("network", "/ports", {"port": {"network_id": second, "name": f"net-{MARK}"}})
    operator.stop()
    tenant.put_secret("web", {"value": f"a,{NEXT}"})
    stack.delete()
    operator.start()
    assert stack.stalled("InUse", timeout=120)["blockers"][0]["path"] == "it/******"

    said = views.of_stack(stack, hearth)
    said += paste(cluster, hearth.advice("web")[-1])
    stack.gone(timeout=120)
    assert second in said and MARK not in said + views.of_operator(tenant, operator)
    openstack.delete("network", f"/ports/{port['port']['id']}")
    openstack.delete("network", f"/networks/{second}")


def test_a_piece_of_a_generated_password_is_masked_too(tenant, hearth, operator):
    letters = {"length": 14, "character_sequences": [{"sequence": "XZ"}]}
    piece = {"str_split": ["-", {"list_join": ["-", [{"get_attr": ["it", "value"]}, "tail"]]}, 0]}
    lower = {"str_replace": {"template": piece, "params": {"X": "q", "Z": "j"}}}
    chain = {"type": "OS::Heat::ResourceChain", "properties": {"resources": [lower]}}
    stack = tenant.stack(
        "web", {"resources": only("OS::Heat::RandomString", letters)["resources"] | {"chain": chain}}
    )
    stack.stalled("InvalidTemplate")
    said = views.of_stack(stack, hearth) + views.of_operator(tenant, operator)
    assert "Unknown resource type ******" in said and not re.search("[qj]{14}|[XZ]{14}", said)


def test_a_name_that_only_resembles_a_hidden_value_stays_readable(tenant, hearth):
    template = {
        "parameters": {"user": {"type": "string", "hidden": True, "default": "wordpress"}},
        "resources": {"wordpress": {"type": NET, "properties": {"name": {"get_param": "user"}}}},
    }
    stack = tenant.stack("web", template)
    stack.ready(timeout=120)
    eventually(lambda: "wordpress" in flattened(hearth.ok("tree", "web", "-o", "json").json))
    stack.delete().gone(timeout=120)


@pytest.mark.parametrize(
    "echo",
    [
        lambda secret: secret,
        lambda secret: " ".join(secret.split()),
        lambda secret: json.dumps(secret)[1:-1],
        lambda secret: ascii(secret)[1:-1].upper(),
        lambda secret: secret.replace(" ", "%20"),
        lambda secret: secret[:12],
        lambda secret: base64.b64encode(f"#!/bin/sh\necho {secret}".encode()).decode(),
    ],
    ids=["whole", "on one line", "escaped", "upper case", "in a URL", "cut short", "as user data"],
)
@pytest.mark.parametrize("others", [0, 500])
def test_a_clouds_echo_is_masked_however_it_is_spelt(echo, others):
    masker = Masker()
    masker.learn([f"other-{number}" for number in range(others)])
    masker.learn(secret := f'{MARK}  "é\n{NEXT}')
    masker.learn_starts([MARK, NEXT])
    said = masker(f"Invalid input: '{echo(secret)}' is too long.")
    assert said.startswith("Invalid input: '******") and said.endswith("' is too long.")
    assert MARK[:8] not in said.lower() and NEXT[:8] not in said.lower()
