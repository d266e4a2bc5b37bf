"""Server groups."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.core.paging import page_size

_rules = checks.record({"max_server_per_host": checks.integer(1)})


class ServerGroups(SimulatedCollection):
    api, statuses = Api.COMPUTE, {"delete": 204}
    path, singular, plural = "/os-server-groups", "server_group", "server_groups"
    label, stored_in, quota = "Instance group", "server_groups", "server_groups"
    verbs = dict.fromkeys(("list", "show", "create", "delete"), 0)

    def view(self, call: ApiCall, row: Json) -> Json:
        members = [server["id"] for server in call.world.servers.find("group_id", row["id"])]
        names = ["id", "name", *(("project_id", "user_id") if call.minor >= 13 else ())]
        shown = {name: row[name] for name in names} | {"members": members}
        if call.minor >= 64:
            return shown | {"policy": row["policy"], "rules": row["rules"]}
        return shown | {"policies": [row["policy"]], "metadata": {}}

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        offset = call.checked(checks.integer(), call.param("offset") or 0, "offset")
        rows = call.world.server_groups.find("project_id", call.user.project_id)[offset:][: page_size(call)]
        return Reply(200, {"server_groups": [self.view(call, group) for group in rows]})

    def read(self, call: ApiCall, verb: str) -> Json:
        soft = ("soft-affinity", "soft-anti-affinity") if call.minor >= 15 else ()
        policy, named = checks.one_of("affinity", "anti-affinity", *soft), {"name": checks.text(shortest=1)}
        if call.minor >= 64:
            return call.fields(self.singular, named | {"policy": policy, "rules": _rules}, ("name", "policy"))
        sent = call.fields(
            self.singular, named | {"policies": checks.list_of(policy, 1)}, ("name", "policies")
        )
        sent["policy"] = call.checked(policy, next(iter(sent.pop("policies")), None), "policies")
        return sent

    def admit(self, call: ApiCall, sent: Json) -> None:
        if sent.setdefault("rules", {}) and sent["policy"] != "anti-affinity":
            raise Rejection(400, "Only anti-affinity policy supports rules.")
        super().admit(call, sent)

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return {
            "id": call.world.new_id(),
            "project_id": call.user.project_id,
            "user_id": call.user.id,
            **sent,
        }


SERVER_GROUPS = ServerGroups()
