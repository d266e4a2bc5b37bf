"""OS::Barbican::Secret. Its marker takes a second call, so until then it is known by its name and payload."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services import barbican
from hearth.cloud.services.barbican import MARKED_SECRETS, OWNER_KEY, RELEASED, SECRETS
from hearth.resources.api import Attribute, Context, Fault, InUse, Json, Props, is_known, marker_of, unmarked
from hearth.resources.barbican import base
from hearth.resources.core.schema import Difference, integer, known, string
from hearth.resources.core.spelling import empty_is_unset

_TEXT, _BINARY = "text/plain", "application/octet-stream"
_TYPE, _ENCODING = "payload_content_type", "payload_content_encoding"
_KINDS = ("symmetric", "public", "private", "certificate", "passphrase", "opaque")


class Secret(base.BarbicanType):
    name = "OS::Barbican::Secret"
    summary = "A key, a certificate or a password that Barbican keeps. `get_resource` gives its URL."
    collection = MARKED_SECRETS
    kind = "secret"
    quota = "secrets"
    fresh_ids = True
    properties = {
        "name": base.NAME,
        "payload": string(
            "What it holds. Without this, someone can store it later.", secret=True, spelling=empty_is_unset
        ),
        "secret_type": string("What kind of thing the payload is.", default="opaque", allowed=_KINDS),
        _TYPE: string(
            "Whether the payload is text, which is the default, or bytes.", allowed=(_TEXT, _BINARY)
        ),
        _ENCODING: string("How a payload of bytes is written here.", allowed=("base64",)),
        "expiration": base.EXPIRATION,
        "algorithm": base.ALGORITHM,
        "bit_length": integer("The key's length in bits.", minimum=0),
        "mode": base.MODE,
    }
    attributes = {
        "status": base.STATUS,
        "decrypted_payload": Attribute(
            "What it holds. Bytes that are not UTF-8 come in Base64.", secret=True
        ),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        if known(props, _TYPE) and not props.get("payload"):
            yield Fault(f"The property {_TYPE} needs a payload.", (_TYPE,))
        if not is_known([props.get(_TYPE), props.get(_ENCODING)]):
            return
        if (props.get(_TYPE) == _BINARY) != (_ENCODING in props):
            yield Fault(
                f"The property {_ENCODING} goes with the {_TYPE} {_BINARY}, which needs it.", (_TYPE,)
            )
        elif known(props, "payload"):
            try:
                _stored(props)
            except ValueError:
                yield Fault("The payload is not in Base64.", ("payload",))

    def holds_data(self, props: Props) -> bool:
        return True

    def natural_key(self, ctx: Context) -> str:
        return str(self.request(ctx)["name"])

    def request(self, ctx: Context) -> Json:
        fields = super().request(ctx)
        del fields["metadata"]
        return {_TYPE: _TEXT} | fields if "payload" in fields else fields

    async def prepare(self, ctx: Context) -> None:
        """A new spec may change the key while an earlier call can still land, so each one sent is kept."""
        key, sent = [self.natural_key(ctx), _digest(_stored(ctx.props))], ctx.data.get("keys", [])
        if key not in sent:  # those that are there already are never decrypted
            before = [found["id"] for found in await _named(ctx, key[0])]
            ctx.data.update(keys=[*sent, key], foreign=[*ctx.data.get("foreign", ()), *before])

    async def create(self, ctx: Context) -> Json:
        return await SECRETS.create(ctx.cloud, self.request(ctx))

    async def find(self, ctx: Context) -> Sequence[Json]:
        made = []
        for name, digest in ctx.data.get("keys", ()):
            for listed in await _named(ctx, name):
                found = listed["id"] not in ctx.data["foreign"] and await MARKED_SECRETS.get(
                    ctx.cloud, listed["id"]
                )
                if found and (marker_of(found) == ctx.marker or await _is_new(ctx, found, digest)):
                    made.append(found)
        return list({found["id"]: found for found in made}.values())

    async def read(self, ctx: Context) -> Json | None:
        """What the create call made counts as marked until the marker is on."""
        found = await super().read(ctx)
        if found and _awaits_marker(ctx) and _is_nobodys(found):
            found["metadata"] |= ctx.marker.metadata
        return found

    async def finish(self, ctx: Context, found: Json) -> None:
        await super().finish(ctx, found)
        if _awaits_marker(ctx) and "metadata" in found:
            await self.mark(ctx, found)

    async def mark(self, ctx: Context, found: Json) -> None:
        await _label(ctx, found, ctx.marker.metadata)

    async def unmark(self, ctx: Context, found: Json) -> None:
        """With no trace left, an old ledger would take it for one that awaits its marker."""
        await _label(ctx, found, {OWNER_KEY: RELEASED})

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = list(await self.read_back(ctx, found))
        if (wanted := _stored(ctx.props)) and wanted != await barbican.payload_of(ctx.cloud, found):
            differences.append(Difference("payload", ctx.props["payload"], None))
        return differences

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        return (
            found.get("content_types", {}).get("default")
            if name == _TYPE
            else super().actual(found, name, wanted)
        )

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name == "decrypted_payload":
            return await base.plain_text(ctx, found)
        return await super().attribute(ctx, found, name)

    async def delete(self, ctx: Context) -> None:
        if users := await base.users_of(ctx, [barbican.id_in(ctx.id)]):
            raise InUse(users)
        await SECRETS.delete(ctx.cloud, ctx.id)


def _stored(props: Props) -> bytes | None:
    """Barbican drops the white space around a payload."""
    payload = props.get("payload", "").strip()
    return (base64.b64decode(payload) if _ENCODING in props else payload.encode()) or None


def _digest(payload: bytes | None) -> str:
    return hashlib.sha256(payload or b"").hexdigest()


async def _named(ctx: Context, name: str) -> list[Json]:
    """Barbican decodes the filter a second time, and takes it for a pattern in which `_` is any character."""
    listed = await SECRETS.list(
        ctx.cloud, {"name": "".join("_" if each in "%+\\" else each for each in name)}
    )
    return [found for found in listed if found["name"] == name]


def _is_nobodys(found: Json) -> bool:
    return not marker_of(found) and OWNER_KEY not in found["metadata"]


async def _is_new(ctx: Context, found: Json, digest: str) -> bool:
    return _is_nobodys(found) and _digest(await barbican.payload_of(ctx.cloud, found)) == digest


def _awaits_marker(ctx: Context) -> bool:
    return "keys" in ctx.data and ctx.data.get("marked") != ctx.id


async def _label(ctx: Context, found: Json, label: Json) -> None:
    others = {key: value for key, value in unmarked(found)["metadata"].items() if key != OWNER_KEY}
    await barbican.set_metadata(ctx.cloud, ctx.id, others | label)
    ctx.data["marked"] = ctx.id
