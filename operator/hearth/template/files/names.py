"""Finds the file that a template names, as the Heat client would: relative to the file that names it."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote, urljoin

TEMPLATE_SUFFIXES = (".yaml", ".template")
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")
_LOCAL_URL = re.compile(r"^file://(localhost)?")


def is_url(reference: str) -> bool:
    return bool(_URL.match(reference)) and not _LOCAL_URL.match(reference)


def resolve(base: str, reference: str) -> str:
    """The name under which a bundle keeps `reference`, when it is written in the file named `base`."""
    if is_url(reference):
        return reference
    if is_url(base) and not _LOCAL_URL.match(reference):
        try:
            return urljoin(base, reference)
        except ValueError:
            return reference
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), _LOCAL_URL.sub("", reference)))


class Files:
    def __init__(self, files: Mapping[str, str]) -> None:
        self.texts = {resolve("", name): text for name, text in files.items()}
        self._names = {text: name for name, text in reversed(self.texts.items())}

    def find(self, bases: Iterable[str], reference: str) -> str | None:
        """Tries each base, then the name as written, which is how Heat's API looks a file up."""
        for base in (*bases, ""):
            name = resolve(base, reference)
            for spelling in (name, unquote(name)):
                if spelling in self.texts:
                    return spelling
        return None

    def name_of(self, text: str) -> str | None:
        """The file that some text came from."""
        return self._names.get(text)


def missing_file(name: str) -> str:
    if is_url(name):
        return f"The file {name} is not among the files. Only `hearth pack` fetches a URL."
    return f"The file {name} is not among the files."
