"""Decodes what the API server sends, within bounds, since tenants write most of it.

The API server accepts JSON that is 10,000 levels deep, in a Stack's parameters and in the managedFields of
any object. Python's decoders give up at about 1,000, which would fail a whole list or watch for one object's
sake. So the text is measured first, and only the field that is out of bounds is left unread.
"""

import re
from typing import Any

import msgspec

from hearth.cloud.wire import Json
from hearth.template.data.outline import is_deeper, outline

DEEPEST = 200
MOST_VALUES = 250_000
_TOO_WIDE = f"holds more than {MOST_VALUES:,} values"
# In levels below an object: `spec.parameters` is a field, and `spec.parameters.size` an entry.
_FIELD, _ENTRY = 2, 3
# With room for the levels of a list, an object and a field, so that what is cut off still is too deep.
_CUT_BELOW = DEEPEST + 10
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+([\[\]{}])', re.DOTALL)
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_items = msgspec.json.Decoder(list[msgspec.Raw]).decode


class OutOfBounds(dict[str, Any]):
    """Stands for a value that is out of bounds. To code that does not look for it, it is an empty map."""

    def __init__(self, fault: str) -> None:
        self.fault = fault


def excess(text: bytes, deepest: int = DEEPEST) -> str:
    """How a JSON text is out of bounds, in words that can follow its name. Empty if it is not."""
    if len(text) <= deepest:
        return ""
    steps, values = outline(text)
    if values > MOST_VALUES:
        return _TOO_WIDE
    return f"is nested more than {deepest} levels deep" if is_deeper(steps, deepest) else ""


def decode(text: bytes) -> Json:
    """An object, a list of objects or a watch's event, without managedFields. Raises `ValueError`."""
    if excess(text):
        body = {key: _envelope_part(key, raw) for key, raw in _fields(_cut(text)).items()}
    else:
        body = msgspec.json.decode(text, type=Json)
    items = body.get("items")
    for found in (body, body.get("object"), *(items if isinstance(items, list) else ())):
        _tidy(found)
    return body


def unread(fields: Any, where: str) -> dict[str, str]:
    """What was left unread in a part such as `spec`. Each sentence is under the name of its field."""
    faults = {}
    for name, value in fields.items() if isinstance(fields, dict) else ():
        if isinstance(value, OutOfBounds):
            faults[name] = f"{where}.{name} {value.fault}."
        for key, entry in value.items() if isinstance(value, dict) else ():
            if isinstance(entry, OutOfBounds):
                faults[name] = f"{where}.{name}.{key[:100]} {entry.fault}."
    return faults


def _envelope_part(key: str, raw: msgspec.Raw) -> Any:
    if key == "items" and bytes(raw).startswith(b"["):
        return [_tidy(_part(bytes(item), 0)) for item in _items(raw)]
    return _part(bytes(raw), 0 if key == "object" else 1)


def _part(text: bytes, level: int) -> Any:
    if not (fault := excess(text)):
        return msgspec.json.decode(text)
    if level == _ENTRY or (level == _FIELD and fault == _TOO_WIDE) or not text.startswith(b"{"):
        return OutOfBounds(fault)
    return {key: _part(bytes(raw), level + 1) for key, raw in _fields(text).items()}


def _tidy(found: Any) -> Any:
    """managedFields can be as large as the rest, and a write that leaves them out keeps them as they are."""
    if isinstance(found, dict) and isinstance(metadata := found.get("metadata"), dict):
        metadata.pop("managedFields", None)
    return found


def _cut(text: bytes) -> bytes:
    """Without its deepest parts, since even skipping over a value recurses."""
    if not is_deeper(outline(text)[0], _CUT_BELOW):
        return text
    pieces, start, end, depth = [], 0, 0, 0
    while bracket := _NEXT_BRACKET.match(text, end):
        end = bracket.end()
        if bracket[1] in b"[{":
            depth += 1
            if depth == _CUT_BELOW:
                pieces.append(text[start:end])
        else:
            if depth == _CUT_BELOW:
                start = end - 1
            depth -= 1
    return b"".join([*pieces, text[start:] if depth < _CUT_BELOW else b""])
