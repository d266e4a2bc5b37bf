"""Reads YAML and JSON files as people save them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import Location, Problem, Refusal, TemplateError
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.files.heat_yaml import HeatExpander, Used, check_characters
from hearth.text.expansion import FAST_LOADER, Place

_JSON_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}\n]|[^\s,:\[\]{}]+')
# Like Heat, give PyYAML's own parser what libyaml refuses. It is too slow for large files.
_LARGEST_SECOND_TRY = 100_000


@dataclass
class Document:
    """The data of one file."""

    name: str
    data: Any
    warnings: list[Problem]
    places: dict[int, tuple[Any, dict[Any, Place]]]

    def find(self, container: Any, key: Any) -> Location | None:
        """Where a map's key or a list's item stands."""
        entry = self.places.get(id(container))
        place = entry[1].get(key) if entry else None
        return Location(self.name, *place) if place else None

    def locate(self, *path: Any) -> Location:
        """The place of a path from the top, or of as much of it as exists."""
        location, data = Location(self.name), self.data
        for key in path:
            found = self.find(data, key)
            if found is None:
                break
            location, data = found, data[key]
        return location


def read_document(
    text: str, name: str, limits: Limits = DEFAULT_LIMITS, used: Used | None = None
) -> Document:
    """The data with its positions. `used` is shared by the files of one stack, and is added to."""
    if len(text) > limits.max_template_bytes:
        message = limits.exceeded("max_template_bytes", "The file is too large")
        raise TemplateError(Problem(message, Location(name)))
    # DOS editors end a file with Ctrl-Z.
    text = text.lstrip("\ufeff").removesuffix("\x1a")
    used = used or Used()
    expander = HeatExpander(name, limits, used)
    try:
        check_characters(text)
        if _is_json(text):
            _read_json(text, expander)
        else:
            try:
                expander.read(_events(text, FAST_LOADER))
            except yaml.YAMLError:
                if len(text) > _LARGEST_SECOND_TRY:
                    raise
                expander = HeatExpander(name, limits, used)
                expander.read(_events(text, yaml.SafeLoader))
        return Document(name, expander.data, expander.warnings, expander.places)
    except Refusal as refusal:
        message = str(refusal)
    except yaml.YAMLError as error:
        # The parser looks ahead, so it may meet its own bound on depth before the expander meets ours.
        if "nesting depth" not in str(getattr(error, "problem", "")):
            raise TemplateError(syntax_problem(error, text, name)) from None
        message = str(limits.too_deep())
    except (ValueError, OverflowError):
        message = "A number or an escape sequence is out of range."
    finally:
        used.nodes += expander.nodes
        used.text += expander.text
    raise TemplateError(Problem(message, Location(name, *expander.place)))


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json(text: str, expander: HeatExpander) -> None:
    """Walks JSON that is known to be valid. YAML would misread its tabs, exponents and escapes."""
    line, line_start = 1, 0
    for match in _JSON_TOKEN.finditer(text):
        checkpoint()
        token = match.group()
        if token == "\n":
            line, line_start = line + 1, match.end()
            continue
        expander.place = (line, match.start() - line_start + 1)
        if token in ("{", "["):
            expander.start({} if token == "{" else [])
        elif token in ("}", "]"):
            expander.end()
        else:
            value = json.loads(token)
            if isinstance(value, str):
                check_characters(value)
            expander.scalar(value)


def _events(text: str, loader: Any) -> Iterator[yaml.Event]:
    for event in yaml.parse(text, Loader=loader):
        checkpoint()
        yield event


def syntax_problem(error: yaml.YAMLError, text: str, name: str) -> Problem:
    """Says what is wrong and where, without PyYAML's excerpt: the line may hold a password."""
    if isinstance(error, yaml.reader.ReaderError):
        before = text[: error.position]
        location = Location(name, before.count("\n") + 1, len(before) - before.rfind("\n"))
        return Problem("Not valid YAML: the file holds a control character.", location)
    mark = getattr(error, "problem_mark", None)
    location = Location(name, mark.line + 1, mark.column + 1) if mark else Location(name)
    reason = str(getattr(error, "problem", None) or "it cannot be parsed")
    if text.lstrip().startswith("{"):
        return Problem(f"Neither valid JSON nor valid YAML: {reason}.", location)
    hint = " Indent with spaces, not tabs." if "'\\t'" in reason else ""
    # The parser often notices a line too late.
    if "\xa0" in "".join(text.split("\n")[max(0, location.line - 2) : location.line]):
        hint = " This line or the one before has a no-break space, which YAML does not take for a space."
    return Problem(f"Not valid YAML: {reason}.{hint}", location)
