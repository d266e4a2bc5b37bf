from collections.abc import Iterator
from typing import Annotated

import typer

from hearth.cli.terminal.connecting import connected
from hearth.cli.terminal.options import CloudOption, Format, OutputOption
from hearth.cli.terminal.output import one_line, print_json, say
from hearth.cloud.wire import Json
from hearth.query.audit.report import audit
from hearth.query.cluster import ClusterAccess
from hearth.query.wording import counted

_VERDICTS = {
    "NoLedger": "no ledger here has this id; another cluster's may",
    "SurplusCopy": "a surplus copy of {path} in {stack}",
    "NotInLedger": "{stack} made it, and no longer holds it",
    "LedgerUnreadable": "the ledger of {stack} cannot be read",
}
_LEDGER_STATES = {
    "NoStack": "has no Stack",
    "Deleting": "has no Stack, and its delete goes on",
    "Unclaimed": "was written for an earlier Stack of that name",
    "Unreadable": "cannot be read",
}


@connected
async def command(
    cluster: ClusterAccess,
    secret: Annotated[str, typer.Option(metavar="NAME", help="The Secret that holds clouds.yaml.")],
    cloud: CloudOption,
    region: Annotated[str, typer.Option(metavar="NAME", help="Look in another region of that cloud.")] = "",
    output: OutputOption = Format.TEXT,
) -> None:
    """List marked cloud objects that no ledger in this cluster holds, and ledgers without a Stack.

    The exit code is 1 if there are any, or if something could not be checked.
    """
    report = await audit(cluster, secret, cloud, region)
    if output is Format.JSON:
        print_json(report)
    else:
        say("\n".join(_lines(report)))
    raise typer.Exit(int(any(report[key] for key in ("objects", "ledgers", "unchecked"))))


def _lines(report: Json) -> Iterator[str]:
    objects, marked = report["objects"], counted(report["marked"], "marked object")
    yield f"Project {one_line(report['project'])}: {marked} seen, {len(objects)} that no ledger holds."
    for found in objects:
        what = " ".join(filter(None, (found["kind"], found["id"], found["name"])))
        yield "  " + one_line(
            f"{what} (ledger {found['ledger']}): {_VERDICTS[found['reason']].format(**found)}"
        )
    for ledger in report["ledgers"]:
        what = f"Ledger {ledger['ledger']} of {ledger['namespace']}/{ledger['stack']}"
        see = f"hearth why {ledger['stack']} -n {ledger['namespace']}"
        state = f"is a copy of {ledger['copyOf']}'s" if ledger["copyOf"] else _LEDGER_STATES[ledger["reason"]]
        yield one_line(f"{what} {state}. See: {see}")
    for place in report["elsewhere"]:
        yield one_line(f"Stacks also have objects in {place}, which needs an audit of its own.")
    for key, label in (("unchecked", "NOT CHECKED"), ("absent", "Not offered")):
        for gap in report[key]:
            yield one_line(f"{label}: {', '.join(gap['kinds'])}. {gap['cause'].rstrip('.')}.")
