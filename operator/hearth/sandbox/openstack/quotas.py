"""One project's quotas, through each service's own API: their usage, and setting them as an admin does."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, World, checks, route

_NETWORK = ("network", "subnet", "subnetpool", "port", "router", "router_route", "floatingip", "trunk")
_SETS = {
    Api.NETWORK: ("/quotas", "quota", (*_NETWORK, "rbac_policy", "security_group", "security_group_rule")),
    Api.COMPUTE: ("/os-quota-sets", "quota_set", ("instances", "cores", "ram", "key_pairs", "server_groups")),
    Api.VOLUME: ("/os-quota-sets", "quota_set", ("volumes", "snapshots", "backups", "gigabytes")),
    Api.LOAD_BALANCER: ("/lbaas/quotas", "quota", ("load_balancer", "listener", "pool", "member")),
}
# These can be set, and nothing is counted against them.
_UNCOUNTED = {
    Api.NETWORK: (),
    Api.COMPUTE: (
        *("metadata_items", "server_group_members"),
        *("injected_files", "injected_file_content_bytes", "injected_file_path_bytes"),
    ),
    Api.VOLUME: ("backup_gigabytes",),
    Api.LOAD_BALANCER: ("health_monitor",),
}
_TABLES = {
    "instances": "servers",
    "floatingip": "floating_ips",
    "subnetpool": "subnet_pools",
    "rbac_policy": "rbac_policies",
}


def _show(call: ApiCall, project_id: str) -> Reply:
    if project_id != call.user.project_id:
        call.require_admin("get_quota")
    if call.api is Api.VOLUME and call.flag("usage"):
        return _usage(call, project_id)
    return _limits(call, project_id)


def _limits(call: ApiCall, project_id: str) -> Reply:
    return Reply(
        200, {_SETS[call.api][1]: {name: call.world.quota(project_id, name) for name in _names(call)}}
    )


def _names(call: ApiCall) -> tuple[str, ...]:
    return (*_SETS[call.api][2], *_UNCOUNTED[call.api])


@route(Api.NETWORK, "GET", "/quotas/*/details")
@route(Api.COMPUTE, "GET", "/os-quota-sets/*/detail")
def _usage(call: ApiCall, project_id: str) -> Reply:
    _, key, names = _SETS[call.api]
    if project_id != call.user.project_id:
        call.require_admin("get_quota")
    world, word = call.world, "used" if call.api is Api.NETWORK else "in_use"
    usage = {
        name: {"limit": world.quota(project_id, name), word: _used(world, project_id, name), "reserved": 0}
        for name in names
    }
    return Reply(200, {key: usage})


def _used(world: World, project_id: str, name: str) -> int:
    def rows(table: str) -> list[Json]:
        return list(getattr(world, table).find("project_id", project_id))

    if name in ("cores", "ram"):
        return sum(server["flavor"]["vcpus" if name == "cores" else name] for server in rows("servers"))
    if name == "gigabytes":
        return sum(row["size"] for row in rows("volumes") + rows("snapshots"))
    if name in ("key_pairs", "router_route"):  # These are not counted by project.
        return 0
    return len(rows(_TABLES.get(name, f"{name.removesuffix('s')}s")))


def _update(call: ApiCall, project_id: str) -> Reply:
    key, names = _SETS[call.api][1], _names(call)
    call.require_admin("update_quota")
    sent = call.fields(key, {**dict.fromkeys(names, checks.integer(-1)), "force": checks.boolean})
    call.world.project_quotas.update({(project_id, name): sent[name] for name in names if name in sent})
    return _show(call, project_id)


def _reset(call: ApiCall, project_id: str) -> Reply:
    call.require_admin("delete_quota")
    for name in _names(call):
        call.world.project_quotas.pop((project_id, name), None)
    return Reply({Api.NETWORK: 204, Api.VOLUME: 200}.get(call.api, 202))


for _api, _set in _SETS.items():
    for _method, _handler in (("GET", _show), ("PUT", _update), ("DELETE", _reset)):
        route(_api, _method, f"{_set[0]}/*")(_handler)
    _defaults = "defaults" if _api in (Api.COMPUTE, Api.VOLUME) else "default"
    route(_api, "GET", f"{_set[0]}/*/{_defaults}")(lambda call, _project_id: _limits(call, ""))
