"""The steps of the guide, on stacks that the lab's Heat made. Heat is slow, so they share each."""

import json
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hearth.cloud.markers import marker_of, unmarked
from hearth.resources.nova.keygen import generate
from tests.lab.openstack.oslab.inventory import COLLECTIONS
from tests.support.cloud import Cloud
from tests.support.commands import Hearth
from tests.support.heat import Heat
from tests.support.operator import StackHandle, Tenant, condition
from tests.support.waiting import eventually

HERE = Path(__file__).parent / "templates"
WORKLOADS = Path(__file__).parents[2] / "lab" / "workloads"
SITE = "file:///home/ada/site"
LOGIN = ("--secret", "openstack", "--cloud", "demo")
PATIENCE = 600
_MOVES_WITH_ANY_WRITE = ("updated_at", "updated", "revision_number")


class Move:
    """One stack on its way from Heat to Hearth. `flags` are for the import."""

    def __init__(self, tenant, name, template, *flags, **inputs):
        self.tenant, self.flags, self.heat = tenant, flags, Heat(tenant.cloud)
        self.hearth = Hearth(tenant.namespace)
        self.heat_name = f"{name}_{secrets.token_hex(3)}"
        self.address = self.heat.create(template, self.heat_name, expect=None, **inputs)
        self.stack = StackHandle(tenant, self.heat_name.lower().replace("_", "-"))

    def created(self):
        self.heat.wait(self.address, "CREATE_COMPLETE")
        self.heats_outputs = self.heat.outputs(self.address)

    def apply(self):
        self.printed = self.hearth.ok("import-heat", self.heat_name, *LOGIN, *self.flags).out
        self.tenant.cluster.kubectl("apply", "-f", "-", stdin=self.printed)
        self.stack.edit(outputsSecretName=f"{self.stack.name}-outputs")

    def settled(self):
        def over(status):
            ready = condition(status, "Ready")
            return ready.get("status") == "True" or "plan" in status or condition(status, "Stalled")

        status = self.stack.until(over, PATIENCE)
        assert condition(status, "Ready")["status"] == "True", json.dumps(status, indent=1)
        return status

    def has_heats_outputs(self):
        texts = self.tenant.secret_texts(f"{self.stack.name}-outputs")
        assert texts.keys() == self.heats_outputs.keys()
        for name, value in self.heats_outputs.items():
            assert (texts[name] if isinstance(value, str) else json.loads(texts[name])) == value, name

    def change(self, edit):
        template = yaml.safe_load(self.stack.get()["spec"]["template"])
        edit(template["resources"])
        self.stack.edit(template=json.dumps(template))


