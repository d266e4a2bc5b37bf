"""Each command and operation on a small and a large Stack, through the real programs."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from hearth.sandbox.kubernetes.programs import program
from tests.bench.capacity import networks
from tests.bench.report import Section, table
from tests.bench.rig import Lap, running_rig
from tests.support.lab import Lab
from tests.support.operator import StackHandle
from tests.support.simulated import simulated_cloud

_SIZES = 10, 1_000
_LOGIN = "--secret", "openstack", "--cloud", "demo"
_HEARTH = Path(sys.executable).with_name("hearth")


class _Desk:
    """Someone at a terminal, with a namespace of their own."""

    def __init__(self, rig, cloud, folder):
        self.rig, self.tenant, self.folder = rig, rig.tenant(cloud), Path(folder)

    def run(self, *command):
        environment = os.environ | {"KUBECONFIG": os.fspath(self.rig.cluster.kubeconfig)}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def hearth(self, *arguments):
        return self.run(_HEARTH, *arguments, "-n", self.tenant.namespace)


def _seconds(work, repeats=1):
    def once():
        lap = Lap()
        work()
        return lap.stop().seconds

    return median(once() for _ in range(repeats))


def _commands(desk, size):
    (desk.folder / "main.yaml").write_text(networks(size, "second"))
    offline = "-t", "main.yaml"
    (desk.folder / "web.yaml").write_text(desk.hearth("pack", "web", *offline, *_LOGIN))
    kubectl = program("kubectl"), "get", "stack", "web", "-n", desk.tenant.namespace
    yield "`kubectl get`, to compare", _seconds(lambda: desk.run(*kubectl), 7)
    for name in ("why", "tree", "graph", "history", "events"):
        yield f"`hearth {name}`", _seconds(lambda name=name: desk.hearth(name, "web"), 7)
    for name in ("validate", "render"):
        yield f"`hearth {name}`", _seconds(lambda name=name: desk.run(_HEARTH, name, *offline), 3)
    for name, *rest in (("pack", "web", *offline, *_LOGIN), ("plan", "-f", "web.yaml"), ("audit", *_LOGIN)):
        yield f"`hearth {name}`", _seconds(lambda words=(name, *rest): desk.hearth(*words), 3)
    yield "`hearth retry`, with its drift check", _seconds(lambda: desk.hearth("retry", "web"), 3)


def _life(desk, size):
    tenant, stack = desk.tenant, StackHandle(desk.tenant, "web")

    def timed(request):
        return desk.rig.timed(tenant, request).seconds

    def roll_back():
        desk.hearth("rollback", "web")
        stack.until(lambda status: status["phase"] == "ROLLBACK_COMPLETE", 600)

    def recover():
        desk.hearth("recover", "web", "--yes")
        stack.ready(600)

    yield "Create", timed(lambda: tenant.stack("web", networks(size)))
    yield from _commands(desk, size)
    yield "Update of one resource", timed(lambda: stack.edit(template=networks(size, "second")))
    yield "`hearth rollback` of that", _seconds(roll_back)
    renamed = json.loads(networks(size))
    renamed["resources"]["moved"] = renamed["resources"].pop("n1")
    stack.edit(template=networks(size))
    stack.ready(600)
    yield (
        "Move of one resource",
        timed(lambda: stack.edit(template=json.dumps(renamed), moves=[{"from": "n1", "to": "moved"}])),
    )
    with desk.rig.operator.frozen():
        tenant.clear()
    desk.rig.start()
    tenant.stack("web", json.dumps(renamed)).stalled("OwnershipUnconfirmed", 600)
    yield "`hearth recover`", _seconds(recover)
    yield "Delete", timed(stack.delete)


def _import(desk, lab, size):
    values = {f"v{index}": {"type": "OS::Heat::None"} for index in range(size)}
    lab.heat.create({"heat_template_version": "2021-04-16", "resources": values}, name := f"from-heat-{size}")
    return _seconds(lambda: desk.hearth("import-heat", name, *_LOGIN), 3)


def measure(_options):
    columns, lab = [], Lab.new_project()
    try:
        with tempfile.TemporaryDirectory() as folder, running_rig() as rig:
            for size in _SIZES:
                with simulated_cloud() as cloud:
                    columns.append(dict(_life(_Desk(rig, cloud, folder), size)))
            for column, size in zip(columns, (10, 100), strict=True):
                column["`hearth import-heat`, of 10 and 100"] = _import(_Desk(rig, lab, folder), lab, size)
    finally:
        lab.remove()
    rows = [[name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]]
    return Section(table(["Seconds", *(f"{size:,} networks" for size in _SIZES)], rows))
