"""`hearth types`. It reads the declarations, and needs neither a cluster nor a cloud."""

import shutil
import textwrap
from typing import Annotated

import typer

from hearth.cli.terminal.options import Format, OutputOption
from hearth.cli.terminal.output import print_json, say
from hearth.cloud.wire import Json
from hearth.query.errors import UserError
from hearth.resources.catalog import all_types, find_type, why_missing
from hearth.resources.description import describe, rows

_CHANGES = {"update": "changes in place", "replace": "a change replaces", "refuse": "cannot change"}
_WIDEST = 110


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[TYPE]", help="A type, such as OS::Nova::Server.")
    ] = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """List the supported resource types, or show one type's properties and attributes."""
    if name is None:
        _list(output)
        return
    if (declared := find_type(name)) is None:
        raise UserError(why_missing(name))
    (print_json if output is Format.JSON else _show)(describe(declared))


def _list(output: Format) -> None:
    types = all_types()
    if output is Format.JSON:
        print_json([{"name": name, "summary": each.summary} for name, each in types.items()])
        return
    width = max(map(len, types))
    say("\n".join(f"{name:{width}}  {each.summary}" for name, each in types.items()))


def _show(described: Json) -> None:
    say(described["name"])
    _indented(described["summary"], 2)
    for title, key in (("Properties", "properties"), ("Update policy", "updatePolicy")):
        if described[key]:
            say(f"\n{title}")
        for name, kind, change, text in rows(described[key]):
            say(f"  {name} ({', '.join(filter(None, [kind, _CHANGES.get(change)]))})")
            _indented(text, 6)
    if described["attributes"]:
        say("\nAttributes")
    for name, each in described["attributes"].items():
        say(f"  {name}{' (secret)' if each['secret'] else ''}")
        _indented(each["description"], 6)


def _indented(text: str, depth: int) -> None:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST) - depth, 20)
    for line in textwrap.wrap(text.replace("`", ""), width):
        say(" " * depth + line)
