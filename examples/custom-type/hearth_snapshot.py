"""A snapshot of a volume, for which Heat has no type."""

from hearth.resources.api import Api, Attribute, Collection, Context, Json, Props, RestType, string


class Snapshot(RestType):
    name = "Example::Cinder::Snapshot"
    summary = "A snapshot of a volume."
    collection = Collection(
        Api.VOLUME,
        "/snapshots",
        "snapshot",
        "snapshots",
        marked_by="metadata",
        version="3.22",  # the first in which Cinder filters snapshots by their metadata
        list_suffix="/detail",
    )
    properties = {
        "volume": string("The volume.", required=True, refers="volume"),
        "name": string("Its name.", required=True, update=True),
    }
    attributes = {"size": Attribute("Its size in GiB.")}
    busy_statuses = ("creating", "deleting", "backing-up", "restoring")

    def holds_data(self, props: Props) -> bool:
        return True

    def request(self, ctx: Context) -> Json:
        return super().request(ctx) | {"force": True}  # lets the volume be attached
