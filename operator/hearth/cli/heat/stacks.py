"""A live Heat stack with all that is nested in it, read through the calls that every project member has."""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import unquote

from hearth.cli.terminal.output import one_line
from hearth.cloud.client import Cloud, Service, segment
from hearth.cloud.errors import CloudError, Forbidden
from hearth.cloud.wire import Api, Json
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.login import logging_in
from hearth.resources.catalog import find_type
from hearth.resources.core.base import ResourceType
from hearth.resources.core.container import Container
from hearth.resources.heat.nested_template import NESTED_TEMPLATE
from hearth.template.files.documents import read_document
from hearth.template.files.names import TEMPLATE_SUFFIXES
from hearth.template.syntax.registry import Registry, read_registry

ELSEWHERE = (
    "Its stack is not in this project and region, so another Heat has it. Have this stack let go of it with "
    "deletion_policy Retain, and take it over by itself, with credentials for there."
)


@dataclass
class LiveResource:
    path: str
    name: str
    listed: Json
    type_name: str
    """After the registry."""
    type: ResourceType | None
    external: bool
    nested: "LiveStack | None" = None


@dataclass
class LiveStack:
    shown: Json
    template: Json
    resources: list[LiveResource]
    """The oldest first."""

    @property
    def name(self) -> str:
        return str(self.shown["stack_name"])

    @property
    def address(self) -> str:
        return address_of(self.shown)

    @property
    def status(self) -> str:
        return str(self.shown["stack_status"])

    @property
    def children(self) -> "list[LiveStack]":
        return [resource.nested for resource in self.resources if resource.nested]

    def everything(self) -> Iterator[LiveResource]:
        for resource in self.resources:
            yield resource
            yield from resource.nested.everything() if resource.nested else ()

    def stacks(self) -> "list[LiveStack]":
        return [self, *(resource.nested for resource in self.everything() if resource.nested)]


@asynccontextmanager
async def reaching_heat(cluster: ClusterAccess, secret: str, cloud: str) -> AsyncIterator[Service]:
    async with logging_in(cluster, secret, cloud) as connect:
        try:
            heat = Cloud(await connect()).service(Api.ORCHESTRATION)
            if await _is_hearth(heat):  # to retire a stack there would delete the Stack itself
                raise UserError(
                    "The catalog's orchestration endpoint is Hearth's own. Give Heat's address as "
                    f"orchestration_endpoint_override in the clouds.yaml of Secret {secret}."
                )
            yield heat
        except CloudError as error:
            raise UserError(one_line(error)) from error


async def _is_hearth(heat: Service) -> bool:
    with suppress(Forbidden):
        return str((await heat.get("/build_info"))["api"]["revision"]).startswith("hearth ")
    return False


def address_of(shown: Json) -> str:
    """Heat answers a shorter one with a redirect, which the transport never follows."""
    return f"/stacks/{segment(shown['stack_name'])}/{segment(shown['id'])}"


def definitions_in(template: Json) -> Json:
    return template.get("resources") or template.get("Resources") or {}


async def listed(heat: Service, field: str, value: str) -> list[Json]:
    """The stacks whose `id` or `name` is this."""
    found = await heat.get("/stacks", {field: value, "show_nested": "true", "show_hidden": "true"})
    return [each for each in found["stacks"] if value in (each["id"], each["stack_name"])]


async def top_stacks(heat: Service) -> list[Json]:
    found: list[Json] = []
    while page := (await heat.get("/stacks", {"show_hidden": "true", "limit": "100", **_after(found)}))[
        "stacks"
    ]:
        found += page
    return found


def _after(found: list[Json]) -> dict[str, str]:
    return {"marker": found[-1]["id"]} if found else {}


async def find(heat: Service, name_or_id: str) -> Json:
    found = await listed(heat, "name", name_or_id) or await listed(heat, "id", name_or_id)
    if not found:
        raise UserError(f"Heat has no stack {name_or_id} in this project.")
    if len(found) > 1:
        ids = ", ".join(each["id"] for each in found)
        raise UserError(f"Several Heat stacks are named {name_or_id}. Give one of their ids: {ids}.")
    if parent := found[0].get("parent"):
        raise UserError(f"{name_or_id} is nested in the Heat stack {parent}. Take over the top stack.")
    return found[0]


async def show(heat: Service, address: str) -> Json:
    shown: Json = (await heat.get(address, {"resolve_outputs": "false"}))["stack"]
    return shown


async def read(heat: Service, address: str) -> tuple[LiveStack, Json]:
    """The stack, and its environment."""
    environment = await heat.get(f"{address}/environment")
    document = read_document(json.dumps(environment.get("resource_registry") or {}), "environment")
    registry = Registry.of(read_registry(document, document.data, "", []))
    return await _read(heat, address, registry, ""), environment


async def _read(heat: Service, address: str, registry: Registry, prefix: str) -> LiveStack:
    shown = await show(heat, address)
    template, listing = await asyncio.gather(
        heat.get(f"{address}/template"), heat.get(f"{address}/resources")
    )

    async def resource(entry: Json) -> LiveResource:
        name = entry["resource_name"]
        target, mapping = registry.follow(entry["resource_type"], name)
        declared = NESTED_TEMPLATE if target.endswith(TEMPLATE_SUFFIXES) else find_type(target)
        external = definitions_in(template).get(name, {}).get("external_id") is not None
        found = LiveResource(prefix + name, name, entry, target, declared, external)
        if isinstance(declared, Container) and not external and (inner := await _nested(heat, entry)):
            inside = registry.inside(name, mapping if declared is NESTED_TEMPLATE else None)
            found.nested = await _read(heat, inner, inside, f"{found.path}/")
        return found

    entries = sorted(listing["resources"], key=lambda e: (e.get("creation_time") or "", e["resource_name"]))
    return LiveStack(shown, template, await asyncio.gather(*map(resource, entries)))


async def _nested(heat: Service, entry: Json) -> str | None:
    for link in entry.get("links", ()):
        if link["rel"] == "nested":
            name, stack_id = map(unquote, link["href"].split("/")[-2:])
            return address_of({"stack_name": name, "id": stack_id})
    # An OS::Heat::Stack is a stack of its own, which Heat does not link to.
    stack_id = entry["physical_resource_id"]
    found = await listed(heat, "id", stack_id) if stack_id else []
    return address_of(found[0]) if found else None
