"""The cloud's administrator, who mends what a killed service left half done, but only if a Stack names it.

It deletes nothing that Hearth made, so it cannot hide a leak. What no blocker names stays, and fails the run.
"""

import http.client
import re
import time
from contextlib import suppress
from datetime import datetime

from hearth.sandbox.kubernetes import SandboxError
from tests.support.operator import condition

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_KINDS = {"OS::Cinder::Volume": "volume", "OS::Nova::Server": "server"}
# Hearth gets this long to clear a blocker unaided, and to go on after an act.
_RESTRAINT = 70
_AT_REST = ("available", "in-use", "error")
_SERVICE_AWAY = (SandboxError, OSError, http.client.HTTPException, AssertionError)


class Admin:
    def __init__(self, tenant, journal):
        self._tenant, self._cloud, self._journal = tenant, tenant.cloud, journal
        self._acted_at = {}

    def run(self, stop):
        while not stop.wait(3):
            for name, blocker in self._blockers():
                for mend, object_id in self._named_by(blocker):
                    if time.time() - self._acted_at.get(object_id, 0) > _RESTRAINT:
                        self._try(mend, object_id, f"{name}/{blocker['path']}: {blocker['message']}")

    def _blockers(self):
        with suppress(SandboxError):
            for stack in self._tenant.list("stacks"):
                if condition(stack["status"], "Stalled"):
                    for blocker in stack["status"].get("blockers", ()):
                        if time.time() - datetime.fromisoformat(blocker["since"]).timestamp() > _RESTRAINT:
                            yield stack["metadata"]["name"], blocker

    def _named_by(self, blocker):
        if blocker["reason"] == "InUse":
            ports = [holder["id"] for holder in blocker.get("heldBy", ()) if holder["type"] == "port"]
            return [(self._delete_stray_vip, port) for port in ports]
        if blocker["reason"] not in ("NeedsAdmin", "TimedOut"):
            return []
        named = re.findall(rf"(volume|server) ({_ID})", blocker["message"].lower())
        if not named and blocker.get("type") in _KINDS and re.fullmatch(_ID, blocker.get("id", "")):
            named = [(_KINDS[blocker["type"]], blocker["id"])]
        resets = {"volume": self._reset_volume, "server": self._reset_server}
        return [(resets[kind], object_id) for kind, object_id in named]

    def _try(self, mend, object_id, report):
        try:
            act = mend(object_id)
        except _SERVICE_AWAY as error:
            self._journal.note("admin failures", type(error).__name__, f"{object_id}: {error}")
            return
        if act:
            self._acted_at[object_id] = time.time()
            self._journal.note("admin acts", act, f"{object_id}, for {report}")

    def _reset_volume(self, volume_id):
        cloud, path = self._cloud, f"/volumes/{volume_id}"
        status = cloud.get("block-storage", path)["volume"]["status"]
        if status in _AT_REST:
            return None
        links = cloud.get("block-storage", "/attachments", {"volume_id": volume_id}, microversion="3.27")
        if links["attachments"]:
            reset = {"status": "in-use", "attach_status": "attached"}
        else:
            unfinished = status in ("creating", "downloading")
            reset = {"status": "error" if unfinished else "available", "attach_status": "detached"}
        cloud.post("block-storage", f"{path}/action", {"os-reset_status": reset}, admin=True)
        return f"volume reset from {status}"

    def _reset_server(self, server_id):
        path = f"/servers/{server_id}"
        server = self._cloud.get("compute", path)["server"]
        task = server.get("OS-EXT-STS:task_state") or (server["status"] == "BUILD" and "building")
        if not task:
            return None
        self._cloud.post("compute", f"{path}/action", {"os-resetState": {"state": "error"}}, admin=True)
        return f"server reset from {task}"

    def _delete_stray_vip(self, port_id):
        """Octavia leaves its port when it dies in a create, or cannot reach Neutron in a delete."""
        cloud, path = self._cloud, f"/ports/{port_id}"
        owner = re.fullmatch(rf"octavia-lb-({_ID})", cloud.get("network", path)["port"]["name"])
        if not owner or cloud.call("load-balancer", "GET", f"/lbaas/loadbalancers/{owner[1]}").status != 404:
            return None
        cloud.delete("network", path, admin=True)
        return "Octavia's stray port deleted"
