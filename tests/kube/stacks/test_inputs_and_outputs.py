import base64
import json

import pytest

from hearth.cloud.wire import Api
from tests.kube.templates import ECHO, NETWORK, networks
from tests.support.operator import condition, hot
from tests.support.waiting import eventually

PASSWORD = "correct-horse-battery"


def says(stack, word):
    return stack.until(lambda status: status.get("outputs") == {"word": word})


def output_of(stack, output, *path):
    return [{"name": "word", "stackOutputRef": {"name": stack, "output": output, "path": list(path)}}]


def test_parameters_win_over_references_which_win_over_environments(tenant):
    environments = ["parameters: {word: first}", "parameters: {word: second}"]
    stack = tenant.stack("echo", ECHO, environments=environments)
    says(stack, "second")
    stack.edit(parametersFrom=[{"name": "word", "configMapKeyRef": {"name": "words", "key": "word"}}])
    stack.waiting("SourceNotReady")
    tenant.put_config_map("words", {"wrod": "x"})
    stack.until(lambda status: "Did you mean wrod?" in status["blockers"][0]["message"])
    tenant.put_config_map("words", {"word": "mapped"})
    says(stack, "mapped")
    tenant.put_config_map("words", {"word": "changed"})
    says(stack, "changed")
    stack.edit(parameters={"word": "given"})
    says(stack, "given")


@pytest.mark.slow
def test_a_config_map_is_a_source_and_a_delete_does_not_need_it(tenant, simulated):
    paths = {"main": "app/main.yaml", "child": "lib/net.yaml", "prod": "env/prod.yaml"}
    source = {
        "kind": "ConfigMap",
        "name": "web",
        "path": "app/main.yaml",
        "environmentPaths": ["env/prod.yaml"],
        "items": [{"key": key, "path": path} for key, path in paths.items()],
    }
    stack = tenant.stack("web", source=source)
    assert "ConfigMap web" in stack.waiting("SourceNotReady")["blockers"][0]["message"]

    main = {"resources": {"net": {"type": "My::Net", "properties": {"name": {"get_file": "../name.txt"}}}}}
    texts = {
        "main": hot(main),
        "child": hot(NETWORK),
        "prod": "resource_registry: {My::Net: ../lib/net.yaml}",
    }
    saved_by_notepad = {"name.txt": base64.b64encode("first".encode("utf-16")).decode()}
    tenant.create("configmaps", {"metadata": {"name": "web"}, "data": texts, "binaryData": saved_by_notepad})
    stack.ready()
    network = networks(simulated)["first"]
    not_text = base64.b64encode("Zoë".encode("cp1252")).decode()
    tenant.patch("configmaps", "web", {"binaryData": {"name.txt": not_text}})
    eventually(lambda: "name.txt is neither UTF-8 nor UTF-16 text" in str(stack.status))
    unused = {"name.txt": None, "logo.png": not_text}
    tenant.patch("configmaps", "web", {"binaryData": unused, "data": {"name.txt": "second"}})
    eventually(lambda: networks(simulated) == {"second": network})

    tenant.delete("configmaps", "web")
    stack.waiting("SourceNotReady")
    stack.delete().gone()
    assert networks(simulated) == {}


def test_outputs_flow_to_dependants_whose_deletes_come_first(tenant, simulated):
    lists = {"outputs": {"names": {"value": {"all": [{"get_attr": ["net", "name"]}]}}}}
    top = tenant.stack("top", ECHO, parametersFrom=output_of("base", "names", "all", 0))
    status = top.waiting("DependencyNotReady")
    assert "base does not exist" in status["blockers"][0]["message"] and not condition(status, "Stalled")
    base = tenant.stack("base", NETWORK | lists, stuckAfter="1s")
    says(top, "web")
    base.edit(parameters={"name": "renamed"})
    says(top, "renamed")

    assert "top" in base.delete().stalled("HasDependants")["blockers"][0]["message"]
    assert list(networks(simulated)) == ["renamed"]
    top.annotate(requestedAt="1")
    assert (
        condition(top.until(lambda status: status.get("lastHandledReconcileAt")), "Ready")["status"] == "True"
    )
    top.edit(parametersFrom=None, parameters={"word": "free"})
    base.gone()


@pytest.mark.slow
def test_an_update_waits_for_its_dependency_and_an_unmet_one_holds_no_delete(tenant):
    base = tenant.stack("base", ECHO, parameters={"word": "a"})
    top = tenant.stack("top", ECHO, parameters={"word": "old"}, dependsOn=[{"name": "base"}])
    top.ready()
    base.edit(template="broken")
    base.stalled("InvalidTemplate")
    top.edit(parameters={"word": "new"})
    assert top.waiting("DependencyNotReady")["outputs"] == {"word": "old"}

    waiting = tenant.stack("waiting", ECHO, parametersFrom=output_of("base", "words"))
    base.edit(template=ECHO)
    says(top, "new")
    waiting.until(lambda status: "no output words. Did you mean word?" in status["blockers"][0]["message"])
    base.delete(), top.delete()
    base.gone()


