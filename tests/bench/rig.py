"""A real API server and a real `hearth run`, with the chart's arguments, and the stopwatch on them."""

import json
import os
import secrets
import time
from contextlib import contextmanager
from pathlib import Path

from kubernetes import client, config, watch

from hearth.cli.commands.crds import manifests
from hearth.sandbox.kubernetes import ControlPlane
from tests.support.chart import install
from tests.support.operator import GROUP, Operator, Tenant, condition

_PATIENCE = 1800


class Rig:
    def __init__(self, cluster):
        self.cluster = cluster
        self.operator = Operator(install(cluster), cluster.directory / "operator.log")
        self._stacks = client.CustomObjectsApi(config.new_client_from_config(os.fspath(cluster.kubeconfig)))

    def start(self):
        self.operator.restart("--settle-time=60")

    def tenant(self, cloud):
        namespace = f"bench-{secrets.token_hex(4)}"
        self.cluster.request("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        return Tenant(self.cluster, namespace, cloud)

    def memory(self):
        """The operator's resident MiB."""
        return int(self._proc("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def cpu_seconds(self):
        fields = self._proc("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def timed(self, tenant, request, count=1):
        """Make the request, and watch until `count` Stacks are Ready or gone. Gives a `Lap`."""
        since = self.cluster.request("GET", tenant.path("stacks") + "?limit=1")["metadata"]["resourceVersion"]
        lap, ended = Lap(), set()
        request()
        for event in watch.Watch().stream(
            self._stacks.list_namespaced_custom_object,
            GROUP,
            "v1alpha1",
            tenant.namespace,
            "stacks",
            resource_version=since,
            timeout_seconds=_PATIENCE,
        ):
            stack = event["object"]
            status = stack.get("status", {})
            assert not condition(status, "Stalled"), json.dumps(status, indent=1)
            lap.status_bytes = max(lap.status_bytes, len(json.dumps(status)))
            if event["type"] == "DELETED" or _is_ready(stack):
                ended.add(stack["metadata"]["name"])
            if len(ended) == count:
                return lap.stop()
        raise AssertionError(f"{count - len(ended)} Stacks did not settle in {_PATIENCE} s")

    def _proc(self, name):
        return Path(f"/proc/{self.operator.process.pid}/{name}").read_text()


class Lap:
    def __init__(self):
        self._started = time.monotonic()
        self.seconds = 0.0
        self.status_bytes = 0

    def stop(self):
        self.seconds = time.monotonic() - self._started
        return self


def _is_ready(stack):
    status, metadata = stack.get("status", {}), stack["metadata"]
    current = status.get("observedGeneration") == metadata["generation"]
    return (
        current and "deletionTimestamp" not in metadata and condition(status, "Ready").get("status") == "True"
    )


@contextmanager
def running_rig(*, audit=False):
    with ControlPlane(audit=audit) as cluster:
        cluster.install_crds(manifests())
        rig = Rig(cluster)
        try:
            rig.start()
            yield rig
        finally:
            rig.operator.kill()
