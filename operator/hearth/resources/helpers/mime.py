"""MIME multiparts for cloud-init. The same input gives the same bytes, so no boundary is random."""

import hashlib
from collections.abc import Sequence
from email import message_from_string
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText


def part(text: str, subtype: str, filename: str) -> Message:
    # Base64, which comes with utf-8, keeps carriage returns.
    message = MIMEText(text, subtype, "us-ascii" if text.isascii() and "\r" not in text else "utf-8")
    if filename:
        message.add_header("Content-Disposition", "attachment", filename=filename)
    return message


def parts_in(text: str) -> list[Message] | None:
    """The parts at every depth, or None for a text that is no multipart."""
    message = message_from_string(text)
    return [each for each in message.walk() if not each.is_multipart()] if message.is_multipart() else None


def joined(parts: Sequence[Message]) -> str:
    boundary = hashlib.sha256("".join(each.as_string() for each in parts).encode()).hexdigest()[:32]
    return MIMEMultipart(boundary=f"=={boundary}==", _subparts=parts).as_string()
