import posixpath
import re
from collections.abc import Iterable, Iterator
from email.message import Message
from typing import Any

from hearth.resources.api import Blocked, Context, Fault, Handover, HeatResource, Reason
from hearth.resources.core.schema import Attribute, Props, known_entries, list_of, mapping, string
from hearth.resources.heat import configs
from hearth.resources.helpers import mime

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
        for index, part in known_entries(props, "parts"):
            for key in ("subtype", "filename"):
                if isinstance(part.get(key), str) and not part[key].isprintable():
                    yield Fault(f"Property parts.{index}.{key} must be one line.", ("parts", index, key))

    async def from_heat(self, resource: HeatResource) -> Handover:
        # Heat's boundary is random, so the same parts would give another text.
        return Handover(resource.id, {"config": await resource.secret("config")})

    def render(self, ctx: Context) -> Any:
        parts = enumerate(ctx.props["parts"])
        return mime.joined([each for index, part in parts for each in _messages(ctx, index, part)])


def _messages(ctx: Context, index: int, part: Props) -> Iterator[Message]:
    text = _text(ctx, index, part["config"])
    if part["type"] == "multipart" and (parts := mime.parts_in(text)) is not None:
        yield from parts
    elif text or part["type"] == "text":
        filename = part.get("filename", "")
        subtype = part.get("subtype") or posixpath.splitext(filename)[0] or "plain"
        yield mime.part(text, subtype, filename)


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
