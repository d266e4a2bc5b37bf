"""The value of an annotation that lists entries, such as `PATH@ID`.

It is comma-separated, or a JSON list of strings where a name would not survive that.
"""

from collections.abc import Iterable

import msgspec


def parse_entries(value: str) -> frozenset[str]:
    try:
        return frozenset(msgspec.json.decode(value, type=list[str]))
    except msgspec.DecodeError:
        return frozenset(filter(None, map(str.strip, value.split(","))))


def format_entries(entries: Iterable[str]) -> str:
    ordered = sorted(set(entries))
    plain = ",".join(ordered)
    if plain.isprintable() and parse_entries(plain) == set(ordered):
        return plain
    return msgspec.json.encode(ordered).decode()
