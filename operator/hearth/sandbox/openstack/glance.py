"""Glance. An import only waits and then reports a size: nothing is ever fetched."""

from functools import partial
from urllib.parse import urlsplit

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Field, Mishap, Rejection, World, checks, public, route
from hearth.sandbox.openstack.core.collection import Conditions, SimulatedCollection, serves
from hearth.sandbox.openstack.core.filters import Choice
from hearth.sandbox.openstack.core.paging import cut

_DISK_FORMATS = ("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
_FIELDS = {
    "name": Field(checks.optional(checks.string), None),
    "disk_format": Field(checks.one_of(None, *_DISK_FORMATS), None),
    "container_format": Field(checks.one_of(None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker"), None),
    "visibility": Field(checks.one_of("public", "community", "shared", "private"), "shared"),
    "protected": Field(checks.one_of(True, False), False),
    "os_hidden": Field(checks.one_of(True, False), False),
    "min_ram": Field(checks.integer(), 0),
    "min_disk": Field(checks.integer(), 0),
    "tags": Field(checks.list_of(checks.string), []),
    "owner": Field(checks.string, None),
}
_COMPUTED = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
_READ_ONLY = (*_COMPUTED, "id", "status", "created_at", "updated_at", "self", "file", "schema")
_property = checks.text(65535)


def usable_image(call: ApiCall, image_id: str) -> Json | None:
    image = call.world.images.get(image_id)
    return image if image and IMAGES.visible(call, image) else None


def activate(world: World, image: Json) -> None:
    content = {"size": 2**20, "virtual_size": 2**20, "checksum": world.hex_id(), "stores": "local"}
    world.images.update(image, content | {"status": "active", "updated_at": world.stamp()})


def _checked(call: ApiCall, name: str, value: object) -> object:
    if name in _READ_ONLY or name.startswith(("os_glance", "_")):
        raise Rejection(403, f"Attribute '{name}' is read-only.")
    if not call.user.admin and (name, value) == ("visibility", "public"):
        raise Rejection(403, "You are not authorized to complete publicize_image action.")
    if not call.user.admin and name == "owner" and value != call.user.project_id:
        raise Rejection(403, "You are not permitted to give an image to another project.")
    return call.checked(_FIELDS[name].check if name in _FIELDS else _property, value, name)


class Images(SimulatedCollection):
    api, update_method, not_found = Api.IMAGE, "PATCH", "No image found with ID {id}"
    path, singular, plural = "/images", "image", "images"
    label, stored_in = "Image", "images"
    fields, indexed = _FIELDS, ("id", "name", "owner")

    def visible(self, call: ApiCall, row: Json) -> bool:
        return self.may_change(call, row) or row["visibility"] in ("public", "community")

    def may_change(self, call: ApiCall, row: Json) -> bool:
        return bool(call.user.admin or row["owner"] == call.user.project_id)

    def denial(self, verb: str) -> Rejection:
        return Rejection(403, f"You are not authorized to complete {verb}_image action.")

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return public(row)

    def conditions(self, call: ApiCall) -> Conditions:
        conditions = {"os_hidden": ["false"]} | super().conditions(call)
        operator, colon, name = (call.param("name") or "").partition(":")
        if colon and operator != "eq":
            raise Rejection(400, f"Unable to filter by unknown operator '{operator}'.")
        if colon:
            conditions["name"] = [name]
        if conditions.get("visibility") == ["all"]:
            del conditions["visibility"]
        return conditions

    def choices(self, call: ApiCall, conditions: Conditions) -> list[Choice]:
        return super().choices(call, conditions) + [("tags", [tag]) for tag in conditions.pop("tag", ())]

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        rows = self.select(call)
        if "visibility" not in call.query:  # Others' community images are listed only on request.
            rows = [
                image for image in rows if image["visibility"] == "public" or self.may_change(call, image)
            ]
        page, following = cut(call, call.world.images, rows, self.order)
        body = {"images": list(map(public, page)), "first": "/v2/images", "schema": "/v2/schemas/images"}
        return Reply(200, body | ({"next": f"/v2/images?{following}"} if following else {}))

    def read(self, call: ApiCall, verb: str) -> Json:
        return dict(call.checked(checks.mapping(), call.body))

    def release(self, call: ApiCall, row: Json) -> None:
        if row["protected"]:
            raise Rejection(403, f"Image {row['id']} is protected and cannot be deleted.")
        call.world.deleted_images.add({"id": row["id"]})

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        world = call.world
        image_id = call.checked(checks.uuid, sent.pop("id")) if "id" in sent else world.new_id()
        if world.images.get(image_id) or world.deleted_images.get(image_id):
            raise Rejection(409, f"Image with identifier {image_id} already exists!")
        image: Json = self.defaults() | dict.fromkeys(_COMPUTED)
        image |= {
            "id": image_id,
            "owner": call.user.project_id,
            "status": "queued",
            "_serial": world.serial(),
        }
        image |= {"created_at": world.stamp(), "updated_at": world.stamp(), "schema": "/v2/schemas/image"}
        image |= {"self": f"/v2/images/{image_id}", "file": f"/v2/images/{image_id}/file"}
        image |= {name: _checked(call, name, value) for name, value in sent.items()}
        return image

    def put(self, call: ApiCall, *ids: str) -> Reply:
        step = {
            "op": checks.one_of("add", "replace", "remove"),
            "path": checks.string,
            "value": checks.anything,
        }
        steps = call.checked(checks.list_of(checks.record(step, ("op", "path"))), call.body)
        image = self.get_to("modify", call, *ids)
        patched = dict(image)
        for change in steps:
            name = change["path"][1:].replace("~1", "/").replace("~0", "~")
            if change["op"] != "add" and name not in patched:
                raise Rejection(409, f"Property {name} does not exist.")
            if name.endswith("_format") and name in _FIELDS and image["status"] != "queued":
                raise Rejection(403, f"Attribute {name} can be only replaced for a queued image.")
            if change["op"] != "remove":
                patched[name] = _checked(call, name, change.get("value"))
            elif name in _FIELDS or name in _READ_ONLY:
                raise Rejection(403, f"Property {name} may not be removed.")
            else:
                del patched[name]
        call.world.images.update(image, patched | {"updated_at": call.world.stamp()})
        for name in [name for name in image if name not in patched]:
            del image[name]
        return Reply(200, public(image))

    @serves("POST", "/*/actions/*")
    def switch(self, call: ApiCall, image_id: str, action: str) -> Reply:
        image = self.get_to("modify", call, image_id)
        if action not in ("deactivate", "reactivate") or image["status"] not in ("active", "deactivated"):
            raise Rejection(403, f"Not allowed to {action} an image in status '{image['status']}'")
        call.world.images.update(image, {"status": "active" if action == "reactivate" else "deactivated"})
        return Reply(204)

    def _members(self, call: ApiCall, image_id: str) -> list[str]:
        """Offers only: no project accepts one, so none gets to see the image."""
        image = self.get_to("modify", call, image_id)
        if image["visibility"] != "shared":
            raise Rejection(403, "Only shared images have members.")
        members: list[str] = image.setdefault("_members", [])
        return members

    @serves("GET", "/*/members")
    def list_members(self, call: ApiCall, image_id: str) -> Reply:
        return Reply(
            200, {"members": [_member(image_id, member) for member in self._members(call, image_id)]}
        )

    @serves("POST", "/*/members")
    def add_member(self, call: ApiCall, image_id: str) -> Reply:
        member = call.checked(checks.record({"member": checks.string}, ("member",)), call.body)["member"]
        if member in (members := self._members(call, image_id)):
            raise Rejection(409, f"{member} is already a member of image {image_id}.")
        members.append(member)
        return Reply(200, _member(image_id, member))

    @serves("DELETE", "/*/members/*")
    def remove_member(self, call: ApiCall, image_id: str, member: str) -> Reply:
        if member not in (members := self._members(call, image_id)):
            raise Rejection(404, f"{member} is not a member of the image.")
        members.remove(member)
        return Reply(204)

    @serves("POST", "/*/import")
    def start_import(self, call: ApiCall, image_id: str) -> Reply:
        world, image = call.world, self.get_to("modify", call, image_id)
        method = call.fields(
            "method", {"name": checks.one_of("web-download"), "uri": _property}, ("name", "uri")
        )
        if image["status"] != "queued" or not (image["disk_format"] and image["container_format"]):
            raise Rejection(
                409, "Only a queued image with a disk_format and a container_format can be imported."
            )
        if call.checked(urlsplit, method["uri"], "uri").scheme not in ("http", "https"):
            raise Rejection(400, f"URI for web-download does not pass filtering: {method['uri']}")
        fails = world.faults.strikes(Mishap.IMAGE_IMPORT_FAILS)

        def end_task(protected: bool) -> None:
            """It saves the image as it read it."""
            image["protected"] = protected
            del image["os_glance_import_task"]

        def finish() -> None:
            outcome = {
                "os_glance_importing_to_stores": "",
                "os_glance_failed_import": "local" if fails else "",
            }
            world.images.update(image, outcome | {"status": "queued"})
            if not fails:
                activate(world, image)
                world.images.update(image, {"os_glance_import_task": image_id})
                world.after(world.faults.timings.image_import, partial(end_task, image["protected"]))
            if not fails and world.faults.converts_images:
                world.images.update(image, {"disk_format": "raw", "container_format": "bare"})

        progress = {"os_glance_importing_to_stores": "local", "os_glance_failed_import": ""}
        world.images.update(image, progress | {"status": "importing"})
        world.after(world.faults.timings.image_import, finish)
        return Reply(202)


@route(Api.IMAGE, "GET", "/info/import")
def import_methods(call: ApiCall) -> Reply:
    return Reply(200, {"import-methods": {"type": "array", "value": ["web-download"]}})


def _member(image_id: str, member: str) -> Json:
    return {"image_id": image_id, "member_id": member, "status": "pending"}


IMAGES = Images()
