"""The steps of docs/guides/moving-a-cloud.md."""

from tests.api.templates import CHILD, NESTED, NETWORK
from tests.support.cloud import clouds_yaml
from tests.support.commands import Hearth
from tests.support.operator import StackHandle

LOGIN = ("--secret", "openstack", "--cloud", "demo")
_SAME = ("id", "stack_name", "tags", "creation_time", "disable_rollback", "timeout_mins", "parameters")


def as_seen_by(heat, stack):
    shown, listed = heat.show(stack), heat.resources(stack, nested_depth=1)
    resources = {
        (each["resource_name"], each["resource_type"], each["physical_resource_id"]) for each in listed
    }
    return [shown[key] for key in _SAME], heat.outputs(stack), resources


def test_clients_see_the_same_stacks_and_go_on_managing_them(lab, frontend, heat, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(frontend.cluster.kubeconfig))
    files, tenant, hearth = {CHILD: NETWORK}, heat.tenant, Hearth(heat.tenant.namespace)
    nested = lab.heat.create(
        NESTED, "Nested_1", files=files, tags="a,b", timeout_mins=9, disable_rollback=False
    )
    hiding = lab.heat.create(NETWORK, "hiding", parameters={"password": "hunter2"})
    before = [as_seen_by(lab.heat, each) for each in (nested, hiding)]

    assert "Heat hides the parameter password" in hearth.refused("import-heat", "--all", "--for-api", *LOGIN)
    for which in (("hiding", "--parameter", "password=hunter2"), ("--all",)):
        printed = hearth.ok("import-heat", *which, "--for-api", *LOGIN).out
        assert printed.count("kind: Stack") == 1
        frontend.cluster.kubectl("apply", "-f", "-", stdin=printed)
    for stack in tenant.list("stacks"):
        StackHandle(tenant, stack["metadata"]["name"]).ready(120)
    assert [as_seen_by(heat, each) for each in (nested, hiding)] == before

    switched = lab.account.entry | {"orchestration_endpoint_override": heat.base}
    tenant.put_secret("openstack", {"clouds.yaml": clouds_yaml(switched)})
    assert "endpoint is Hearth's own" in hearth.refused("retire-heat", "--all")
    tenant.put_secret("openstack", lab.secret)
    hearth.ok("retire-heat", "--all")
    assert lab.get("orchestration", "/stacks")["stacks"] == []

    heat.update(nested, NESTED, files=files, tags="a,b")
    assert heat.call("PATCH", f"/stacks/{hiding}", {}).status == 202
    heat.wait(hiding, "UPDATE_COMPLETE")
    assert [as_seen_by(heat, each) for each in (nested, hiding)] == before
