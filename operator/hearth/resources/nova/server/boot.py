"""The call that makes a server, in the lowest microversion that takes what the server has."""

from hearth.cloud.services.nova import SERVERS
from hearth.resources.api import Api, Blocked, Conflict, Context, Feature, Json, Reason, Refused
from hearth.resources.cinder import attaching
from hearth.resources.cinder.volume.zone import DEMANDED
from hearth.resources.core.outcomes import Retrying
from hearth.resources.helpers.metadata import wanted_metadata, wanted_tags
from hearth.resources.nova.server import disks, interfaces, networks, user_data, zones

# Properties that Nova takes as they are, by its names for them.
_PLAIN = {
    "key_name": "key_name",
    "availability_zone": "availability_zone",
    "config_drive": "config_drive",
    "admin_pass": "adminPass",
    "diskConfig": "OS-DCF:diskConfig",
}
_GUARANTEED_BANDWIDTH = "2.72"
_NEEDS_BANDWIDTH = "resource request"


async def create(ctx: Context) -> str:
    """The new server's id. A refusal is turned into its true cause, or mended."""
    try:
        return await _post(ctx, await _request(ctx))
    except Conflict:
        for port_id in networks.supplied_ports(ctx.props):
            await interfaces.require_free(ctx, port_id)
        raise
    except Refused as refusal:
        if refusal.status == 400:
            if await zones.heed(ctx, refusal.detail):
                raise Retrying("Nova wants the server and its volumes in one zone.", after=0) from refusal
            for volume_id in disks.wanted_volumes(ctx):
                await attaching.require_free(ctx, volume_id, refusal)
            await interfaces.address_bare_ports(ctx)
        raise


async def _request(ctx: Context) -> Json:
    props = ctx.props
    fields = {
        "name": props.get("name") or ctx.generated_name,
        "flavorRef": props["flavor"],
        "metadata": wanted_metadata(ctx),
        "tags": wanted_tags(ctx) + ctx.marker.tags,
        **({"availability_zone": ctx.data[DEMANDED]} if DEMANDED in ctx.data else {}),
        **{field: props[name] for name, field in _PLAIN.items() if props.get(name)},
        **disks.request(ctx),
        **await networks.request(ctx),
        **user_data.personality(props),
    }
    if encoded := user_data.encoded(ctx):
        fields["user_data"] = encoded
    hints = props.get("scheduler_hints")
    return {"server": fields, "os:scheduler_hints": hints} if hints else {"server": fields}


async def _post(ctx: Context, body: Json) -> str:
    """Only an admin can see that a port has guaranteed bandwidth, so Nova's refusal must tell."""
    has_files = "personality" in body["server"]
    version = attaching.MULTIATTACH if disks.wanted_volumes(ctx) and not has_files else SERVERS.version
    try:
        reply = await ctx.cloud.compute.post(SERVERS.path, body, version=version)
    except Refused as refusal:
        needs_newer = _NEEDS_BANDWIDTH in refusal.detail
        if has_files and (needs_newer or attaching.MULTIATTACH in refusal.detail):
            message = f"{refusal} Nova takes personality only up to 2.56: write the files with user_data."
            raise Blocked(Reason.REJECTED, message) from refusal
        if not needs_newer:
            raise
        await ctx.cloud.require(Feature(Api.COMPUTE, _GUARANTEED_BANDWIDTH))
        reply = await ctx.cloud.compute.post(SERVERS.path, body, version=_GUARANTEED_BANDWIDTH)
    return str(reply["server"]["id"])
