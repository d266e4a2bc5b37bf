"""What Barbican's types share. Templates know an object by its URL, and any change replaces it."""

import base64
from collections.abc import Collection as Several
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from hearth.cloud.errors import Unavailable
from hearth.cloud.services.barbican import CONTAINERS, PROFILE, SECRETS, id_in, payload_of, secrets_in
from hearth.resources.api import Attribute, Context, Handover, HeatResource, Holder, Json, Props, RestType
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Difference, string
from hearth.resources.core.spelling import empty_is_unset

STATUS = Attribute("Its status.")
NAME = string("Its name. By default a generated one.", spelling=lambda text: text.strip() or None)
ALGORITHM = string("The key's algorithm, such as `aes` or `rsa`.", spelling=empty_is_unset)
MODE = string("The algorithm's mode, such as `cbc`.", spelling=empty_is_unset)
EXPIRATION = string(
    "The time, in ISO 8601, from which Barbican treats the secret as deleted.",
    format="expiration",
    spelling=empty_is_unset,
)


class BarbicanType(RestType):
    deletes_at_once = True
    verbatim = ("name",)

    def wanted(self, props: Props) -> Props:
        wanted = super().wanted(props) | {"name": props.get("name", "").strip()}
        return {name: value for name, value in wanted.items() if value}

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        if name == "expiration" and actual:
            return abs(_seconds(actual) - _seconds(wanted)) <= 1
        return super().matches(name, actual, wanted)

    async def finish(self, ctx: Context, found: Json) -> None:
        """A create call answers with nothing but the URL."""
        ctx.data["ref"] = found["ref"]
        if "status" not in found:
            found.update(await self.read(ctx) or {"status": "PENDING"})
        await super().finish(ctx, found)

    async def update(self, ctx: Context, found: Json) -> None:
        return

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["ref"] = found["ref"]

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(id_in(resource.id))

    def reference(self, ctx: Context) -> str:
        return str(ctx.data.get("ref", ctx.id))

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        """Without what takes further calls."""
        return await super().differences(ctx, found)


async def plain_text(ctx: Context, secret: Json | None) -> str | None:
    """A secret's payload. One that is not UTF-8 is given in Base64."""
    if (payload := await payload_of(ctx.cloud, secret) if secret else None) is None:
        return None
    try:
        return payload.decode()
    except UnicodeDecodeError:
        return base64.b64encode(payload).decode()


async def users_of(ctx: Context, secrets: Several[str], *, but: str = "") -> list[Holder]:
    """The containers that would lose these secrets, and what has registered as using one."""
    listed = await CONTAINERS.list(ctx.cloud) if secrets else []
    holding = (each for each in listed if not set(secrets).isdisjoint(secrets_in(each).values()))
    users = as_holders("secret container", (each for each in holding if each["id"] != but))
    for secret in secrets:
        users += [
            Holder(each["resource_type"], each["resource_id"]) for each in await _consumers(ctx, secret)
        ]
    return users


def consumers_of(container: Json | None) -> list[Holder]:
    return [
        Holder("consumer", id_in(each["URL"]), each["name"])
        for each in (container or {}).get("consumers", ())
    ]


async def _consumers(ctx: Context, secret: str) -> list[Json]:
    if await SECRETS.get(ctx.cloud, secret) is None:
        return []
    try:
        return list((await ctx.cloud.service(SECRETS.api).get(SECRETS.at(secret, "consumers")))["consumers"])
    except Unavailable as error:
        if error.kind != PROFILE.no_such_path:  # which is how an old Barbican answers
            raise
        return []


def _seconds(text: str) -> float:
    import iso8601

    return iso8601.parse_date(text.strip(), UTC).timestamp()
