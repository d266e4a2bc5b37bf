"""Functions that make or split text."""

import hashlib
import json
from functools import partial
from typing import Any

from hearth.template.data.refusal import Refusal, kind
from hearth.template.data.sizes import ITEM_BYTES, text_size
from hearth.template.data.values import Unknown, is_known
from hearth.template.functions.base import Function, as_index, expect, list_of, map_with, need, need_outline
from hearth.template.functions.evaluator import Evaluator


def _replacement(name: str, value: Any, run: Evaluator, structures: bool, empties: bool) -> str:
    if not empties and value in (None, "", [], {}):
        raise Refusal(f"The value for {run.quote(name)} is empty.")
    if isinstance(value, dict | list):
        if not structures:
            raise Refusal(f"The value for {run.quote(name)} must be text or a number, not {kind(value)}.")
        return json.dumps(value, sort_keys=True) if is_known(value) else ""
    return "" if value is None else str(value)


def _replace(
    arguments: Any, run: Evaluator, structures: bool = False, strict: bool = False, empties: bool = True
) -> str:
    template, params = arguments["template"], arguments["params"]
    expect(template, str, "The template")
    expect(params, dict, "The params")
    need_outline(params)
    if "" in params:
        raise Refusal("A placeholder cannot be empty.")
    values = {name: _replacement(name, value, run, structures, empties) for name, value in params.items()}
    need(template)
    run.spend(len(template) * len(values) // 32)
    # Even places hold what is left of the template, odd ones a value, which is never searched again.
    pieces, unused = [template], []
    for name in sorted(values, key=lambda name: (-len(name), name)):
        count = len(pieces)
        if name in template:
            run.afford(ITEM_BYTES * (count + template.count(name)))
            run.spend(ITEM_BYTES // 4 * count)
            pieces = _cut(pieces, name, values[name])
        if len(pieces) == count:
            unused.append(name)
    if strict and unused:
        raise Refusal(f"The template does not contain {run.quote(unused)}.")
    need(params)
    run.afford(sum(map(text_size, pieces)))
    return "".join(pieces)


def _cut(pieces: list[str], name: str, value: str) -> list[str]:
    result = []
    for index, piece in enumerate(pieces):
        first, *others = [piece] if index % 2 else piece.split(name)
        result.append(first)
        for other in others:
            result += (value, other)
    return result


def _check_replace(arguments: Any) -> None:
    map_with(arguments, "template", "params")
    expect(arguments["params"], dict, "The params")


def _check_cfn_replace(arguments: Any) -> None:
    list_of("[placeholders, text]", 2, 2)(arguments)
    expect(arguments[0], dict, "The placeholders")


def _cfn_replace(arguments: Any, run: Evaluator) -> str:
    return _replace({"params": arguments[0], "template": arguments[1]}, run)


def _join(arguments: Any, run: Evaluator, structures: bool = False) -> str:
    delimiter, *lists = arguments
    expect(delimiter, str, "The delimiter")
    items: list[Any] = []
    for each in lists:
        if each is None or (structures and not each):
            continue
        expect(each, list, "What is joined")
        items += [each] if isinstance(each, Unknown) else each
    for item in items:
        if item is not None and not (structures and isinstance(item, dict | list)):
            expect(item, str, "Each item to join")
    need(delimiter, items)
    texts = [
        json.dumps(item, sort_keys=True) if isinstance(item, dict | list) else item or "" for item in items
    ]
    run.afford(sum(map(text_size, texts)) + text_size(delimiter) * (len(texts) - 1))
    return str(delimiter).join(texts)


def _check_split(arguments: Any) -> None:
    if isinstance(arguments, str | dict):
        raise Refusal("The arguments must be a list: [delimiter, text] or [delimiter, text, index].")


def _split(arguments: Any, run: Evaluator) -> Any:
    need_outline(arguments)
    list_of("[delimiter, text] or [delimiter, text, index]", 2)(arguments)
    delimiter, text, *rest = arguments
    if text is None:
        return None
    expect(text, str, "What is split")
    need(text)
    if delimiter is not None:
        expect(delimiter, str, "The delimiter")
    if delimiter == "":
        raise Refusal("The delimiter cannot be empty.")
    need(delimiter, rest[:1])
    parts = text.split(delimiter, run.limits.max_value_bytes // ITEM_BYTES)
    run.afford(ITEM_BYTES * len(parts))
    if not rest:
        return parts
    index = as_index(rest[0])
    if not -len(parts) <= index < len(parts):
        raise Refusal(f"There is no part at index {run.quote(index)}.")
    return parts[index]


def _check_cfn_split(arguments: Any) -> None:
    if isinstance(arguments[0], Unknown):
        raise Refusal("The delimiter must be written out, not computed.")


def _cfn_split(arguments: Any, run: Evaluator) -> Any:
    expect(arguments[0], str, "The delimiter")
    expect(arguments[1], str, "What is split")
    return _split(arguments, run)


def _digest(arguments: Any, run: Evaluator) -> str:
    need_outline(arguments)
    list_of("[algorithm, text]", 2, 2)(arguments)
    algorithm, text = arguments
    expect(algorithm, str, "The algorithm")
    expect(text, str, "What is digested")
    need(algorithm)
    # The shake family has no fixed length.
    algorithms = sorted(name for name in hashlib.algorithms_available if not name.startswith("shake"))
    if algorithm.lower() not in algorithms:
        raise Refusal(f"The algorithm {run.quote(algorithm)} is not one of {', '.join(algorithms)}.")
    need(text)
    try:
        return str(hashlib.new(algorithm.lower(), text.encode("latin-1"), usedforsecurity=False).hexdigest())
    except UnicodeEncodeError:
        raise Refusal("Only text made of Latin-1 characters can be digested.") from None
    except ValueError:
        raise Refusal(f"The algorithm {run.quote(algorithm)} is turned off on this system.") from None


def _base64(argument: Any, run: Evaluator) -> Any:
    """Heat leaves the encoding to the resource that takes the text."""
    expect(argument, str, "The argument")
    return argument


def _replacer(**options: Any) -> Function:
    return Function(partial(_replace, **options), _check_replace, positional=True)


REPLACE = _replacer()
REPLACE_STRUCTURES = _replacer(structures=True)
REPLACE_STRICT = _replacer(structures=True, strict=True)
REPLACE_VERY_STRICT = _replacer(structures=True, strict=True, empties=False)
CFN_REPLACE = Function(_cfn_replace, _check_cfn_replace)
JOIN = Function(_join, list_of("[delimiter, list]", 2, 2), positional=True)
JOIN_SEVERAL = Function(
    partial(_join, structures=True), list_of("[delimiter, list, ...]", 2), positional=True
)
SPLIT = Function(_split, _check_split)
CFN_SPLIT = Function(_cfn_split, list_of("[delimiter, text]", 2, 2), _check_cfn_split)
DIGEST = Function(_digest)
BASE64 = Function(_base64)
