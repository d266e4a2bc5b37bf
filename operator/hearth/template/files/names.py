"""Finds the file that a template names, as the Heat client would: relative to the file that names it."""

import posixpath
import re
from collections.abc import Sequence
from urllib.parse import unquote, urljoin

from hearth.template.data.errors import Refusal
from hearth.template.data.values import MASK
from hearth.template.files.bundle import Bundle
from hearth.text.decoding import NotText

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
    def __init__(self, bundle: Bundle) -> None:
        self.texts = {resolve("", name): text for name, text in bundle.files.items()}
        self._not_text = {resolve("", name) for name in bundle.not_text}
        self._names = {text: name for name, text in reversed(self.texts.items())}

    def find(self, bases: Sequence[str], reference: str, secret: bool = False) -> str:
        """Tries each base, then the name as written, which is how Heat's API looks a file up."""
        for base in (*bases, ""):
            name = resolve(base, reference)
            for spelling in (name, unquote(name)):
                if spelling in self.texts:
                    return spelling
                if spelling in self._not_text:
                    raise Refusal(str(NotText(f"The file {MASK if secret else spelling}")))
        raise Refusal(missing_file(MASK if secret else resolve(bases[0], reference) if bases else reference))

    def read(self, base: str, reference: str, secret: bool = False) -> str:
        return self.texts[self.find([base], reference, secret)]

    def name_of(self, text: str) -> str | None:
        """The file that some text came from."""
        return self._names.get(text)


def missing_file(name: str) -> str:
    if is_url(name):
        return f"The file {name} is not among the files. Only `hearth pack` fetches a URL."
    return f"The file {name} is not among the files."
