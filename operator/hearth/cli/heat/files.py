"""Gives a Heat stack's files relative names.

Heat's client names each file by its URL on the machine that it ran on, and writes those URLs into the
templates, which it sends as JSON. Here the folder that all of them share becomes the template's.
"""

import json
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from hearth.cli.files.packing import to_yaml
from hearth.cloud.wire import Json
from hearth.template.data.errors import TemplateError
from hearth.template.files.documents import read_document
from hearth.template.files.names import TEMPLATE_SUFFIXES
from hearth.template.syntax.versions import is_template

_ENVIRONMENT_KEYS = {"parameters", "parameter_defaults", "resource_registry"}


class Relocation:
    """`users` is all that may name a file, apart from other files. `keep_urls` only drops unused files."""

    def __init__(self, files: Mapping[str, str], *users: Any, keep_urls: bool = False) -> None:
        parsed = {key: _parse(key, text) for key, text in files.items()}
        self._templates = {key: data for key, data in parsed.items() if is_template(data)}
        mentions = list(_strings([*users, *self._templates.values()]))
        named = {text for _, text in mentions}
        self._read_as_text = {text for key, text in mentions if key == "get_file"}
        # The client uploads the environments too, with the values of hidden parameters in them.
        self._texts = {
            key: text
            for key, text in files.items()
            if key in named or key in self._templates or not parsed[key].keys() & _ENVIRONMENT_KEYS
        }
        paths = {key: _local_path(key) for key in self._texts if key.startswith("file:///") and not keep_urls}
        folder = posixpath.commonpath([posixpath.dirname(path) for path in paths.values()] or ["/"])
        relative = {key: posixpath.relpath(path, folder) for key, path in paths.items()}
        self._names = {key: name for key, name in relative.items() if name not in self._texts}

    def rewritten(self, data: Any, within: str = "") -> Any:
        """With each file's URL replaced by the path to it from the file `within`."""
        if isinstance(data, dict):
            return {key: self.rewritten(item, within) for key, item in data.items()}
        if isinstance(data, list):
            return [self.rewritten(item, within) for item in data]
        if isinstance(data, str) and data in self._names:
            return posixpath.relpath(f"/{self._names[data]}", posixpath.dirname(f"/{within}"))
        return data

    def files(self) -> dict[str, str]:
        return {self._names.get(key, key): self._text(key, text) for key, text in self._texts.items()}

    def _text(self, key: str, text: str) -> str:
        if (template := self._templates.get(key)) is None:
            return text
        moved = self.rewritten(template, "" if "://" in (name := self._names.get(key, key)) else name)
        unreadable = text.startswith("{") and key not in self._read_as_text
        return to_yaml(moved) if moved != template or unreadable else text


def _local_path(url: str) -> str:
    return posixpath.normpath("/" + unquote(urlsplit(url).path).lstrip("/"))


def _parse(key: str, text: str) -> Json:
    """Empty unless it is a map."""
    try:
        is_json = text.startswith("{") and key.endswith(TEMPLATE_SUFFIXES)
        data = json.loads(text) if is_json else read_document(text, key).data
    except (TemplateError, ValueError):
        return {}
    return data if isinstance(data, dict) else {}


def _strings(data: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string, after the key that it is under."""
    if isinstance(data, str):
        yield key, data
    elif isinstance(data, dict):
        for name, item in data.items():
            yield from _strings(item, name)
    elif isinstance(data, list):
        for item in data:
            yield from _strings(item, key)
