"""Reads YAML and JSON files as people save them."""

import codecs
import json
import re
from typing import Any

import yaml

from hearth.template.data.checkpoints import checkpoint
from hearth.template.data.errors import Location, Problem, TemplateError
from hearth.template.data.limits import DEFAULT_LIMITS, Limits
from hearth.template.data.refusal import Refusal
from hearth.template.data.sizes import too_deep
from hearth.template.files.builder import Builder, Document, Used
from hearth.template.files.scalars import read_scalar

__all__ = ["Document", "Used", "decode", "read_data", "read_document", "syntax_problem"]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_JSON_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}\n]|[^\s,:\[\]{}]+')
_SURROGATE = re.compile("[\ud800-\udfff]")
# Like Heat, give PyYAML's own parser what libyaml refuses. It is too slow for large files.
_LARGEST_SECOND_TRY = 100_000


def decode(data: bytes) -> str:
    """Text from UTF-8, UTF-16 or UTF-32, or failing those from Windows-1252. Never raises."""
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)]
    if len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        encodings.append("utf-16-be" if data[0] == 0 else "utf-16-le")
    for encoding in (*encodings, "utf-8", "cp1252"):
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except UnicodeDecodeError:
            continue
    return data.decode("latin-1")


def read_data(text: str | bytes, name: str) -> Any:
    """The plain data of a YAML or JSON file, None if it is empty. Raises TemplateError."""
    return read_document(decode(text) if isinstance(text, bytes) else text, name).data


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
    builder = Builder(name, limits, used)
    try:
        _check_characters(text)
        if _is_json(text):
            _read_json(text, builder)
            return builder.document
        try:
            _read_yaml(text, builder, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError:
            if len(text) > _LARGEST_SECOND_TRY:
                raise
            builder = Builder(name, limits, used)
            _read_yaml(text, builder, yaml.SafeLoader)
    except Refusal as refusal:
        raise TemplateError(Problem(str(refusal), Location(name, *builder.place))) from None
    except yaml.YAMLError as error:
        # The parser looks ahead, so it may meet its own bound on depth before the builder meets ours.
        if "nesting depth" in str(getattr(error, "problem", "")):
            raise TemplateError(Problem(str(too_deep(limits)), Location(name, *builder.place))) from None
        raise TemplateError(syntax_problem(error, text, name)) from None
    except (ValueError, OverflowError):
        message = "A number or an escape sequence is out of range."
        raise TemplateError(Problem(message, Location(name, *builder.place))) from None
    finally:
        used.nodes += builder.document.nodes
        used.text += builder.document.text
    return builder.document


def _check_characters(text: str) -> None:
    if not text.isascii() and _SURROGATE.search(text):
        raise Refusal("The text holds half of a surrogate pair, which is not a character.")


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _read_json(text: str, builder: Builder) -> None:
    """Walks JSON that is known to be valid. YAML would misread its tabs, exponents and escapes."""
    line, line_start = 1, 0
    for match in _JSON_TOKEN.finditer(text):
        checkpoint()
        token = match.group()
        if token == "\n":
            line, line_start = line + 1, match.end()
            continue
        builder.place = (line, match.start() - line_start + 1)
        if token in ("{", "["):
            builder.start({} if token == "{" else [])
        elif token in ("}", "]"):
            builder.end()
        else:
            value = json.loads(token)
            if isinstance(value, str):
                _check_characters(value)
            builder.scalar(value)


def _read_yaml(text: str, builder: Builder, loader: Any) -> None:
    content = None
    for event in yaml.parse(text, Loader=loader):
        checkpoint()
        assert event.start_mark
        builder.place = (event.start_mark.line + 1, event.start_mark.column + 1)
        if isinstance(event, yaml.ScalarEvent):
            _check_characters(event.value)
            value = read_scalar(event.value, event.tag, event.implicit[0], builder.expects_key)
            builder.scalar(value, event.anchor)
        elif isinstance(event, yaml.CollectionStartEvent):
            builder.start({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, event.tag)
        elif isinstance(event, yaml.CollectionEndEvent):
            builder.end()
        elif isinstance(event, yaml.AliasEvent):
            builder.alias(str(event.anchor))
        elif isinstance(event, yaml.DocumentStartEvent):
            start = builder.place
        elif isinstance(event, yaml.DocumentEndEvent) and builder.document.data is not None:
            if content is not None:
                builder.place = start
                raise Refusal("A second YAML document starts here. A file may hold only one.")
            content = builder.document.data
    builder.document.data = content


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
