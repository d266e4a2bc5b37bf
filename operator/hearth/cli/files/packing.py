"""Turns a bundle into Kubernetes objects, and those into YAML that kubectl reads back unchanged."""

import json
import posixpath
import re
import sys
from typing import Any

import yaml

from hearth.cli.terminal.output import safe, warning
from hearth.kube.names import API_VERSION, KIND
from hearth.query.errors import UserError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.documents import read_document
from hearth.template.syntax.registry import Entry, entries_of, read_registry

# kubectl's YAML reader takes more words and forms for booleans and numbers than PyYAML does.
_PLAIN = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w./:-]*", re.IGNORECASE | re.ASCII)
_KIB = 1024
# What Kubernetes allows as a ConfigMap's or Secret's data, as any object, and as kubectl apply's copy.
_LARGEST_DATA, _LARGEST_OBJECT, LARGEST_APPLIED = 1024 * _KIB, 1536 * _KIB, 256 * _KIB


class _KubectlDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def analyze_scalar(self, scalar: str) -> Any:
        """PyYAML gives up on a readable block at a tab or a trailing space, though a block keeps both."""
        analysis = super().analyze_scalar(scalar)
        printable = re.sub(r"[\t\n]", "", scalar).isprintable() and (self.allow_unicode or scalar.isascii())
        analysis.allow_block = printable and bool(scalar.strip()) and not scalar.startswith("\t")
        return analysis

    def represent_str(self, data: str) -> yaml.ScalarNode:
        as_block = "\n" in data and safe(data) == data
        style = "|" if as_block else None if _PLAIN.fullmatch(data) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_KubectlDumper.add_representer(str, _KubectlDumper.represent_str)


def to_yaml(*documents: Any) -> str:
    def dump(unicode: bool) -> str:
        return yaml.dump_all(
            documents, Dumper=_KubectlDumper, sort_keys=False, allow_unicode=unicode, width=110
        )

    text = dump(True)
    return text if safe(text) == text else dump(False)


def portable_environments(bundle: Bundle, limits: Limits) -> list[str]:
    """In a Stack an environment has no folder, so its paths must start from the template's."""
    texts = []
    for name, text in zip(bundle.environment_names, bundle.environments, strict=True):
        document = read_document(text, name, limits)
        section = document.data.get("resource_registry") if isinstance(document.data, dict) else None
        if posixpath.dirname(name) and isinstance(section, dict):
            tree = read_registry(document, section, name, [])
            if any(entry.is_file for entry in entries_of(tree)):
                text = to_yaml({**document.data, "resource_registry": _rebased(section, tree)})
        texts.append(text)
    return texts


def _rebased(section: dict[str, Any], tree: dict[str, Any]) -> dict[str, Any]:
    result = {key: value for key, value in section.items() if key != "base_url"}
    for key, found in tree.items():
        result[key] = found.target if isinstance(found, Entry) else _rebased(section[key], found)
    return result


def stack_objects(
    metadata: dict[str, str], credentials: dict[str, str], bundle: Bundle, limits: Limits, configmap: bool
) -> list[dict[str, Any]]:
    """The Stack, after its ConfigMap if it has one."""
    environments = portable_environments(bundle, limits)
    files = dict(sorted(bundle.files.items()))
    spec: dict[str, Any] = {"cloudCredentialsRef": credentials, "parameters": dict(bundle.parameters)}
    objects = []
    if configmap:
        data, source = _configmap(bundle, files, environments)
        objects.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
        spec["source"] = _filled({"kind": "ConfigMap", "name": metadata["name"], **source})
    else:
        spec |= {"template": bundle.template, "environments": environments, "files": files}
    objects.append({"apiVersion": API_VERSION, "kind": KIND, "metadata": metadata, "spec": _filled(spec)})
    return objects


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}


def _configmap(
    bundle: Bundle, files: dict[str, str], environments: list[str]
) -> tuple[dict[str, str], dict[str, Any]]:
    data: dict[str, str] = {}

    def store(path: str, text: str) -> str:
        """Files come first in the choice of keys, because a key that no item names is also a path."""
        key = wanted = re.sub(r"[^A-Za-z0-9._-]+", "_", path).lstrip("._")[-200:].lstrip(".") or "file"
        number = 1
        while key in data or (key != path and key in files):
            number += 1
            key = f"{number}-{wanted}"
        data[key] = text
        return key

    items = [{"key": store(path, text), "path": path} for path, text in files.items()]
    path = store(bundle.template_name, bundle.template)
    names = map(posixpath.basename, bundle.environment_names)
    environment_paths = [store(name, text) for name, text in zip(names, environments, strict=True)]
    renamed = [item for item in items if item["key"] != item["path"]]
    return data, {"path": path, "environmentPaths": environment_paths, "items": renamed}


def check_size(holder: dict[str, Any]) -> None:
    size = len(json.dumps(holder, ensure_ascii=False).encode())
    data = holder.get("data") or holder.get("stringData") or {}
    data_size = sum(len(str(text).encode()) for text in data.values())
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
