"""A control plane, a simulated cloud and the real `hearth run`, which all end with this process."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from hearth.sandbox.kubernetes import ControlPlane
from hearth.sandbox.kubernetes.control_plane import reserved_port
from hearth.sandbox.kubernetes.processes import Processes
from hearth.sandbox.openstack import SimulatedCloud, serve_in_thread

SECRET, CLOUD = "openstack", "demo"


@dataclass(frozen=True)
class Playground:
    """The Secret `SECRET` in the namespace `default` leads to the cloud."""

    plane: ControlPlane
    cloud: SimulatedCloud
    clouds_yaml: Path
    operator_log: Path


@contextmanager
def playground(crds: str, *operator_flags: str) -> Iterator[Playground]:
    """Meanwhile this process's KUBECONFIG names the new control plane. Raises `SandboxError`."""
    with ExitStack() as parts:
        plane = parts.enter_context(ControlPlane())
        plane.install_crds(crds)
        server = parts.enter_context(serve_in_thread(SimulatedCloud(time.time, Random())))
        parts.enter_context(_local_environment(plane.kubeconfig))
        folder = Path(tempfile.mkdtemp(prefix="hearth-demo-"))
        processes = parts.enter_context(closing(Processes(folder)))
        python = Path(sys.executable)
        environment = os.environ | {"TMPDIR": str(folder)}
        address = f"127.0.0.1:{parts.enter_context(reserved_port())}"
        signals = f"--signal-listen={address}", f"--signal-url=http://{address}"
        processes.start(python, ["-m", "hearth", "run", *signals, *operator_flags], environment)

        clouds_yaml, log = folder / "clouds.yaml", folder / f"{python.name}.log"
        clouds_yaml.write_text(server.clouds_yaml(CLOUD))
        secret = {"metadata": {"name": SECRET}, "stringData": {"clouds.yaml": clouds_yaml.read_text()}}
        plane.request("POST", "/api/v1/namespaces/default/secrets", secret)
        processes.wait_until(python.name, lambda: b"Watching Stacks" in log.read_bytes())
        yield Playground(plane, server.cloud, clouds_yaml, log)


@contextmanager
def _local_environment(kubeconfig: Path) -> Iterator[None]:
    """The user's own cluster is out of reach, and no proxy stands before loopback."""
    before = dict(os.environ)
    os.environ["KUBECONFIG"] = str(kubeconfig)
    for name in before:
        if name.lower() in ("http_proxy", "https_proxy"):
            del os.environ[name]
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
