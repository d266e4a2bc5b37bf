"""Compressed JSON beside a ledger. A tenant can write it, so it is measured before it is decoded."""

import gzip
import json
import zlib
from typing import Any, TypeVar

import msgspec

from hearth.template.data.outline import is_deeper, outline

T = TypeVar("T")

_DEEPEST = 300
_BYTES_PER_VALUE = 64


def pack(document: Any) -> bytes:
    # A parameter can hold what msgspec cannot write, such as half a surrogate pair.
    text = json.dumps(msgspec.to_builtins(document), separators=(",", ":"))
    return gzip.compress(text.encode(), compresslevel=3, mtime=0)


def unpack(data: bytes, shape: type[T], most_bytes: int) -> T | None:
    """None if it is damaged, or would take more memory than that."""
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        text = inflater.decompress(data, most_bytes)
        steps, values = outline(text)
        size = len(text) + _BYTES_PER_VALUE * (values + len(steps) // 2)
        if not inflater.eof or size > most_bytes or is_deeper(steps, _DEEPEST):
            return None
        return msgspec.convert(json.loads(text), shape)
    except (zlib.error, ValueError):
        return None
