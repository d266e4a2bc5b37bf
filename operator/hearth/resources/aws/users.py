"""Users and keys that let a guest call Heat. Hearth's signal URLs need neither, so these grant nothing."""

from typing import Any

from hearth.resources.api import (
    Attribute,
    Blocked,
    Context,
    Handover,
    HeatResource,
    Json,
    LedgerType,
    Props,
    Reason,
    integer,
    list_of,
    mapping,
    string,
)
from hearth.resources.aws.common import lacking
from hearth.template.data.values import UNKNOWN

_NO_USER = "no user is made in Keystone; use an OS::Keystone::User"
_SECRET = "SecretAccessKey"


class User(LedgerType):
    name = "AWS::IAM::User"
    summary = "The holder of an AccessKey. It exists only in the Stack, and can log in nowhere."
    properties = {
        "Policies": list_of("Names of OS::Heat::AccessPolicy resources. The user has less access than any."),
        "Path": string("Its folder.", default="/", unsupported=_NO_USER),
        "Groups": list_of("Its groups.", unsupported=_NO_USER),
        "LoginProfile": mapping("Its password.", secret=True, unsupported=_NO_USER),
    }
    name_resources = ("Policies",)

    def reference(self, ctx: Context) -> Any:
        return ctx.generated_name


class AccessKey(LedgerType):
    name = "AWS::IAM::AccessKey"
    summary = "A generated key id and secret, which no service accepts."
    generates_secret = True
    properties = {
        "UserName": string("Its AWS::IAM::User.", required=True),
        "Serial": lacking(integer, "A number whose change makes a new key."),
        "Status": lacking(string, "Whether it is active."),
    }
    attributes = {"UserName": Attribute("Its user."), _SECRET: Attribute("The secret.", secret=True)}

    def foresee(self, props: Props, attribute: str) -> Any:
        return props.get(attribute, UNKNOWN)

    async def create(self, ctx: Context) -> Json:
        key_id, ctx.data[_SECRET] = (f"{ctx.random.getrandbits(128):032x}" for _ in range(2))
        return {"id": key_id}

    async def finish(self, ctx: Context, found: Json) -> None:
        await ctx.save()  # nothing may be given a value that a restart would forget

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(resource.id, {_SECRET: await resource.secret(_SECRET)})

    async def adopt(self, ctx: Context, found: Json) -> None:
        if not isinstance(ctx.data.get(_SECRET), str):
            message = (
                f"An AccessKey can be adopted only together with its secret, given as the data `{_SECRET}`."
            )
            raise Blocked(Reason.REJECTED, message)

    def unrecoverable(self, props: Props) -> str:
        return "its generated secret"
