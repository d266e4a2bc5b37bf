import json

import pytest

from tests.cli.stacks import NET, ids, resources, volume
from tests.support.operator import StackHandle
from tests.support.waiting import eventually

MANIFEST = """
apiVersion: v1
kind: ConfigMap
metadata: {name: db}
data:
  main.yaml: |
    heat_template_version: 2021-04-16
    parameters:
      settings: {type: json}
      token: {type: string}
    resources:
      storage:
        type: disk.yaml
        properties: {token: {get_param: token}}
      net:
        type: OS::Neutron::Net
        properties: {name: NETWORK}
  disk.yaml: |
    heat_template_version: 2021-04-16
    parameters:
      token: {type: string}
    resources:
      data:
        type: OS::Cinder::Volume
        properties: {size: 1, description: {get_param: token}, EXTRA}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {token: TOKEN}
---
apiVersion: hearth-operator.io/v1alpha1
kind: Stack
metadata: {name: db}
spec:
  cloudCredentialsRef: {secretName: openstack, cloudName: demo}
  source: {kind: ConfigMap, name: db, path: main.yaml}
  parametersFrom: [{name: token, secretKeyRef: {name: token, key: token}}]
  parameters:
    settings: {whole: 1.0, day: 2026-01-05, flag: y, big: 1e3, time: 12:30, mode: 0644, 7: seven}
"""


@pytest.fixture
def write(tmp_path):
    def written(text=MANIFEST, **values):
        for name, value in (
            {"NETWORK": "old", "EXTRA": "name: data", "TOKEN": "hunter2-one"} | values
        ).items():
            text = text.replace(name, value)
        (tmp_path / "stack.yaml").write_text(text)
        return tmp_path / "stack.yaml"

    return written


@pytest.mark.slow
def test_a_plan_changes_nothing_and_has_the_id_that_the_operator_then_waits_with(tenant, hearth, write):
    stack, before = StackHandle(tenant, "db"), tenant.cloud.inventory()
    new = hearth.ok("plan", "-f", write(), "-o", "json").json
    assert (new["id"], new["create"]) == (None, 3)
    assert (stack.get(), tenant.ledgers(), tenant.cloud.inventory()) == (None, [], before)

    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", write())
    stack.ready()
    made = ids(hearth, "db")
    assert hearth.ok("plan", "-f", write()).out.startswith("No changes")

    changed = write(NETWORK="new", EXTRA="image: cirros", TOKEN="hunter2-two")
    before = stack.get()["spec"], tenant.cloud.inventory()
    text, plan = hearth.ok("plan", "-f", changed).out, hearth.ok("plan", "-f", changed, "-o", "json").json
    assert (stack.get()["spec"], tenant.cloud.inventory()) == before
    assert f"! replace storage/data (OS::Cinder::Volume {made['storage/data']}): LOSES DATA" in text
    assert '    image: (not set) -> "cirros"  (forces the replace)\n' in text
    assert "    description: ****** -> ******\n" in text
    assert '    name: "old" -> "new"\n' in text
    assert "hunter2" not in text + json.dumps(plan)

    tenant.cluster.kubectl("apply", "-n", tenant.namespace, "-f", changed)
    stack.until(lambda status: status.get("plan", {}).get("id") == plan["id"])
    hearth.ok("approve", "db", "--plan", plan["id"])
    eventually(lambda: ids(hearth, "db")["storage/data"] != made["storage/data"])


def test_a_repair_that_waits_has_the_same_id_too(tenant, hearth, write):
    stack = tenant.stack("db", resources(data=volume(), net=NET), drift="Repair")
    stack.ready()
    tenant.cloud.delete("block-storage", f"/volumes/{ids(hearth, 'db')['data']}")
    eventually(lambda: not tenant.cloud.owned("volumes"))
    hearth.ok("retry", "db")
    waiting = stack.waiting("ApprovalRequired")["plan"]["id"]
    assert hearth.ok("plan", "-f", write(json.dumps(stack.get())), "-o", "json").json["id"] == waiting


def test_a_mistake_in_the_file_is_named(tenant, hearth, write, tmp_path):
    mistakes = {
        "spec.aproval": MANIFEST + "  aproval: Never\n",
        "exactly one of template and source": MANIFEST + "  template: x\n",
        "disk.yaml:7": MANIFEST.replace("size: 1", "sizes: 1"),
        "No image has the name or id debian": MANIFEST.replace("EXTRA", "image: debian"),
        "ConfigMap db does not exist": MANIFEST.partition("---")[2],
        "has no Stack": MANIFEST.partition("---")[0],
        "is for namespace other": MANIFEST.replace("{name: db}\nspec", "{name: db, namespace: other}\nspec"),
        "hearth pack": "heat_template_version: 2021-04-16\n",
        "without metadata.name": "{kind: List, items: 5}",
        "line 2": "a: [\n",
    }
    for complaint, text in mistakes.items():
        assert complaint in hearth.refused("plan", "-f", write(text))
    assert "Cannot read" in hearth.refused("plan", "-f", tmp_path / "absent.yaml")
