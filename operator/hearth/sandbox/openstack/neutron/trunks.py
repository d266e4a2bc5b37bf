"""Trunks and their subports."""

from hearth.cloud.wire import Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks
from hearth.sandbox.openstack.core.collection import serves
from hearth.sandbox.openstack.neutron.dialect import DESCRIBED, ENABLED, NeutronCollection, invalid
from hearth.sandbox.openstack.neutron.ports import PORTS

_sub_ports = checks.list_of(
    checks.record(
        {"port_id": checks.uuid, "segmentation_type": checks.string, "segmentation_id": checks.integer()},
        ("port_id",),
    ),
    nullable=True,
)


class Trunks(NeutronCollection):
    path, singular, plural = "/trunks", "trunk", "trunks"
    label, missing, stored_in = "Trunk", "TrunkNotFound", "trunks"
    indexed, computed = ("port_id",), ("status",)
    fields = {
        **DESCRIBED,
        "admin_state_up": ENABLED,
        "port_id": Field(checks.uuid, REQUIRED, put=False),
        "sub_ports": Field(_sub_ports, [], put=False),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        parent = PORTS.get(call, row["port_id"])
        if _trunked(call, parent):
            raise Rejection(409, f"Port {parent['id']} is in use by another trunk.", "ParentPortInUse")
        _check_new(call, row, [], row["sub_ports"])
        row.update(_members(row["sub_ports"]), status="DOWN")

    def release(self, call: ApiCall, row: Json) -> None:
        _refuse_disabled(row)

    @serves("PUT", "/*/add_subports")
    def _add(self, call: ApiCall, trunk_id: str) -> Reply:
        trunk, added = self.get_to("update", call, trunk_id), call.read("sub_ports", _sub_ports)
        _check_new(call, trunk, trunk["sub_ports"], added)
        _refuse_disabled(trunk)
        self.save(call.world, trunk, _members(trunk["sub_ports"] + added))
        return Reply(200, self.view(call, trunk))

    @serves("PUT", "/*/remove_subports")
    def _remove(self, call: ApiCall, trunk_id: str) -> Reply:
        trunk = self.get_to("update", call, trunk_id)
        leaving = [sub["port_id"] for sub in call.read("sub_ports", _sub_ports)]
        _refuse_disabled(trunk)
        for port_id in leaving:
            if port_id not in trunk["_sub_ports"]:
                raise Rejection(404, f"SubPort {port_id} is not on trunk {trunk_id}.", "SubPortNotFound")
        self.save(call.world, trunk, _members([s for s in trunk["sub_ports"] if s["port_id"] not in leaving]))
        return Reply(200, self.view(call, trunk))


def _members(sub_ports: list[Json]) -> Json:
    return {"sub_ports": sub_ports, "_sub_ports": [sub["port_id"] for sub in sub_ports]}


def _trunked(call: ApiCall, port: Json) -> bool:
    return any(call.world.trunks.count(field, port["id"]) for field in ("port_id", "_sub_ports"))


def _refuse_disabled(trunk: Json) -> None:
    if not trunk["admin_state_up"]:
        raise Rejection(409, f"Trunk {trunk['id']} is currently disabled.", "TrunkDisabled")


def _check_new(call: ApiCall, trunk: Json, present: list[Json], added: list[Json]) -> None:
    for position, sub in enumerate(added):
        port, earlier = PORTS.get(call, sub["port_id"]), present + added[:position]
        if sub.get("segmentation_type") != "vlan" or not 1 <= sub.get("segmentation_id", 0) <= 4094:
            raise invalid("a subport needs the segmentation_type vlan and a segmentation_id of 1 to 4094")
        if port["id"] == trunk["port_id"]:
            raise Rejection(409, f"Port {port['id']} is the trunk's parent.", "ParentPortInUse")
        if _trunked(call, port) or any(other["port_id"] == port["id"] for other in earlier):
            raise Rejection(409, f"Port {port['id']} is in use by another trunk.", "TrunkPortInUse")
        if port["device_id"]:
            raise Rejection(409, f"Port {port['id']} has device {port['device_id']}.", "PortInUse")
        if any(other["segmentation_id"] == sub["segmentation_id"] for other in earlier):
            raise Rejection(409, f"The segmentation_id is in use on trunk {trunk['id']}.", "DuplicateSubPort")


TRUNKS = Trunks()
