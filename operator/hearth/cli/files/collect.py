"""Gathers a template's files from the disk and from URLs."""

import os
import posixpath

from hearth.cli.files.fetch import Fetcher, read_path
from hearth.template.collector import Collector, Unreadable
from hearth.template.data.limits import Limits
from hearth.template.files.names import is_url, resolve


class LocalCollector(Collector):
    """Without a fetcher, a URL counts as a file that cannot be read."""

    def __init__(self, template: str, limits: Limits, fetcher: Fetcher | None) -> None:
        super().__init__(template, limits)
        self._fetcher = fetcher

    def locate(self, path: str) -> str:
        return resolve(posixpath.join(os.getcwd(), ""), path)  # noqa: PTH109

    def content(self, source: str, most: int, given: bool) -> bytes:
        if not is_url(source):
            return read_path(source, most, any_kind=given)
        if self._fetcher is None:
            raise Unreadable("it is a URL, which is fetched only with --fetch")
        return self._fetcher.get(source, most)
