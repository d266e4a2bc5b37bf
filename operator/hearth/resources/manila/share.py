"""OS::Manila::Share."""

from collections.abc import Iterable, Sequence
from typing import Any

from hearth.cloud.services.manila import LISTS_ACCESS_RULES, SHARE_SNAPSHOTS, SHARES, VERSION
from hearth.resources.api import Attribute, Blocked, Context, Fault, Holder, Json, Props, Reason, RestType
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Difference, boolean, integer, known_entries, list_of, mapping, string
from hearth.resources.core.spelling import empty_is_unset, unordered
from hearth.resources.helpers.metadata import as_text, reserved_keys
from hearth.resources.manila import access, base
from hearth.template.data.values import is_known

_RULE = {
    "access_to": string("The client: an address or a range, or else a name.", required=True),
    "access_type": string("How the client is known.", required=True, allowed=("ip", "user", "cert", "cephx")),
    "access_level": string("Whether it may write, which is the default.", allowed=("ro", "rw")),
}


class Share(RestType):
    name = "OS::Manila::Share"
    summary = "A file system that several servers can mount."
    collection = SHARES
    quota = "shares"
    properties = {
        "share_protocol": string(
            "How clients mount it.", required=True, allowed=("NFS", "CIFS", "GlusterFS", "HDFS", "CEPHFS")
        ),
        "size": integer("Its size in GiB.", required=True),
        "snapshot": string(
            "The snapshot that it starts as a copy of.", refers="share_snapshot", spelling=empty_is_unset
        ),
        "name": base.NAME,
        "description": base.DESCRIPTION,
        "metadata": mapping("Its metadata.", update=True, spelling=as_text),
        "share_network": string(
            "Its share network, if its type needs one.", refers="share_network", spelling=empty_is_unset
        ),
        "share_type": string(
            "Its share type. By default the cloud's.", refers="share_type", spelling=empty_is_unset
        ),
        "is_public": boolean("Whether every project can see it.", default=False, update=True),
        "access_rules": list_of(
            "The clients that may mount it.",
            mapping(fields=_RULE),
            default=[],
            update=True,
            spelling=unordered,
            needs=[LISTS_ACCESS_RULES],
        ),
    }
    attributes = {
        "export_locations": Attribute("The paths from which it can be mounted."),
        "availability_zone": Attribute("Its availability zone."),
        "host": Attribute("Its backend, which only an admin is shown."),
        "share_server_id": Attribute("Its share server, which only an admin is shown."),
        "created_at": Attribute("When it was made."),
        "status": Attribute("Its status."),
        "project_id": Attribute("Its project."),
    }
    renamed = {"share_protocol": "share_proto", "share_type": "share_type"}
    apart = ("access_rules",)
    cleared = {"description": None, "metadata": {}}
    busy_statuses = (
        *("creating", "creating_from_snapshot", "deleting", "deferred_deleting", "extending", "shrinking"),
        *("migrating", "migrating_to", "server_migrating", "reverting", "replication_change"),
        *("manage_starting", "unmanage_starting", "backup_creating", "backup_restoring"),
    )

    def check(self, props: Props) -> Iterable[Fault]:
        yield from reserved_keys(props)
        clients = [
            access.client_of(rule) for _, rule in known_entries(props, "access_rules") if is_known(rule)
        ]
        if len(set(clients)) < len(clients):
            yield Fault("A share has one access rule for each client.", ("access_rules",))

    def holds_data(self, props: Props) -> bool:
        return True

    def wanted(self, props: Props) -> Props:
        return super().wanted(props) | (
            {"metadata": as_text(props["metadata"])} if "metadata" in props else {}
        )

    def matches(self, name: str, actual: Any, wanted: Any) -> bool:
        return super().matches(name, actual, wanted.upper() if name == "share_protocol" else wanted)

    async def write(self, ctx: Context, fields: Json) -> Json:
        spelt = {
            f"display_{key}" if key in ("name", "description") else key: value
            for key, value in fields.items()
        }
        return await super().write(ctx, spelt)

    async def finish(self, ctx: Context, found: Json) -> None:
        await super().finish(ctx, found)
        await access.apply(ctx)

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        if "access_rules" in ctx.changed:
            await access.apply(ctx)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences, wanted = list(await self.read_back(ctx, found)), ctx.props["access_rules"]
        if (actual := await access.in_force(ctx)) != wanted:
            differences.append(Difference("access_rules", wanted, actual))
        return differences

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        return await super().differences(ctx, found)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        if name != "export_locations":
            return await super().attribute(ctx, found, name)
        listed = await ctx.cloud.service(SHARES.api).list(SHARES.at(ctx.id, name), name, version=VERSION)
        return [each["path"] for each in listed]

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        """Manila refuses with a 403, which would pass for policy's."""
        return as_holders("share snapshot", await SHARE_SNAPSHOTS.list(ctx.cloud, {"share_id": ctx.id}))

    async def delete(self, ctx: Context) -> None:
        status = (await self.read(ctx) or {}).get("status", "")
        if "error" in status and status != "error":
            advice = f"An admin can reset it: openstack share set --status error {ctx.id}"
            raise Blocked(Reason.NEEDS_ADMIN, f"Manila deletes no share whose status is {status}. {advice}")
        if status:
            await super().delete(ctx)
