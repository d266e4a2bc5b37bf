import hashlib
import posixpath
import re
from collections.abc import Iterable, Iterator
from email import message_from_string
from email.message import Message
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from typing import Any

from hearth.resources.coercion import Fault
from hearth.resources.context import Context
from hearth.resources.handover import Handover, HeatResource
from hearth.resources.heat import configs
from hearth.resources.outcomes import Blocked, Reason
from hearth.resources.schema import Attribute, Props, list_of, mapping, string

_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PART = {
    "config": string("The text, or one of the Stack's configs.", required=True),
    "type": string(
        "With multipart, the text is itself a multipart, whose parts are taken over.",
        default="text",
        allowed=("text", "multipart"),
    ),
    "subtype": string(
        "The MIME subtype, such as x-shellscript. By default the filename without its extension, "
        "or else plain, for which cloud-init goes by the first line."
    ),
    "filename": string("The part's file name."),
}


class MultipartMime(configs.ConfigType):
    name = "OS::Heat::MultipartMime"
    summary = "Joins several configs into one user data for cloud-init."
    properties = {
        "parts": list_of("The parts, in order.", mapping("", _PART), default=[]),
        "group": configs.GROUP,
    }
    attributes = {"config": Attribute("The MIME message.", follows=("parts",))}

    def check(self, props: Props) -> Iterable[Fault]:
        for index, part in enumerate(props["parts"] if isinstance(props["parts"], list) else ()):
            for key in ("subtype", "filename") if isinstance(part, dict) else ():
                if isinstance(part.get(key), str) and not part[key].isprintable():
                    yield Fault(f"Property parts.{index}.{key} must be one line.", ("parts", index, key))

    async def from_heat(self, resource: HeatResource) -> Handover:
        # Heat's boundary is random, so the same parts would give another text.
        return Handover(resource.id, {"config": await resource.secret("config")})

    def render(self, ctx: Context) -> Any:
        parts = [
            each for index, part in enumerate(ctx.props["parts"]) for each in _messages(ctx, index, part)
        ]
        # The same parts must give the same bytes, so the boundary is not random.
        boundary = hashlib.sha256(b"".join(part.as_bytes() for part in parts)).hexdigest()[:32]
        return MIMEMultipart(boundary=f"=={boundary}==", _subparts=parts).as_string()


def _messages(ctx: Context, index: int, part: Props) -> Iterator[Message]:
    text = _text(ctx, index, part["config"])
    if part["type"] == "multipart" and (message := message_from_string(text)).is_multipart():
        yield from (each for each in message.walk() if not each.is_multipart())
    elif text or part["type"] == "text":
        filename = part.get("filename", "")
        subtype = part.get("subtype") or posixpath.splitext(filename)[0] or "plain"
        # Base64, which comes with utf-8, keeps carriage returns.
        message = MIMEText(text, subtype, "us-ascii" if text.isascii() and "\r" not in text else "utf-8")
        if filename:
            message.add_header("Content-Disposition", "attachment", filename=filename)
        yield message


def _text(ctx: Context, index: int, given: str) -> str:
    config = configs.find_config(ctx, given)
    if config is None:
        if _ID.fullmatch(given):
            message = f"Property parts.{index}.config is an id, and none of this Stack's configs has it."
            raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
        return given
    if not isinstance(text := config.data["config"], str):
        message = f"Property parts.{index}.config names {config.path}, which holds a map and not text."
        raise Blocked(Reason.REJECTED, message)
    return text
