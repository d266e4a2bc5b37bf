"""The real `hearth run` of release 0.1.0 makes a Stack on real OpenStack, and today's takes it over."""

import gzip
import json

import pytest

from hearth.engine.ledger.codec import FORMAT
from hearth.kube.ledgers.secrets import chunk_data
from tests.engine.ledger.releases import release
from tests.engine.ledger.releases.record import HERE
from tests.support.compute import port, server, volume
from tests.support.operator import Operator, Tenant, condition
from tests.support.proxy import FaultProxy
from tests.support.stacks import resource

PATIENCE = 300
TEMPLATE = """
heat_template_version: 2021-04-16
parameters:
  name: {type: string}
  count: {type: number}
resources:
  full_stack: {type: full-stack.yaml}
  firewall:
    type: OS::Neutron::SecurityGroup
    properties: {name: {get_param: name}, rules: [protocol: icmp]}
  key: {type: OS::Nova::KeyPair, properties: {name: {get_param: name}}}
  password: {type: OS::Heat::RandomString}
  disks:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def: {type: OS::Cinder::Volume, properties: {size: 1}}
outputs:
  address: {value: {get_attr: [full_stack, address]}}
"""


def formats(tenant):
    return {json.loads(gzip.decompress(chunk_data(secret)))["format"] for secret in tenant.ledgers()}


@pytest.fixture
def released(cluster, installation, operator, tmp_path):
    """It runs in place of `operator`, with today's chart but none of the chart's arguments."""
    environment = release.unpack(tmp_path)
    operator.kill()
    process = Operator(installation, tmp_path / "release.log")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", environment["PYTHONPATH"])
        patch.setattr(installation, "arguments", ["run"])
        try:
            process.start()
            patch.undo()
            yield process
        finally:
            process.kill()
            print(process.log)


def test_a_stack_of_the_first_release_is_taken_over_untouched_then_updated_and_deleted(
    cluster, namespace, lab, operator, released, request
):
    before, tenant = lab.inventory(), Tenant(cluster, namespace, lab)
    request.addfinalizer(tenant.clear)
    files = {"full-stack.yaml": (HERE.parents[2] / "lab/workloads/full-stack.yaml").read_text()}
    with FaultProxy(lab) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        stack = tenant.stack("kept", TEMPLATE, files=files, parameters={"name": "old", "count": 2})
        outputs = stack.ready(PATIENCE)["outputs"]
        assert (released.stop(), formats(tenant)) == (0, {1})

        made, calls = lab.inventory(), len(proxy.requests)
        operator.start()
        stack.annotate(requestedAt="now")  # It is echoed once its check for drift has ended.
        status = stack.until(lambda status: status.get("lastHandledReconcileAt") == "now", PATIENCE)
        assert (condition(status, "Drifted"), condition(status, "Ready")["status"]) == ({}, "True")
        asked = [(method, target) for method, target in proxy.requests[calls:] if "/auth/" not in target]
        assert {method for method, _ in asked} == {"GET"}
        assert (status["outputs"], lab.inventory()) == (outputs, made)

        stack.edit(parameters={"name": "new", "count": 3}, approval="Never")
        assert stack.ready(PATIENCE)["outputs"] == outputs
        updated = lab.inventory()
        assert (updated["servers"], len(updated["volumes"])) == (made["servers"], len(made["volumes"]) + 1)
        assert [
            len(lab.get("network", "/security-groups", {"name": n})["security_groups"])
            for n in ("old", "new")
        ] == [0, 1]
        assert formats(tenant) == {FORMAT}

        stack.delete().gone(PATIENCE)
    assert (lab.inventory(), tenant.ledgers()) == (before, [])


def test_stacks_that_the_first_release_was_killed_in_the_middle_of_are_finished(
    cluster, namespace, lab, operator, released, request
):
    def disks(count):
        group = {"count": count, "resource_def": volume()}
        return {"resources": {"disks": resource("OS::Heat::ResourceGroup", group)}}

    before, tenant = lab.inventory(), Tenant(cluster, namespace, lab)
    request.addfinalizer(tenant.clear)
    with FaultProxy(lab) as proxy:
        tenant.put_secret("openstack", {"clouds.yaml": proxy.clouds_yaml})
        growing, going = (
            tenant.stack("growing", disks(1)),
            tenant.stack("going", {"resources": {"port": port()}}),
        )
        growing.ready(PATIENCE), going.ready(PATIENCE)
        calls = (("POST", "/volumes$"), ("DELETE", "/ports/"), ("POST", "/servers$"))
        held = [proxy.hold_reply(*each) for each in calls]
        growing.edit(template=disks(2))
        going.delete()
        coming = tenant.stack("coming", {"resources": {"server": server(networks=[{"network": "private"}])}})
        for each in held:
            each.wait()
        released.kill()
        operator.start()
        going.gone(PATIENCE), growing.ready(PATIENCE), coming.ready(PATIENCE)
        made = {kind: len(found) - len(before[kind]) for kind, found in lab.inventory().items()}
        assert {kind: count for kind, count in made.items() if count} == {
            "volumes": 2,
            "servers": 1,
            "ports": 1,
        }
        growing.delete().gone(PATIENCE), coming.delete().gone(PATIENCE)
    assert (lab.inventory(), tenant.ledgers()) == (before, [])
