"""What `pack` and `import-heat` check before they print objects for `kubectl apply`, and how they print."""

import json
import re
import sys
from typing import Annotated, Any

import typer

from hearth.cli.files.packing import to_yaml
from hearth.cli.terminal.output import warning
from hearth.query.errors import UserError

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_KIB = 1024
# What Kubernetes allows as a ConfigMap's or Secret's data, as any object, and as kubectl apply's copy.
_LARGEST_DATA, _LARGEST_OBJECT, LARGEST_APPLIED = 1024 * _KIB, 1536 * _KIB, 256 * _KIB


def object_name(name: str | None) -> str | None:
    if name is not None and (len(name) > 253 or not _NAME.fullmatch(name)):
        raise typer.BadParameter(
            "Use lower-case letters, digits, '-' and '.', and start and end with a letter or a digit."
        )
    return name


SecretOption = Annotated[
    str, typer.Option(metavar="NAME", help="The Secret that holds clouds.yaml.", callback=object_name)
]
ConfigMapOption = Annotated[bool, typer.Option("--configmap", help="Put the files in a ConfigMap.")]


def check_size(holder: dict[str, Any]) -> None:
    size = len(json.dumps(holder, ensure_ascii=False).encode())
    data = holder.get("data") or holder.get("stringData") or {}
    data_size = sum(len(text.encode()) for text in data.values())
    if data_size > _LARGEST_DATA or (holder["kind"] == "Stack" and size > _LARGEST_OBJECT):
        excess = f"At {size // _KIB} KiB, this is more than Kubernetes stores in a {holder['kind']}."
        advice = " Keep the files in a Flux source, and name that in spec.source."
        raise UserError(excess if holder["kind"] == "Secret" else excess + advice)
    if size > LARGEST_APPLIED:
        warning(f"The {holder['kind']} has {size // _KIB} KiB. Use kubectl apply --server-side.")


def print_yaml(objects: list[dict[str, Any]]) -> None:
    # kubectl reads UTF-8, whatever the terminal's encoding.
    sys.stdout.flush()
    sys.stdout.buffer.write(to_yaml(*objects).encode())
