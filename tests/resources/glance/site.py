"""A web server on loopback from which Glance downloads disks."""

import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

_PORTS = range(21990, 21994)  # the only ones that the lab's Glance downloads from
DISK = bytes(2**20)


def _blank_qcow2():
    """Four clusters: the header, the table of reference counts, its one block, and the L1 table."""
    cluster = 2**16
    header = struct.pack(
        ">4sIQIIQIIQQIIQ24xII",
        b"QFI\xfb",
        3,
        0,
        0,
        16,
        len(DISK),
        0,
        1,
        3 * cluster,
        cluster,
        1,
        0,
        0,
        4,
        104,
    )
    parts = header, struct.pack(">Q", 2 * cluster), struct.pack(">4H", 1, 1, 1, 1), b""
    return b"".join(part.ljust(cluster, b"\0") for part in parts)


QCOW2 = _blank_qcow2()


class _Disks(BaseHTTPRequestHandler):
    def do_GET(self):
        disk = QCOW2 if self.path.endswith(".qcow2") else DISK
        content = disk if self.path.startswith("/disk") else b""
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
