"""Has Heat forget a stack without deleting anything, on a cloud where abandon is off.

Heat heeds the deletion policy of the last update, so each stack is updated to its own template with
`Retain` on every resource. A parent's update rewrites its children's templates, so that goes from the top
down. The nested stacks themselves are not retained: Heat would keep their records for ever.
"""

import asyncio
import copy
from collections.abc import Callable, Set

from hearth.cli.heat import adoptions, stacks
from hearth.cli.heat.hazards import hazards, keep_from_running, no_replacements
from hearth.cli.heat.stacks import LiveStack
from hearth.cli.terminal.output import itemized, one_line
from hearth.cloud.client import Service
from hearth.cloud.wire import Json
from hearth.query.errors import UserError
from hearth.resources.signals.software_deployment import SoftwareDeployment

_POLL = 1.0
_UNTOUCHED = "Heat's stack was not deleted."


async def retire(
    heat: Service, address: str, held: Set[tuple[str, str]] | None, tell: Callable[[str], None]
) -> None:
    """`held` are the paths and ids that the Stack has, unless that is not to be checked."""
    shown = await stacks.show(heat, address)
    name, status = shown["stack_name"], shown["stack_status"]
    if status == "DELETE_FAILED":
        # A delete empties the template, and with it the proof.
        raise UserError(
            f"The Heat stack {name} is {status}, and no longer shows whether it retains its resources. "
            "Only if that delete was sent by retire-heat is it safe to repeat with openstack stack delete."
        )
    if status.startswith("DELETE"):
        tell(f"Heat is deleting the stack {name} already.")
    else:
        await _make_safe(heat, address, held, tell)
        tell(f"Deleting the Heat stack {name}.")
        await heat.delete(address)
    await _until_gone(heat, shown)


async def _make_safe(
    heat: Service, address: str, held: Set[tuple[str, str]] | None, tell: Callable[[str], None]
) -> None:
    root, _ = await stacks.read(heat, address)
    if busy := next((each for each in root.stacks() if each.status.endswith("IN_PROGRESS")), None):
        raise UserError(f"The Heat stack {busy.name} is {busy.status}. Let Heat finish.")
    if found := await hazards(heat, root):
        raise itemized(f"Heat would not retain everything, so {root.name} was left as it is:", found)
    if held is not None:
        await _require_held(heat, root, held)
    await _retain(heat, root, tell)
    root, _ = await stacks.read(heat, address)
    for stack in root.stacks():
        if not _is_safe(stack, await _retaining(heat, stack)):
            raise UserError(f"The Heat stack {stack.name} changed meanwhile. {_UNTOUCHED} Try again.")


async def _require_held(heat: Service, root: LiveStack, held: Set[tuple[str, str]]) -> None:
    """What Heat made after the import would be left without an owner."""
    entries, _ = await adoptions.gather(heat, root, {})
    paths = [each.path for each in root.everything() if not each.external]
    if strays := [path for path in paths if (path, entries.get(path, {}).get("id")) not in held]:
        raise UserError(
            f"Heat has resources that the Stack lacks: {one_line(', '.join(strays))}. {_UNTOUCHED} "
            "With --force, those that still exist are left in the cloud without an owner."
        )


async def _retaining(heat: Service, stack: LiveStack) -> Json:
    template = copy.deepcopy(stack.template)
    is_hot = "heat_template_version" in template
    policy, properties = ("deletion_policy", "properties") if is_hot else ("DeletionPolicy", "Properties")
    resources = {resource.name: resource for resource in stack.resources}
    for name, definition in stacks.definitions_in(template).items():
        resource = resources.get(name)
        if not (resource and resource.nested):
            definition[policy] = "Retain"
        if resource and isinstance(resource.type, SoftwareDeployment) and not resource.external:
            await keep_from_running(heat, resource, definition[properties])
    return template


def _is_safe(stack: LiveStack, wanted: Json) -> bool:
    """A failed update shows its template too, and a check or a resume then ends in COMPLETE."""
    return stack.status in ("CREATE_COMPLETE", "UPDATE_COMPLETE") and stack.template == wanted


async def _retain(heat: Service, stack: LiveStack, tell: Callable[[str], None]) -> None:
    stack.shown = await stacks.show(heat, stack.address)
    stack.template = await heat.get(f"{stack.address}/template")
    wanted = await _retaining(heat, stack)
    if not _is_safe(stack, wanted):
        tell(f"Setting deletion_policy Retain in {stack.name}.")
        body = {"template": wanted, "environment": no_replacements(stack), "disable_rollback": True}
        await heat.call("PATCH", stack.address, body=body)
        await _until_updated(heat, stack, wanted)
    await asyncio.gather(*(_retain(heat, child, tell) for child in stack.children))


async def _until_updated(heat: Service, before: LiveStack, wanted: Json) -> None:
    """Until Heat starts, a stack shows how its last update ended."""
    started = False
    while True:
        await asyncio.sleep(_POLL)
        if not started and before.template != wanted:
            started = await heat.get(f"{before.address}/template") == wanted
        now = await stacks.show(heat, before.address)
        status = now["stack_status"]
        started = started or status != before.status or now["updated_time"] != before.shown["updated_time"]
        if started and status == "UPDATE_COMPLETE":
            return
        if started and status.endswith("_FAILED"):
            reason = one_line(now["stack_status_reason"]).rstrip(".")
            raise UserError(f"Heat could not update {before.name}: {reason}. {_UNTOUCHED}")


async def _until_gone(heat: Service, shown: Json) -> None:
    while True:
        await asyncio.sleep(_POLL)
        left = await stacks.listed(heat, "id", shown["id"])
        if not left:
            return
        if left[0]["stack_status"] == "DELETE_FAILED":
            reason = one_line(left[0]["stack_status_reason"])
            raise UserError(f"Heat could not delete {shown['stack_name']}: {reason}")
