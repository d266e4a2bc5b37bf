"""OS::Nova::ServerGroup. It can carry no marker, and its name need not be unique."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from hearth.cloud.services.nova import SERVER_GROUPS, SERVERS
from hearth.resources.api import Api, Collection, Context, Fault, Feature, InUse, Json, RestType, is_known
from hearth.resources.core.schema import Difference, Props, differing, list_of, mapping, number, string
from hearth.resources.helpers.servers import server_holder

_RULES = "2.64"
_WITH_RULES = replace(SERVER_GROUPS, version=_RULES)
_POLICIES = ("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")


class ServerGroup(RestType):
    name = "OS::Nova::ServerGroup"
    summary = "Keeps the servers that name it in `scheduler_hints` together, or apart."
    quota = "server_groups"
    fresh_ids = True
    properties = {
        "name": string("Its name. By default a generated one."),
        "policies": list_of("Its one policy.", string(allowed=_POLICIES), default=["anti-affinity"]),
        "rules": mapping(
            "Limits that refine `anti-affinity`.",
            {"max_server_per_host": number("How many of its servers may share a host.")},
            needs=[Feature(Api.COMPUTE, _RULES)],
        ),
    }
    collection = SERVER_GROUPS
    kind = "server_group"

    def check(self, props: Props) -> Iterable[Fault]:
        policies = props["policies"]
        if isinstance(policies, list) and len(policies) != 1:
            yield Fault("A server group has exactly one policy.", ("policies",))
        elif props.get("rules") and is_known([policies, props["rules"]]) and policies != ["anti-affinity"]:
            yield Fault("Only the policy anti-affinity takes rules.", ("rules",))

    def natural_key(self, ctx: Context) -> str:
        return ctx.props.get("name") or ctx.generated_name

    def objects(self, ctx: Context) -> Collection:
        return _WITH_RULES if ctx.props.get("rules") else SERVER_GROUPS

    def request(self, ctx: Context) -> Json:
        name, policies, rules = self.natural_key(ctx), ctx.props["policies"], ctx.props.get("rules")
        return {"name": name} | ({"policy": policies[0], "rules": rules} if rules else {"policies": policies})

    async def find(self, ctx: Context) -> Sequence[Json]:
        key = self.natural_key(ctx), ctx.props["policies"]
        return [
            group
            for group in await SERVER_GROUPS.list(ctx.cloud)
            if (group["name"], group["policies"]) == key
        ]

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        actual = found | {"policies": found.get("policies") or [found.get("policy")]}
        given = [name for name in self.properties if ctx.props.get(name)]
        return differing(ctx.props, {name: actual.get(name) for name in given})

    async def delete(self, ctx: Context) -> None:
        group = await self.read(ctx)
        if group is None:
            return
        # Nova would drop the group from under its members, which then lose their policy for good.
        members = [await SERVERS.read(ctx.cloud, member) for member in group["members"]]
        if holders := [server_holder(server) for server in members if server]:
            raise InUse(holders)
        await SERVER_GROUPS.delete(ctx.cloud, ctx.id)
