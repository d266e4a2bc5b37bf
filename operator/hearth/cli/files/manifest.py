"""Reads a file as kubectl would.

A plan's id covers every byte of its inputs, so a value must come out here as it does from the API server.
"""

import itertools
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from hearth.cli.terminal.output import one_line, warning
from hearth.kube.names import GROUP, KIND
from hearth.query.errors import UserError
from hearth.template.data.errors import suggestion
from hearth.template.files.documents import syntax_problem
from hearth.text.decoding import NotText, decode
from hearth.text.expansion import TAG

Json = dict[str, Any]
"""`hearth pack` uses this module, and would start more slowly if this came from `cloud`."""

_MOST_VALUES = 1_000_000
_NOT_SPACE = re.compile(r"\S")
# Go's YAML has no dates or times of day, but takes `y` for true and `1e3` for a number.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "merge": r"<<",
    "bool": r"[yYnN]|yes|Yes|YES|no|No|NO|true|True|TRUE|false|False|FALSE|on|On|ON|off|Off|OFF",
    "int": r"[-+]?(0b[01_]+|0o?[0-7_]+|0|[1-9][0-9_]*|0x[0-9a-fA-F_]+)",
    "float": r"[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]+)?",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers = {
        None: [(TAG + kind, re.compile(rf"({pattern})\Z")) for kind, pattern in _SCALARS.items()]
    }
    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}


class _Unstorable(Exception):
    """What YAML allows and the API server does not."""


def read_objects(path: str, *, in_folder: bool = False) -> list[Json]:
    """A folder may also hold templates and the like, which are passed over."""
    objects = []
    for document in filter(None, _documents(_read_text(path), path)):
        listed = isinstance(document, dict) and document.get("kind") in ("List", f"{KIND}List")
        items = document.get("items") or [] if listed else None
        for found in items if isinstance(items, list) else [document]:
            match found:
                case {"metadata": {"name": str(name)}} if name:
                    objects.append(found)
                case _ if in_folder and not (isinstance(found, dict) and "metadata" in found):
                    warning(one_line(f"{path} is passed over, since it is no Kubernetes object."))
                case _:
                    advice = "`hearth pack` makes a Stack of a template."
                    raise UserError(f"{path} has a document without metadata.name. {advice}")
    return objects


def read_all(paths: Sequence[str], *, recursive: bool) -> list[Json]:
    """Of files, and of the files in folders that kubectl would take."""
    objects = []
    for path in dict.fromkeys(paths):
        if path == "-" or not Path(path).is_dir():
            objects += read_objects(path)
            continue
        for file in sorted(Path(path).glob("**/*" if recursive else "*")):
            if file.stem == "kustomization":
                warning(one_line(f"{file} is passed over. To heed it: kustomize build | hearth plan -f -"))
            elif file.suffix in (".yaml", ".yml", ".json") and file.is_file():
                objects += read_objects(str(file), in_folder=True)
    return objects


def is_stack(found: Json) -> bool:
    """Other projects have a kind of this name too. One without any apiVersion is refused later."""
    group = str(found.get("apiVersion") or GROUP).partition("/")[0]
    return found.get("kind") == KIND and ("hearth" in group.lower() or "." not in group)


def choose_stacks(objects: list[Json], name: str | None, files: str) -> list[Json]:
    """Those of that name, or all. There is at least one."""
    for each in objects:
        _refuse_misspelt_kind(each, files)
    stacks = list(filter(is_stack, objects))
    if chosen := [each for each in stacks if name in (None, each["metadata"]["name"])]:
        return chosen
    near = suggestion(name or "", [each["metadata"]["name"] for each in stacks])
    raise UserError(one_line(f"{files} has no Stack {name or ''}") + one_line(f".{near}"))


def _refuse_misspelt_kind(found: Json, files: str) -> None:
    """It would pass for an object of no concern."""
    kind, ours = str(found.get("kind") or ""), str(found.get("apiVersion")).startswith(f"{GROUP}/")
    meant = {"stack": KIND, "configmap": "ConfigMap", "secret": "Secret"}.get(kind.lower().strip(" ."), kind)
    if not kind or kind != meant or (ours and not kind.startswith(KIND)):
        what = f"the kind {kind}.{suggestion(kind, [KIND if ours else meant])}" if kind else "no kind."
        raise UserError(one_line(f"In {files}, {found['metadata']['name']} has {what}"))


def read_value(text: str, subject: str) -> Any:
    """Of a flag, as it would be read in a manifest."""
    documents = _loaded(yaml.load_all(text, _Loader), text, subject)
    if len(documents) != 1:
        raise UserError(f"{subject} must be one YAML value.")
    return documents[0]


def _read_text(path: str) -> str:
    try:
        return decode(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except NotText:
        raise UserError(f"{path} is not UTF-8, so kubectl would garble it. Save it as UTF-8.") from None


def _documents(text: str, path: str) -> list[Any]:
    """What starts like JSON is tried as that first. If it is not YAML either, JSON's complaint is told."""
    streams = [_json_stream(text)] if re.match(r'\s*\{\s*"', text) else []
    complaints = []
    for stream in (*streams, yaml.load_all(text, _Loader)):
        try:
            return _loaded(stream, text, path)
        except UserError as error:
            complaints.append(error)
    raise complaints[0]


def _json_stream(text: str) -> Iterator[Any]:
    end = 0
    while start := _NOT_SPACE.search(text, end):
        document, end = json.JSONDecoder().raw_decode(text, start.start())
        yield document


def _loaded(stream: Iterator[Any], text: str, path: str) -> list[Any]:
    try:
        documents: list[Any] = as_stored(list(stream))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: Not valid JSON: {error.msg}.") from None
    except yaml.YAMLError as error:
        problem = syntax_problem(error, text, path)
        line = f", line {problem.location.line}" if problem.location else ""
        raise UserError(f"{path}{line}: {problem.message}") from None
    except (ValueError, LookupError, AttributeError):
        # PyYAML's own text would quote the value, which may be a password.
        raise UserError(f"{path} is not a manifest: a value does not fit its YAML tag.") from None
    except RecursionError:
        raise UserError(f"{path} is not a manifest: it is nested too deeply.") from None
    except _Unstorable as error:
        raise UserError(f"{path} is not a manifest: {error}.") from None
    return documents


def as_stored(value: Any, counter: Iterator[int] | None = None) -> Any:
    """The API server keeps JSON with sorted keys, and whole numbers without a point."""
    counter = counter or itertools.count(1)
    if next(counter) > _MOST_VALUES:
        raise _Unstorable("it expands to too many values")
    if isinstance(value, dict):
        keyed = {key if isinstance(key, str) else json.dumps(key, default=str): v for key, v in value.items()}
        return {key: as_stored(keyed[key], counter) for key in sorted(keyed)}
    if isinstance(value, list):
        return [as_stored(item, counter) for item in value]
    if not isinstance(value, str | int | float | None):
        raise _Unstorable(f"JSON has no {type(value).__name__}")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise _Unstorable("an escape stands for half of a surrogate pair")
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value
