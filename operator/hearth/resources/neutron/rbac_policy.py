"""An RBAC policy. It is known by its object, action and target, which Neutron keeps unique."""

from collections.abc import Iterable, Sequence

from hearth.cloud.services.neutron import RBAC_POLICIES
from hearth.resources.api import Fault, Holder, Json
from hearth.resources.core.context import Context, Peer, Peers
from hearth.resources.core.keyed import KeyedType
from hearth.resources.core.needs import Need
from hearth.resources.core.schema import Difference, Props, known, string
from hearth.resources.helpers.lookups import FINDERS
from hearth.resources.neutron import common, extensions, holders
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension

_KINDS = {
    "network": "network",
    "qos_policy": "qos_policy",
    "security_group": "security_group",
    "address_scope": "address_scope",
    "subnetpool": "subnet_pool",
}
_NEEDS = {
    "qos_policy": extensions.QOS,
    "security_group": extension("rbac-security-groups"),
    "address_scope": extension("rbac-address-scope"),
    "subnetpool": extension("rbac-subnetpool"),
}


class RBACPolicy(KeyedType, NeutronType):
    name = "OS::Neutron::RBACPolicy"
    summary = "Lets another project use a network or another of Neutron's objects."
    quota = "rbac_policy"
    collection = RBAC_POLICIES
    properties = {
        "object_type": string("The kind of object.", required=True, allowed=tuple(_KINDS)),
        "object_id": string("The object's name or id.", required=True),
        "action": string(
            "What is granted. Only a network can be granted as external.",
            required=True,
            allowed=("access_as_shared", "access_as_external"),
        ),
        "target_tenant": string("The id of the project, or `*` for all.", required=True, update=True),
        "tenant_id": common.TENANT_ID,
    }
    apart = ("object_id",)  # what it refers to depends on object_type, so it is looked up here
    key = ("object_id", "action", "target_tenant")

    def check(self, props: Props) -> Iterable[Fault]:
        kind = known(props, "object_type")
        if props.get("action") == "access_as_external" and kind not in (None, "network"):
            yield Fault("Property action can be access_as_external only for a network.", ("action",))

    def needs_for(self, props: Props) -> Iterable[Need]:
        if needed := _NEEDS.get(known(props, "object_type")):
            yield "object_type", needed
        if props.get("action") == "access_as_external":
            yield "action", extensions.EXTERNAL_NETWORKS

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        kind = _KINDS.get(known(props, "object_type"))
        if kind and (target := peers.behind(props.get("object_id"), kind)):
            yield target

    def exclusive(self, props: Props) -> Iterable[str]:
        yield ":".join(("grant", *(props[name] for name in self.key)))

    def natural_key(self, ctx: Context) -> str:
        return str(ctx.props["target_tenant"])  # the object may have two spellings

    def request(self, ctx: Context) -> Json:
        return {**super().request(ctx), "object_id": ctx.data["object"]}

    async def prepare(self, ctx: Context) -> None:
        ctx.data["object"] = await _look_up(ctx)
        await super().prepare(ctx)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = list(await super().differences(ctx, found))
        if found["object_id"] != (wanted := ctx.data.get("object") or await _look_up(ctx)):
            differences.append(Difference("object_id", wanted, found["object_id"]))
        return differences

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        policy = await self.read(ctx)
        if not policy or policy["object_type"] != "network":
            return ()  # the other project's uses are hidden

        def granted(port: Json) -> bool:
            project = common.project_of(port)
            others = policy["target_tenant"] == "*" and project != common.project_of(policy)
            external = policy["action"] == "access_as_external"
            gateway = external and port["device_owner"] == "network:router_gateway"
            return bool(others or gateway or project == policy["target_tenant"])

        return await holders.ports(ctx, {"network_id": policy["object_id"]}, granted)


async def _look_up(ctx: Context) -> str:
    return await FINDERS[_KINDS[ctx.props["object_type"]]](ctx.cloud, ctx.props["object_id"])
