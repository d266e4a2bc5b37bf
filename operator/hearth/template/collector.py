"""Gathers the files that a template and its environments name, as the Heat client does."""

import base64
import os
import posixpath
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hearth.template.data.errors import Location, Problem, TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.documents import Document, read_document
from hearth.template.files.heat_yaml import Used
from hearth.template.files.names import TEMPLATE_SUFFIXES, is_url, resolve
from hearth.template.syntax.registry import entries_of, read_registry
from hearth.template.syntax.versions import VERSION_KEYS, is_template
from hearth.text.decoding import NotText, decode


class Unreadable(Exception):
    """The reason why a file could not be read."""


@dataclass(frozen=True)
class Origin:
    """`name` is a file's name in the bundle, and `source` its real path or URL."""

    name: str
    source: str

    def follow(self, reference: str) -> "Origin":
        return Origin(resolve(self.name, reference), resolve(self.source, reference))


@dataclass(frozen=True)
class _Wanted:
    origin: Origin
    location: Location | None
    as_template: bool
    # False if the stack may never use it, such as a file that only the registry names.
    required: bool
    from_url: bool


class Collector(ABC):
    """A subclass says where the files are."""

    def __init__(self, template: str, limits: Limits) -> None:
        self.root = Origin(posixpath.basename(template) or "template", self.locate(template))
        self.files: dict[str, str] = {}
        # By the file's name in the bundle.
        self.unreadable: dict[str, Problem] = {}
        self.required: set[str] = set()  # What the template names, itself or not. The rest may never be used.
        # The template's section of parameters, as written.
        self.declared: Any = None
        self._limits = limits
        self._bytes_left = limits.max_template_bytes
        self._used = Used()
        self._wanted: deque[_Wanted] = deque()

    @abstractmethod
    def locate(self, path: str) -> str:
        """The absolute path or the URL of a file that the user named."""

    @abstractmethod
    def content(self, source: str, most: int, given: bool) -> bytes:
        """Up to `most` bytes. `given` says that the user named the file. Raises `Unreadable`."""

    def template(self) -> str:
        """The template's text. Call this first, so that what it needs counts as required."""
        text = _decode(self.read_given(self.root.source, self.root.name), self.root.name)
        document = self._parse(text, self.root.name)
        if isinstance(document.data, dict):
            self.declared = document.data.get("parameters") or document.data.get("Parameters")
        self._scan(document, Origin("", self.root.source), required=True)
        self._collect()
        return text

    def environment(self, path: str) -> tuple[str, str]:
        """An environment's name and text."""
        name, source = self.name_of(path), self.locate(path)
        text = _decode(self.read_given(source, name), name)
        document = self._parse(text, name)
        section = document.data.get("resource_registry") if isinstance(document.data, dict) else None
        if isinstance(section, dict):
            named, found = (entries_of(read_registry(document, section, base, [])) for base in (name, source))
            for entry, real in zip(named, found, strict=True):
                if entry.is_file:
                    origin = Origin(entry.target, real.target)
                    self._wanted.append(_Wanted(origin, entry.location, True, False, is_url(source)))
        self._collect()
        return name, text

    def parameter_text(self, path: str) -> str:
        """The value of a parameter that the user gave as a file."""
        name = self.name_of(path)
        content = self.read_given(path, name)
        try:
            if "\0" not in (text := _decode(content, name)):
                return text
        except TemplateError:
            # No advice on encodings helps with an archive or a keystore.
            if b"\0" not in content:
                raise
        raise TemplateError(Problem("The file is not text. Encode it first, as with base64.", Location(name)))

    def name_of(self, path: str) -> str:
        """The bundle's name for a file that the user named."""
        source = self.locate(path)
        if is_url(source) or is_url(self.root.source):
            return source
        return os.path.relpath(source, posixpath.dirname(self.root.source))

    def read_given(self, source: str, name: str) -> bytes:
        try:
            return self._read(source, name, given=True)
        except Unreadable as reason:
            raise TemplateError(Problem(f"The file cannot be read: {reason}.", Location(name))) from None

    def _read(self, source: str, name: str, given: bool = False) -> bytes:
        content = self.content(source, self._bytes_left + 1, given)
        self._bytes_left -= len(content)
        if self._bytes_left < 0:
            message = self._limits.exceeded("max_template_bytes", "The template and its files are too large")
            raise TemplateError(Problem(message, Location(name)))
        return content

    def _parse(self, text: str, name: str) -> Document:
        return read_document(text, name, self._limits, self._used)

    def _scan(self, document: Document, origin: Origin, required: bool) -> None:
        for holder, key in _references(document.data):
            location, as_template = document.find(holder, key), key != "get_file"
            needed = required and key != "TemplateURL"
            target = origin.follow(holder[key])
            self._wanted.append(_Wanted(target, location, as_template, needed, is_url(origin.source)))

    def _collect(self) -> None:
        while self._wanted:
            wanted = self._wanted.popleft()
            name, source = wanted.origin.name, wanted.origin.source
            if wanted.required:
                self.required.add(name)
            if name in self.files or name in self.unreadable:
                continue
            try:
                if wanted.from_url and not is_url(source):
                    raise Unreadable("a file from a URL may not name a local one")
                self._add(wanted, self._read(source, name))
            except Unreadable as reason:
                self.unreadable[name] = Problem(f"The file {name} cannot be read: {reason}.", wanted.location)

    def _add(self, wanted: _Wanted, content: bytes) -> None:
        name = wanted.origin.name
        try:
            text = decode(content, name)
        except NotText as error:
            versioned = any(key.encode() in content for key in VERSION_KEYS)
            if wanted.as_template or (versioned and name.endswith(TEMPLATE_SUFFIXES)):
                self.unreadable[name] = Problem(str(error), wanted.location)
            else:
                self.files[name] = _as_text(content)
            return
        self.files[name] = text if wanted.as_template else _as_text(content)
        if not any(key in text for key in VERSION_KEYS):
            return
        try:
            document = self._parse(text, name)
        except TemplateError:
            if wanted.as_template and wanted.required:
                raise
            # It may be a script. If it is used as a template after all, the same error comes up then.
            return
        if is_template(document.data):
            self.files[name] = text
            self._scan(document, wanted.origin, wanted.required)


def _decode(content: bytes, name: str) -> str:
    try:
        return decode(content)
    except NotText as error:
        raise TemplateError(Problem(str(error), Location(name, error.line))) from None


def _as_text(content: bytes) -> str:
    """For get_file: UTF-8 as it is, and anything else in Base64."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return base64.encodebytes(content).decode()


def _references(data: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each map that names a file, and the key under which it does."""
    pending = [data]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, dict):
            pending += reversed(item.values())
            for key in ("get_file", "TemplateURL", "type", "Type"):
                value = item.get(key)
                if isinstance(value, str) and (key.lower() != "type" or value.endswith(TEMPLATE_SUFFIXES)):
                    yield item, key