def retire(*moves):
    command = [sys.executable, "-m", "hearth", "retire-heat"]
    running = [
        subprocess.Popen(
            [*command, move.stack.name, f"--timeout={PATIENCE / 2}", "-n", move.tenant.namespace],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for move in moves
    ]
    said = [process.communicate()[0] for process in running]
    assert [process.returncode for process in running] == [0] * len(moves), said
    for move in moves:
        left = move.tenant.cloud.get("orchestration", "/stacks", {"show_nested": True})["stacks"]
        assert not [each for each in left if each["stack_name"].startswith(move.heat_name)]


def objects(cloud):
    """Every object in full, by kind and id."""
    versions = {"servers": "2.26"}  # The first that shows tags.
    listed = {kind: cloud.owned(kind, microversion=versions.get(kind)) for kind in COLLECTIONS}
    return {(kind, each["id"]): each for kind, found in listed.items() for each in found}


def apart_from_markers(data):
    if isinstance(data, list):
        return sorted(map(apart_from_markers, data), key=repr)
    if not isinstance(data, dict):
        return data
    return {k: apart_from_markers(v) for k, v in unmarked(data).items() if k not in _MOVES_WITH_ANY_WRITE}


def as_the_client_sends(text):
    return json.dumps(yaml.safe_load(text.replace("type: nested-3", f"type: {SITE}/nested-3")), default=str)


@pytest.fixture
def tenant(cluster, namespace, operator, lab):
    made = Tenant(cluster, namespace, lab)
    yield made
    made.clear()


def test_stacks_are_taken_over_unchanged_and_then_updated_and_deleted(tenant, lab):
    empty = lab.inventory()
    full = Move(tenant, "Full", (WORKLOADS / "full-stack.yaml").read_text())
    balanced = Move(tenant, "balanced", (WORKLOADS / "load-balancer.yaml").read_text())
    nested = Move(
        tenant,
        "nested",
        as_the_client_sends((WORKLOADS / "nested-3.yaml").read_text()),
        files={f"{SITE}/{p.name}": as_the_client_sends(p.read_text()) for p in WORKLOADS.glob("nested-3-*")},
    )
    environment = {
        "resource_registry": {"Site::Disk": f"{SITE}/lib/disk.yaml"},
        "parameters": {"password": "correct horse"},
        "parameter_defaults": {"greeting": "hello", "public_key": generate("ssh")[0]},
    }
    mixed = Move(
        tenant,
        "mixed",
        (HERE / "mixed.yaml").read_text(),
        "--parameter=password=correct horse",
        parameters={"size": "2", "labels": '{"tier": "web"}', "zones": "a,b"},
        environment_files=[f"{SITE}/env.yaml"],
        files={
            f"{SITE}/env.yaml": json.dumps(environment),
            f"{SITE}/lib/disk.yaml": as_the_client_sends((HERE / "lib/disk.yaml").read_text()),
            f"{SITE}/lib/boot.sh": "#!/bin/sh\n",
        },
    )
    moves = nested, full, balanced, mixed
    for move in moves:
        move.created()
    before = apart_from_markers(objects(lab))

    assert "--parameter password=VALUE" in mixed.hearth.refused("import-heat", mixed.heat_name, *LOGIN)
    child = next(r for r in nested.heat.resources(nested.address) if r["resource_name"] == "child")
    assert "is nested in" in nested.hearth.refused("import-heat", child["physical_resource_id"], *LOGIN)
    for move in moves:
        move.apply()
    for move in moves:
        move.settled()
        move.has_heats_outputs()
        assert "/home/ada" not in move.printed
    spec = mixed.stack.get()["spec"]
    assert spec["parameters"] == {"size": 2, "labels": {"tier": "web"}, "zones": ["a", "b"]}
    assert "correct horse" not in json.dumps(spec)
    marked = objects(lab)
    assert apart_from_markers(marked) == before
    assert all(marker_of(each) for (kind, _), each in marked.items() if kind in ("servers", "volumes"))

    retire(*moves)
    kept = objects(lab)
    assert apart_from_markers(kept) == before
    assert [marker_of(kept[key]) for key in marked] == [marker_of(each) for each in marked.values()]

    for move in moves:
        if move is not mixed:  # whose Secret holds a parameter too
            tenant.delete("secrets", f"{move.stack.name}-from-heat")
        move.change(lambda resources: resources["network"].update(properties={"name": "renamed"}))
    mixed.stack.edit(parameters={"size": 3, "labels": {"tier": "db"}})
    for move in moves:
        move.settled()
    updated = objects(lab)
    assert updated.keys() >= before.keys()
    assert [updated[key]["name"] for key in updated.keys() - before.keys()] == ["disk-3"]
    assert sum(each.get("name") == "renamed" for each in updated.values()) == len(moves)
    assert any(each.get("metadata") == {"tier": "db"} for each in updated.values())

    for move in moves:
        move.stack.delete()
    for move in moves:
        move.stack.gone(PATIENCE)
    assert lab.inventory() == empty


def test_what_was_signalled_and_what_needs_an_admin_is_taken_over(tenant, operator, lab):
    operator.restart("--signal-listen=127.0.0.1:0", "--signal-url=https://signals.example.org")
    tenant = Tenant(tenant.cluster, tenant.namespace, Cloud(lab.admin, lab.admin))
    admin = Move(tenant, "admin", (HERE / "admin.yaml").read_text())
    signals = Move(tenant, "signals", (HERE / "signals.yaml").read_text())

    def state(name):
        found = {each["resource_name"]: each for each in signals.heat.resources(signals.address)}
        assert name in found
        return found[name]["resource_status"], bool(found[name]["physical_resource_id"])

    for name, status, body in (
        ("handle", "CREATE_COMPLETE", {"data": "up"}),
        ("deployment", "CREATE_IN_PROGRESS", {"result": "fine", "deploy_status_code": 0}),
    ):
        eventually(lambda name=name, status=status: state(name) == (status, True), PATIENCE)
        assert "is CREATE_IN_PROGRESS" in signals.hearth.refused("import-heat", signals.heat_name, *LOGIN)
        tenant.cloud.post("orchestration", f"/stacks/{signals.address}/resources/{name}/signal", body)
    for move in admin, signals:
        move.created()
        move.apply()
    for move in admin, signals:
        move.settled()
        move.has_heats_outputs()
    assert signals.heats_outputs["result"] == "fine"

    def deployments():
        query = {"server_id": signals.heats_outputs["server"]}
        found = tenant.cloud.get("orchestration", "/software_deployments", query)["software_deployments"]
        return {each["config_id"]: each["action"] for each in found}

    ran = deployments()
    assert list(ran.values()) == ["CREATE", "CREATE"]
    retire(admin, signals)
    assert deployments() == ran
    flavor = f"/flavors/{admin.heats_outputs['references'][0]}"
    assert tenant.cloud.call("compute", "GET", flavor).status == 200
    for move in admin, signals:
        move.stack.delete().gone(PATIENCE)
    assert tenant.cloud.call("compute", "GET", flavor).status == 404


def test_the_way_back_before_and_after_heats_record_is_retired(tenant, lab):
    def template(**fields):
        return {
            "heat_template_version": "2021-04-16",
            "resources": {"network": {"type": "OS::Neutron::Net", **fields}},
            "outputs": {"id": {"value": {"get_resource": "network"}}},
        }

    empty = lab.inventory()
    early, late = moves = Move(tenant, "early", template()), Move(tenant, "late", template())
    for move in moves:
        move.created()
        move.apply()
    for move in moves:
        move.settled()
    retire(late)

    early.heat.update(
        early.address,
        template()
        | {"resources": {"network": {"type": "OS::Neutron::Net"}, "more": {"type": "OS::Heat::None"}}},
    )
    assert "the Stack lacks: more" in early.hearth.refused("retire-heat", early.stack.name)

    for move in moves:
        move.stack.edit(deletionPolicy="Retain")
        move.stack.delete().gone(PATIENCE)
    paths = [f"/networks/{move.heats_outputs['id']}" for move in moves]
    assert [lab.get("network", path)["network"]["description"] for path in paths] == ["", ""]

    early.heat.update(early.address, template(properties={"name": "back"}))
    assert lab.get("network", paths[0])["network"]["name"] == "back"
    early.heat.delete(early.address)
    with lab.heat.stack(template(external_id=late.heats_outputs["id"])) as again:
        assert lab.heat.outputs(again) == late.heats_outputs
    lab.delete("network", paths[1])
    assert lab.inventory() == empty
