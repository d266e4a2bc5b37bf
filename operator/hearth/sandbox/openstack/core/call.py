"""One request as a handler sees it, and the table of handlers."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core.checks import Check, record
from hearth.sandbox.openstack.core.rejections import NO_SUCH_PATH, Rejection, forbidden
from hearth.sandbox.openstack.core.table import Table
from hearth.sandbox.openstack.core.world import User, World


@dataclass(slots=True)
class ApiCall:
    """`minor` is the microversion's second number."""

    world: World
    user: User
    api: Api
    path: str = ""
    query: dict[str, list[str]] = field(default_factory=dict)
    body: Any = None
    minor: int = 0
    if_match: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)

    def param(self, name: str) -> str | None:
        return self.query[name][-1] if name in self.query else None

    def flag(self, name: str) -> bool:
        return str(self.param(name)).lower() in ("", "1", "true", "yes")

    def owns(self, row: Json) -> bool:
        return self.user.admin or row["project_id"] == self.user.project_id

    def owned(self, table: Table, row_id: str, label: str, status: int = 404) -> Json:
        """The row, unless it is missing or another project's, which look alike."""
        row = table.get(row_id)
        if row is None or not self.owns(row):
            raise Rejection(status, f"{label} {row_id} could not be found.")
        return row

    def scope(self) -> list[tuple[str, list[str]]]:
        """The projects that a Nova or Cinder list covers, as a choice for `Table.narrowest`."""
        if not (self.user.admin and self.flag("all_tenants")):
            return [("project_id", [self.user.project_id])]
        project = self.param("project_id") or self.param("tenant_id")
        return [("project_id", [project])] if project else []

    def require_admin(self, rule: str) -> None:
        if not self.user.admin:
            raise forbidden(self.api, rule)

    def require_version(self, minor: int) -> None:
        if self.minor < minor:
            raise Rejection(404, NO_SUCH_PATH)

    def needs(self, api: Api) -> None:
        """This service is about to call another one."""
        if self.world.faults.is_down(api):
            raise Rejection(500, "Unexpected API Error. <class 'ConnectFailure'>")

    def checked(self, check: Check, value: Any, name: str = "body") -> Any:
        try:
            return check(value)
        except ValueError as error:
            raise Rejection(400, f"Invalid input for field/attribute {name}. {error}") from None

    def read(self, key: str, check: Check) -> Any:
        """The checked value under the body's top-level key."""
        if not isinstance(self.body, dict) or key not in self.body:
            raise Rejection(400, f"Invalid input for field/attribute body. {key!r} is a required property")
        return self.checked(check, self.body[key], key)

    def fields(
        self,
        key: str,
        checks: Mapping[str, Check],
        required: Collection[str] = (),
        since: Mapping[str, int] | None = None,
    ) -> Json:
        """An object of known fields. `since` has the microversion that brought each late one."""
        if since:
            checks = {name: check for name, check in checks.items() if self.minor >= since.get(name, 0)}
        checked: Json = self.read(key, record(checks, required))
        return checked

    def links(self, path: str) -> list[Json]:
        return [
            {"rel": "self", "href": self.world.url(self.api, path)},
            {"rel": "bookmark", "href": self.world.origins[self.api] + path},
        ]


Handler = Callable[..., Reply]


@dataclass(slots=True)
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    handlers: dict[str, Handler] = field(default_factory=dict)


_ROOTS = {api: _Node() for api in Api}


def route(api: Api, method: str, pattern: str) -> Callable[[Handler], Handler]:
    """Register a handler. It is given the call, then each segment that `*` matched, and the rest for `**`."""

    def register(handler: Handler) -> Handler:
        node = _ROOTS[api]
        for segment in pattern.strip("/").split("/"):
            node = node.children.setdefault(segment, _Node())
        node.handlers[method] = handler
        return handler

    return register


def resolve(api: Api, path: str) -> tuple[Mapping[str, Handler], list[str]]:
    """The path's handlers by method, and its arguments. Like the real services, it ignores a final slash."""
    node, arguments = _ROOTS[api], list[str]()
    for depth, segment in enumerate(path.strip("/").split("/"), start=1):
        if "**" in node.children:
            return node.children["**"].handlers, [*arguments, unquote(path.split("/", depth)[-1])]
        if segment != "*" and segment in node.children:
            node = node.children[segment]
        elif "*" in node.children:
            node = node.children["*"]
            arguments.append(unquote(segment))
        else:
            return {}, []
    return node.handlers, arguments
