"""Manila's dialect. Pages go by offset, most 404s name no id, and many refusals are a 403."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import Conditions, SimulatedCollection
from hearth.sandbox.openstack.core.filters import Choice
from hearth.sandbox.openstack.core.paging import from_offset

TEXT = Field(checks.optional(checks.string), None)
DESCRIBED = {"name": TEXT, "description": TEXT}


class ManilaCollection(SimulatedCollection):
    """Filters that a kind has not `indexed` are ignored."""

    api = Api.SHARES
    statuses = {"create": 200, "delete": 202}
    not_found = "The resource could not be found."
    detail = True

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        return super().new_row(call, sent) | {"created_at": call.world.stamp(".000000")}

    def conditions(self, call: ApiCall) -> Conditions:
        return {name: values for name, values in call.query.items() if name in self.indexed}

    def choices(self, call: ApiCall, conditions: Conditions) -> list[Choice]:
        return [*call.scope(), *super().choices(call, conditions)]

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(413, f"Maximum number of {self.quota} allowed ({limit}) exceeded.")

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        page = from_offset(call, self.select(call), self.order)
        return Reply(200, {self.plural: [self.entry(call, row) for row in page]})
