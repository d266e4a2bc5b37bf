"""Picks a template and the files that it names out of a tree that may hold much else.

Only those count against the limits, and only a change to one of them is a new revision of the Stack.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import unquote

from hearth.kube.objects.stack import Source
from hearth.kube.sources.texts import invalid, no_such_file
from hearth.template.collector import Collector, Unreadable
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.names import is_url, resolve


@dataclass(frozen=True)
class Tree:
    paths: Collection[str]
    """Of its regular files, as `inside` spells them."""
    read: Callable[[str, int], bytes]
    """Up to so many bytes of one."""


def inside(path: str) -> str:
    """From the tree's root, without a leading slash. No `..` leads out of it."""
    return resolve("/", path).lstrip("/")


def bundle_from(tree: Tree, source: Source, limits: Limits) -> Bundle:
    """Raises `Blocked`."""
    for path in (source.path, *source.environment_paths):
        if inside(path) not in tree.paths:
            raise no_such_file(source, path, tree.paths)
    collector = _TreeCollector(tree, source.path, limits)
    try:
        template = collector.template()
        environments = [collector.environment(path) for path in source.environment_paths]
    except TemplateError as error:
        raise invalid(str(error)) from None
    return Bundle(
        template,
        collector.files,
        [text for _, text in environments],
        template_name=collector.root.name,
        environment_names=[name for name, _ in environments],
    )


class _TreeCollector(Collector):
    def __init__(self, tree: Tree, template: str, limits: Limits) -> None:
        super().__init__(template, limits)
        self._tree = tree

    def locate(self, path: str) -> str:
        return "/" + inside(path)

    def content(self, source: str, most: int, given: bool) -> bytes:
        for path in () if is_url(source) else (inside(source), inside(unquote(source))):
            if path in self._tree.paths:
                return self._tree.read(path, most)
        raise Unreadable("it is not in the source")
