"""Guarded, kept-alive connections that know whether a failed request can have left.

requests and keystoneauth report a refused connection and a lost reply as the same error, and the engine must
tell them apart. So every request, theirs included, goes through here. Nothing is read from the environment.
"""

import http.client
import io
import re
import socket
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import msgspec
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.util.connection import create_connection

from hearth.cloud.login.guard import Guard
from hearth.cloud.login.tls import Tls
from hearth.cloud.wire import Reply

LARGEST_REPLY = 64 * 2**20
# A server that closes an idle connection just as a request leaves makes that request's fate unknown.
# The least patient common server, gunicorn, waits two seconds.
_LONGEST_IDLE = 1.5
_LONGEST_CONNECT = 10.0
_MOST_REDIRECTS = 4
_MOST_ORIGINS = 32
_context = lru_cache(16)(Tls.context)
# Each Stack whose clouds.yaml turns the check off gets an event instead.
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)


class NoReply(Exception):
    """The request may have arrived. No library in between catches this class."""


class NotConnected(NoReply):
    """No byte of the request left."""


@dataclass(frozen=True, slots=True)
class RawReply:
    status: int
    headers: dict[str, str]
    content: bytes

    def decoded(self) -> Reply:
        try:
            body = msgspec.json.decode(self.content) if self.content else None
        except (msgspec.DecodeError, ValueError, RecursionError):
            body = self.content.decode(errors="replace")
        return Reply(self.status, body, self.headers)


class _DeadlineReader(io.RawIOBase):
    """Makes the socket's timeout cover a whole reply, so that a trickle cannot hold a thread for ever."""

    def __init__(self, sock: socket.socket) -> None:
        self._socket = sock
        self._raw = sock.makefile("rb", buffering=0)
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._raw.readinto(buffer)

    def close(self) -> None:
        self._raw.close()
        super().close()


class _Response(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *args: Any, **kwargs: Any) -> None:
        super().__init__(sock, *args, **kwargs)
        unbounded, self.fp = self.fp, io.BufferedReader(_DeadlineReader(sock))
        unbounded.close()


