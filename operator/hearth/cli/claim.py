"""`hearth claim`."""

from hearth.cli.cluster import Cluster, ContextOption, NameArgument, NamespaceOption, in_cluster
from hearth.cli.output import UserError, say
from hearth.cli.view import read_view
from hearth.cli.wording import counted
from hearth.kube import names
from hearth.kube.ledgers import claim_token


def command(name: NameArgument, namespace: NamespaceOption = None, context: ContextOption = None) -> None:
    """Give a Stack the ledger that another Stack of its name has left, as after a restore.

    First make sure that no other cluster runs that Stack: both would then change the same cloud objects.
    """

    async def claim(cluster: Cluster) -> None:
        view = await read_view(cluster, name)
        view.require_ledger()
        if view.stack is None:
            raise UserError(f"Ledger {view.ledger_id} has no Stack. Apply Stack {name} again, then claim.")
        if view.head is None:
            raise UserError(f"There is no ledger for Stack {name} to claim.")
        if view.owned:
            say(f"Ledger {view.ledger_id} belongs to Stack {name} already.")
            return
        token = claim_token(view.head)
        await cluster.annotate(view.stack, names.CLAIM, lambda _: token)
        fate = " They are being deleted." if view.deleting else ""
        held = counted(view.size, "resource")
        say(f"Stack {name} claims ledger {view.ledger_id}, with {held}.{fate}")

    in_cluster(namespace, context, claim)
