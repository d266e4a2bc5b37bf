"""Reads a file as kubectl would, and works out the Stack that applying it would store.

A plan's id covers every byte of its inputs, so a value must come out here as it does from the API server.
"""

import base64
import json
import re
import sys
from pathlib import Path
from typing import Any

import msgspec
import yaml

from hearth.cli.cluster import Cluster
from hearth.cli.output import UserError
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.api import STACKS, Kind, Kube
from hearth.kube.errors import Refusal
from hearth.kube.references import Reader, View, data_view
from hearth.kube.stack import Stack, seconds
from hearth.template.errors import suggestion

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_MOST_VALUES = 1_000_000
_TAG = "tag:yaml.org,2002:"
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
        None: [(_TAG + kind, re.compile(rf"({pattern})\Z")) for kind, pattern in _SCALARS.items()]
    }
    bool_values = yaml.SafeLoader.bool_values | {"y": True, "n": False}


def read_objects(path: str) -> list[Json]:
    try:
        content = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        is_json = re.match(rb'\s*\{\s*"', content)
        documents = [json.loads(content)] if is_json else list(yaml.load_all(content, _Loader))
        documents = _as_stored(documents, [_MOST_VALUES])
    except yaml.MarkedYAMLError as error:
        # Its own text would quote the line, which may hold a password.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a manifest: {str(error).splitlines()[0]}") from None
    objects = []
    for document in filter(None, documents):
        listed = isinstance(document, dict) and document.get("kind") == "List"
        items = document.get("items") or [] if listed else None
        for found in items if isinstance(items, list) else [document]:
            metadata = found.get("metadata") if isinstance(found, dict) else None
            if not (
                isinstance(metadata, dict) and isinstance(metadata.get("name"), str) and metadata["name"]
            ):
                raise UserError(
                    f"{path} has a document without metadata.name. `hearth pack` makes a Stack of a template."
                )
            objects.append(found)
    return objects


def _as_stored(value: Any, budget: list[int]) -> Any:
    """The API server keeps JSON with sorted keys, and whole numbers without a point."""
    budget[0] -= 1
    if budget[0] < 0:
        raise ValueError("it expands to too many values")
    if isinstance(value, dict):
        keyed = {key if isinstance(key, str) else json.dumps(key, default=str): v for key, v in value.items()}
        return {key: _as_stored(keyed[key], budget) for key in sorted(keyed)}
    if isinstance(value, list):
        return [_as_stored(item, budget) for item in value]
    if not isinstance(value, str | int | float | None):
        raise ValueError(f"JSON has no {type(value).__name__}")
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**63 else value


class FileReader(Reader):
    """Finds a ConfigMap or a Secret in the file before it looks in the cluster."""

    def __init__(self, kube: Kube, namespace: str, objects: list[Json]) -> None:
        super().__init__(kube, namespace)
        self._objects = {
            (found["kind"], found["metadata"]["name"]): found
            for found in objects
            if found.get("kind") in ("ConfigMap", "Secret")
            and found["metadata"].get("namespace") in (None, namespace)
        }

    async def get(self, kind: Kind, name: str, view: View = data_view) -> Json | None:
        found = self._objects.get((kind.name, name))
        if found is None:
            return await super().get(kind, name, view)
        try:
            data, binary, plain = (
                msgspec.convert(found.get(key) or {}, dict[str, str])
                for key in ("data", "binaryData", "stringData")
            )
            for encoded in (data if kind.name == "Secret" else binary).values():
                base64.b64decode(encoded)
        except (msgspec.ValidationError, ValueError) as error:
            raise UserError(f"The data of {kind.name} {name} is not valid: {error}.") from None
        encoded_now = {key: base64.b64encode(text.encode()).decode() for key, text in plain.items()}
        return found | {"data": data | encoded_now}


async def as_applied(cluster: Cluster, manifest: Json) -> tuple[Stack, Stack | None]:
    """The Stack as it would be, and as it is. A dry run gives the CRD's defaults and its verdict."""
    name = manifest["metadata"]["name"]
    live = await cluster.kube.get(STACKS.path(cluster.namespace, name))
    wanted = {key: value for key, value in manifest.items() if key != "status"}
    wanted["metadata"] = {"name": name, "annotations": manifest["metadata"].get("annotations") or {}}
    if live:
        try:
            last = msgspec.json.decode(live["metadata"]["annotations"][_LAST_APPLIED], type=Json)
        except (KeyError, msgspec.DecodeError):
            last = {"spec": live["spec"]}
        wanted = _merged(last, {"metadata": live["metadata"], "spec": live["spec"]}, wanted)
        wanted["metadata"] |= {"namespace": cluster.namespace}
    try:
        stored = await _dry_run(cluster, wanted, exists=live is not None)
    except Refusal as refusal:
        # Reading is enough for a plan, and the status may have moved on since the Stack was read.
        if refusal.status not in (403, 409):
            raise
        stored = _as_stored(wanted, [_MOST_VALUES])
    try:
        stack = Stack.parse(stored)
        _refuse_unknown(stored["spec"], msgspec.to_builtins(stack.spec), "spec")
        seconds(stack.spec.interval)
    except ValueError as error:
        raise UserError(f"Stack {name} is not valid: {error}") from None
    return stack, Stack.parse(live) if live else None


async def _dry_run(cluster: Cluster, stack: Json, *, exists: bool) -> Json:
    if stack.get("apiVersion") != names.API_VERSION:
        raise UserError(f"A Stack has apiVersion {names.API_VERSION}.")
    path = STACKS.path(cluster.namespace, stack["metadata"]["name"] if exists else "")
    query = {"dryRun": "All", "fieldValidation": "Strict"}
    return await cluster.kube.request("PUT" if exists else "POST", path, stack, query=query)


def _merged(last: Any, live: Any, wanted: Any) -> Any:
    """As `kubectl apply` merges: a field that the last manifest did not have stays as others set it."""
    if not isinstance(wanted, dict):
        return wanted
    last, live = (each if isinstance(each, dict) else {} for each in (last, live))
    kept = {key: value for key, value in live.items() if key not in last and key not in wanted}
    given = {key: value for key, value in wanted.items() if value is not None or live.get(key, 0) is None}
    return kept | {key: _merged(last.get(key), live.get(key), value) for key, value in given.items()}


def _refuse_unknown(given: Any, understood: Any, where: str) -> None:
    if isinstance(given, dict) and isinstance(understood, dict):
        for key, value in given.items():
            if key not in understood:
                raise ValueError(f"{where}.{key} is not a field.{suggestion(key, understood)}")
            _refuse_unknown(value, understood[key], f"{where}.{key}")
    elif isinstance(given, list) and isinstance(understood, list):
        for number, pair in enumerate(zip(given, understood, strict=True)):
            _refuse_unknown(*pair, f"{where}[{number}]")
