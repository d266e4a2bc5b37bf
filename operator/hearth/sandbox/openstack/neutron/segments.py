"""The segments that are added to a network. The one that it is made with is not listed."""

from hearth.cloud.wire import Json
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, NeutronCollection, invalid
from hearth.sandbox.openstack.neutron.networks import NETWORKS

_PLACE = ("network_type", "physical_network", "segmentation_id")


class Segments(NeutronCollection):
    path, singular, plural = "/segments", "segment", "segments"
    label, missing, stored_in = "Segment", "SegmentNotFound", "segments"
    indexed = ("network_id",)
    admin_rules = {"create": "create_segment"}
    taggable = False
    fields = {
        **DESCRIBED,
        "network_id": Field(checks.uuid, REQUIRED, put=False),
        "network_type": Field(checks.string, REQUIRED, put=False),
        "physical_network": Field(checks.text(64), None, put=False),
        "segmentation_id": Field(checks.integer(), None, put=False),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.user.admin

    def view(self, call: ApiCall, row: Json) -> Json:
        return {
            name: row[name] for name in ("id", *self.fields, "created_at", "updated_at", "revision_number")
        }

    def prepare(self, call: ApiCall, row: Json) -> None:
        NETWORKS.get(call, row["network_id"])
        if row["network_type"] not in ("flat", "vlan", "vxlan"):
            raise invalid(f"network_type value '{row['network_type']}' not supported")
        if row["network_type"] == "vxlan" and row["segmentation_id"] is None:
            row["segmentation_id"] = 2**20 + call.world.serial()
        for other in call.world.segments.rows.values():
            beside = all(other[name] == row[name] for name in ("network_id", "physical_network"))
            if all(other[name] == row[name] for name in _PLACE) or (beside and row["physical_network"]):
                raise Rejection(409, "The segment is in use.", "VlanIdInUse")

    def release(self, call: ApiCall, row: Json) -> None:
        if subnet := call.world.subnets.first("segment_id", row["id"]):
            message = f"Segment '{row['id']}' is still associated with subnet {subnet['id']}."
            raise Rejection(409, message, "SegmentInUse")


SEGMENTS = Segments()
