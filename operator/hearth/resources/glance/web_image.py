"""OS::Glance::WebImage. Glance itself downloads the data; Hearth never opens the address."""

from collections.abc import Iterable, Sequence

from hearth.cloud.client import segment
from hearth.cloud.services.glance import IMAGES
from hearth.resources.api import Api, Conflict, Context, Fault, Feature, Json, RestType, Waiting, unmarked
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.outcomes import Blocked, Failed, Holder, Reason
from hearth.resources.core.schema import (
    Difference,
    Props,
    boolean,
    differing,
    integer,
    known,
    list_of,
    mapping,
    string,
)
from hearth.resources.core.spelling import unordered
from hearth.resources.helpers.metadata import as_text, wanted_tags
from hearth.template.data.values import is_known

_AMAZON = ("ami", "ari", "aki")
_UUID = r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_NOT_FIELDS = ("location", "tags", "extra_properties", "active", "members")
_OPTIONAL = ("architecture", "os_distro", "os_version", "kernel_id", "ramdisk_id")
_CONVERTED_TO = ("raw", "qcow2", "vmdk")
_IMPORT_PATIENCE = 60.0
_TASK = "os_glance_import_task"


class WebImage(RestType):
    name = "OS::Glance::WebImage"
    summary = "An image that Glance downloads from a web address."
    properties = {
        "name": string("Its name."),
        "id": string("Its id. Glance never gives out the same one twice."),
        "location": string("The address of its data.", required=True),
        "disk_format": string(
            "The format of the disk.",
            required=True,
            allowed=(*_AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"),
        ),
        "container_format": string(
            "What the disk is wrapped in.", required=True, allowed=(*_AMAZON, "bare", "ovf", "ova", "docker")
        ),
        "min_disk": integer("The disk that a server needs for it, in GiB.", default=0, minimum=0),
        "min_ram": integer("The memory that a server needs for it, in MiB.", default=0, minimum=0),
        "protected": boolean(
            "True stops every delete, the Stack's own included.", default=False, update=True
        ),
        "tags": list_of("Its tags.", string(), update=True, spelling=unordered),
        "architecture": string("The CPU that it is for.", update=True),
        "os_distro": string("The operating system in it, in lower case.", update=True),
        "os_version": string("That system's version.", update=True),
        "kernel_id": string("The image of its kernel, for the `ami` format.", pattern=_UUID, update=True),
        "ramdisk_id": string("The image of its RAM disk, for the `ami` format.", pattern=_UUID, update=True),
        "extra_properties": mapping(
            "More keys and values to store with it.", default={}, update=True, spelling=as_text
        ),
        "owner": string("The id of the project that owns it.", update=True),
        "visibility": string(
            "Who may use it.",
            default="private",
            allowed=("public", "private", "community", "shared"),
            update=True,
        ),
        "members": list_of(
            "The ids of the projects that a `shared` image is offered to.",
            string(),
            update=True,
            spelling=unordered,
        ),
        "active": boolean("False keeps anyone from using its data.", default=True, update=True),
    }
    collection = IMAGES
    kind = "image"
    needs = [Feature(Api.IMAGE, "web-download")]

    def check(self, props: Props) -> Iterable[Fault]:
        disk, container = props["disk_format"], props["container_format"]
        if container in _AMAZON and is_known(disk) and disk != container:
            yield Fault("With ami, ari or aki, disk_format must equal container_format.", ("disk_format",))
        sharing = [props.get("members"), props["visibility"]]
        if props.get("members") and is_known(sharing) and props["visibility"] != "shared":
            yield Fault("Only an image whose visibility is shared has members.", ("members",))
        for key in known(props, "extra_properties") or ():
            if key == "tags" or (key not in _NOT_FIELDS and known(props, key) not in (None, "")):
                message = f"Property extra_properties cannot set {key}: use the property {key}."
                yield Fault(message, ("extra_properties", key))

    def request(self, ctx: Context) -> Json:
        # It is protected only once it is ready, so that a failed download can be cleared away.
        return _fields(ctx.props) | {"protected": False, "tags": wanted_tags(ctx) + ctx.marker.tags}

    async def write(self, ctx: Context, fields: Json) -> Json:
        await _patch(ctx, fields)
        return fields

    async def find(self, ctx: Context) -> Sequence[Json]:
        # A plain listing may leave out a community image, and older clouds lack the visibility `all`.
        # The call may have been sent for an earlier spec, so the present one does not tell where to look.
        listed = [
            *await IMAGES.list(ctx.cloud, {"tag": ctx.marker.tag}),
            *await IMAGES.list(ctx.cloud, {"tag": ctx.marker.tag, "visibility": "community"}),
        ]
        return list({image["id"]: image for image in listed if ctx.marker.tag in image["tags"]}.values())

    async def finish(self, ctx: Context, found: Json) -> None:
        attempts, status = Attempts(ctx, "import"), found["status"]
        if status in ("active", "deactivated"):
            # Until its task lets go, Glance may save the image over a change. A dead task never lets go.
            if _TASK in found and ctx.now() < ctx.data.setdefault("active_at", ctx.now()) + _IMPORT_PATIENCE:
                raise Waiting("Glance is ending the import")
            attempts.end()
            ctx.data.pop("active_at", None)
            await self._bring(ctx, found, frozenset({"protected", "members", "active"}))
            return
        # After a failure the image is back in `queued`, where it also is until Glance starts.
        unstarted = status == "queued" and not found.get("os_glance_importing_to_stores")
        gave_up = unstarted and (found.get("os_glance_failed_import") or attempts.age > _IMPORT_PATIENCE)
        if gave_up or status == "killed":
            raise Failed(
                "Glance could not import the image. Check that it can reach `location`, and the formats."
            )
        waiting = "the image is being downloaded"
        if attempts.is_open or not unstarted:
            attempts.wait(waiting)
        try:
            body = {"method": {"name": "web-download", "uri": ctx.props["location"]}}
            await ctx.cloud.service(Api.IMAGE).post(IMAGES.at(ctx.id, "import"), body)
        except Conflict:
            if not (await IMAGES.get(ctx.cloud, ctx.id) or {}).get(_TASK):
                raise
        attempts.sent(waiting)

    async def update(self, ctx: Context, found: Json) -> None:
        await self._bring(ctx, found, ctx.changed)

    async def _bring(self, ctx: Context, found: Json, names: frozenset[str]) -> None:
        glance, shared = ctx.cloud.service(Api.IMAGE), ctx.props["visibility"] == "shared"
        wanted = _fields({name: value for name, value in ctx.props.items() if name in names})
        if "tags" in names and sorted(unmarked(found)["tags"]) != wanted_tags(ctx):
            wanted["tags"] = wanted_tags(ctx) + ctx.marker.tags
        removable = [name for name in _OPTIONAL if name in names]
        if "extra_properties" in names:
            removable += [key for old in ctx.earlier for key in old["extra_properties"]]
        dropped = sorted((found.keys() & removable) - _fields(ctx.props).keys())
        if "members" in names and not shared and found["visibility"] == "shared":
            await _share(ctx)  # Glance shows members only while the image is shared
        await _patch(ctx, {key: value for key, value in wanted.items() if found.get(key) != value}, dropped)
        if shared and names & {"members", "visibility"}:
            await _share(ctx)
        if "active" in names and ctx.props["active"] != (found["status"] == "active"):
            action = "reactivate" if ctx.props["active"] else "deactivate"
            await glance.post(IMAGES.at(ctx.id, "actions", action))

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        shared = ctx.props["visibility"] == found["visibility"] == "shared"
        actual = {"members": sorted(await _members(ctx))} if shared else {}
        expected = {"members": sorted(set(ctx.props.get("members", ())))}
        return [*await self.read_back(ctx, found), *differing(expected, actual)]

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        extra = as_text(ctx.props["extra_properties"])
        expected = ctx.props | {"extra_properties": extra, "tags": wanted_tags(ctx)}
        actual = {name: found.get(name) for name in _fields(ctx.props | {"extra_properties": {}})}
        actual["extra_properties"] = {key: found[key] for key in extra if key in found}
        actual |= {"tags": sorted(found["tags"]), "active": found["status"] == "active"}
        if found["container_format"] == "bare" and found["disk_format"] in _CONVERTED_TO:
            # Some clouds convert what they import. Nobody else can change the formats of stored data.
            del actual["disk_format"], actual["container_format"]
        return differing(expected, actual)

    async def delete(self, ctx: Context) -> None:
        found = await IMAGES.get(ctx.cloud, ctx.id)
        if found and found["protected"]:
            message = f"The image is protected. `openstack image set --unprotected {ctx.id}` lets it go."
            raise Blocked(Reason.IN_USE, message, held_by=[Holder("protection", ctx.id)])
        try:
            if found:
                await IMAGES.delete(ctx.cloud, ctx.id)
        except Conflict as conflict:
            message = "Servers or volumes still have disks that are based on the image."
            raise Blocked(Reason.IN_USE, f"{message} {conflict}") from conflict


def _fields(props: Props) -> Json:
    plain = {name: value for name, value in props.items() if name not in _NOT_FIELDS and value != ""}
    return as_text(props.get("extra_properties")) | plain


async def _patch(ctx: Context, values: Json, dropped: Sequence[str] = ()) -> None:
    def pointer(key: str) -> str:
        return "/" + key.replace("~", "~0").replace("/", "~1")

    steps = [{"op": "add", "path": pointer(key), "value": value} for key, value in values.items()]
    steps += [{"op": "remove", "path": pointer(key)} for key in dropped]
    if steps:
        await ctx.cloud.service(Api.IMAGE).call("PATCH", IMAGES.at(ctx.id), body=steps)


async def _members(ctx: Context) -> set[str]:
    listed = await ctx.cloud.service(Api.IMAGE).list(IMAGES.at(ctx.id, "members"), "members")
    return {member["member_id"] for member in listed}


async def _share(ctx: Context) -> None:
    glance, present = ctx.cloud.service(Api.IMAGE), await _members(ctx)
    for member in sorted(present ^ set(ctx.props.get("members", ()))):
        if member in present:
            await glance.delete(IMAGES.at(ctx.id, "members", segment(member)))
        else:
            await glance.post(IMAGES.at(ctx.id, "members"), {"member": member})
