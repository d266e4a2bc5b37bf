import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import pytest
import yaml

from hearth.engine.graph.offline import render
from hearth.sandbox.furnishing import furnish
from hearth.sandbox.openstack import SimulatedCloud
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from tests.support.commands import run
from tests.support.operator import StackHandle
from tests.support.waiting import eventually

EXAMPLES = Path(__file__).parents[2] / "examples"
FROM_ANOTHER_CLOUD = """
heat_template_version: 2016-10-14
parameters:
  image: {type: string, constraints: [custom_constraint: glance.image]}
resources:
  own_key: {type: OS::Nova::KeyPair, properties: {name: made-here}}
  port:
    type: OS::Neutron::Port
    properties:
      network: 0f5b2f1e-8f0a-4c56-9f5e-1d2c3b4a5e6f
      fixed_ips: [{subnet: dmz, ip_address: 172.16.5.9}]
      security_groups: [default, ssh-only]
  address:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: ext-net, port_id: {get_resource: port}}
  first:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: c4.large
      key_name: ops
      networks: [port: {get_resource: port}]
  second:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: c4.large, key_name: made-here, networks: [network: office]}
  disk: {type: OS::Cinder::Volume, properties: {size: 5, volume_type: ssd}}
outputs:
  fixed: {value: {get_attr: [first, first_address]}}
"""


def test_the_examples_become_ready_and_leave_nothing(tenant):
    before, place = tenant.cloud.inventory(), ("-n", tenant.namespace, "-f", EXAMPLES)
    tenant.cluster.kubectl("apply", *place)
    names = [stack["metadata"]["name"] for stack in tenant.list("stacks")]
    outputs = {name: StackHandle(tenant, name).ready(60)["outputs"] for name in names}
    assert len(outputs["worker-pool"]["addresses"]) == 3
    assert outputs["database"]["url"] == outputs["web-server"]["private_key"] == "******"
    assert "PRIVATE KEY" in tenant.secret_texts("web-server-access")["private_key"]
    tenant.cluster.kubectl("delete", *place, "--timeout=60s")
    assert tenant.cloud.inventory() == before


async def test_the_simulated_cloud_is_given_what_a_template_names(simulated, stack):
    parameters = {"image": "Ubuntu 24.04"}
    graph = render(Bundle(FROM_ANOTHER_CLOUD, parameters=parameters), "demo", Limits()).graph
    made = {name for _, name in furnish(simulated.simulator, graph)}
    assert {"Ubuntu 24.04", "c4.large", "ops", "dmz", "ext-net", "office", "ssh-only", "ssd"} < made
    assert not made & {"made-here", "cirros", "default"}
    await stack.apply(FROM_ANOTHER_CLOUD, parameters=parameters)
    assert stack.outputs == {"fixed": "172.16.5.9"}


def test_a_name_that_the_cloud_refuses_is_left_for_the_stack_to_report():
    template = yaml.safe_load(FROM_ANOTHER_CLOUD)
    template["resources"]["first"]["properties"]["key_name"] = "not/a name"
    graph = render(Bundle(yaml.dump(template), parameters={"image": "x"}), "demo", Limits()).graph
    assert ("keypair", "not/a name") not in furnish(SimulatedCloud(time.time, Random(0)), graph)


def test_a_mistake_in_the_template_is_told_before_anything_starts(tmp_path):
    (tmp_path / "main.yaml").write_text(FROM_ANOTHER_CLOUD)
    result = run("demo", "-t", tmp_path / "main.yaml")
    assert (result.code, result.out) == (1, "")
    assert re.search(r"main\.yaml:\d+.*image", result.err)
    assert run("demo", "--parameter", "a=b").code == 2


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="it finds the demo's processes in /proc")
@pytest.mark.slow
def test_the_demo_tells_its_story_and_ctrl_c_leaves_nothing_behind(tmp_path):
    log, scratch = tmp_path / "log", tmp_path / "scratch"
    scratch.mkdir()
    environment = os.environ | {"TMPDIR": str(scratch), "KUBECONFIG": str(tmp_path / "not-to-be-used")}
    command = [sys.executable, "-m", "hearth", "demo", "--keep"]
    with log.open("w") as output:
        demo = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, preexec_fn=_heed_ctrl_c
        )
    try:
        eventually(lambda: demo.poll() is not None or "operator's log" in log.read_text(), 240)
        story = "CREATE_COMPLETE.*hearth why.*private/subnet .*InUse.*DELETE_COMPLETE.*exactly what it held"
        assert re.search(story + ".*CREATE_COMPLETE.*export KUBECONFIG=", log.read_text(), re.S), (
            log.read_text()
        )
        children = [pid for path in Path("/proc").glob("[0-9]*/stat") if (pid := _child(path, demo.pid))]
        assert len(children) >= 4
        demo.send_signal(signal.SIGINT)
        assert demo.wait(60) == 130
    finally:
        demo.kill()
    assert [pid for pid in children if Path("/proc", pid).exists()] == []
    assert list(scratch.iterdir()) == []
    assert "Traceback" not in log.read_text()


def _heed_ctrl_c():
    """A test run in the background inherits a SIGINT that is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _child(stat, parent):
    try:
        return stat.parent.name if stat.read_text().rpartition(")")[2].split()[1] == str(parent) else None
    except OSError:
        return None
