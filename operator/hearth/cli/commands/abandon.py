"""`hearth abandon`.

It accepts only objects that await deletion, have lost their marker or were given up to another Stack.
A request for any other would stay in the annotation, and leak the object when the Stack later deletes it.
"""

from typing import Annotated

import typer

from hearth.cli.steering.forgetting import until_forgotten
from hearth.cli.terminal.connecting import ContextOption, NameArgument, NamespaceOption, in_cluster
from hearth.cli.terminal.options import LimitOption, read_limits
from hearth.cli.terminal.output import one_line, say
from hearth.engine.model.record import Record
from hearth.kube import names
from hearth.kube.objects.stack import Stack
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import OF_THE_LEDGER, View, original_of, read_view
from hearth.resources.core.outcomes import Reason
from hearth.text.entries import format_entries


def command(
    name: NameArgument,
    path: Annotated[
        str | None, typer.Argument(metavar="[PATH]", help="A resource or a nested stack, or PATH@ID.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Forget the whole ledger, when it or its cloud is lost.")
    ] = False,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    limit: LimitOption = None,
) -> None:
    """Give up deleting a resource. Hearth forgets it, and it stays in the cloud."""
    if everything == (path is not None):
        raise typer.BadParameter("Give either a path or --all.", param_hint="PATH")

    async def abandon(cluster: ClusterAccess) -> None:
        view = await read_view(cluster, name)
        if view.stack and view.stack.is_held:
            raise UserError(
                f"The delete of Stack {name} is held by deletionProtection. See: {view.hearth('why')}"
            )
        original = await original_of(view)
        if path is None or (path == view.ledger_id and not view.named_by(path)):
            stack, entries, left = _may_lose_ledger(view), [view.ledger_id], view.records
        else:
            stack, chosen = view.require_own(), _awaiting_deletion(view, path)
            entries, left = [view.target(record) for record in chosen], view.with_members(chosen)
        await annotate(
            cluster, stack, names.ABANDON, lambda now: format_entries([*now.entries(names.ABANDON), *entries])
        )
        await until_forgotten(view, left, whole=entries == [view.ledger_id])
        if original:
            say(f"This copy of ledger {view.ledger_id} is dropped. Its objects stay with Stack {original}.")
            return
        say(one_line(f"Stack {name} abandons {', '.join(entries)}."))
        objects = [record for record in left if record.physical_id and record.in_cloud]
        unproven = {record.id for record in left if record.left or record.needs_marker}
        anothers = {record for record in objects if unproven & {record.id, record.owner}}
        whose = "now yours to remove" if view.owned else "still the original's if it runs elsewhere"
        for fate, given_up in ((whose, False), ("not to be removed, since another Stack may use it", True)):
            if lines := [f"  {one_line(view.shown(r))}" for r in objects if (r in anothers) is given_up]:
                say("\n".join([f"Left in the cloud, and {fate}:", *lines]))
        if view.fault:
            ref = stack.spec.cloud_credentials_ref
            audit = cluster.hearth("audit", "--secret", ref.secret_name, "--cloud", ref.cloud_name)
            say(f"To list what is left in the cloud: {audit}")

    in_cluster(namespace, context, abandon, read_limits(limit))


def _may_lose_ledger(view: View) -> Stack:
    stack = view.stack or view.require_own()
    if not view.ledger_id:
        raise UserError(f"Stack {view.name} has no ledger.")
    stalled = any(each["reason"] in OF_THE_LEDGER and not each.get("path") for each in view.blockers)
    if not (view.deleting or stalled):
        raise UserError(
            f"Stack {view.name} is not being deleted. To delete it and keep its cloud objects, "
            "set deletionPolicy: Retain first."
        )
    return stack


def _awaiting_deletion(view: View, path: str) -> list[Record]:
    copies = view.copies(path)
    if view.deleting:
        return copies
    unconfirmed = [view.record_of(b) for b in view.blockers if b["reason"] == Reason.OWNERSHIP_UNCONFIRMED]
    leaving = [r for r in view.with_members(copies) if r.is_going or r in unconfirmed or r.left]
    if not leaving:
        raise UserError(
            f"{path} is not being deleted. To take it out of the Stack and keep it, give it "
            "deletion_policy: Retain, and then remove it from the template."
        )
    return leaving
