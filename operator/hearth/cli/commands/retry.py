from datetime import UTC, datetime

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.kube import names
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess, is_unseen
from hearth.query.errors import UserError

# The operator answers once its check for drift has ended.
PATIENCE = 30.0


@connected
async def command(cluster: ClusterAccess, name: NameArgument) -> None:
    """Have the operator try every waiting step again, and check for drift, now."""
    now = datetime.now(UTC).isoformat()
    await annotate(cluster, await cluster.stack(name), names.REQUESTED_AT, lambda _: now)
    stack = await cluster.until_seen(name, PATIENCE)
    if stack is None:
        say(f"Stack {name} is gone.")
    elif is_unseen(stack):
        raise UserError(
            f"The request stands, but no operator has answered it yet. See: {cluster.hearth('why', name)}"
        )
    else:
        state = stack.condition("Drifted") or stack.condition("Ready")
        say(one_line(f"The operator has taken Stack {name} up again. {state.get('message', '')}"))
