"""Refusals, and the different shape in which each service words them."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any, NamedTuple

from hearth.cloud.wire import Api, Json, Reply

_FAULT_NAMES = {
    400: "badRequest",
    403: "forbidden",
    404: "itemNotFound",
    405: "badMethod",
    409: "conflictingRequest",
    413: "overLimit",
    503: "serviceUnavailable",
}
NO_SUCH_PATH = "The resource could not be found."


class Wording(NamedTuple):
    """The body of a service's refusal, and that of its 404 for a path that it does not serve."""

    refusal: Callable[["Rejection"], Any]
    unknown_path: Any


WORDINGS: dict[Api, Wording] = {}


class Rejection(Exception):
    """`kind` is the error's name, for the services that do not name errors by their status alone."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.kind = kind or "HTTP" + HTTPStatus(status).phrase.replace(" ", "")

    def reply(self, api: Api) -> Reply:
        headers = {"retry-after": "0"} if self.status == 413 else {}
        return Reply(self.status, self._body(api), headers)

    def _body(self, api: Api) -> Any:
        if api in WORDINGS:
            return WORDINGS[api].refusal(self)
        if api is Api.NETWORK:
            return {"NeutronError": {"type": self.kind, "message": self.message, "detail": ""}}
        if api is Api.LOAD_BALANCER:
            side = "Server" if self.status >= 500 else "Client"
            return {"faultcode": side, "faultstring": self.message, "debuginfo": None}
        if api is Api.IMAGE:
            return _plain(self.status, self.message)
        if api is Api.IDENTITY:
            title = HTTPStatus(self.status).phrase
            return {"error": {"code": self.status, "message": self.message, "title": title}}
        return {_FAULT_NAMES.get(self.status, "computeFault"): {"code": self.status, "message": self.message}}


class MissingParent(Rejection):
    """Octavia's router gives this 404 before any controller runs, in a shape of its own."""

    def _body(self, api: Api) -> Json:
        return {"code": 404, "title": "Bad Request", "description": self.message}


def unknown_path(api: Api) -> Reply:
    if api in WORDINGS:
        return Reply(404, WORDINGS[api].unknown_path)
    if api in (Api.NETWORK, Api.IDENTITY):
        return Rejection(404, NO_SUCH_PATH).reply(api)
    if api is Api.LOAD_BALANCER:
        return Reply(404, {"code": 404, "title": "Not Found", "description": ""})
    return Reply(404, _plain(404, NO_SUCH_PATH))


def proxy_page(status: int, headers: dict[str, str] | None = None) -> Reply:
    """What a reverse proxy in front of a service says by itself."""
    title = f"{status} {HTTPStatus(status).phrase}"
    page = f"<html><head><title>{title}</title></head><body><h1>{title}</h1></body></html>"
    return Reply(status, page, {"content-type": "text/html", **(headers or {})})


def forbidden(api: Api, rule: str) -> Rejection:
    if api is Api.NETWORK:
        return Rejection(403, f"rule:{rule} is disallowed by policy", "PolicyNotAuthorized")
    return Rejection(403, f"Policy doesn't allow {rule} to be performed.")


def _plain(status: int, message: str) -> Json:
    title = HTTPStatus(status).phrase
    return {"message": f"{message}<br /><br />\n\n\n", "code": f"{status} {title}", "title": title}
