"""Writes the reference of fields from the CRDs, and that of flags from the commands. `make docs` runs it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer.main
import yaml

from hearth.cli.commands.crds import manifests
from hearth.cli.main import COMMANDS, application

FOLDER = Path(__file__).parent / "reference"
_FIELDS = """\
# Fields

This page lists every field of Hearth's two kinds, which are in the API group `hearth-operator.io/v1alpha1`.
It is generated from the CRDs, so `kubectl explain stack.spec` says the same. [The Stack](stack.md) explains
how the fields work together.
"""
_FLAGS = """\
# Flags

This page lists every command with its arguments and flags. It is generated from the code, so
`hearth COMMAND --help` says the same. [Commands](commands.md) explains what they print.
"""


def _row(*cells: object) -> str:
    return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"


def _fields(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        kind = " or ".join(f"`{each}`" for each in field.get("enum", ())) or field.get("type", "any")
        default = f"`{json.dumps(field['default']).strip(chr(34))}`" if "default" in field else ""
        is_required = name in schema.get("required", ())
        yield _row(
            f"`{prefix}{name}`", kind, default or "required" * is_required, field.get("description", "")
        )
        yield from _fields(field.get("items", field), f"{prefix}{name}{'[]' * ('items' in field)}.")


def fields() -> str:
    lines = [_FIELDS]
    for crd in filter(None, yaml.safe_load_all(manifests())):
        schema, kind = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], crd["spec"]["names"]["kind"]
        lines += [f"## {kind}", "", schema["description"], ""]
        for part in ("spec", "status"):
            lines += [f"### {kind} {part}", "", "| Field | Type | Default | Meaning |", "|---|---|---|---|"]
            lines += [*_fields(schema["properties"][part]), ""]
    return "\n".join(lines)


def flags() -> str:
    lines = [_FLAGS]
    for name in COMMANDS:
        command = typer.main.get_command(application([name])).commands[name]  # type: ignore[attr-defined]
        context = typer.Context(command, info_name=name)
        usage = " ".join(["hearth", name, *command.collect_usage_pieces(context)])
        text = "\n\n".join(" ".join(part.split()) for part in command.help.split("\n\n"))
        lines += [f"## {name}", "", f"`{usage}`", "", text, ""]
        if records := list(filter(None, (each.get_help_record(context) for each in command.params))):
            lines += ["| Argument or flag | Meaning |", "|---|---|"]
            lines += [*(_row(f"`{flag}`", meaning) for flag, meaning in records), ""]
    return "\n".join(lines)


PAGES = {"fields.md": fields, "flags.md": flags}

if __name__ == "__main__":
    for page, write in PAGES.items():
        (FOLDER / page).write_text(write())
