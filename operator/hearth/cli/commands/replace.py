from itertools import count
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, say
from hearth.kube import names
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.view import read_view
from hearth.text.entries import format_entries


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    path: Annotated[str, typer.Argument(metavar="PATH", help="The resource, such as workers/2/server.")],
) -> None:
    """Have one resource, or all of a nested stack, made anew. The Stack's `approval` still applies."""
    view = await read_view(cluster, name)
    stack = view.require_own()
    if view.deleting:
        raise UserError(f"Stack {name} is being deleted.")
    copies = view.copies(path)
    record = next((copy for copy in copies if not copy.copy_of), copies[0])
    if owner := next((other for other in view.records if other.id == record.owner), None):
        raise UserError(f"{path} is a part of {view.shown(owner).path}. Replace that instead.")
    if record.external:
        raise UserError(f"{path} is named by external_id, so it is not this Stack's to replace.")
    entry = view.target(record)
    if entry in record.answers:  # The last replacement kept the id, as a keypair does.
        entry = f"{record.path}@{record.id}"
    answered = {answer for r in view.records for answer in r.answers}
    if record.container and entry in answered:
        entry = next(again for number in count(2) if (again := f"{entry}.{number}") not in answered)
    present = {known for r in view.records for known in r.entries}
    folders = tuple(known for r in view.records if r.container for known in r.entries)
    present |= {answer for answer in answered if answer.startswith(folders)}
    await annotate(
        cluster,
        stack,
        names.REPLACE,
        lambda now: format_entries(now.entries(names.REPLACE) & present | {entry}),
    )
    say(one_line(f"{entry} is to be replaced. To follow it: {view.hearth('why')}"))
