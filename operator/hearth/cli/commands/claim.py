from collections.abc import Iterator, Mapping
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.engine.model.record import Record
from hearth.kube import names
from hearth.kube.ledgers.secrets import claim_token
from hearth.kube.objects.stack import Stack
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.drifts import is_unmarked
from hearth.query.errors import UserError
from hearth.query.view import View, original_of, read_view
from hearth.query.wording import counted
from hearth.resources.core.outcomes import Reason
from hearth.text.entries import format_entries


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Resources or nested stacks whose markers are gone."),
    ] = None,
) -> None:
    """Give a Stack the ledger that another Stack of its name has left, as after a restore.

    First make sure that no other cluster runs that Stack: both would then change the same cloud objects.

    For a Stack that has its ledger, confirm that objects which have lost their markers are still its own:
    those at the paths, or else all that it reports. Hearth marks them again, and may then delete them.
    """
    view = await read_view(cluster, name)
    if original := await original_of(view):
        raise UserError(
            f"Ledger {view.ledger_id} is in use by Stack {original}, and the cloud objects are that "
            f"Stack's. This copy cannot be claimed. To drop it, see: {view.hearth('why')}"
        )
    view.require_ledger()
    if view.stack is None:
        raise UserError(f"Ledger {view.ledger_id} has no Stack. Apply Stack {name} again, then claim.")
    if view.head is None:
        raise UserError(f"There is no ledger for Stack {name} to claim.")
    if paths:
        await _claim_objects(view, dict(each for path in paths for each in _objects_at(view, path)))
    elif view.owned and (unmarked := _unmarked(view)):
        await _claim_objects(view, {r: _entry(r, view.target(r)) for r in unmarked})
    elif view.owned:
        say(f"Ledger {view.ledger_id} belongs to Stack {name} already.")
    else:
        # This replaces any entries that came with a backup, which nobody has confirmed since.
        token = claim_token(view.head)
        await annotate(cluster, view.stack, names.CLAIM, lambda _: token)
        fate = " They are being deleted." if view.deleting else ""
        say(f"Stack {name} claims ledger {view.ledger_id}, with {counted(view.size, 'resource')}.{fate}")


async def _claim_objects(view: View, chosen: Mapping[Record, str]) -> None:
    stack = view.require_own()
    unspent = {entry for record in view.records for entry in record.claim_entries}

    def entries(now: Stack) -> str:
        return format_entries([*now.entries(names.CLAIM) & unspent, *chosen.values()])

    await annotate(view.cluster, stack, names.CLAIM, entries)
    fate = "delete" if view.deleting else "change and delete"
    say(f"Stack {view.name} claims {counted(len(chosen), 'object')} as its own to {fate}:")
    for record in chosen:
        say("  " + one_line(view.shown(record)))


def _objects_at(view: View, path: str) -> Iterator[tuple[Record, str]]:
    """Each with its entry. Parts and members get the short form, since there may be thousands."""
    named = view.copies(path)
    objects = [
        record
        for record in view.with_members(named)
        if record.physical_id and record.in_cloud and not record.external
    ]
    if not objects:
        raise UserError(f"{path} has no cloud object that is Stack {view.name}'s to claim.")
    for record in objects:
        yield record, _entry(record, view.target(record) if record in named else f"@{record.id}")


def _unmarked(view: View) -> list[Record]:
    """Those that the operator has found without a marker, in a step or in a check for drift."""
    drifted = {view.record_of(entry) for entry in view.status.get("drift", ()) if is_unmarked(entry)}
    waiting = {r for r in view.records if r.wait and r.wait.reason is Reason.OWNERSHIP_UNCONFIRMED}
    return [r for r in view.records if (r in drifted or r in waiting) and not r.needs_marker]


def _entry(record: Record, target: str) -> str:
    return record.claim_entries[record.entries.index(target)]
