"""The three kinds of container. One can carry no marker, so it is known by all that it has."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from hearth.cloud.services.barbican import CONTAINERS, SECRETS, secrets_in
from hearth.resources.api import Attribute, Blocked, Context, Fault, Holder, Json, Props, Reason
from hearth.resources.barbican import base
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.schema import Property, known_entries, list_of, mapping, string
from hearth.resources.core.spelling import empty_is_unset


class ContainerType(KeyedType, base.BarbicanType):
    """Each property that ends in `_ref` is a secret, which the container has under the rest of that name."""

    container_type: ClassVar[str]
    collection = CONTAINERS
    quota = "containers"
    key = ("name", "type", "held")
    attributes = {
        "status": base.STATUS,
        "container_ref": Attribute("Its URL."),
        "secret_refs": Attribute("The URLs of its secrets, by their names in it."),
        "consumers": Attribute("What has registered as using it."),
    }

    def entries(self, props: Props) -> list[tuple[Any, Any]]:
        """Each secret, after its name in the container."""
        return [
            (name.removesuffix("_ref"), value) for name, value in props.items() if name != "name" and value
        ]

    def check(self, props: Props) -> Iterable[Fault]:
        for side, noun in enumerate(("name", "secret")):
            values = [entry[side] for entry in self.entries(props) if isinstance(entry[side], str)]
            if len(set(values)) < len(values):
                yield Fault(f"A container cannot have the same {noun} twice.", ())

    def request(self, ctx: Context) -> Json:
        name = self.wanted(ctx.props).get("name", ctx.generated_name)
        return {"name": name, "type": self.container_type, "held": dict(sorted(self.entries(ctx.props)))}

    async def create(self, ctx: Context) -> Json:
        """Barbican takes a secret only by the URL that it gives for it."""
        fields, held = self.request(ctx), []
        for name, secret_id in fields.pop("held").items():
            if (secret := await SECRETS.get(ctx.cloud, secret_id)) is None:
                raise Blocked(Reason.REFERENCE_NOT_FOUND, f"The secret {secret_id} is gone.")
            held.append({"name": name, "secret_ref": secret["ref"]})
        return await CONTAINERS.create(ctx.cloud, fields | {"secret_refs": held})

    async def matching(self, ctx: Context, key: Json) -> Sequence[Json]:
        listed = await CONTAINERS.list(ctx.cloud)
        return [
            each
            for each in listed
            if key == {"name": each["name"], "type": each["type"], "held": secrets_in(each)}
        ]

    async def read(self, ctx: Context) -> Json | None:
        found = await super().read(ctx)
        if found and found["type"] != self.container_type:
            raise Blocked(Reason.REJECTED, f"The container {ctx.id} has the type {found['type']}.")
        return found

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        if name == "secrets":
            return [{"name": role, "ref_id": secret} for role, secret in secrets_in(found).items()]
        return found[name] if name == "name" else secrets_in(found).get(name.removesuffix("_ref"))

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name == "secret_refs":
            return {each["name"]: each["secret_ref"] for each in found[name]}
        return await super().attribute(ctx, found, name)

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        return base.consumers_of(await self.read(ctx))


def _secret(doc: str) -> Property:
    return string(doc, refers="secret", spelling=empty_is_unset)


_PRIVATE = {
    "private_key_ref": _secret("The private key."),
    "private_key_passphrase_ref": _secret("The passphrase that opens the private key."),
}


class GenericContainer(ContainerType):
    name = "OS::Barbican::GenericContainer"
    summary = "A set of named secrets. `get_resource` gives its URL."
    container_type = "generic"
    properties = {
        "name": base.NAME,
        "secrets": list_of(
            "What it holds.",
            mapping(
                fields={
                    "name": string("The secret's name in the container.", required=True),
                    "ref": string("The secret.", required=True, refers="secret"),
                }
            ),
        ),
    }

    def entries(self, props: Props) -> list[tuple[Any, Any]]:
        return [(each["name"], each["ref"]) for _, each in known_entries(props, "secrets")]


class CertificateContainer(ContainerType):
    name = "OS::Barbican::CertificateContainer"
    summary = "A certificate with its key, as a listener takes it. `get_resource` gives its URL."
    container_type = "certificate"
    properties = {
        "name": base.NAME,
        "certificate_ref": _secret("The certificate."),
        **_PRIVATE,
        "intermediates_ref": _secret("The chain of certificates above it."),
    }


class RSAContainer(ContainerType):
    name = "OS::Barbican::RSAContainer"
    summary = "A pair of RSA keys. `get_resource` gives its URL."
    container_type = "rsa"
    properties = {"name": base.NAME, **_PRIVATE, "public_key_ref": _secret("The public key.")}
