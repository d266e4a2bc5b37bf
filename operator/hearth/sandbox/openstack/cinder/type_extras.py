"""What an admin adds to a volume type: its encryption, and QoS specs."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.types import VOLUME_TYPES, refuse_in_use
from hearth.sandbox.openstack.core import ApiCall, Rejection, checks, route
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves

_ENCRYPTION = {
    "provider": checks.string,
    "control_location": checks.one_of("front-end", "back-end"),
    "cipher": checks.optional(checks.string),
    "key_size": checks.optional(checks.integer()),
}


def _encryption_of(call: ApiCall, type_id: str) -> Json | None:
    kind = VOLUME_TYPES.get_to("update", call, type_id)
    return call.world.encryptions.first("volume_type_id", kind["id"])


@route(Api.VOLUME, "GET", "/types/*/encryption")
def _show(call: ApiCall, type_id: str) -> Reply:
    return Reply(
        200, {name: each for name, each in (_encryption_of(call, type_id) or {}).items() if name != "id"}
    )


@route(Api.VOLUME, "POST", "/types/*/encryption")
def _encrypt(call: ApiCall, type_id: str) -> Reply:
    sent = call.fields("encryption", _ENCRYPTION, ("provider", "control_location"))
    if _encryption_of(call, type_id):
        raise Rejection(400, f"Volume type encryption for type {type_id} already exists.")
    refuse_in_use(call, {"id": type_id})
    own = {"id": f"encryption of {type_id}", "volume_type_id": type_id}
    call.world.encryptions.add(own | dict.fromkeys(_ENCRYPTION) | sent)
    return Reply(200, call.body)


@route(Api.VOLUME, "PUT", "/types/*/encryption/*")
@route(Api.VOLUME, "DELETE", "/types/*/encryption/*")
def _change(call: ApiCall, type_id: str, _id: str) -> Reply:
    if (row := _encryption_of(call, type_id)) is None:
        raise Rejection(404, f"Volume type encryption for type {type_id} does not exist.")
    refuse_in_use(call, {"id": type_id})
    if call.body is None:
        call.world.encryptions.remove(row)
        return Reply(202)
    row.update(call.fields("encryption", _ENCRYPTION))
    return Reply(200, call.body)


class QosSpecs(SimulatedCollection):
    api, statuses = Api.VOLUME, {"delete": 202}
    path, singular, plural = "/qos-specs", "qos_specs", "qos_specs"
    label, stored_in, not_found = "QoS spec", "qos_specs", "No such {label} {id}."
    admin_rules = {"create": "volume_extension:qos_specs_manage:create"}

    def get(self, call: ApiCall, *ids: str) -> Json:
        call.require_admin("volume_extension:qos_specs_manage:get")
        return super().get(call, *ids)

    def select(self, call: ApiCall, *parent_id: str) -> list[Json]:
        call.require_admin("volume_extension:qos_specs_manage:get_all")
        return super().select(call)

    def read(self, call: ApiCall, verb: str) -> Json:
        specs = call.read(self.singular, checks.mapping(checks.string, checks.string))
        return {name: specs.pop(name) for name in ("name", "consumer") if name in specs} | {"specs": specs}

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        if call.world.qos_specs.first("name", sent["name"]):
            raise Rejection(409, f"QoS Specs {sent['name']} already exists.")
        return {"id": call.world.new_id(), "_serial": call.world.serial(), "consumer": "back-end"} | sent

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        changes["specs"] = row["specs"] | changes["specs"]

    def release(self, call: ApiCall, row: Json) -> None:
        if call.world.qos_associations.count("qos_specs_id", row["id"]):
            raise Rejection(400, "Qos specs still in use.")

    @serves("PUT", "/*/delete_keys")
    def delete_keys(self, call: ApiCall, specs_id: str) -> Reply:
        specs = self.get(call, specs_id)["specs"]
        for key in call.read("keys", checks.list_of(checks.string)):
            if specs.pop(key, None) is None:
                raise Rejection(404, f"QoS spec {specs_id} has no spec with key {key}.")
        return Reply(202)

    @serves("GET", "/*/associations")
    def associations(self, call: ApiCall, specs_id: str) -> Reply:
        links = call.world.qos_associations.find("qos_specs_id", self.get(call, specs_id)["id"])
        types = (call.world.volume_types.rows[link["volume_type_id"]] for link in links)
        shown = [
            {"association_type": "volume_type", "id": each["id"], "name": each["name"]} for each in types
        ]
        return Reply(200, {"qos_associations": shown})

    @serves("GET", "/*/associate")
    def associate(self, call: ApiCall, specs_id: str) -> Reply:
        link = self._link(call, specs_id)
        if call.world.qos_associations.first("volume_type_id", link["volume_type_id"]) not in (None, link):
            raise Rejection(
                400, f"Type {link['volume_type_id']} is already associated with another qos specs."
            )
        call.world.qos_associations.add(link)
        return Reply(202)

    @serves("GET", "/*/disassociate")
    def disassociate(self, call: ApiCall, specs_id: str) -> Reply:
        call.world.qos_associations.remove(self._link(call, specs_id))
        return Reply(202)

    def _link(self, call: ApiCall, specs_id: str) -> Json:
        self.get(call, specs_id)
        type_id = VOLUME_TYPES.get(call, call.param("vol_type_id") or "")["id"]
        return {"id": f"{specs_id} {type_id}", "qos_specs_id": specs_id, "volume_type_id": type_id}


QOS_SPECS = QosSpecs()
