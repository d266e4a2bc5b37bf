"""repeat and yaql: the two functions whose work can far exceed their size."""

import itertools
import math
from functools import partial
from typing import Any

from hearth.template.data.errors import Refusal, kind
from hearth.template.data.sizes import ITEM_BYTES, measure, text_size
from hearth.template.data.values import UNKNOWN, Unknown
from hearth.template.functions.base import (
    Evaluator,
    Function,
    Undecided,
    expect,
    map_with,
    need,
    need_outline,
    require,
)


class _Filler:
    """Fills a template's placeholders, and stops before the copies grow too large."""

    def __init__(self, run: Evaluator) -> None:
        self._run = run
        self._growth = 0

    def fill(self, template: Any, pairs: list[tuple[str, Any]]) -> Any:
        if isinstance(template, str):
            return self._text(template, pairs)
        if isinstance(template, list):
            return [self.fill(item, pairs) for item in template]
        if isinstance(template, dict):
            filled = {self._text(key, pairs): self.fill(item, pairs) for key, item in template.items()}
            if any(isinstance(key, Unknown) for key in filled):
                raise Undecided
            return filled
        return template

    def _text(self, text: str, pairs: list[tuple[str, Any]]) -> Any:
        for name, value in pairs:
            if not isinstance(value, str):
                if not isinstance(value, Unknown):
                    raise Refusal(f"Each item of for_each must be text, not {kind(value)}.")
                if name in text:
                    return value if text == name else UNKNOWN
            elif name in text:
                growth = text.count(name) * text_size(value)
                self._growth += growth
                self._run.limits.afford(self._growth)
                self._run.spend(growth)
                text = text.replace(name, value)
        return text


def _repeat(arguments: Any, run: Evaluator, maps: bool = False, zips: bool = False) -> list[Any]:
    loops, template = arguments["for_each"], arguments["template"]
    combine = not zips or arguments.get("permutations", True)
    if not require(loops, dict, "for_each"):
        raise Refusal("for_each needs at least one placeholder.")
    given = [items for items in loops.values() if items is not None]
    for items in given:
        if not (maps and combine and isinstance(items, dict)):
            expect(items, list, "Each value of for_each")
    need_outline(*given)
    if not combine and len({len(items) for items in given}) > 1:
        raise Refusal("Without permutations, the lists of for_each must be equally long.")
    if len(given) < len(loops) or not all(given):
        return []
    # Capped, since the true product can have a million digits.
    count = math.prod(sorted(map(len, given))[-64:]) if combine else len(given[0])
    size = count * measure(template, run.limits)
    run.limits.afford(size)
    run.spend((size + count * ITEM_BYTES) * len(loops) // 4)
    filler = _Filler(run)
    rows = itertools.product(*given) if combine else zip(*given, strict=True)
    return [filler.fill(template, list(zip(loops, row, strict=True))) for row in rows]


def _check_repeat(arguments: Any, zips: bool = False) -> None:
    map_with(arguments, "for_each", "template")
    if zips and not isinstance(arguments.get("permutations", True), bool):
        raise Refusal("permutations must be written out as true or false.")


def _validate_repeat(arguments: Any) -> None:
    expect(arguments["for_each"], dict, "for_each")


def _repeater(maps: bool, zips: bool) -> Function:
    apply = partial(_repeat, maps=maps, zips=zips)
    return Function(apply, partial(_check_repeat, zips=zips), _validate_repeat, positional=True)


def _check_yaql(arguments: Any) -> None:
    map_with(arguments, "expression")
    if not arguments.keys() <= {"expression", "data"}:
        raise Refusal("The arguments may hold only expression and data.")


def _validate_yaql(arguments: Any) -> None:
    expect(arguments["expression"], str, "The expression")


def _yaql(arguments: Any, run: Evaluator) -> Any:
    _validate_yaql(arguments)
    need(arguments)
    return run.yaql(arguments["expression"], arguments.get("data", {}))


REPEAT = _repeater(maps=False, zips=False)
REPEAT_MAPS = _repeater(maps=True, zips=False)
REPEAT_ZIPS = _repeater(maps=True, zips=True)
YAQL = Function(_yaql, _check_yaql, _validate_yaql, positional=True)
