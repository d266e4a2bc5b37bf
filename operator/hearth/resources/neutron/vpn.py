"""What the VPN types share. Neutron refuses to change one that is pending, or a policy that is in use."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from hearth.cloud.errors import Conflict
from hearth.cloud.services.neutron import VPN_CONNECTIONS
from hearth.resources.api import Attribute, Context, Holder, Json, integer, mapping, string
from hearth.resources.core.refusals import as_holders
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension

_MODES = ("", "-ctr", *(f"-{mode}-{octets}" for mode in ("ccm", "gcm") for octets in (8, 12, 16)))
AUTH_ALGORITHM = string(
    "The hash that authenticates. By default `sha1`, or `sha256` on a cloud that has dropped that.",
    allowed=("sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac"),
)
ENCRYPTION_ALGORITHM = string(
    "The cipher.",
    default="aes-128",
    allowed=("3des", *(f"aes-{bits}{mode}" for mode in _MODES for bits in (128, 192, 256))),
)
PFS = string(
    "The Diffie-Hellman group for perfect forward secrecy.",
    default="group5",
    allowed=tuple(f"group{number}" for number in (2, 5, *range(14, 32))),
)
LIFETIME = mapping(
    "How long a key is used.",
    {
        "units": string("What `value` counts.", default="seconds", allowed=("seconds", "kilobytes")),
        "value": integer("How many of them.", default=3600),
    },
)


def shown(*names: str) -> Mapping[str, Attribute]:
    """Attributes that repeat the properties of these names, and those that every VPN type has."""
    repeated = {name: Attribute(f"Its `{name}`.") for name in ("name", "description", *names)}
    return repeated | {"tenant_id": Attribute("The project that owns it.")}


class VpnType(NeutronType):
    taggable = False
    named_by: ClassVar[str] = ""
    """The field by which a connection names it."""

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        listed = await VPN_CONNECTIONS.list(ctx.cloud, {self.named_by: ctx.id}) if self.named_by else ()
        return as_holders("vpn ipsec site connection", listed)

    async def mark(self, ctx: Context, found: Json) -> None:
        if not str(found.get("status")).startswith("PENDING"):
            with suppress(Conflict):
                await super().mark(ctx, found)


class VpnPolicy(VpnType):
    async def post(self, ctx: Context, fields: Json) -> Json:
        if "auth_algorithm" not in fields and await ctx.cloud.offers(extension("vpn-no-sha1-3des")):
            fields = fields | {"auth_algorithm": "sha256"}
        return await super().post(ctx, fields)

    async def rivals(self, ctx: Context) -> Sequence[Holder]:
        return await self.holders(ctx) if ctx.id else ()
