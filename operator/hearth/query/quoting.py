"""Commands that are safe to paste, whatever a template or a cloud has put in their words."""

import shlex


def shell(*words: str) -> str:
    """One printable line, from which a shell gets exactly these words back."""
    return " ".join(shlex.quote(word) if word.isprintable() else _escaped(word) for word in words)


def operands(*words: str) -> tuple[str, ...]:
    """The last words of a command, kept from being read as options."""
    return ("--", *words) if any(word.startswith("-") for word in words) else words


def _escaped(word: str) -> str:
    data = word.encode(errors="surrogateescape")
    plain = set(range(0x20, 0x7F)) - set(b"\\'!")
    return "$'" + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + "'"
