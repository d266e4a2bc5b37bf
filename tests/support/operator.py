"""The real `hearth run` process, and a namespace's Stacks as a user sees them."""

import base64
import json
import os
import re
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

from hearth.sandbox.kubernetes import ApiError
from tests.support.waiting import eventually

GROUP = "hearth-operator.io"
DEFAULT_FLAGS = ("--listen=127.0.0.1:0", "--settle-time=1")
# After a kill with calls on their way to the lab, which can take seconds over them when it is busy.
OUTLAST_CALLS = "--settle-time=15"
_NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Operator:
    """One pod of a `tests.support.chart.Installation`. `log` is all that it has written, across restarts."""

    program = sys.executable, "-m", "hearth"
    default_flags = DEFAULT_FLAGS
    announcement = r"Listening on (http://[\d.:]+)"

    def __init__(self, installation, log_path):
        self.installation = installation
        self.kubeconfig = installation.kubeconfig
        self.flags = None
        self.process = None
        self.url = None
        self._log_path = Path(log_path)
        self._log_path.touch()

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def running(self):
        return self.process is not None and self.process.poll() is None

    def start(self, *flags, kubeconfig=None):
        """Returns once it is ready. The flags are added to the chart's and to DEFAULT_FLAGS."""
        assert not self.running
        self.flags, before = (flags, kubeconfig), len(self.log)
        with self._log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [*self.program, *self.installation.arguments, *self.default_flags, *flags],
                env=os.environ | {"KUBECONFIG": os.fspath(kubeconfig or self.kubeconfig)},
                stdout=log,
                stderr=log,
            )

        def listening():
            if not self.running:
                raise RuntimeError(f"hearth run exited:\n{self.log[before:]}")
            return re.search(self.announcement, self.log[before:])

        self.url = eventually(listening)[1]
        eventually(lambda: self.probe("/readyz") == 200, what="the operator to be ready")
        return self

    def probe(self, path):
        try:
            with _NO_PROXY.open(self.url + path, timeout=30) as response:
                return response.status
        except urllib.error.HTTPError as error:
            return error.code

    def kill(self):
        if self.running:
            self.process.kill()
            self.process.wait()

    def stop(self):
        """With SIGTERM. Returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(30)

    def restart(self, *flags, **options):
        self.kill()
        return self.start(*flags, **options)

    @contextmanager
    def frozen(self):
        """So that it sees several changes at once. Far quicker than a restart."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Tenant:
    """A namespace whose Secret `openstack` leads to `cloud`. `kind` is a plural, such as `secrets`."""

    def __init__(self, cluster, namespace, cloud):
        self.cluster, self.namespace, self.cloud = cluster, namespace, cloud
        self.put_secret("openstack", cloud.secret)

    def path(self, kind, name=""):
        root = f"/apis/{GROUP}/v1alpha1" if kind == "stacks" else "/api/v1"
        return f"{root}/namespaces/{self.namespace}/{kind}/{name}".rstrip("/")

    def get(self, kind, name):
        """None if there is none."""
        try:
            return self.cluster.request("GET", self.path(kind, name))
        except ApiError as error:
            if error.status != 404:
                raise

    def list(self, kind, query=""):
        return self.cluster.request("GET", f"{self.path(kind)}?{query}")["items"]

    def create(self, kind, manifest):
        return self.cluster.request("POST", self.path(kind), manifest)

    def patch(self, kind, name, change):
        return self.cluster.request("PATCH", self.path(kind, name), change)

    def delete(self, kind, name, **options):
        self.cluster.request("DELETE", self.path(kind, name), options or None)

    def force_delete(self, kind, name):
        """Delete, and strip the finalizers."""
        with suppress(ApiError):
            self.delete(kind, name)
            self.patch(kind, name, {"metadata": {"finalizers": None}})

    def put_secret(self, name, texts):
        self._put(
            "secrets", name, {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
        )

    def put_config_map(self, name, texts):
        self._put("configmaps", name, texts)

    def secret_texts(self, name):
        found = self.get("secrets", name)
        return found and {key: base64.b64decode(data).decode() for key, data in found.get("data", {}).items()}

    def ledgers(self):
        return self.list("secrets", f"labelSelector={GROUP}/chunk")

    def stack(self, name, template=None, annotations=None, **spec):
        """Creates it. `template` is text, or a dict of sections without the version."""
        reference = {"secretName": "openstack", "cloudName": self.cloud.cloud_name}
        spec = {"cloudCredentialsRef": reference, **spec, **({"template": hot(template)} if template else {})}
        metadata = {"name": name, "annotations": _prefixed(annotations or {})}
        self.create(
            "stacks", {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Stack", "metadata": metadata, "spec": spec}
        )
        return StackHandle(self, name)

    def clear(self):
        """By force, whatever is left in the cloud: the operator must not work for a test that has ended."""
        with suppress(ApiError):
            for stack in self.list("stacks"):
                self.force_delete("stacks", stack["metadata"]["name"])
        for secret in self.ledgers():
            self.force_delete("secrets", secret["metadata"]["name"])

    def _put(self, kind, name, data):
        if self.get(kind, name):
            self.patch(kind, name, {"data": data})
        else:
            self.create(kind, {"metadata": {"name": name}, "data": data})


class StackHandle:
    def __init__(self, tenant, name):
        self.tenant, self.name = tenant, name

    def get(self):
        return self.tenant.get("stacks", self.name)

    @property
    def status(self):
        return self.get()["status"]

    def edit(self, **spec):
        if spec.get("template"):
            spec["template"] = hot(spec["template"])
        self.tenant.patch("stacks", self.name, {"spec": spec})

    def annotate(self, **annotations):
        """`approve`, `claim`, `replace`, `abandon` or `requestedAt`."""
        self.tenant.patch("stacks", self.name, {"metadata": {"annotations": _prefixed(annotations)}})

    def delete(self, **options):
        self.tenant.delete("stacks", self.name, **options)
        return self

    def events(self):
        return self.tenant.list("events", f"fieldSelector=involvedObject.name={self.name}")

    def until(self, holds, timeout=30):
        """The first status of the current generation that `holds`."""

        def current():
            stack = self.get()
            assert stack, f"Stack {self.name} is gone"
            status = stack["status"]
            up_to_date = status["observedGeneration"] == stack["metadata"]["generation"]
            assert up_to_date and holds(status), json.dumps(status, indent=1)
            return status

        return eventually(current, timeout)

    def ready(self, timeout=30):
        return self.until(lambda status: condition(status, "Ready").get("status") == "True", timeout)

    def waiting(self, reason, timeout=30):
        return self.until(lambda status: condition(status, "Ready").get("reason") == reason, timeout)

    def stalled(self, reason, timeout=30):
        return self.until(lambda status: condition(status, "Stalled").get("reason") == reason, timeout)

    def gone(self, timeout=30):
        def absent():
            stack = self.get()
            assert stack is None, json.dumps(stack["status"], indent=1)
            return True

        eventually(absent, timeout)


def condition(status, kind):
    """Empty if it is left out."""
    return next((found for found in status.get("conditions", ()) if found["type"] == kind), {})


def hot(template):
    if isinstance(template, str):
        return template
    return json.dumps({"heat_template_version": "2021-04-16", **template}, indent=1)


def _prefixed(annotations):
    return {
        f"reconcile.fluxcd.io/{key}"
        if key == "requestedAt"
        else key
        if "/" in key
        else f"{GROUP}/{key}": value
        for key, value in annotations.items()
    }
