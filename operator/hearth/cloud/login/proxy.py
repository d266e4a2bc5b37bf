"""The operator's outbound proxy. Every connection through it is a tunnel, so it never repeats a request."""

import base64
import http.client
import socket
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

PROXY_VARIABLE, NO_PROXY_VARIABLE = "HEARTH_PROXY", "HEARTH_NO_PROXY"


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises `ValueError`, which does not quote the URL: it may hold a password."""
        wrong = ValueError("a proxy's URL must be http://[USER:PASSWORD@]HOST[:PORT]")
        try:
            url = urlsplit(text.strip())
            port = url.port or 80
        except ValueError:
            raise wrong from None
        if url.scheme != "http" or not url.hostname or url.path.strip("/") or url.query or url.fragment:
            raise wrong
        login = base64.b64encode(f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode())
        return cls(
            url.hostname, port, {"Proxy-Authorization": f"Basic {login.decode()}"} if url.username else {}
        )

    def tunnel(self, host: str, port: int, timeout: float | None) -> socket.socket:
        """Raises `OSError`."""
        connection = http.client.HTTPConnection(self.host, self.port, timeout)
        connection.set_tunnel(f"[{host}]" if ":" in host else host, port, dict(self.headers))
        try:
            connection.connect()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise OSError(f"the proxy {self.host}:{self.port} gave no tunnel ({error})") from error
        tunnel: socket.socket = connection.sock
        return tunnel
