"""Cinder. Markers go in metadata."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="v3",
    project_in_url=True,  # older Cinders need it, and newer ones allow it
    oldest="3.50",
    releases={
        "Mitaka or earlier": "3.0",
        "Newton": "3.15",
        "Ocata": "3.27",
        "Pike": "3.43",
        "Queens": "3.50",
        "Rocky": "3.55",
        "Stein": "3.59",
    },
    microversion_headers={"OpenStack-API-Version": "volume {}"},
    unlinked={"/attachments/detail": "marker"},
    changes_by_get=("/associate", "/disassociate"),
    probe="/volumes",
    relies_on=(Api.COMPUTE, Api.IMAGE),
)

VOLUMES = Collection(Api.VOLUME, "/volumes", "volume", "volumes", "metadata", list_suffix="/detail")
SNAPSHOTS = Collection(Api.VOLUME, "/snapshots", "snapshot", "snapshots", "metadata", "3.22", "/detail")
BACKUPS = Collection(Api.VOLUME, "/backups", "backup", "backups", list_suffix="/detail")
VOLUME_TYPES = Collection(Api.VOLUME, "/types", "volume_type", "volume_types")
ATTACHMENTS = Collection(Api.VOLUME, "/attachments", "attachment", "attachments", None, "3.27", "/detail")
QOS_SPECS = Collection(Api.VOLUME, "/qos-specs", "qos_specs", "qos_specs")
