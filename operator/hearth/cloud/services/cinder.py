"""Cinder. Markers go in metadata."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="3",
    version_in_url="v3",
    project_after="/v3",  # older Cinders need the project in the path, and newer ones allow it
    microversion_headers={"OpenStack-API-Version": "volume {}"},
    probe="/volumes",
    relies_on=(Api.COMPUTE, Api.IMAGE),
    optional=True,
)

VOLUMES = Collection(Api.VOLUME, "/volumes", "volume", "volumes", "metadata", list_suffix="/detail")
SNAPSHOTS = Collection(Api.VOLUME, "/snapshots", "snapshot", "snapshots", "metadata", "3.22", "/detail")
BACKUPS = Collection(Api.VOLUME, "/backups", "backup", "backups", list_suffix="/detail")
VOLUME_TYPES = Collection(Api.VOLUME, "/types", "volume_type", "volume_types")
ATTACHMENTS = Collection(Api.VOLUME, "/attachments", "attachment", "attachments", None, "3.27", "/detail")
