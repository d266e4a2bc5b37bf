"""Refusals, in the shape that Heat's clients read."""

import json
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from aiohttp import web


class Fault(Exception):
    """`kind` is Heat's name for the error, which clients match on."""

    def __init__(self, status: int, kind: str, message: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind

    def reply(self) -> web.Response:
        status = HTTPStatus(self.status)
        error = {"type": self.kind, "message": str(self), "traceback": None}
        body = {
            "code": status.value,
            "title": status.phrase,
            "explanation": status.description,
            "error": error,
        }
        return json_reply(body, self.status, {"Retry-After": "1"} if self.status in (429, 503) else None)


def json_reply(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    """What is not known yet goes out as null."""
    text = json.dumps(body, default=lambda _: None, separators=(",", ":")).encode()
    return web.Response(body=text, status=status, headers=headers, content_type="application/json")


def bad_request(message: str) -> Fault:
    return Fault(400, "HTTPBadRequest", message)


def not_supported(message: str) -> Fault:
    return Fault(400, "NotSupported", message)


def forbidden(message: str) -> Fault:
    return Fault(403, "Forbidden", message)


def not_found(what: str, name: str) -> Fault:
    return Fault(404, "EntityNotFound", f"No {what} {name[:300]} could be found.")


def too_many(message: str) -> Fault:
    return Fault(429, "RateLimitExceeded", f"{message} Try again in a moment.")
