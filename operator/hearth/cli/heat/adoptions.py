"""Asks each resource's type what to record for it."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hearth.cli.heat.parameters import HEATS_MASK
from hearth.cli.heat.stacks import ELSEWHERE, LiveResource, LiveStack, definitions_in
from hearth.cloud.client import Service, segment
from hearth.cloud.wire import Json
from hearth.kube.status.summaries import filled
from hearth.query.errors import UserError
from hearth.resources.catalog import why_missing
from hearth.resources.core.container import Container
from hearth.template.data.errors import suggestion

_UNSOUND = ("INIT", "DELETE", "SUSPEND")


def is_sound(status: str) -> bool:
    return status.endswith("_COMPLETE") and not status.startswith(_UNSOUND)


def obstacles(root: LiveStack) -> Iterator[str]:
    for resource in root.everything():
        status = resource.listed["resource_status"]
        if resource.type is None:
            yield f"{resource.path}: {why_missing(resource.type_name)}"
        elif resource.type.not_from_heat:
            yield f"{resource.path}: {resource.type.not_from_heat}"
        elif not is_sound(status) or (resource.nested and not is_sound(status := resource.nested.status)):
            yield f"{resource.path} is {status}. Let Heat finish, or mend it there."
        elif isinstance(resource.type, Container) and not resource.nested and not resource.external:
            yield f"{resource.path}: {ELSEWHERE}"


async def gather(heat: Service, root: LiveStack, given: Mapping[str, str]) -> tuple[Json, list[str]]:
    """The entries of adoption.json by path, and the problems. `given` are the user's values by path."""
    resources = [
        _Live(heat, stack, resource, given.get(resource.path, ""))
        for stack in root.stacks()
        for resource in stack.resources
        if resource.type and not resource.external
    ]
    entries = await asyncio.gather(*(each.entry() for each in resources))
    wanted = sorted(each.path for each in resources if each.has_hidden_value)
    problems = [
        f"Heat does not show the generated value of {path}. Give --value-file {path}=FILE."
        for path in wanted
        if path not in given
    ]
    problems += [
        f"{path} has no value that Heat hides, so none can be given.{suggestion(path, wanted)}"
        for path in given
        if path not in wanted
    ]
    return dict(sorted(zip((each.path for each in resources), entries, strict=True))), problems


class _Live:
    """What a type's `from_heat` reads a resource through."""

    def __init__(self, heat: Service, stack: LiveStack, found: LiveResource, given: str) -> None:
        self._heat, self._stack, self._found, self._given = heat, stack, found, given
        self.has_hidden_value = False
        self._address = f"{stack.address}/resources/{segment(found.name)}"
        self.path = found.path
        self.id: str = found.listed["physical_resource_id"] or f"{stack.shown['id']}:{found.name}"
        self.members: Sequence[str] = [each.name for each in found.nested.resources] if found.nested else ()

    async def entry(self) -> Json:
        assert self._found.type
        handover = await self._found.type.from_heat(self)
        name = self._found.nested.name if self._found.nested else ""
        return filled({"id": handover.id, "name": name, "data": handover.data})

    async def attribute(self, name: str) -> Any:
        shown = (await self._heat.get(self._address, {"with_attr": name}))["resource"]
        return (shown.get("attributes") or {}).get(name)

    async def reference(self, prop: str) -> str:
        definition = definitions_in(self._stack.template)[self._found.name]
        value = (definition.get("properties") or definition["Properties"])[prop]
        if isinstance(value, dict):
            ids = {each.name: each.listed["physical_resource_id"] for each in self._stack.resources}
            ((function, name),) = value.items()
            parameters = self._stack.shown["parameters"]
            known = {"get_resource": ids, "get_param": parameters, "Ref": parameters | ids}.get(function, {})
            value = known.get(name) if isinstance(name, str) else None
        if not isinstance(value, str):
            raise UserError(f"{self.path}: Heat does not show what {prop} comes to. Give it plainly there.")
        return value

    async def secret(self, attribute: str) -> str:
        value = await self.attribute(attribute)
        if isinstance(value, str) and value != HEATS_MASK:
            return value
        self.has_hidden_value = True
        return self._given

    async def metadata(self) -> Json:
        return (await self._heat.get(f"{self._address}/metadata")).get("metadata") or {}

    async def get(self, path: str) -> Json:
        return await self._heat.get(path)
