"""Keeps a ledger that today's operator writes, with the simulated cloud that it describes.

Run `python -m tests.engine.ledger.releases.record` once for each release. Never write a kept ledger
anew: users have ones like it. If the simulator's rows change shape, edit cloud.json.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from hearth.cli.commands.crds import manifests
from hearth.sandbox.kubernetes import ControlPlane
from tests.engine.ledger.releases.clouds import dump_cloud
from tests.support.chart import install
from tests.support.operator import Operator, Tenant
from tests.support.simulated import simulated_cloud

HERE = Path(__file__).parent
SIGNAL_URL = "https://signals.example.com"


def record(tenant, operator):
    before = tenant.cloud.simulator.inventory("admin")
    tenant.put_secret("openstack", {"clouds.yaml": tenant.cloud.admin_clouds_yaml})
    key = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH)
    workloads = HERE.parents[2] / "lab/workloads"
    files = {name: (workloads / name).read_text() for name in ("full-stack.yaml", "load-balancer.yaml")}
    template = (HERE / "many-types.yaml").read_text()
    stack = tenant.stack("kept", template, files=files, parameters={"public_key": key.decode()})
    stack.ready(120)
    assert operator.stop() == 0
    objects = {"stack": stack.get(), "secrets": tenant.ledgers()}
    for each in (objects["stack"], *objects["secrets"]):
        for field in ("managedFields", "resourceVersion", "namespace"):
            del each["metadata"][field]
    owned = {kind: sorted(each["id"] for each in found) for kind, found in before.items()}
    return {"kubernetes.json": objects, "cloud.json": dump_cloud(tenant.cloud.simulator) | {"before": owned}}


def main():
    folder = HERE / version("hearth-operator")
    if folder.exists():
        sys.exit(f"{folder} exists, and a kept ledger is never written anew.")
    with ControlPlane() as cluster, simulated_cloud() as cloud:
        cluster.install_crds(manifests())
        operator = Operator(install(cluster), cluster.directory / "operator.log")
        try:
            operator.start("--signal-listen=127.0.0.1:0", f"--signal-url={SIGNAL_URL}")
            files = record(Tenant(cluster, "default", cloud), operator)
        finally:
            operator.kill()
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, separators=(",", ":")).replace("},{", "},\n{") + "\n")


if __name__ == "__main__":
    main()
