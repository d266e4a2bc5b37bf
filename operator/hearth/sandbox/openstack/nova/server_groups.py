"""Server groups."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.paging import page_size
from hearth.sandbox.openstack.core.rejections import Rejection

_rules = checks.record({"max_server_per_host": checks.integer(1)})


def _view(call: ApiCall, group: Json) -> Json:
    members = [server["id"] for server in call.world.servers.find("group_id", group["id"])]
    names = ["id", "name", *(("project_id", "user_id") if call.minor >= 13 else ())]
    shown = {name: group[name] for name in names} | {"members": members}
    if call.minor >= 64:
        return shown | {"policy": group["policy"], "rules": group["rules"]}
    return shown | {"policies": [group["policy"]], "metadata": {}}


def _get(call: ApiCall, group_id: str) -> Json:
    return call.owned(call.world.server_groups, group_id, "Instance group")


@route(Api.COMPUTE, "POST", "/os-server-groups")
def create(call: ApiCall) -> Reply:
    world, project, name = call.world, call.user.project_id, checks.text(shortest=1)
    soft = ("soft-affinity", "soft-anti-affinity") if call.minor >= 15 else ()
    policy = checks.one_of("affinity", "anti-affinity", *soft)
    if call.minor >= 64:
        sent = call.fields(
            "server_group", {"name": name, "policy": policy, "rules": _rules}, ("name", "policy")
        )
    else:
        sent = call.fields(
            "server_group", {"name": name, "policies": checks.list_of(policy, 1)}, ("name", "policies")
        )
        sent["policy"] = call.checked(policy, next(iter(sent.pop("policies")), None), "policies")
    if sent.setdefault("rules", {}) and sent["policy"] != "anti-affinity":
        raise Rejection(400, "Only anti-affinity policy supports rules.")
    if 0 <= world.quota(project, "server_groups") <= world.server_groups.count("project_id", project):
        raise Rejection(403, "Quota exceeded, too many server groups.")
    group = world.server_groups.add(
        {"id": world.new_id(), "project_id": project, "user_id": call.user.id, **sent}
    )
    return Reply(200, {"server_group": _view(call, group)})


@route(Api.COMPUTE, "GET", "/os-server-groups")
def index(call: ApiCall) -> Reply:
    offset = call.checked(checks.integer(), call.param("offset") or 0, "offset")
    rows = call.world.server_groups.find("project_id", call.user.project_id)[offset:][: page_size(call)]
    return Reply(200, {"server_groups": [_view(call, group) for group in rows]})


@route(Api.COMPUTE, "GET", "/os-server-groups/*")
def show(call: ApiCall, group_id: str) -> Reply:
    return Reply(200, {"server_group": _view(call, _get(call, group_id))})


@route(Api.COMPUTE, "DELETE", "/os-server-groups/*")
def delete(call: ApiCall, group_id: str) -> Reply:
    call.world.server_groups.remove(_get(call, group_id))
    return Reply(204)
