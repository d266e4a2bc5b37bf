"""`hearth why`: what a Stack waits for, since when, and the command that would free it."""

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.diagnosis import diagnosis_lines
from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import print_json, say
from hearth.cloud.wire import Json
from hearth.kube.status.summaries import filled
from hearth.query.cluster import ClusterAccess
from hearth.query.diagnosis.causes import Diagnosis, diagnose
from hearth.query.view import View, read_view

# A running operator answers a change within a second or two.
PATIENCE = 5.0


@connected
async def command(cluster: ClusterAccess, name: NameArgument, output: OutputOption = Format.TEXT) -> None:
    """Say what a Stack waits for, the cause, and the command that would free it.

    The exit code is 0 if the Stack is Ready or simply at work, and 1 if something is in its way.
    """
    view = await read_view(cluster, name, PATIENCE)
    diagnosis = await diagnose(view)
    if output is Format.JSON:
        print_json(_as_json(view, diagnosis))
    else:
        say("\n".join(diagnosis_lines(view, diagnosis)))
    raise typer.Exit(int(any(cause.is_problem for cause in diagnosis.causes)))


def _as_json(view: View, diagnosis: Diagnosis) -> Json:
    causes = [
        filled({name: getattr(cause, name) for name in ("path", "type", "id", "reason", "message", "since")})
        | filled({"heldBy": cause.held_by, "details": cause.details})
        | {"remedies": [remedy._asdict() for remedy in cause.remedies]}
        for cause in diagnosis.causes
    ]
    return {
        "namespace": view.namespace,
        "name": view.name,
        "phase": view.status.get("phase"),
        "state": diagnosis.state,
        "summary": f"Stack {view.namespace}/{view.name} {diagnosis.summary}",
        "blockers": causes,
    }
