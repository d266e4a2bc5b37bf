"""Heat's conversions of a given value to a parameter's type."""

from typing import Any

from hearth.template.data.errors import Refusal, kind
from hearth.template.data.limits import Limits
from hearth.template.data.sizes import ITEM_BYTES, load_json
from hearth.template.data.values import UNKNOWN, Unknown, is_known

STRING, NUMBER, LIST, JSON, BOOLEAN = TYPES = ("string", "number", "comma_delimited_list", "json", "boolean")
_TRUTHS = dict.fromkeys(("1", "t", "true", "on", "y", "yes"), True) | dict.fromkeys(
    ("0", "f", "false", "off", "n", "no"), False
)


def to_number(value: Any) -> int | float:
    if isinstance(value, int | float):
        return value
    if isinstance(value, str):
        for number in (int, float):
            try:
                return number(value)
            except ValueError:
                continue
    raise Refusal("The value must be a number.")


def to_boolean(value: Any) -> bool:
    truth = _TRUTHS.get(str(value).strip().lower())
    if truth is None:
        raise Refusal(f"The value must be a boolean: one of {', '.join(_TRUTHS)}.")
    return truth


def _to_text(value: Any) -> Any:
    if isinstance(value, Unknown):
        return value
    return str(value) if is_known(value) else UNKNOWN


def to_parameter(type_name: str, value: Any, limits: Limits) -> Any:
    """What get_param gives for a value that a user supplied."""
    if type_name == STRING or isinstance(value, Unknown):
        return _to_text(value)
    if type_name == NUMBER:
        return to_number(value)
    if type_name == BOOLEAN:
        return to_boolean(value)
    if type_name == JSON:
        return load_json(value, limits) if value and isinstance(value, str) else value
    if isinstance(value, list):
        return [_to_text(item) for item in value]
    if not isinstance(value, str):
        raise Refusal(f"The value must be a list or comma-separated text, not {kind(value)}.")
    limits.afford(ITEM_BYTES * value.count(","))
    return value.split(",") if value else []


def from_property(type_name: str, value: Any, limits: Limits) -> Any:
    """What a nested template is given for a property. These rules are stricter, and null means empty."""
    if value is None:
        return {STRING: "", NUMBER: 0, LIST: [], JSON: {}, BOOLEAN: False}[type_name]
    if isinstance(value, Unknown):
        return value
    if type_name == NUMBER:
        return to_number(value)
    if type_name == LIST and isinstance(value, list):
        return _flatten(value, limits)
    if type_name == STRING and isinstance(value, str | int):
        return str(value)
    if type_name == BOOLEAN and str(value).lower() in ("true", "false"):
        return to_boolean(value)
    if (type_name == LIST and isinstance(value, str)) or (
        type_name == JSON and isinstance(value, str | dict | list)
    ):
        return value
    if type_name == BOOLEAN:
        raise Refusal("The value must be true or false.")
    wanted = {STRING: "text", LIST: "a list", JSON: "a map, a list or JSON text"}[type_name]
    raise Refusal(f"The value must be {wanted}, not {kind(value)}.")


def _flatten(items: list[Any], limits: Limits) -> Any:
    """Heat hands a list down as comma-separated text, so an item with a comma arrives as two."""
    if items and isinstance(items[0], dict):
        if not is_known(items):
            return UNKNOWN
        if not all(isinstance(item, dict) for item in items):
            raise Refusal("A list that starts with a map must hold only maps.")
        items = [
            f".member.{at}.{key}={value}" for at, item in enumerate(items) for key, value in item.items()
        ]
    if items and isinstance(items[0], Unknown) and any(isinstance(item, dict) for item in items):
        return UNKNOWN
    for item in items:
        if not isinstance(item, str | Unknown | None):
            raise Refusal(f"Each item of the list must be text, not {kind(item)}. Put it in quotes.")
    limits.afford(ITEM_BYTES * sum(item.count(",") for item in items if isinstance(item, str)))
    result: list[Any] = []
    for item in items:
        result += [item] if isinstance(item, Unknown) else (item or "").split(",")
    return [] if result == [""] else result
