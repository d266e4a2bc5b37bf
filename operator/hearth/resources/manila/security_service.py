"""OS::Manila::SecurityService."""

from collections.abc import Sequence

from hearth.cloud.services.manila import SECURITY_SERVICES, SHARE_NETWORKS
from hearth.resources.api import Context, Holder, Json, RestType, string
from hearth.resources.core.refusals import as_holders
from hearth.resources.manila import base

_SETTINGS = {
    "dns_ip": string("The DNS server that share servers use.", update=True),
    "server": string("The directory's address or host name.", update=True),
    "domain": string("Its domain.", update=True),
    "user": string("The account with which share servers log in.", update=True),
    "password": string("That account's password.", update=True, secret=True),
}


class SecurityService(RestType):
    name = "OS::Manila::SecurityService"
    summary = "The directory against which a share network's servers check their users."
    collection = SECURITY_SERVICES
    kind = "security_service"
    properties = {
        "name": base.NAME,
        "description": base.DESCRIPTION,
        "type": string("Its kind.", required=True, allowed=("ldap", "kerberos", "active_directory")),
        **_SETTINGS,
    }
    cleared = {"description": "", **dict.fromkeys(_SETTINGS)}
    verbatim = ("name", "description", "user", "password")
    deletes_at_once = True

    async def write(self, ctx: Context, fields: Json) -> Json:
        with base.fixed_once_served(ctx):
            return await super().write(ctx, fields)

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        return as_holders(
            "share network", await SHARE_NETWORKS.list(ctx.cloud, {"security_service_id": ctx.id})
        )
