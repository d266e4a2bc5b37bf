"""An HTTP proxy on loopback that only makes tunnels, and only to this machine's own test servers."""

import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class TunnelProxy(ThreadingHTTPServer):
    """Whatever host is asked for, the tunnel leads to that port of 127.0.0.1. `asked` lists the hosts."""

    def __init__(self, authorization=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.authorization, self.asked = f"http://127.0.0.1:{self.server_port}", authorization, []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        host, _, port = self.path.rpartition(":")
        self.server.asked.append(host)
        allowed = self.headers["Proxy-Authorization"] == self.server.authorization
        self.send_response_only(200 if allowed else 407)
        self.end_headers()
        if allowed:
            with suppress(OSError), socket.create_connection(("127.0.0.1", int(port))) as far:
                other = {far: self.connection, self.connection: far}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)
