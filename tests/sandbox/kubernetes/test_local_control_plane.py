import subprocess
import sys
from pathlib import Path

import pytest

from hearth.sandbox.kubernetes import SandboxError, program
from tests.support.waiting import eventually

OWNER = """
from hearth.sandbox.kubernetes import ControlPlane
with ControlPlane() as plane:
    plane.request("POST", "/api/v1/namespaces", {"metadata": {"name": "kept"}})
    plane.stop_api_server()
    plane.start_api_server()
    plane.request("GET", "/api/v1/namespaces/kept")
    print(plane.directory, *map(plane.pid, ("etcd", "kube-apiserver", "kube-controller-manager")), flush=True)
    input()
"""


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.slow
def test_it_survives_a_restart_and_leaves_nothing_when_its_owner_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        directory, *pids = owner.stdout.readline().decode().split()
        assert [is_running(pid) for pid in pids] == [True] * 3
        owner.kill()
    eventually(lambda: not any(map(is_running, pids)) and not Path(directory).exists())


def test_garbage_is_collected_and_writes_are_audited(cluster, namespace):
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    uid = cluster.request("POST", path, {"metadata": {"name": "owner"}})["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}
    cluster.request("POST", path, {"metadata": {"name": "owned", "ownerReferences": [owner]}})
    cluster.kubectl("-n", namespace, "delete", "configmap", "owner")

    def deletes():
        writes = cluster.writes(namespace)
        return {(w["user"]["username"], w["objectRef"]["name"]) for w in writes if w["verb"] == "delete"}

    eventually(lambda: deletes() == {("admin", "owner"), ("controllers", "owned")})
    with pytest.raises(SandboxError, match="not found"):
        cluster.kubectl("-n", namespace, "get", "configmap", "owned")


def test_a_failed_download_is_explained_and_not_taken_for_done(monkeypatch, tmp_path):
    async def offline(*_, **__):
        raise RuntimeError("dns error")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("rattler.solve", offline)
    for _ in range(2):
        with pytest.raises(SandboxError, match=r"first use needs the network.*dns error"):
            program("helm")
