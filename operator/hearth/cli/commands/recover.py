import asyncio
from contextlib import suppress
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.match import as_json, match_lines
from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import one_line, print_json, say, warning
from hearth.engine.recovery.outcome import Finding, Match
from hearth.kube import names
from hearth.kube.ledgers.secrets import claim_token
from hearth.kube.stacks.home import LEDGER_ID, new_request
from hearth.query.annotations import annotate
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.recovery import Recovery
from hearth.query.view import View, read_view, views_of
from hearth.text.entries import format_entries

_PATIENCE, _POLL = 90.0, 0.2


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    yes: Annotated[
        bool, typer.Option("--yes", help="Rebuild the ledger. Without it, nothing changes.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Leave the earlier objects in the cloud, and create new ones.")
    ] = False,
    ledger: Annotated[
        str | None,
        typer.Option(metavar="ID", help="The ledger in the markers, where several could be meant."),
    ] = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Match the objects that have a Stack's markers to its template, and rebuild its ledger from them.

    This is for a Stack that was applied to a new cluster, has lost its ledger, or has an old one. First make
    sure that no other cluster runs that Stack: both would then change the same cloud objects.
    """
    if ledger is not None and not LEDGER_ID.fullmatch(ledger):
        raise typer.BadParameter("A ledger's id is 12 lower-case letters and digits.", param_hint="--ledger")
    recovery = Recovery(view := await read_view(cluster, name))
    if fresh and view.owned and view.records:
        raise UserError(f"Stack {name} has objects of its own already, so it cannot start anew.")
    if not (found := await recovery.ledgers(ledger)):
        raise UserError(
            f"Nothing in the cloud shows an earlier Stack {name}. If `hearth audit` lists its objects, "
            "give their ledger with --ledger."
        )
    if fresh:
        await _start_anew(recovery, found, output)
    elif len(found) == 1:
        await _show_and_recover(recovery, await recovery.match(found[0]), ledger, output, yes=yes)
    else:
        raise UserError(
            f"Several earlier Stacks of this name have left objects, under the ledgers {', '.join(found)}. "
            "See the match of each with --ledger ID, and add --yes for the right one."
        )


async def _show_and_recover(
    recovery: Recovery, match: Match, chosen: str | None, output: Format, *, yes: bool
) -> None:
    view = recovery.view
    has_news = bool(
        match.of(Finding.MATCHED, Finding.OLD_COPY, Finding.UNPLACED, Finding.GONE, Finding.AMBIGUOUS)
    )
    if not (has_news or recovery.has_begun or recovery.is_lost):
        raise UserError(f"No object in the cloud has the marker of ledger {match.ledger}.")
    for cause in match.unchecked:
        warning(one_line(f"Kinds of object that the Stack does not use could not be listed. {cause}"))
    if output is Format.TEXT:
        say("\n".join(match_lines(match)))
    is_decided, is_recovered = not match.of(Finding.AMBIGUOUS), False
    try:
        is_recovered = yes and is_decided and await _recover(recovery, match)
    finally:
        if output is Format.JSON:
            print_json({"stack": view.name, "recovered": is_recovered} | as_json(match))
    if not is_decided:
        raise UserError(
            "Nothing is guessed. Give each ambiguous path its object in spec.adopt, and run this again."
        )
    if output is Format.TEXT:
        say(f"\n{_conclusion(view, match, chosen, yes=yes, is_recovered=is_recovered, has_news=has_news)}")


def _conclusion(
    view: View, match: Match, chosen: str | None, *, yes: bool, is_recovered: bool, has_news: bool
) -> str:
    if is_recovered:
        return (
            f"Stack {view.name} has recovered ledger {match.ledger}. See what follows: {view.hearth('why')}"
        )
    if yes:
        return f"Stack {view.name} recovers ledger {match.ledger} once spec.suspend is false."
    if view.owned and view.records and not has_news:
        return f"Ledger {match.ledger} lacks nothing that the cloud has."
    again = view.hearth("recover", *(("--ledger", chosen) if chosen else ()), "--yes")
    then = ", and to go on with the Stack's delete" if view.deleting else ""
    return f"Nothing has changed. To record this{then}: {again}"


async def _start_anew(recovery: Recovery, ledgers: list[str], output: Format) -> None:
    view = recovery.view
    await annotate(
        view.cluster,
        recovery.stack,
        names.ABANDON,
        lambda now: format_entries([*now.entries(names.ABANDON), *ledgers]),
    )
    if output is Format.JSON:
        print_json({"stack": view.name, "recovered": False, "left": ledgers})
    else:
        say(f"Stack {view.name} starts anew. `hearth audit` lists what it leaves of {', '.join(ledgers)}.")


async def _recover(recovery: Recovery, match: Match) -> bool:
    """Asks the operator, and waits for it. False for a suspended Stack, whose request stands."""
    view, stack, cluster = recovery.view, recovery.stack, recovery.view.cluster
    if match.ledger in stack.entries(names.ABANDON):  # or a delete would leave all its objects
        await annotate(
            cluster,
            stack,
            names.ABANDON,
            lambda now: format_entries(now.entries(names.ABANDON) - {match.ledger}),
        )
    if (head := view.head) and not view.owned:
        await annotate(cluster, stack, names.CLAIM, lambda _: claim_token(head))
    else:
        await annotate(cluster, stack, names.RECOVER, lambda now: new_request(now, match.ledger))
    if stack.spec.suspend and not view.deleting:
        return False
    with suppress(TimeoutError):
        async with asyncio.timeout(_PATIENCE):
            async for now in views_of(cluster, view.name, _POLL):
                if now is None or now.stack is None:
                    return True  # its delete has ended
                if not now.head or not now.owned or now.stack.annotation(names.RECOVER):
                    continue
                if now.head.id != match.ledger:
                    raise UserError(
                        f"The operator has refused. See: {cluster.kubectl('describe', 'stack', view.name)}"
                    )
                if not (now.head.recovering or now.head.claimed):
                    return True
    raise UserError(
        f"The request is on Stack {view.name}, but the operator has not carried it out yet. "
        f"It stands until then. See: {view.hearth('why')}"
    )
