"""Functions that make or split text."""

import hashlib
import json
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, uses_netloc

from hearth.template.data.errors import Refusal, kind, suggestion
from hearth.template.data.sizes import ITEM_BYTES, text_size
from hearth.template.data.values import Unknown, is_known
from hearth.template.functions.base import (
    Evaluator,
    Function,
    as_index,
    expect,
    list_of,
    map_with,
    need,
    need_outline,
    require,
)

_URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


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
    if "" in require(params, dict, "The params"):
        raise Refusal("A placeholder cannot be empty.")
    values = {name: _replacement(name, value, run, structures, empties) for name, value in params.items()}
    need(template)
    run.spend(len(template) * len(values) // 32)
    # Even places hold what is left of the template, odd ones a value, which is never searched again.
    pieces, unused = [template], []
    for name in sorted(values, key=lambda name: (-len(name), name)):
        count = len(pieces)
        if name in template:
            run.limits.afford(ITEM_BYTES * (count + template.count(name)))
            run.spend(ITEM_BYTES // 4 * count)
            pieces = _cut(pieces, name, values[name])
        if len(pieces) == count:
            unused.append(name)
    if strict and unused:
        raise Refusal(f"The template does not contain {run.quote(unused)}.")
    need(params)
    run.limits.afford(sum(map(text_size, pieces)))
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
    run.limits.afford(sum(map(text_size, texts)) + text_size(delimiter) * (len(texts) - 1))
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
    require(text, str, "What is split")
    if delimiter is not None:
        expect(delimiter, str, "The delimiter")
    if delimiter == "":
        raise Refusal("The delimiter cannot be empty.")
    need(delimiter, rest[:1])
    parts = text.split(delimiter, run.limits.max_value_bytes // ITEM_BYTES)
    run.limits.afford(ITEM_BYTES * len(parts))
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


def _check_url(parts: Any) -> None:
    if not isinstance(parts, dict):
        raise Refusal(f"The arguments must be a map with any of {', '.join(_URL_PARTS)}.")
    for name, value in parts.items():
        if name not in _URL_PARTS:
            raise Refusal(f"A URL has no part named {name}.{suggestion(name, _URL_PARTS)}")
        if name != "port":
            expect(value, dict if name == "query" else str, f"The {name}")
        elif not isinstance(value, Unknown) and not _is_port(value):
            raise Refusal("The port must be a number from 1 to 65535.")


def _is_port(value: Any) -> bool:
    try:
        return 1 <= int(value) <= 65535
    except (TypeError, ValueError, OverflowError):
        return False


def _authority(parts: dict[str, Any]) -> str:
    user, password = (quote(parts.get(name, ""), safe="") for name in ("username", "password"))
    login = f"{user}:{password}@" if password else f"{user}@" if user else ""
    host = parts.get("host", "")
    host = quote(host[1:-1] if host[:1] + host[-1:] == "[]" else host, safe=":")
    port = f":{parts['port']}" if "port" in parts else ""
    return f"{login}[{host}]{port}" if ":" in host else f"{login}{host}{port}"


def _make_url(parts: Any, run: Evaluator) -> str:
    _check_url(parts)
    need(parts)
    scheme = parts.get("scheme", "")
    if ":" in scheme:
        raise Refusal("The scheme cannot contain a colon.")
    # Put together by hand, because urlunsplit treats an empty host differently from one Python to the next.
    authority, url = _authority(parts), quote(parts.get("path", ""))
    if authority or (scheme and scheme in uses_netloc and not url.startswith("//")):
        url = f"//{authority}{'/' if url and not url.startswith('/') else ''}{url}"
    query = urlencode(parts.get("query", {})).replace("%2F", "/")
    fragment = quote(parts.get("fragment", ""))
    return "".join((scheme and f"{scheme}:", url, query and f"?{query}", fragment and f"#{fragment}"))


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
MAKE_URL = Function(_make_url, validate=_check_url)