@pytest.mark.slow
def test_a_cycle_is_named_and_never_holds_a_delete(tenant):
    first = tenant.stack("first", ECHO, parameters={"word": "a"})
    second = tenant.stack("second", ECHO, parametersFrom=output_of("first", "word"))
    second.ready()
    first.edit(dependsOn=[{"name": "second"}])
    assert "first -> second -> first" in first.waiting("DependencyNotReady")["blockers"][0]["message"]
    first.delete(), second.delete()
    first.gone()


def test_the_outputs_secret_is_kept_true_and_a_foreign_one_is_left_alone(tenant):
    values = {"text": "a", "a list": [1, None], "huge": "x" * 20_000}
    template = {"outputs": {name: {"value": value} for name, value in values.items()}}
    tenant.put_secret("taken", {"mine": "untouched"})
    stack = tenant.stack("web", template, outputsSecretName="taken")
    assert "did not create it" in stack.stalled("Rejected")["blockers"][0]["message"]

    stack.edit(outputsSecretName="first")
    assert stack.ready()["outputs"] == values | {"huge": "(20002 bytes: use outputsSecretName)"}
    expected = {"text": "a", "a_list": "[1,null]", "huge": values["huge"]}
    assert tenant.secret_texts("first") == expected
    tenant.put_secret("first", {"text": "edited"})
    eventually(lambda: tenant.secret_texts("first") == expected)
    tenant.delete("secrets", "first")
    eventually(lambda: tenant.secret_texts("first") == expected)

    stack.edit(outputsSecretName="second")
    stack.ready()
    assert tenant.get("secrets", "first") is None
    stack.delete().gone()
    assert tenant.get("secrets", "second") is None
    assert tenant.secret_texts("taken") == {"mine": "untouched"}


def test_no_secret_reaches_status_events_or_logs(tenant, simulated, operator):
    tenant.put_secret("db", {"password": PASSWORD})
    from_secret = {"secretKeyRef": {"name": "db", "key": "password"}}
    outputs = {
        "url": {"value": {"list_join": ["", ["db://", {"get_param": "name"}]]}},
        "generated": {"value": {"get_attr": ["key", "private_key"]}},
        "id": {"value": {"get_resource": "net"}},
    }
    key = {"key": {"type": "OS::Nova::KeyPair", "properties": {"name": "key", "save_private_key": True}}}
    template = NETWORK | {"resources": NETWORK["resources"] | key, "outputs": outputs}
    base = tenant.stack(
        "base", template, parametersFrom=[{"name": "name", **from_secret}], outputsSecretName="b"
    )
    top = tenant.stack("top", ECHO, parametersFrom=output_of("base", "url"), outputsSecretName="t")
    number = tenant.stack(
        "number", {"parameters": {"n": {"type": "number"}}}, parametersFrom=[{"name": "n", **from_secret}]
    )
    image = {"type": "OS::Cinder::Volume", "properties": {"size": 1, "image": {"get_param": "word"}}}
    lookup = tenant.stack(
        "lookup", ECHO | {"resources": {"v": image}}, parametersFrom=[{"name": "word", **from_secret}]
    )

    seen = [
        base.ready(),
        says(top, "******"),
        number.stalled("InvalidTemplate"),
        lookup.stalled("ReferenceNotFound"),
    ]
    assert seen[0]["outputs"]["url"] == seen[0]["outputs"]["generated"] == "******"
    assert tenant.secret_texts("t") == {"word": f"db://{PASSWORD}"}
    private_key = tenant.secret_texts("b")["generated"].splitlines()[1]

    network = networks(simulated)[PASSWORD]
    simulated.put(Api.NETWORK, f"/networks/{network}", {"network": {"name": "drifted"}})
    base.annotate(requestedAt="1")
    seen.append(base.until(lambda status: condition(status, "Drifted")))
    base.edit(approval="Always")
    tenant.put_secret("db", {"password": PASSWORD + "-2"})
    seen.append(base.waiting("ApprovalRequired"))
    eventually(lambda: "ApprovalRequired" in {event["reason"] for event in base.events()})

    everything = json.dumps([seen, tenant.list("stacks"), tenant.list("events")]) + operator.log
    assert PASSWORD not in everything and private_key not in everything
