"""What a server's cloud-init is given.

RAW is passed as it is. The other formats become a MIME multipart, so that parts of Hearth's can stand beside
the template's. Files are written by a boot hook, since the template's cloud-config would replace ours.
"""

import base64
import gzip
import json
import shlex
from collections.abc import Iterator, Mapping
from email.message import Message
from pathlib import PurePosixPath

from hearth.resources.api import Blocked, Context, Fault, Json, Props, Reason
from hearth.resources.helpers import mime
from hearth.resources.helpers.metadata import as_text
from hearth.resources.signals import polling

_LONGEST = 65535  # Nova's limit, after base64
_METADATA_FILES = ("/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data")
_SUBTYPES = {"#!": "x-shellscript", "#cloud-config\n": "cloud-config"}
# Older scripts call the cfn tools under /opt/aws/bin, where images that have them only link them on request.
_LINK_TOOLS = "if command -v cfn-create-aws-symlinks >/dev/null; then cfn-create-aws-symlinks; fi"


def check(props: Props) -> Iterator[Fault]:
    if props.get("admin_user") and props["user_data_format"] == "RAW":
        yield Fault("admin_user cannot take effect with RAW user data: set the user there.", ("admin_user",))
    if props[polling.PLACE] and props["user_data_format"] in ("RAW", "HEAT_CFNTOOLS"):
        yield Fault(f"{polling.PLACE} needs the user_data_format SOFTWARE_CONFIG.", (polling.PLACE,))


def encoded(ctx: Context) -> str:
    """The user data as Nova takes it. Empty if there is none."""
    text, kind = text_of(ctx), ctx.props["user_data_format"]
    wrapped = kind != "RAW" and not _is_ignition(text)
    content = (multipart(text, ctx.props.get("admin_user"), agent_files(ctx)) if wrapped else text).encode()
    if wrapped and len(base64.b64encode(content)) > _LONGEST:
        content = gzip.compress(content, mtime=0)
    result = base64.b64encode(content).decode()
    if len(result) > _LONGEST:
        message = f"The user data is {len(result)} bytes in base64, and Nova takes at most {_LONGEST}."
        raise Blocked(Reason.REJECTED, message)
    return result


def personality(props: Props) -> Json:
    """The field that injects files, where there are any."""
    files = [
        {"path": path, "contents": base64.b64encode(text.encode()).decode()}
        for path, text in as_text(props["personality"]).items()
    ]
    return {"personality": files} if files else {}


def text_of(ctx: Context) -> str:
    """The template's own user data. It may name one of the Stack's config resources instead."""
    given: str = ctx.props["user_data"]
    config = ctx.sibling(given) if given else None
    text = config.data.get("config") if config else None
    return text if isinstance(text, str) else given


def agent_files(ctx: Context) -> Mapping[str, str]:
    """Files that agents in the guest read, by path. The cfn tools find the resource's metadata in them."""
    document = polling.agent_metadata(ctx)
    return dict.fromkeys(_METADATA_FILES, json.dumps(document)) if document else {}


def multipart(text: str, admin_user: str | None, files: Mapping[str, str]) -> str:
    parts = _template_parts(text)
    if admin_user:
        parts.insert(
            0, mime.part(f"#cloud-config\nuser: {json.dumps(admin_user)}\n", "cloud-config", "admin-user")
        )
    if not parts and not files:
        return ""
    hook = "\n".join(["#!/bin/sh", "umask 077", *(_write(path, files[path]) for path in files)])
    parts.insert(0, mime.part(f"{hook}\numask 022\n{_LINK_TOOLS}\nexit 0\n", "cloud-boothook", "prepare.sh"))
    return mime.joined(parts)


def _template_parts(text: str) -> list[Message]:
    if not text.strip():
        return []
    if not text.startswith("#") and (parts := mime.parts_in(text)) is not None:
        return parts
    # cloud-init tells the kind of a plain part from its first line.
    subtype = next((subtype for start, subtype in _SUBTYPES.items() if text.startswith(start)), "plain")
    return [mime.part(text, subtype, "cfn-userdata")]


def _write(path: str, content: str) -> str:
    folder, packed = shlex.quote(str(PurePosixPath(path).parent)), base64.b64encode(content.encode()).decode()
    return f"(umask 022; mkdir -p {folder}); echo {packed} | base64 -d > {shlex.quote(path)}"


def _is_ignition(text: str) -> bool:
    """CoreOS reads one JSON document, and no MIME."""
    try:
        document = json.loads(text) if text.lstrip().startswith("{") else None
    except (ValueError, RecursionError):
        return False
    return isinstance(document, dict) and "ignition" in document
