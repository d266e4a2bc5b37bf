"""A mistake found by code that does not know where it is. Its caller adds the place."""

import json
from typing import Any

from hearth.template.data.values import MASK, Unknown


class Refusal(Exception):
    """Never leaves this package: it becomes a TemplateError."""


class LimitExceeded(Refusal):
    """A refusal that stands even where the expression may turn out to be unused."""


def kind(data: Any) -> str:
    """Names the type of a value without giving the value away."""
    if data is None:
        return "null"
    if isinstance(data, Unknown):
        return "a function"
    if isinstance(data, bool):
        return "a boolean"
    if isinstance(data, int | float):
        return "a number"
    if isinstance(data, str):
        return "text"
    return "a map" if isinstance(data, dict) else "a list"


def quote(data: Any, secret: bool = False) -> str:
    """A value for a message: short, on one line, and masked if secret."""
    if secret:
        return MASK
    text = json.dumps(data, ensure_ascii=False, default=lambda _: "?")
    return text if len(text) <= 200 else f"{text[:200]}..."
