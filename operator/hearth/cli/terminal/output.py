"""What every command prints with. Names and messages come from templates and clouds, so none is trusted."""

import json
import re
import sys
from collections.abc import Iterable
from typing import TextIO

from hearth.query.errors import UserError

# Control characters other than tab and newline, direction overrides, and undecodable bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: object) -> str:
    """The text with everything that could steer a terminal spelled out as an escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    """Safe text that cannot pass itself off as a further line or column."""
    return safe(" ".join(str(text).split()))


def itemized(heading: str, problems: Iterable[str]) -> UserError:
    return UserError("\n".join([heading, *(f"  {one_line(problem)}" for problem in problems)]))


def say(text: object = "", stream: TextIO | None = None) -> None:
    encoding = (stream or sys.stdout).encoding or "utf-8"
    print(safe(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def warn(text: object) -> None:
    say(text, sys.stderr)


def warning(text: object) -> None:
    warn(f"warning: {text}")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))
