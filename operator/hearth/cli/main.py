"""The `hearth` command.

Only the module of the command that was asked for is imported, so the offline commands never pay for the
Kubernetes and OpenStack clients. Exit codes: 0 fine, 1 a problem was found or the work failed, 2 wrong usage.
"""

import atexit
import gc
import importlib
import keyword
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from hearth.cli.terminal.output import warn
from hearth.kube.client.errors import KubeError
from hearth.query.errors import UserError

# The command `some-name` is the function `command` in cli/commands/some_name.py.
COMMANDS = {
    "run": "Run the operator.",
    "api": "Serve Heat's API.",
    "demo": "Try Hearth on a local control plane and a simulated cloud.",
    "pack": "Print a Stack that holds a template and its files.",
    "validate": "Check a template offline.",
    "render": "Evaluate a template offline.",
    "types": "List the resource types, or describe one.",
    "doctor": "Say whether a cloud, and a template on it, will work.",
    "plan": "Show what applying Stacks would change.",
    "why": "Say what a Stack waits for, and what would free it.",
    "tree": "Show a Stack's resources and their states.",
    "graph": "Print a Stack's dependency graph.",
    "history": "List the revisions that a Stack keeps.",
    "events": "Show a Stack's log of events.",
    "rollback": "Go back to an earlier revision.",
    "cancel": "Stop the create or the update that is under way.",
    "continue": "Go on from the hooks at which a Stack has paused.",
    "snapshot": "Take a snapshot of a Stack's servers and volumes.",
    "restore": "Put a snapshot's data back.",
    "approve": "Approve the plan that a Stack waits with.",
    "retry": "Have a Stack tried again, and checked for drift, now.",
    "replace": "Have one resource made anew.",
    "signal": "Signal a wait condition, a deployment or a scaling policy.",
    "abandon": "Give up deleting a resource, and leave it in the cloud.",
    "claim": "Give a Stack the ledger of an earlier Stack of its name.",
    "recover": "Rebuild a lost or old ledger from the markers in the cloud.",
    "audit": "List marked cloud objects that no ledger holds.",
    "restore-backup": "Create the Secrets, ConfigMaps and Stacks of a backup.",
    "import-heat": "Print a Stack that takes over a live Heat stack.",
    "retire-heat": "Delete Heat's record of a stack that was taken over.",
    "crds": "Print the CustomResourceDefinitions.",
    "uninstall": "Remove the CRDs, the Stacks and Hearth's finalizers, and keep the cloud objects.",
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hearth {version('hearth-operator')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run OpenStack Heat templates from Kubernetes."""


def _listed_only() -> None:
    """Stands in the list of commands for one that was not asked for."""


def application(arguments: Sequence[str]) -> typer.Typer:
    """The command line, with the command that `arguments` name loaded."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    app.callback()(_root)
    chosen = next((word for word in arguments if not word.startswith("-")), None)
    for name, summary in COMMANDS.items():
        function = _listed_only
        if name == chosen:
            module = name.replace("-", "_") + "_" * keyword.iskeyword(name)
            function = importlib.import_module(f"hearth.cli.commands.{module}").command
        app.command(name, short_help=summary)(function)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. Always ends in `SystemExit`."""
    # Imports and large graphs make many objects and little garbage, so the default collects far too often.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # or a tenth of a quick command goes into a last collection
    arguments = sys.argv[1:] if arguments is None else arguments
    program = "kubectl hearth" if Path(sys.argv[0]).stem == "kubectl-hearth" else "hearth"
    try:
        try:
            application(arguments)(arguments, prog_name=program)
        finally:
            sys.stdout.flush()
    except (UserError, KubeError) as error:
        warn(f"error: {error}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Python would complain again in its own last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
