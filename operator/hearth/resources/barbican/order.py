"""OS::Barbican::Order. The keys that it makes are the Stack's, and are deleted with it."""

from collections.abc import Iterable
from typing import Any

from hearth.cloud.services import barbican
from hearth.cloud.services.barbican import (
    CONTAINERS,
    MARKED_ORDERS,
    MARKED_SECRETS,
    ORDERS,
    OWNER_KEY,
    RELEASED,
    SECRETS,
)
from hearth.resources.api import Attribute, Context, Failed, Fault, InUse, Json, Props, Waiting, marker_of
from hearth.resources.barbican import base
from hearth.resources.core.schema import integer, known, string
from hearth.resources.core.spelling import empty_is_unset

_NO_CERTIFICATES = "Barbican no longer issues certificates. Keep one in an OS::Barbican::Secret."
_OF_CERTIFICATES = ("subject_dn", "source_container_ref", "ca_id", "profile", "request_data")
_PAYLOADS = ("public_key", "private_key", "certificate", "intermediates")


class Order(base.BarbicanType):
    name = "OS::Barbican::Order"
    summary = "Has Barbican generate a key or a pair of keys. `get_resource` gives the order's URL."
    collection = MARKED_ORDERS
    quota = "orders"
    properties = {
        "type": string("One key, or a pair.", required=True, allowed=("key", "asymmetric", "certificate")),
        "name": base.NAME,
        "algorithm": base.ALGORITHM,
        "bit_length": integer("The key's length in bits."),
        "mode": base.MODE,
        "expiration": base.EXPIRATION,
        "payload_content_type": string("The media type in which the key is kept.", spelling=empty_is_unset),
        "pass_phrase": string("Encrypts the private key of a pair.", secret=True, spelling=empty_is_unset),
        "request_type": string(allowed=("stored-key", "simple-cmc", "custom"), unsupported=_NO_CERTIFICATES),
        **dict.fromkeys(_OF_CERTIFICATES, string(unsupported=_NO_CERTIFICATES)),
    }
    attributes = {
        "status": base.STATUS,
        "order_ref": Attribute("Its URL."),
        "secret_ref": Attribute("The URL of the one key."),
        "container_ref": Attribute("The URL of the container that has the pair."),
        "public_key": Attribute("The public key of a pair."),
        "private_key": Attribute("The private key of a pair.", secret=True),
        "certificate": Attribute("Always null."),
        "intermediates": Attribute("Always null."),
    }
    # Barbican takes `pass_phrase` too, and then leaves the key unencrypted.
    renamed = {"pass_phrase": "passphrase"}
    busy_statuses = ("PENDING",)

    def check(self, props: Props) -> Iterable[Fault]:
        if (kind := known(props, "type")) == "certificate":
            yield Fault(_NO_CERTIFICATES, ("type",))
        elif not {"algorithm", "bit_length"} <= props.keys():
            yield Fault("An order needs the properties algorithm and bit_length.", ("type",))
        if kind == "key" and known(props, "pass_phrase"):
            yield Fault("Only an order of the type asymmetric takes a pass_phrase.", ("pass_phrase",))

    def holds_data(self, props: Props) -> bool:
        return True

    async def create(self, ctx: Context) -> Json:
        meta = self.request(ctx)
        return await ORDERS.create(ctx.cloud, {"type": meta.pop("type"), "meta": meta})

    async def finish(self, ctx: Context, found: Json) -> None:
        try:
            await super().finish(ctx, found)
        except Failed:
            raise Failed(f"Barbican could not fill the order: {found.get('error_reason')}") from None
        await _note_made(ctx, found)

    async def adopt(self, ctx: Context, found: Json) -> None:
        await super().adopt(ctx, found)
        await _note_made(ctx, found)

    async def mark(self, ctx: Context, found: Json) -> None:
        await _label(ctx, found, ctx.marker.tag)

    async def unmark(self, ctx: Context, found: Json) -> None:
        await _label(ctx, found, RELEASED)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name not in _PAYLOADS:
            return await super().attribute(ctx, found, name)
        secret = ctx.data.get("secrets", {}).get(name)
        return await base.plain_text(ctx, secret and await SECRETS.get(ctx.cloud, secret))

    async def delete(self, ctx: Context) -> None:
        """Whichever of the order and its key has the marker goes last, so that a crash leaves it behind."""
        order = await ORDERS.get(ctx.cloud, ctx.id)
        if order and order["status"] == "PENDING":
            raise Waiting("Barbican is still filling it.")
        if order:
            await _note_made(ctx, order)
        elif await _is_anothers(ctx):
            return
        secrets, container = ctx.data.get("secrets", {}), ctx.data.get("container", "")
        for role, secret in list(secrets.items()):
            if marker_of(
                await MARKED_SECRETS.get(ctx.cloud, secret) or {}
            ):  # it has been adopted as a Secret
                del secrets[role]
        users = await base.users_of(ctx, secrets.values(), but=container)
        if users := users + base.consumers_of(container and await CONTAINERS.get(ctx.cloud, container)):
            raise InUse(users)
        await ctx.save()
        made = [(SECRETS, secrets[role]) for role in sorted(secrets, key=lambda role: role == "private_key")]
        made += [(CONTAINERS, container)] if container else []
        is_own = order and marker_of(order["meta"]) == ctx.marker
        for collection, object_id in [*made, (ORDERS, ctx.id)] if is_own else [(ORDERS, ctx.id), *made]:
            await collection.delete(ctx.cloud, object_id)


async def _note_made(ctx: Context, order: Json) -> None:
    """An order can be deleted by hand, and nothing else leads to its keys."""
    if reference := order.get("container_ref"):
        held = barbican.secrets_in(await CONTAINERS.get(ctx.cloud, reference) or {})
        if ctx.data.get("container") != barbican.id_in(reference):
            ctx.data.update(container=barbican.id_in(reference), secrets=held)
    elif reference := order.get("secret_ref"):
        ctx.data["secrets"] = {"key": barbican.id_in(reference)}


async def _is_anothers(ctx: Context) -> bool:
    """For the keys of an order that is gone, which the ownership gate cannot see."""
    secrets = ctx.data.get("secrets", {})
    key = secrets.get("key") or secrets.get("private_key")
    metadata = (key and await barbican.metadata_of(ctx.cloud, key)) or {}
    return bool(metadata.get(OWNER_KEY, ctx.marker.tag) != ctx.marker.tag)


async def _label(ctx: Context, order: Json, owner: str) -> None:
    if order["status"] == "PENDING":
        raise Waiting("Barbican is still filling it.")
    key = await barbican.key_of(ctx.cloud, order)
    if key and (metadata := await barbican.metadata_of(ctx.cloud, key)) is not None:
        await barbican.set_metadata(ctx.cloud, key, metadata | {OWNER_KEY: owner})
