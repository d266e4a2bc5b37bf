"""etcd, kube-apiserver and kube-controller-manager, for the demo and the tests.

RBAC, garbage collection and namespace deletion are real. There is no kubelet, so Pods never start.
"""

import base64
import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Self

import trustme
import urllib3

from hearth.sandbox.kubernetes import flags
from hearth.sandbox.kubernetes.errors import ApiError, SandboxError
from hearth.sandbox.kubernetes.processes import Processes
from hearth.sandbox.kubernetes.programs import program

_API_SERVER = "kube-apiserver"
_CONTROLLERS = "kube-controller-manager"


class ControlPlane:
    """A context manager. Everything blocks, and every failure is a `SandboxError`.

    `kubeconfig` is an administrator's. `directory` holds it and the logs, and goes with the control plane.
    """

    directory: Path
    kubeconfig: Path
    url: str

    def __init__(self, *, audit: bool = False) -> None:
        self._audit = audit
        self._authority = trustme.CA()
        self._token = secrets.token_hex(24)

    def __enter__(self) -> Self:
        etcd = program("etcd")
        with ExitStack() as cleanup:
            self._port = cleanup.enter_context(reserved_port())
            self.url = f"https://{flags.HOST}:{self._port}"
            self.directory = Path(tempfile.mkdtemp(prefix="hearth-sandbox-"))
            self._processes = cleanup.enter_context(closing(Processes(self.directory)))
            self._processes.start(etcd, flags.ETCD)
            self._write_files()
            self._processes.wait_until("etcd", (self.directory / flags.ETCD_SOCKET).exists)
            self.start_api_server()
            # Nothing needs the controllers at once: they catch up with whatever was done before.
            self._processes.start(program(_CONTROLLERS), flags.CONTROLLER_MANAGER)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def request(self, method: str, path: str, body: Any = None) -> Any:
        """One call as the administrator, far cheaper than kubectl. A PATCH is a JSON merge patch."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": kind}
        try:
            with urllib3.PoolManager(
                ca_certs=str(self.directory / "ca.crt"), timeout=60, retries=False
            ) as http:
                response = http.request(method, self.url + path, json=body, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise SandboxError(f"The API server did not answer {method} {path}: {error}") from error
        text = response.data.decode()
        if response.status >= 300:
            raise ApiError(response.status, f"{method} {path} gave {response.status}: {text}")
        return json.loads(text) if "json" in response.headers.get("Content-Type", "") else text

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        """What kubectl printed. If it fails, the error has its complaint."""
        environment = {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "cache"),
            "KUBERC": "off",
        }
        return _run([program("kubectl"), *arguments], input=stdin, env=os.environ | environment)

    def install_crds(self, manifests: str) -> None:
        """Apply them, and wait until they are served."""
        names = self.kubectl("apply", "--server-side", "-o", "name", "-f", "-", stdin=manifests).split()

        def served(name: str) -> bool:
            crd = self.request("GET", f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}")
            listed = self.request("GET", f"/apis/{crd['spec']['group']}/{crd['spec']['versions'][0]['name']}")
            return any(resource["name"] == name.partition(".")[0] for resource in listed["resources"])

        self._processes.wait_until(_API_SERVER, lambda: all(served(name.split("/")[1]) for name in names))
        # The garbage collector would learn of the new kinds only in its next half-minutely round.
        self._processes.kill(_CONTROLLERS)
        self._processes.start(program(_CONTROLLERS), flags.CONTROLLER_MANAGER)

    def stop_api_server(self) -> None:
        self._processes.kill(_API_SERVER)

    def start_api_server(self) -> None:
        """On the same port and with the same data as before, if it was stopped."""
        audit = flags.AUDIT if self._audit else ()
        self._processes.start(program(_API_SERVER), (*flags.api_server(self._port), *audit))
        self._processes.wait_until(_API_SERVER, lambda: self.request("GET", "/readyz"))
        self._processes.wait_until(_API_SERVER, lambda: self.request("GET", "/api/v1/namespaces/default"))

    def back_up_etcd(self) -> Path:
        snapshot = self.directory / f"{secrets.token_hex(4)}.snapshot"
        self._etcdctl(flags.ETCD_CLIENT, "snapshot", "save", snapshot.name)
        return snapshot

    def restore_etcd(self, snapshot: Path) -> None:
        """As Kubernetes' manual says: with the other servers stopped. Resource versions go back."""
        for server in (_CONTROLLERS, _API_SERVER, "etcd"):
            self._processes.kill(server)
        shutil.rmtree(self.directory / flags.ETCD_DATA)
        for left in filter(Path.is_socket, self.directory.iterdir()):
            left.unlink()
        self._etcdctl("snapshot", "restore", snapshot.name, *flags.ETCD_MEMBER)
        self._processes.start(program("etcd"), flags.ETCD)
        self.start_api_server()
        self._processes.start(program(_CONTROLLERS), flags.CONTROLLER_MANAGER)

    def pid(self, server: str = _API_SERVER) -> int:
        return self._processes.pid(server)

    def writes(self, namespace: str | None = None) -> list[dict[str, Any]]:
        """The audit events of every write so far, with `verb`, `objectRef`, `user` and `userAgent`."""
        if not self._audit:
            raise SandboxError("The audit log needs ControlPlane(audit=True).")
        *lines, _unfinished = (self.directory / "audit.log").read_bytes().split(b"\n")
        events = map(json.loads, lines)
        return [event for event in events if namespace in (None, event.get("objectRef", {}).get("namespace"))]

    def _etcdctl(self, *arguments: str) -> None:
        _run([program("etcd").with_name("etcdctl"), *arguments], cwd=self.directory, env={})

    def _write_files(self) -> None:
        issued = self._authority.issue_cert(flags.HOST)
        controllers_token = secrets.token_hex(24)
        users = {"admin": self._token, "controllers": controllers_token}
        tokens = "".join(f"{token},{user},{user},system:masters\n" for user, token in users.items())
        for name, content in {
            "ca.crt": self._authority.cert_pem.bytes(),
            "api.crt": issued.cert_chain_pems[0].bytes(),
            "api.key": issued.private_key_pem.bytes(),
            "service-account.key": trustme.CA().private_key_pem.bytes(),
            "tokens.csv": tokens.encode(),
            "audit-policy.json": json.dumps(flags.AUDIT_POLICY).encode(),
            "audit.log": b"",
        }.items():
            (self.directory / name).write_bytes(content)
        self.kubeconfig = self.kubeconfig_for(self._token, file_name="kubeconfig")
        self.kubeconfig_for(controllers_token, file_name="controllers.kubeconfig")

    def kubeconfig_for(self, token: str, namespace: str = "default", file_name: str = "") -> Path:
        """A kubeconfig with another identity, such as a service account's from `kubectl create token`."""
        name = "hearth-sandbox"
        authority = base64.b64encode(self._authority.cert_pem.bytes()).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": name, "cluster": {"server": self.url, "certificate-authority-data": authority}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
            "current-context": name,
        }
        path = self.directory / (file_name or f"{secrets.token_hex(4)}.kubeconfig")
        path.touch(0o600)
        path.write_text(json.dumps(config, indent=2) + "\n")
        return path


def _run(command: list[str | Path], **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    if result.returncode:
        raise SandboxError(
            result.stderr.strip() or f"{Path(command[0]).name} exited with {result.returncode}"
        )
    return str(result.stdout)


@contextmanager
def reserved_port() -> Iterator[int]:
    """Bound but not listening: a server can share it, and the kernel hands it to nobody else."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((flags.HOST, 0))
        yield holder.getsockname()[1]
