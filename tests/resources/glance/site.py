"""A web server on loopback from which Glance downloads disks."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

_PORTS = range(21990, 21994)  # the only ones that the lab's Glance downloads from
DISK = bytes(2**20)


class _Disks(BaseHTTPRequestHandler):
    def do_GET(self):
        content = DISK if self.path.startswith("/disk") else b""
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _listen():
    for port in _PORTS:
        with suppress(OSError):
            return ThreadingHTTPServer(("127.0.0.1", port), _Disks)
    pytest.fail("every port for images is taken")


@pytest.fixture
def site():
    with _listen() as web:
        threading.Thread(target=web.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()
