from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.kube import names
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.wording import summary_lines, totals

_PATIENCE = 5.0


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    plan: Annotated[
        str | None, typer.Option(metavar="ID", help="Approve only if this is the plan that waits.")
    ] = None,
) -> None:
    """Approve the plan that a Stack waits with."""
    stack = await cluster.until_seen(name, _PATIENCE) or await cluster.stack(name)
    waiting = stack.status.get("plan")
    if stack.status.get("observedGeneration") != stack.metadata.generation:
        raise UserError(f"No operator has planned the latest spec. See: {cluster.hearth('why', name)}")
    if not waiting:
        raise UserError(f"Stack {name} has no plan that waits for approval.")
    if plan not in (None, waiting["id"]):
        raise UserError(
            f"The plan that waits is {waiting['id']}, not {plan}. See: {cluster.hearth('why', name)}"
        )
    await annotate(cluster, stack, names.APPROVE, lambda _: str(waiting["id"]))
    say(f"Approved plan {waiting['id']} of Stack {name}: {totals(waiting)}.")
    for line in summary_lines(waiting):
        say(f"  {one_line(line)}")
