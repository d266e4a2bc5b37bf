"""Reads a gzipped tar archive that anyone may have written.

It is inflated into one nameless temporary file and read from there by offset, so no name or link in it ever
reaches the file system.
"""

import gzip
import io
import os
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from hearth.kube.sources.flux.tree import Tree, inside
from hearth.template.data.limits import Limits

# tarfile reads an extended header whole, and some releases parse it in quadratic time.
_LARGEST_HEADER = 8192
_LONGEST_PATH = 1024
_SECONDS_TO_LIST = 30.0


class BadArchive(Exception):
    """Says what is wrong with it, in words that can follow its name."""


class _Headers(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or not 0 <= size <= _LARGEST_HEADER:
            raise tarfile.TarError("a header is too large")
        return super().read(size)


@contextmanager
def opened(archive: bytes, limits: Limits) -> Iterator[Tree]:
    with tempfile.TemporaryFile() as file:
        try:
            _inflate(archive, file, limits)
            places = _list(file, limits)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, OverflowError) as error:
            raise BadArchive(f"is not a sound .tar.gz archive: {error}.") from None
        except (RecursionError, IndexError):
            raise BadArchive("is not a sound .tar.gz archive: a header is malformed.") from None

        def read(path: str, most: int) -> bytes:
            offset, size = places[path]
            return os.pread(file.fileno(), min(size, most), offset)

        yield Tree(places, read)


def _inflate(archive: bytes, file: IO[bytes], limits: Limits) -> None:
    with gzip.GzipFile(fileobj=io.BytesIO(archive)) as stream:
        while piece := stream.read(2**20):
            if file.tell() + len(piece) > limits.max_artifact_bytes:
                raise BadArchive(limits.exceeded("max_artifact_bytes", "is too large when unpacked"))
            file.write(piece)
    file.seek(0)


def _list(file: IO[bytes], limits: Limits) -> dict[str, tuple[int, int]]:
    """The offset and size of each regular file."""
    places: dict[str, tuple[int, int]] = {}
    deadline = time.thread_time() + _SECONDS_TO_LIST
    with (
        _Headers(io.FileIO(file.fileno(), closefd=False)) as headers,
        tarfile.TarFile(fileobj=headers) as tar,
    ):
        for _ in range(limits.max_artifact_files + 1):
            if (member := tar.next()) is None:
                return places
            tar.members.clear()  # type: ignore[attr-defined]
            if member.size < 0:
                raise tarfile.TarError("an entry has a negative size")
            if time.thread_time() > deadline:
                raise BadArchive(f"takes more than {_SECONDS_TO_LIST:g} s to list.")
            plain = member.isreg() and not member.issparse() and len(member.name) <= _LONGEST_PATH
            if plain and ".." not in member.name.split("/"):
                places[inside(member.name)] = member.offset_data, member.size
    raise BadArchive(limits.exceeded("max_artifact_files", "has too many entries"))
