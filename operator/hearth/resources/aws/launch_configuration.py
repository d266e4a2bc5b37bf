from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Attribute, Blocked, Context, Fault, Json, LedgerType, Props, Reason, string
from hearth.resources.aws.instance import LAUNCH, check_disks
from hearth.resources.core.container import Site
from hearth.template.data.values import Value
from hearth.template.evaluation.members import Member

_INHERITED = ("ImageId", "InstanceType", "KeyName", "SecurityGroups")
_MODEL = "Model"


class LaunchConfiguration(LedgerType):
    name = "AWS::AutoScaling::LaunchConfiguration"
    summary = "The properties and metadata of a group's instances."
    reads_metadata = True
    properties = {
        **{name: replace(each, required=False, update=False) for name, each in LAUNCH.items()},
        "InstanceId": string(
            "A server whose image, flavor, keypair and security groups are the defaults.", refers="server"
        ),
    }
    attributes = {
        _MODEL: Attribute("What it has taken from InstanceId.", follows=["InstanceId"], hidden=True)
    }

    def check(self, props: Props) -> Iterable[Fault]:
        yield from check_disks(props)
        if "InstanceId" not in props and not {"ImageId", "InstanceType"} <= props.keys():
            yield Fault("Properties ImageId and InstanceType are required without InstanceId.")

    def reference(self, ctx: Context) -> Any:
        return ctx.generated_name

    async def read(self, ctx: Context) -> Json | None:
        self.refuse_external(ctx, "it exists only within the Stack that made it")
        return await super().read(ctx)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        """The server is read once, so that the group does not follow it."""
        if name == _MODEL and name not in ctx.data and (server_id := ctx.props.get("InstanceId")):
            if (server := await SERVERS.get(await ctx.login(), server_id)) is None:
                raise Blocked(Reason.REFERENCE_NOT_FOUND, f"There is no server {server_id}.")
            ctx.data[name] = {
                "ImageId": (server["image"] or {}).get("id"),
                "InstanceType": server["flavor"]["original_name"],
                "KeyName": server.get("key_name"),
                "SecurityGroups": sorted({group["name"] for group in server.get("security_groups", ())}),
            }
        return ctx.data.get(name)


def instance_of(site: Site, name: str) -> Member:
    """What the launch configuration of this name, beside a group, makes of its members."""
    given = site.scope.properties(name, site.resolver)
    properties = {key: value for key, value in given.items() if value.data is not None}
    if properties.pop("InstanceId", Value("")).data:
        properties = {key: site.resolver.attribute(name, _MODEL, [key]) for key in _INHERITED} | properties
    # As in Heat, a resource_registry may map this name to a template.
    return Member("OS::Heat::ScaledResource", properties, site.scope.metadata(name, site.resolver))