class _Guarded(HTTPConnection):
    response_class = _Response

    def __init__(self, *args: Any, guard: Guard, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._guard = guard
        self._last_used = 0.0
        self._peer = self._canonical = ""

    def _new_conn(self) -> socket.socket:
        failure = None
        if refusal := self._guard.refusal_of_name(self.host, self.port):
            raise NotConnected(refusal)
        try:
            found = socket.getaddrinfo(
                self.host, self.port, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME
            )
        except socket.gaierror:
            if not self._guard.proxy_for(self.host, ""):
                raise
            self._canonical, addresses = "", [""]
        else:
            self._canonical, addresses = found[0][3], [str(each[4][0]) for each in found]
        for address in addresses:
            self._peer = address
            if reason := self._refusal():
                refusal = reason
                continue
            try:
                return self._open()
            except OSError as error:
                failure = error
        raise failure or NotConnected(refusal)

    def _open(self) -> socket.socket:
        if proxy := self._guard.proxy_for(self.host, self._peer, self._canonical):
            target = self.host if self._guard.vouches_for(self.host) else self._peer
            return proxy.tunnel(target, self.port, self.timeout)
        return create_connection((self._peer, self.port), self.timeout, None, self.socket_options)

    def _refusal(self) -> str | None:
        return self._guard.refusal(self.host, self._peer, self.port, self._canonical)

    def connect(self) -> None:
        place = f"{self.host}:{self.port}"
        try:
            super().connect()
        except ssl.SSLCertVerificationError as error:
            raise NotConnected(
                f"the certificate of {place} is not trusted: {error.verify_message}. "
                "A private CA goes in the credentials' Secret under the key cacert, or in context.ca_cert"
            ) from error
        except (OSError, ValueError) as error:
            cause = _tls_alert(error) or getattr(error, "strerror", None) or error
            raise NotConnected(f"cannot connect to {place}: {cause}") from error

    def getresponse(self) -> Any:
        response = super().getresponse()
        self._last_used = time.monotonic()
        return response

    @property
    def is_connected(self) -> bool:
        """Asked before each reuse. The cluster may have told of this address since it was connected to."""
        fresh = time.monotonic() - self._last_used < _LONGEST_IDLE
        return fresh and super().is_connected and not self._refusal()


class _GuardedTls(_Guarded, HTTPSConnection):
    pass


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Guarded


class _TlsPool(urllib3.HTTPSConnectionPool):
    ConnectionCls = _GuardedTls


class Connections:
    """One credential's connections. Blocking, and safe to share between threads."""

    def __init__(self, guard: Guard, tls: Tls, timeout: float, size: int) -> None:
        self._seconds = timeout
        waits = urllib3.Timeout(connect=min(timeout, _LONGEST_CONNECT), read=timeout)
        self._pools = urllib3.PoolManager(_MOST_ORIGINS, timeout=waits, maxsize=size)
        makers: dict[str, Any] = {
            "http": partial(_Pool, guard=guard),
            "https": lambda *at, **rest: _TlsPool(*at, guard=guard, ssl_context=_context(tls), **rest),
        }
        self._pools.pool_classes_by_scheme = makers

    def exchange(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, *, repeatable: bool
    ) -> RawReply:
        """Follows redirects only if `repeatable`, and never takes a secret to another host or out of TLS."""
        reply = self._once(method, url, headers, body)
        for _ in range(_MOST_REDIRECTS if repeatable else 0):
            if reply.status not in (301, 302, 303, 307, 308):
                break
            if (target := _redirection(url, reply.headers.get("location"))) is None:
                break
            url = target
            reply = self._once(method, url, headers, body)
        return reply

    def close(self) -> None:
        self._pools.clear()

    def _once(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> RawReply:
        try:
            parts = urlsplit(url)
            pool = self._pools.connection_from_host(parts.hostname, parts.port, parts.scheme or "none")
        except ValueError as error:
            raise NotConnected(f"{url[:200]!r} is not an http:// or https:// URL") from error
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        try:
            response = pool.urlopen(
                method, target, body, headers, retries=False, redirect=False, preload_content=False
            )
            try:
                content = _read(response)
            except BaseException:
                response.close()
                raise
            finally:
                response.release_conn()
        except (urllib3.exceptions.HTTPError, http.client.HTTPException, OSError, ValueError) as error:
            place = f"{pool.host}:{pool.port}"
            if isinstance(error, urllib3.exceptions.TimeoutError | TimeoutError):
                raise NoReply(f"no reply from {place} within {self._seconds:g} s") from error
            cause = _tls_alert(error)
            broke = f"the connection to {place} broke before the reply was complete"
            raise NoReply(f"{broke}: {cause}" if cause else broke) from error
        lowered = {name.lower(): value for name, value in response.headers.itermerged()}
        return RawReply(response.status, lowered, content)


def _tls_alert(error: Exception) -> str:
    """With TLS 1.3, a server's objection to our certificate arrives only in place of the first reply."""
    found = re.search(r"ALERT_(\w*CERTIFICATE\w*|UNKNOWN_CA|HANDSHAKE_FAILURE)", str(error))
    advice = "A client certificate goes in the credentials' Secret under the keys tls.crt and tls.key"
    return f"the server ended TLS with {found[1]}. {advice}" if found else ""


def _read(response: urllib3.BaseHTTPResponse) -> bytes:
    content = bytearray()
    for chunk in response.stream(2**18, decode_content=False):
        content += chunk
        if len(content) > LARGEST_REPLY:
            raise NoReply(f"the reply is larger than {LARGEST_REPLY // 2**20} MiB")
    return bytes(content)


def _redirection(url: str, location: str | None) -> str | None:
    try:
        source, target = urlsplit(url), urlsplit(urljoin(url, location))
    except ValueError:
        return None
    stays = target.hostname == source.hostname and target.scheme in (source.scheme, "https")
    return target.geturl() if location and stays else None
