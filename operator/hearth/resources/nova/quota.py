"""OS::Nova::Quota."""

from hearth.resources.api import Api, Collection
from hearth.resources.helpers.project_limits import QuotaType, limit, limits

_NEUTRONS = "Nova no longer limits this. Use OS::Neutron::Quota."


class Quota(QuotaType):
    name = "OS::Nova::Quota"
    summary = "A project's limits in Nova. Setting them needs an admin."
    # The oldest version, since 2.57 has no limits on injected files.
    quotas = Collection(Api.COMPUTE, "/os-quota-sets", "quota_set", "")
    properties = limits(
        instances="servers",
        cores="CPUs",
        ram="memory, in MiB",
        key_pairs="keypairs of each user",
        metadata_items="entries in a server's metadata",
        server_groups="server groups",
        server_group_members="servers in a group",
        injected_files="files in a server's `personality`",
        injected_file_content_bytes="bytes in such a file",
        injected_file_path_bytes="bytes in its path",
    ) | {
        name: limit(name.replace("_", " ").replace("ips", "IPs"), unsupported=_NEUTRONS)
        for name in ("fixed_ips", "floating_ips", "security_groups", "security_group_rules")
    }
    defaults_at = "defaults"
    can_force = reset_reaches_users = True
