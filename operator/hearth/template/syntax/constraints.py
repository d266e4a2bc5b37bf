"""Constraints on parameters: how they are written, and whether a value keeps them."""

from dataclasses import dataclass
from typing import Any

from hearth.template.data.coercion import BOOLEAN, JSON, LIST, NUMBER, STRING, to_boolean, to_number
from hearth.template.data.errors import Refusal, kind, quote, suggestion
from hearth.template.syntax.formats import CLOUD_CONSTRAINTS, FORMATS
from hearth.template.workers.runner import Runner

CUSTOM = "custom_constraint"
# In the order of precedence, for an entry that holds more than one.
_TYPES_OF = {
    "modulo": (NUMBER,),
    "range": (NUMBER,),
    "length": (STRING, LIST, JSON),
    "allowed_values": (STRING, NUMBER, BOOLEAN, LIST),
    "allowed_pattern": (STRING,),
    CUSTOM: (STRING, NUMBER, BOOLEAN, LIST),
}
KINDS = tuple(_TYPES_OF)


@dataclass(frozen=True, slots=True)
class Constraint:
    kind: str
    rule: Any
    description: str = ""

    def check(self, type_name: str, value: Any, runner: Runner, secret: bool) -> None:
        """Refuses a value that breaks the constraint. Constraints that need a cloud pass."""
        demand = self._unmet(type_name, value, runner)
        if demand:
            raise Refusal(f"{quote(value, secret)} must {demand}. {self.description}".strip())

    def _unmet(self, type_name: str, value: Any, runner: Runner) -> str | None:
        if self.kind == "range":
            return _outside(to_number(value), self.rule, "be")
        if self.kind == "length":
            if not isinstance(value, str | list | dict):
                return f"have a length, which {kind(value)} has not. Put it in quotes"
            return _outside(len(value), self.rule, "have a length of")
        if self.kind == "modulo":
            step, offset = self.rule
            try:
                fits = to_number(value) % step == offset
            except OverflowError:
                fits = False
            return None if fits else f"be {offset} more than a multiple of {step}"
        if self.kind == "allowed_values":
            return None if self._allows(type_name, value) else f"be among {quote(self.rule)}"
        if self.kind == "allowed_pattern":
            if not isinstance(value, str):
                return "be text to match a pattern. Put it in quotes"
            return None if runner.matches(self.rule, value) else f"match the pattern {self.rule[:200]}"
        if self.rule in CLOUD_CONSTRAINTS:
            return None
        if self.rule not in FORMATS:
            hint = suggestion(self.rule, [*FORMATS, *CLOUD_CONSTRAINTS])
            raise Refusal(f"There is no custom constraint named {quote(self.rule)}.{hint}")
        return None if FORMATS[self.rule](value) else f"be a valid {self.rule}"

    def _allows(self, type_name: str, value: Any) -> bool:
        if isinstance(value, list):
            plain = {each for each in self.rule if not isinstance(each, list | dict)}
            return all(not isinstance(item, list | dict) and item in plain for item in value)
        convert: Any = {NUMBER: to_number, BOOLEAN: to_boolean}.get(type_name, str)
        try:
            allowed = [convert(each) for each in self.rule]
        except Refusal:
            raise Refusal(f"Each of the allowed values must be a {type_name}.") from None
        return convert(value) in allowed


def _outside(number: float, bounds: tuple[Any, Any], verb: str) -> str | None:
    least, most = bounds
    if least is not None and number < least:
        return f"{verb} at least {least}"
    return f"{verb} at most {most}" if most is not None and number > most else None


def read_constraint(name: str, rule: Any, description: Any, type_name: str) -> Constraint:
    if type_name not in _TYPES_OF[name]:
        raise Refusal(f"A {name} constraint does not apply to a parameter of type {type_name}.")
    if name in ("range", "length"):
        rule = _numbers(name, rule, ("min", "max"))
        if rule == (None, None):
            raise Refusal(f"A {name} constraint needs a min, a max or both.")
        if name == "length" and any(isinstance(bound, float) for bound in rule):
            raise Refusal("The bounds of a length must be whole numbers.")
    elif name == "modulo":
        step, offset = rule = _numbers(name, rule, ("step", "offset"))
        if step is None or offset is None or step % 1 or offset % 1:
            raise Refusal("A modulo constraint needs a step and an offset that are whole numbers.")
        if not (0 <= offset < step or step < offset <= 0):
            raise Refusal("The offset must be nearer to zero than the step, and on the same side of it.")
    elif not isinstance(rule, list if name == "allowed_values" else str):
        raise Refusal(f"{name} must be {'a list' if name == 'allowed_values' else 'text'}, not {kind(rule)}.")
    return Constraint(name, rule, str(description or "").strip())


def _numbers(name: str, rule: Any, keys: tuple[str, str]) -> tuple[Any, ...]:
    if not isinstance(rule, dict) or not rule.keys() <= set(keys):
        raise Refusal(f"A {name} constraint must be a map with {' and '.join(keys)}.")
    try:
        return tuple(None if rule.get(key) is None else to_number(rule[key]) for key in keys)
    except Refusal:
        raise Refusal(f"The {' and '.join(keys)} of a {name} constraint must be numbers.") from None
