"""Turns the bytes of a file into text."""

import json


class NotText(ValueError):
    """The message quotes nothing of the file, which may hold a password."""

    def __init__(self, name: str, line: int = 1) -> None:
        super().__init__(f"{name} is neither UTF-8 nor UTF-16 text. Save it as UTF-8.")
        self.line = line


def decode(data: bytes, name: str = "The file") -> str:
    """With or without a byte-order mark. YAML tells encodings apart as JSON does. Raises `NotText`."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise NotText(name, error.object.count(b"\n", 0, error.start) + 1) from None
