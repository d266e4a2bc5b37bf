"""What the resource_registry can ask for one resource: to pause at it, or to refuse a change to it."""

from enum import StrEnum
from typing import Any

from hearth.template.data.errors import Refusal, quote


class Hook(StrEnum):
    PRE_CREATE = "pre-create"
    POST_CREATE = "post-create"
    PRE_UPDATE = "pre-update"
    POST_UPDATE = "post-update"
    PRE_DELETE = "pre-delete"
    POST_DELETE = "post-delete"


class Restriction(StrEnum):
    UPDATE = "update"
    REPLACE = "replace"


Guards = frozenset[Hook | Restriction]
GUARD_KEYS: dict[str, type[Hook | Restriction]] = {"hooks": Hook, "restricted_actions": Restriction}


def read_guards(key: str, given: Any) -> Guards:
    """One word or a list of them. Raises `Refusal`."""
    known = {each.value: each for each in GUARD_KEYS[key]}
    words = given if isinstance(given, list) else [given]
    for word in words:
        if not (isinstance(word, str) and word in known):
            raise Refusal(f"{key} takes {', '.join(known)}, not {quote(word)}.")
    return frozenset(known[word] for word in words)
