"""A loopback proxy in front of a test cloud, which can lose or delay one chosen request or reply."""

import copy
import http.client
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from hearth.cloud.wire import Reply
from tests.support.account import connect, decoded
from tests.support.cloud import Cloud, clouds_yaml

_ORIGIN = re.compile(rb"https?://[\w.]+:\d+")
_PER_HOP = {"connection", "content-length", "transfer-encoding", "keep-alive", "accept-encoding", "host"}


@dataclass
class Fault:
    """`reply` is what the cloud really answered, once it has."""

    kind: str
    method: str
    path: str
    skip: int = 0
    times: int = 1
    answer: tuple | None = None
    reply: Reply | None = None
    hit: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def wait(self, timeout=120):
        assert self.hit.wait(timeout), f"no {self.method} matched {self.path!r} within {timeout} s"
        return self.reply

    def release(self):
        """Let held requests go on, and end the fault."""
        self.released.set()


class FaultProxy:
    """Give `clouds_yaml` to the code under test: its Keystone and its catalog lead through the proxy.

    A fault's `path` is a pattern searched in the path without its query, such as `/volumes$`. It passes
    over the first `skip` matches and strikes the next `times`. `requests` lists every (method, target).
    With `tls`, a server's SSLContext, it serves HTTPS.
    """

    cloud_name = Cloud.cloud_name

    def __init__(self, cloud, tls=None):
        self._tls = tls
        self.requests = []
        self._faults = []
        self._lock = threading.Lock()
        self._cacert = cloud.account.cacert
        upstreams = {_ORIGIN.match(url.encode())[0].decode() for url in cloud.account.endpoints.values()}
        self._servers = {upstream: self._listen(upstream) for upstream in upstreams}
        self.clouds_yaml = self.clouds_yaml_of(cloud.account)

    def clouds_yaml_of(self, account):
        entry = copy.deepcopy(account.entry)
        entry["auth"]["auth_url"] = self._rewritten(entry["auth"]["auth_url"].encode()).decode()
        return clouds_yaml(entry)

    def drop_reply(self, method, path, **when):
        """The cloud carries the request out, and the client's connection closes without a reply."""
        return self._add(Fault("drop_reply", method, path, **when))

    def hold_reply(self, method, path, **when):
        """The cloud carries the request out, and the reply waits for `release`."""
        return self._add(Fault("hold_reply", method, path, **when))

    def hold_request(self, method, path, **when):
        """The request reaches the cloud only on `release`, even if the client has gone by then."""
        return self._add(Fault("hold_request", method, path, **when))

    def answer(self, method, path, status, body="", headers=None, **when):
        """The proxy answers by itself, and the cloud sees nothing."""
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        answer = status, list((headers or {}).items()), content
        return self._add(Fault("answer", method, path, answer=answer, **when))

    def close(self):
        for fault in self._faults:
            fault.release()
        stopping = [threading.Thread(target=server.shutdown) for server in self._servers.values()]
        for thread in stopping:
            thread.start()
        for thread, server in zip(stopping, self._servers.values(), strict=True):
            thread.join()
            server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    def _listen(self, upstream):
        server = _Server(("127.0.0.1", 0), _Handler)
        if self._tls:
            server.socket = self._tls.wrap_socket(server.socket, server_side=True)
        server.relay = partial(self._relay, upstream)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        return server

    def _rewritten(self, content):
        scheme = "https" if self._tls else "http"

        def local(found):
            server = self._servers.get(found[0].decode())
            return f"{scheme}://127.0.0.1:{server.server_port}".encode() if server else found[0]

        return _ORIGIN.sub(local, content)

    def _fault_for(self, method, target):
        with self._lock:
            self.requests.append((method, target))
            for fault in self._faults:
                active = fault.times > 0 and not fault.released.is_set()
                if active and fault.method == method and re.search(fault.path, target.partition("?")[0]):
                    if fault.skip == 0:
                        fault.times -= 1
                        return fault
                    fault.skip -= 1
        return Fault("none", method, target)

    def _relay(self, upstream, method, target, headers, body):
        """The status, headers and content to answer with, or None to hang up."""
        fault = self._fault_for(method, target)
        if fault.kind in ("answer", "hold_request"):
            fault.hit.set()
            if fault.answer:
                return fault.answer
            fault.released.wait()
        try:
            status, headers, content = self._forward(upstream, method, target, headers, body)
        except (OSError, http.client.HTTPException):
            return 502, [], b"<html>Bad Gateway</html>"
        content = self._rewritten(content)
        kept = [
            (name, self._rewritten(value.encode()).decode())
            for name, value in headers
            if name.lower() not in _PER_HOP
        ]
        fault.reply = decoded(status, kept, content)
        fault.hit.set()
        if fault.kind == "hold_reply":
            fault.released.wait()
        return None if fault.kind == "drop_reply" else (status, kept, content)

    def _forward(self, upstream, method, target, headers, body):
        """The cloud's own status, headers and content."""
        with connect(upstream, self._cacert) as connection:
            connection.request(method, target, body or None, headers)
            response = connection.getresponse()
            return response.status, response.getheaders(), response.read()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Tests kill clients in the middle of a request.
        with suppress(ConnectionError):
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _PER_HOP}
        answer = self.server.relay(self.command, self.path, headers, body)
        if answer is None:
            self.close_connection = True
            return
        status, headers, content = answer
        self.send_response_only(status)
        for header in [*headers, ("Content-Length", str(len(content)))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = relay
