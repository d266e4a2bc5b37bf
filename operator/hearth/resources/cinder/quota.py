"""OS::Cinder::Quota."""

from hearth.resources.api import Api, Collection
from hearth.resources.helpers.project_limits import QuotaType, limits


class Quota(QuotaType):
    name = "OS::Cinder::Quota"
    summary = "A project's limits in Cinder. Setting them needs an admin."
    quotas = Collection(Api.VOLUME, "/os-quota-sets", "quota_set", "")
    properties = limits(
        volumes="volumes",
        snapshots="snapshots",
        gigabytes="GiB in volumes and snapshots",
        backups="backups",
        backup_gigabytes="GiB in backups",
    )
    defaults_at = "defaults"
