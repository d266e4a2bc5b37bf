"""Setting one project's quotas through each service's own API, as an admin does on a real cloud."""

from hearth.cloud.wire import Api, Reply
from hearth.sandbox.openstack.core import ApiCall, checks, route

_NETWORK = ("network", "subnet", "subnetpool", "port", "router", "router_route", "floatingip", "trunk")
_SETS = {
    Api.NETWORK: ("/quotas", "quota", (*_NETWORK, "rbac_policy", "security_group", "security_group_rule")),
    Api.COMPUTE: ("/os-quota-sets", "quota_set", ("instances", "cores", "ram", "key_pairs", "server_groups")),
    Api.VOLUME: ("/os-quota-sets", "quota_set", ("volumes", "snapshots", "backups", "gigabytes")),
    Api.LOAD_BALANCER: ("/lbaas/quotas", "quota", ("load_balancer", "listener", "pool", "member")),
}


def _show(call: ApiCall, project_id: str) -> Reply:
    _, key, names = _SETS[call.api]
    if project_id != call.user.project_id:
        call.require_admin("get_quota")
    return Reply(200, {key: {name: call.world.quota(project_id, name) for name in names}})


def _update(call: ApiCall, project_id: str) -> Reply:
    _, key, names = _SETS[call.api]
    call.require_admin("update_quota")
    sent = call.fields(key, {**dict.fromkeys(names, checks.integer(-1)), "force": checks.boolean})
    call.world.project_quotas.update({(project_id, name): sent[name] for name in names if name in sent})
    return _show(call, project_id)


def _reset(call: ApiCall, project_id: str) -> Reply:
    call.require_admin("delete_quota")
    for name in _SETS[call.api][2]:
        call.world.project_quotas.pop((project_id, name), None)
    return Reply({Api.NETWORK: 204, Api.VOLUME: 200}.get(call.api, 202))


for _api, _set in _SETS.items():
    for _method, _handler in (("GET", _show), ("PUT", _update), ("DELETE", _reset)):
        route(_api, _method, f"{_set[0]}/*")(_handler)
