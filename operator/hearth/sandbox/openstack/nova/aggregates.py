"""Host aggregates. They have no say in where a server is placed."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves

HOSTS = ("host1", "host2")
_ZONE = "availability_zone"


class Aggregates(SimulatedCollection):
    api, statuses = Api.COMPUTE, {"delete": 200}
    path, singular, plural = "/os-aggregates", "aggregate", "aggregates"
    label, stored_in = "Aggregate", "aggregates"
    admin_rules = {"create": "os_compute_api:os-aggregates:create"}
    fields = {"name": Field(checks.text(255, 1), REQUIRED), _ZONE: Field(checks.text(255, 1, "[^:]*"))}

    def get(self, call: ApiCall, *ids: str) -> Json:
        call.require_admin("os_compute_api:os-aggregates:show")
        return super().get(call, *ids)

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        call.require_admin("os_compute_api:os-aggregates:index")
        return Reply(
            200, {self.plural: [self.view(call, row) for row in call.world.aggregates.rows.values()]}
        )

    def view(self, call: ApiCall, row: Json) -> Json:
        return row | {"id": int(row["id"]), _ZONE: row["metadata"].get(_ZONE)}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        hidden = ("hosts", "metadata") if verb == "create" else ()
        return {
            self.singular: {name: each for name, each in self.view(call, row).items() if name not in hidden}
        }

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        number = str(100_000 + call.world.serial())
        return {"id": number, "uuid": call.world.new_id(), "hosts": [], "metadata": {}} | sent

    def prepare(self, call: ApiCall, row: Json) -> None:
        self.change(call, row, row)

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        if call.world.aggregates.first("name", changes.get("name")) not in (None, row):
            raise Rejection(409, f"Aggregate {changes['name']} already exists.")
        if _ZONE in changes:
            row["metadata"][_ZONE] = changes.pop(_ZONE)

    def release(self, call: ApiCall, row: Json) -> None:
        if row["hosts"]:
            raise Rejection(400, f"Cannot remove aggregate {row['id']}. Reason: Host aggregate is not empty.")

    @serves("POST", "/*/action")
    def act(self, call: ApiCall, aggregate_id: str) -> Reply:
        row = self.get(call, aggregate_id)
        action = next(iter(call.checked(checks.mapping(), call.body)), "")
        if action == "set_metadata":
            values = checks.mapping(checks.string, checks.optional(checks.string))
            merged = row["metadata"] | call.fields(action, {"metadata": values}, ["metadata"])["metadata"]
            if not merged.get(_ZONE, True):
                raise Rejection(
                    400, f"Aggregate {row['name']} does not support empty named availability zone."
                )
            row["metadata"] = {key: value for key, value in merged.items() if value is not None}
        elif (host := call.fields(action, {"host": checks.string}, ["host"])["host"]) not in HOSTS:
            raise Rejection(404, f"Compute host {host} could not be found.")
        elif (adding := action == "add_host") == (host in row["hosts"]):
            raise Rejection(409 if adding else 404, f"Host {host} is already as asked in {aggregate_id}.")
        else:
            (row["hosts"].append if adding else row["hosts"].remove)(host)
        return self.reply(call, "update", row)


AGGREGATES = Aggregates()
