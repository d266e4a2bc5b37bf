"""The part of Flux's source-controller that Hearth sees: three CRDs, their status, and an artifact server."""

import gzip
import hashlib
import io
import tarfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GROUP = "source.toolkit.fluxcd.io"
PLURALS = {"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets"}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


def _fields(*required, **properties):
    return {"type": "object", "required": list(required), "properties": properties}


def crd(kind):
    text, anything = {"type": "string"}, {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    artifact = _fields("url", "path", "revision", url=text, path=text, revision=text, digest=text)
    status = _fields(artifact=artifact, conditions={"type": "array", "items": anything})
    schema = {"openAPIV3Schema": _fields(spec=anything, status=status)}
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": schema,
    }
    return {
        "metadata": {"name": f"{PLURALS[kind]}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": PLURALS[kind]},
            "versions": [version],
        },
    }


def archive(files, *entries):
    """`entries` are TarInfos without content."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            tar.addfile(entry, io.BytesIO(data))
        for entry in entries:
            tar.addfile(entry)
    return gzip.compress(packed.getvalue(), 1, mtime=0)


def digest(content, algorithm="sha256"):
    return f"{algorithm}:{hashlib.new(algorithm, content).hexdigest()}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        self.server.open.wait()
        content = self.server.files.get(self.path, b"")
        with suppress(OSError):
            if isinstance(content, str):
                self.send_response(302)
                self.send_header("Location", content)
                content = b""
            else:
                self.send_response(200 if content else 404)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class ArtifactServer(ThreadingHTTPServer):
    """`files` has bytes to serve or a URL to redirect to, by path. Replies wait while `open` is cleared."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.requests, self.open = {}, [], threading.Event()
        self.open.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.open.set()
        self.shutdown()
        self.server_close()


class Source:
    def __init__(self, tenant, server, kind="GitRepository", name="repo"):
        self._cluster, self._server, self.kind, self.name = tenant.cluster, server, kind, name
        self._collection = f"/apis/{GROUP}/v1/namespaces/{tenant.namespace}/{PLURALS[kind]}"
        self._folder = f"/{kind.lower()}/{tenant.namespace}/{name}"

    def spec(self, path="main.yaml", **more):
        return {"kind": self.kind, "name": self.name, "path": path, **more}

    def create(self):
        manifest = {"apiVersion": f"{GROUP}/v1", "kind": self.kind, "metadata": {"name": self.name}}
        self._cluster.request("POST", self._collection, manifest)
        return self

    def delete(self):
        self._cluster.request("DELETE", f"{self._collection}/{self.name}")

    def report(self, **status):
        self._cluster.request("PATCH", f"{self._collection}/{self.name}/status", {"status": status})

    def publish(self, files, served=None):
        """Returns the artifact's path on the server."""
        content = archive(files)
        path = f"{self._folder}/{digest(content)[7:47]}.tar.gz"
        self._server.files[path] = content if served is None else served
        url = self._server.url + path
        self.report(artifact={"url": url, "path": path[1:], "revision": "main", "digest": digest(content)})
        return path
