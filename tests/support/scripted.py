"""A loopback HTTP server that answers as a test tells it to, for what no real service does on request."""

import json
import ssl
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl


@dataclass
class Seen:
    method: str
    target: str
    headers: Any
    body: Any
    client_port: int


class ScriptedServer(ThreadingHTTPServer):
    """`routes` maps "METHOD /path" to (status, body[, headers]), or to a function of the handler.

    Such a function returns the same, or None to hang up.
    """

    request_queue_size = 128

    def __init__(self, address="127.0.0.1", certificate_and_key=None, client_authority=None):
        super().__init__((address, 0), _Handler)
        if certificate_and_key:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate_and_key)
            if client_authority:
                context.verify_mode = ssl.CERT_REQUIRED
                client_authority.configure_trust(context)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate_and_key else 'http'}://{address}:{self.server_port}"
        self.routes = {}
        self.seen = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def requests(self, route):
        return [seen for seen in self.seen if f"{seen.method} {seen.target.partition('?')[0]}" == route]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):
            super().handle()

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        self.body = body = dict(parse_qsl(sent)) if is_form else json.loads(sent or "null")
        self.server.seen.append(Seen(self.command, self.path, self.headers, body, self.client_address[1]))
        route = self.server.routes.get(
            f"{self.command} {self.path.partition('?')[0]}", (404, "no such route")
        )
        answer = route(self) if callable(route) else route
        if answer is None:
            self.close_connection = True
            return
        status, body, headers = (*answer, {})[:3]
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response_only(status)
        for header in {"Content-Length": len(content), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer
