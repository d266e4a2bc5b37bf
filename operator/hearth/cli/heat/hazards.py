"""What Heat would delete or run during a retirement, though every resource is to be retained.

A deletion policy counts only once an update has reached the resource, and never for a stack's snapshots.
"""

from collections.abc import Iterator
from typing import Any

from hearth.cli.heat.stacks import LiveResource, LiveStack, definitions_in
from hearth.cloud.client import Service, segment
from hearth.cloud.wire import Json
from hearth.resources.heat.auto_scaling_group import AutoScalingGroup

_NO_REPLACEMENT = {"restricted_actions": ["replace"]}


def no_replacements(stack: LiveStack) -> Json:
    """An update may replace a resource though nothing changed. With this environment, it fails instead."""
    guard: Json = {}
    for _ in range(_height(stack)):
        guard = {"*": _NO_REPLACEMENT | guard}
    return {"resource_registry": {"resources": guard}}


def _height(stack: LiveStack) -> int:
    return 1 + max(map(_height, stack.children), default=0)


async def keep_from_running(heat: Service, deployment: LiveResource, properties: Json) -> None:
    """Any update of a deployment, even of its deletion policy alone, runs its config on the server again."""
    properties["actions"] = ["CREATE"]
    if made := deployment.listed["physical_resource_id"]:
        shown = (await heat.get(f"/software_deployments/{segment(made)}"))["software_deployment"]
        config = (await heat.get(f"/software_configs/{segment(shown['config_id'])}"))["software_config"]
        if config["group"] != "component":
            return
    properties.pop("config", None)  # A component has actions of its own, which win.


async def hazards(heat: Service, root: LiveStack) -> list[str]:
    found = []
    for stack in root.stacks():
        if stack.status.endswith("_FAILED") and not await _failed_under_guard(heat, stack):
            found.append(
                f"{stack.name} is {stack.status}, and an update would delete the old copies that this left. "
                "Mend it under Heat."
            )
        if (await heat.get(f"{stack.address}/snapshots"))["snapshots"]:
            found.append(
                f"{stack.name} has snapshots, whose images and backups Heat deletes with it. "
                "Copy what you need, and run openstack stack snapshot delete."
            )
        definitions = definitions_in(stack.template)
        for resource in stack.resources:
            if resource.name not in definitions:
                found.append(f"{resource.path} is no longer in the template, so an update would delete it.")
            elif isinstance(resource.type, AutoScalingGroup):
                found += _resizing(resource, definitions[resource.name], stack)
    return found


async def _failed_under_guard(heat: Service, stack: LiveStack) -> bool:
    """As an earlier retirement's update does. It has replaced nothing, so it has left no old copy."""
    registry = (await heat.get(f"{stack.address}/environment")).get("resource_registry") or {}
    restricted = registry.get("resources", {}).get("*", {}).get("restricted_actions", ())
    return stack.status == "UPDATE_FAILED" and "replace" in restricted


def _resizing(group: LiveResource, definition: Json, stack: LiveStack) -> Iterator[str]:
    """Any update drops a group's failed members, and undoes what its scaling policies did."""
    members = group.nested.resources if group.nested else []
    for member in members:
        if (status := member.listed["resource_status"]).endswith("_FAILED"):
            yield f"{member.path} is {status}, so an update would delete it. Mend it under Heat."
    properties = definition.get("properties") or definition.get("Properties") or {}
    for name in ("desired_capacity", "DesiredCapacity"):
        if _number(properties.get(name) or 0, stack) not in (0, len(members)):
            yield (
                f"An update resizes {group.path} to its {name}, which may not be its size of "
                f"{len(members)}. Take that property out under Heat, which keeps the size."
            )


def _number(value: Any, stack: LiveStack) -> float | None:
    """None unless it is written out, or is a parameter that Heat shows."""
    if isinstance(value, dict) and isinstance(name := value.get("get_param", value.get("Ref")), str):
        value = stack.shown["parameters"].get(name)
    try:
        return float(value)
    except (TypeError, ValueError):
        return None
