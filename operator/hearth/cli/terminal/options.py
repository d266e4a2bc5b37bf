"""Flags that several commands take. It imports little, since the offline commands use it too."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from hearth.template.data.limits import Limits

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"


def object_name(name: str | None) -> str | None:
    if name is not None and (len(name) > 253 or not _NAME.fullmatch(name)):
        raise typer.BadParameter(
            "Use lower-case letters, digits, '-' and '.', and start and end with a letter or a digit."
        )
    return name


OutputOption = Annotated[Format, typer.Option("--output", "-o", help="Print text for people, or JSON.")]
LimitOption = Annotated[
    list[str] | None,
    typer.Option(
        "--limit",
        metavar="NAME=NUMBER",
        help="Use another value for a limit of `hearth run`, such as max-resources=20000.",
    ),
]
SecretOption = Annotated[
    str, typer.Option(metavar="NAME", help="The Secret that holds clouds.yaml.", callback=object_name)
]
ConfigMapOption = Annotated[bool, typer.Option("--configmap", help="Put the files in a ConfigMap.")]
CloudOption = Annotated[str, typer.Option(metavar="NAME", help="The cloud's name in clouds.yaml.")]


def filename_option(content: str) -> Any:
    return typer.Option("--filename", "-f", metavar="FILE", help=f"{content}; - for stdin.")


def read_pairs(arguments: Sequence[str] | None, flag: str) -> list[tuple[str, str]]:
    pairs = []
    for argument in arguments or ():
        key, equals, value = argument.partition("=")
        # The argument is not repeated, since it may be a password.
        if not key or not equals:
            raise typer.BadParameter("Write it as a name, an equals sign and a value.", param_hint=flag)
        if any("\ud800" <= character <= "\udfff" for character in argument):
            raise typer.BadParameter("It is not valid UTF-8.", param_hint=flag)
        pairs.append((key, value))
    return pairs


def read_limits(arguments: Sequence[str] | None) -> Limits:
    names = {name.replace("_", "-"): name for name in Limits.__dataclass_fields__}
    changes = {}
    for flag, number in read_pairs(arguments, "--limit"):
        if flag.lstrip("-") not in names or not (number.isdecimal() and len(number) < 13 and int(number)):
            message = f"Give a positive number for one of {', '.join(names)}."
            raise typer.BadParameter(message, param_hint="--limit")
        changes[names[flag.lstrip("-")]] = int(number)
    return Limits(**changes)
