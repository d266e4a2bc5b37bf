"""The image that `make image` has built, run by buildah as the image's own user."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.operator import Operator, Tenant

_MOST_MEGABYTES = 250
TEMPLATE = {
    "resources": {
        "net": {"type": "OS::Neutron::Net"},
        "key": {"type": "OS::Nova::KeyPair", "properties": {"name": "k"}},
    },
    "outputs": {"sum": {"value": {"yaql": {"expression": "$.data.sum()", "data": [1, 2]}}}},
}


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


class Container:
    """It shares `folder` with the test, and the machine's network."""

    def __init__(self, name, folder):
        self.name, self.folder = name, folder
        self.config = json.loads(output("buildah", "inspect", name))["OCIv1"]["config"]

    def command(self, *words):
        shared = f"--volume={self.folder}:/shared", "--env=KUBECONFIG=/shared/kubeconfig"
        return "buildah", "run", "--isolation=chroot", *shared, self.name, "--", *words


@pytest.fixture(scope="module")
def container():
    name = output("buildah", "from", "--pull=false", os.environ["HEARTH_IMAGE"])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Container(name, Path(folder))
    output("buildah", "rm", name)


def test_it_is_small_and_its_user_can_change_none_of_it(container):
    assert output(*container.command("id", "-u")) == "65532"
    assert (
        output(*container.command("sh", "-c", "find /opt /usr -writable ! -type l; ls -d /src || true")) == ""
    )
    assert (
        int(output(*container.command("du", "-s", "--block-size=MB", "/opt/hearth")).partition("MB")[0])
        < _MOST_MEGABYTES
    )


def test_the_operator_in_it_creates_and_deletes_a_stack(
    container, cluster, installation, namespace, simulated
):
    kubeconfig = container.folder / "kubeconfig"
    kubeconfig.write_text(
        cluster.kubectl("config", "view", "--flatten", "--raw", f"--kubeconfig={installation.kubeconfig}")
    )
    kubeconfig.chmod(0o644)
    operator, before = Operator(installation, cluster.directory / "image.log"), simulated.inventory()
    operator.program = "setsid", *container.command(*container.config["Entrypoint"])
    try:
        operator.start()
        stack = Tenant(cluster, namespace, simulated).stack("web", TEMPLATE)
        assert stack.ready()["outputs"] == {"sum": 3}
        assert simulated.inventory() != before
        stack.delete().gone()
    finally:
        os.killpg(operator.process.pid, signal.SIGKILL)
        operator.process.wait()
    assert (simulated.inventory(), "Traceback" in operator.log) == (before, False)
