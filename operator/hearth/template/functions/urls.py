"""make_url."""

from typing import Any
from urllib.parse import quote, urlencode, uses_netloc

from hearth.template.data.errors import suggestion
from hearth.template.data.refusal import Refusal
from hearth.template.data.values import Unknown
from hearth.template.functions.base import Function, expect, need
from hearth.template.functions.evaluator import Evaluator

_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def _check(parts: Any) -> None:
    if not isinstance(parts, dict):
        raise Refusal(f"The arguments must be a map with any of {', '.join(_PARTS)}.")
    for name, value in parts.items():
        if name not in _PARTS:
            raise Refusal(f"A URL has no part named {name}.{suggestion(name, _PARTS)}")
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
    _check(parts)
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


MAKE_URL = Function(_make_url, validate=_check)
