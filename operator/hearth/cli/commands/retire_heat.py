"""`hearth retire-heat`: deletes Heat's record of a stack that a Stack has taken over."""

import asyncio
from typing import Annotated

import typer

from hearth.cli.heat import stacks
from hearth.cli.heat.retirement import retire
from hearth.cli.terminal.connecting import connected
from hearth.cli.terminal.options import object_name
from hearth.cli.terminal.output import one_line, say
from hearth.kube.objects.stack import stacks_in
from hearth.query.cluster import ClusterAccess, is_unseen
from hearth.query.errors import UserError
from hearth.query.view import read_view


@connected
async def command(
    cluster: ClusterAccess,
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="The Stack.", callback=object_name)
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Each of the namespace's Stacks that came from Heat.")
    ] = False,
    seconds: Annotated[
        float, typer.Option("--timeout", min=0, metavar="SECONDS", help="How long to wait for Heat.")
    ] = 3600,
    force: Annotated[
        bool, typer.Option("--force", help="Go on though Heat has resources that the Stack lacks.")
    ] = False,
) -> None:
    """Have Heat retain every resource of the stack that this Stack took over, and then delete that stack.

    Heat cannot be given the resources back afterwards. The command can be interrupted and run again.
    """
    if everything == bool(name):
        raise typer.BadParameter("Give a name, or --all.", param_hint="NAME")
    for each in [name] if name else await _from_heat(cluster):
        await _retire(cluster, each, seconds, force=force)


async def _from_heat(cluster: ClusterAccess) -> list[str]:
    return [
        each.name
        for each in await stacks_in(cluster.kube, cluster.namespace)
        if each.spec.stack_id and each.spec.adopt_from
    ]


async def _retire(cluster: ClusterAccess, name: str, seconds: float, *, force: bool) -> None:
    view = await read_view(cluster, name)
    stack = view.require_own()
    if not stack.spec.stack_id:
        raise UserError(f"Stack {name} has no spec.stackId, so it did not come from hearth import-heat.")
    if not stack.ready or is_unseen(stack) or view.deleting:
        raise UserError(f"Stack {name} is not Ready. See: {view.hearth('why')}")
    login = stack.spec.cloud_credentials_ref
    async with stacks.reaching_heat(cluster, login.secret_name, login.cloud_name) as heat:
        if found := await stacks.listed(heat, "id", stack.spec.stack_id):
            held = None if force else {(record.path, record.physical_id) for record in view.records}
            try:
                async with asyncio.timeout(seconds):
                    await retire(heat, stacks.address_of(found[0]), held, lambda text: say(one_line(text)))
            except TimeoutError:
                raise UserError(f"Heat has not finished in {seconds:g} s. Run this again to go on.") from None
    say(one_line(f"Heat has no stack {stack.spec.stack_id}{' any more' if found else ''}."))
