"""OS::Nova::KeyPair. Its id is its name, which anyone can reuse, so the public key shows whose it is."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from hearth.cloud.errors import Conflict, NotFound, Unavailable
from hearth.cloud.services.nova import KEYPAIRS
from hearth.resources.api import Api, Blocked, Context, Feature, Holder, Json, Reason, ResourceType
from hearth.resources.core.handover import Handover, HeatResource
from hearth.resources.core.schema import Attribute, Difference, Props, boolean, string
from hearth.resources.core.spelling import trimmed
from hearth.resources.nova.keygen import generate
from hearth.template.data.values import UNKNOWN

_WIDER_NAMES = "2.92"


class KeyPair(ResourceType):
    name = "OS::Nova::KeyPair"
    summary = "A public key that servers can be given. It belongs to a user, not to the project."
    quota = "key_pairs"
    properties = {
        "name": string("Its name, which is also its id.", required=True, minimum=1, maximum=255),
        "public_key": string("An existing public key. Without one, a pair is generated.", spelling=trimmed),
        "save_private_key": boolean("Whether to keep the private half of a generated pair.", default=False),
        "type": string("The kind of key. By default `ssh`.", allowed=["ssh", "x509"]),
        "user": string("Another user to give it to, which needs an admin.", refers="user"),
    }
    attributes = {
        "public_key": Attribute("The public key."),
        "private_key": Attribute("The private key if it was generated and kept, or else empty.", secret=True),
    }
    kind = "keypair"
    per_user = True
    generates_secret = True

    def needs_for(self, props: Props) -> Iterable[tuple[str, Feature]]:
        yield "", Feature(Api.COMPUTE)
        if _has_wider_name(props):
            yield "name", Feature(Api.COMPUTE, _WIDER_NAMES)

    def foresee_reference(self, props: Props) -> Any:
        return props["name"]

    def foresee(self, props: Props, attribute: str) -> Any:
        given = props.get("public_key")
        return given if attribute == "public_key" and given else UNKNOWN

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        return "" if wanted or ctx.props.get("public_key") else "its generated key"

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"keypair:{props.get('user', '')}:{props['name']}"]

    def can_be_remade(self, props: Props) -> bool:
        return True  # its record keeps even a generated key

    def natural_key(self, ctx: Context) -> str:
        return str(ctx.props["name"])

    async def prepare(self, ctx: Context) -> None:
        if given := ctx.props.get("public_key"):
            ctx.data["public_key"] = given
        elif "public_key" not in ctx.data:
            public, private = await ctx.offload(lambda: generate(ctx.props.get("type", "ssh")))
            ctx.data["public_key"] = public
            if ctx.props["save_private_key"]:
                ctx.data["private_key"] = private

    async def create(self, ctx: Context) -> Json:
        name = ctx.props["name"]
        fields = {"name": name, "public_key": ctx.data["public_key"], "type": ctx.props.get("type", "ssh")}
        keypairs = replace(KEYPAIRS, version=_WIDER_NAMES) if _has_wider_name(ctx.props) else KEYPAIRS
        try:
            return await keypairs.create(ctx.cloud, fields | _owner(ctx)) | {"id": name}
        except Conflict as conflict:
            raise await self.key_taken(ctx) from conflict

    async def key_taken(self, ctx: Context) -> Blocked:
        name = ctx.props["name"]
        message = f"The user already has a keypair named {name}. Adopt it, delete it or pick another name."
        return Blocked(Reason.IN_USE, message, held_by=[Holder("keypair", name)])

    async def find(self, ctx: Context) -> Sequence[Json]:
        found = await _fetch(ctx, ctx.props["name"])
        return [found] if found else []

    async def read(self, ctx: Context) -> Json | None:
        return await _fetch(ctx, ctx.id)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name == "private_key":
            return ctx.data.get("private_key", "")
        if name == "public_key":
            return ctx.props.get("public_key") or found["public_key"]
        return found

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return [
            Difference(name, ctx.props[name], found.get(name))
            for name in ("name", "public_key", "type")
            if ctx.props.get(name) and ctx.props[name].strip() != str(found.get(name)).strip()
        ]

    async def from_heat(self, resource: HeatResource) -> Handover:
        private = await resource.secret("private_key")
        return Handover(resource.id, {"private_key": private} if private else {})

    def unrecoverable(self, props: Props) -> str:
        return "its private key" if props["save_private_key"] and not props.get("public_key") else ""

    async def adopt(self, ctx: Context, found: Json) -> None:
        ctx.data["public_key"] = found["public_key"]

    async def delete(self, ctx: Context) -> None:
        if await self.read(ctx):
            await KEYPAIRS.delete(ctx.cloud, ctx.id, _owner(ctx))


def _has_wider_name(props: Props) -> bool:
    return isinstance(name := props["name"], str) and ("." in name or "@" in name)


def _owner(ctx: Context) -> dict[str, str]:
    return {"user_id": ctx.props["user"]} if "user" in ctx.props else {}


async def _fetch(ctx: Context, name: str) -> Json | None:
    """The keypair of this name, unless someone has put another key under it."""
    try:
        reply = await ctx.cloud.compute.get(KEYPAIRS.at(name), _owner(ctx), version=KEYPAIRS.version)
    except NotFound as error:
        if error.names(name):
            return None
        raise Unavailable(error.api, f"a 404 that does not name {name} proves nothing", status=404) from error
    found: Json = reply["keypair"]
    recorded = ctx.data.get("public_key") or found["public_key"]
    return found | {"id": name} if recorded.strip() == found["public_key"].strip() else None
