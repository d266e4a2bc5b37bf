"""Measures JSON text without decoding it, which could take thirty times its size or overflow the stack."""

from array import array
from itertools import accumulate

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_BLOCK = 2**16


def outline(text: bytes) -> tuple[bytes, int]:
    """A signed byte for each bracket outside a string, and about how many values there are."""
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    outside, quotes = [], 0
    for start in range(0, len(marks), _BLOCK):
        pieces = marks[start : start + _BLOCK].split(b'"')
        outside.append(b"".join(pieces[quotes % 2 :: 2]))
        quotes += len(pieces) - 1
    marks = b"".join(outside)
    steps = marks.translate(_STEPS, b",")
    return steps, marks.count(b",") + steps.count(1) - steps.count(b"\x01\xff")


def is_deeper(steps: bytes, levels: int) -> bool:
    return len(steps) > levels and max(accumulate(array("b", steps))) > levels
