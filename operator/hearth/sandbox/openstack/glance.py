"""Glance. An import only waits and then reports a size: nothing is ever fetched."""

from urllib.parse import urlsplit

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import checks
from hearth.sandbox.openstack.core.call import ApiCall, route
from hearth.sandbox.openstack.core.faults import Mishap
from hearth.sandbox.openstack.core.filters import equals, select
from hearth.sandbox.openstack.core.paging import PAGING, cut, newest_first
from hearth.sandbox.openstack.core.rejections import Rejection
from hearth.sandbox.openstack.core.table import public
from hearth.sandbox.openstack.core.world import World

_DISK_FORMATS = ("ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
_FIELDS: dict[str, tuple[checks.Check, object]] = {
    "name": (checks.optional(checks.string), None),
    "disk_format": (checks.one_of(None, *_DISK_FORMATS), None),
    "container_format": (checks.one_of(None, "ami", "ari", "aki", "bare", "ovf", "ova", "docker"), None),
    "visibility": (checks.one_of("public", "community", "shared", "private"), "shared"),
    "protected": (checks.one_of(True, False), False),
    "os_hidden": (checks.one_of(True, False), False),
    "min_ram": (checks.integer(), 0),
    "min_disk": (checks.integer(), 0),
    "tags": (checks.list_of(checks.string), []),
    "owner": (checks.string, None),
}
_COMPUTED = ("size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value")
_READ_ONLY = (*_COMPUTED, "id", "status", "created_at", "updated_at", "self", "file", "schema")
_property = checks.text(65535)


def usable_image(call: ApiCall, image_id: str) -> Json | None:
    image = call.world.images.get(image_id)
    if image is None or not (_owns(call, image) or image["visibility"] in ("public", "community")):
        return None
    return image


def activate(world: World, image: Json) -> None:
    content = {"size": 2**20, "virtual_size": 2**20, "checksum": world.hex_id(), "stores": "local"}
    world.images.update(image, content | {"status": "active", "updated_at": world.stamp()})


def _owns(call: ApiCall, image: Json) -> bool:
    return bool(call.user.admin or image["owner"] == call.user.project_id)


def _get(call: ApiCall, image_id: str, verb: str = "") -> Json:
    if (image := usable_image(call, image_id)) is None:
        raise Rejection(404, f"No image found with ID {image_id}")
    if verb and not _owns(call, image):
        raise Rejection(403, f"You are not authorized to complete {verb}_image action.")
    return image


def _checked(call: ApiCall, name: str, value: object) -> object:
    if name in _READ_ONLY or name.startswith(("os_glance", "_")):
        raise Rejection(403, f"Attribute '{name}' is read-only.")
    if not call.user.admin and (name, value) == ("visibility", "public"):
        raise Rejection(403, "You are not authorized to complete publicize_image action.")
    if not call.user.admin and name == "owner" and value != call.user.project_id:
        raise Rejection(403, "You are not permitted to give an image to another project.")
    return call.checked(_FIELDS[name][0] if name in _FIELDS else _property, value, name)


@route(Api.IMAGE, "GET", "/images")
def index(call: ApiCall) -> Reply:
    query = {"os_hidden": ["false"]} | {name: v for name, v in call.query.items() if name not in PAGING}
    for name in ("id", "name", "status"):
        if name in query and query[name][-1].startswith("in:"):
            query[name] = query[name][-1][3:].split(",")
    choices = [(name, query.pop(name)) for name in ("id", "name", "owner") if name in query]
    rows = select(call.world.images, choices + [("tags", [tag]) for tag in query.pop("tag", ())])
    listed = ("public", "community") if "visibility" in query else ("public",)
    if query.get("visibility") == ["all"]:
        del query["visibility"]
    rows = [image for image in rows if _owns(call, image) or image["visibility"] in listed]
    rows = [image for image in rows if all(equals(image.get(name), v) for name, v in query.items())]
    page, following = cut(call, call.world.images, rows, newest_first)
    body = {
        "images": [public(image) for image in page],
        "first": "/v2/images",
        "schema": "/v2/schemas/images",
    }
    return Reply(200, body | ({"next": f"/v2/images?{following}"} if following else {}))


@route(Api.IMAGE, "GET", "/images/*")
def show(call: ApiCall, image_id: str) -> Reply:
    return Reply(200, public(_get(call, image_id)))


@route(Api.IMAGE, "POST", "/images")
def create(call: ApiCall) -> Reply:
    return Reply(201, public(make(call, call.checked(checks.mapping(), call.body))))


def make(call: ApiCall, sent: Json) -> Json:
    world = call.world
    image_id = call.checked(checks.uuid, sent.pop("id")) if "id" in sent else world.new_id()
    if world.images.get(image_id) or world.deleted_images.get(image_id):
        raise Rejection(409, f"Image with identifier {image_id} already exists!")
    image: Json = {name: default for name, (_, default) in _FIELDS.items()} | dict.fromkeys(_COMPUTED)
    image |= {"id": image_id, "owner": call.user.project_id, "status": "queued", "_serial": world.serial()}
    image |= {"created_at": world.stamp(), "updated_at": world.stamp(), "schema": "/v2/schemas/image"}
    image |= {"self": f"/v2/images/{image_id}", "file": f"/v2/images/{image_id}/file"}
    image |= {name: _checked(call, name, value) for name, value in sent.items()}
    return world.images.add(image)


@route(Api.IMAGE, "PATCH", "/images/*")
def patch(call: ApiCall, image_id: str) -> Reply:
    step = {"op": checks.one_of("add", "replace", "remove"), "path": checks.string, "value": checks.anything}
    steps = call.checked(checks.list_of(checks.record(step, ("op", "path"))), call.body)
    image = _get(call, image_id, "modify")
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


@route(Api.IMAGE, "PUT", "/images/*/tags/*")
def add_tag(call: ApiCall, image_id: str, tag: str) -> Reply:
    image = _get(call, image_id, "modify")
    call.world.images.update(image, {"tags": sorted({*image["tags"], call.checked(checks.string, tag)})})
    return Reply(204)


@route(Api.IMAGE, "DELETE", "/images/*/tags/*")
def remove_tag(call: ApiCall, image_id: str, tag: str) -> Reply:
    image = _get(call, image_id, "modify")
    if tag not in image["tags"]:
        raise Rejection(404, f"Tag {tag} is not on the image.")
    call.world.images.update(image, {"tags": [other for other in image["tags"] if other != tag]})
    return Reply(204)


@route(Api.IMAGE, "DELETE", "/images/*")
def delete(call: ApiCall, image_id: str) -> Reply:
    image = _get(call, image_id, "delete")
    if image["protected"]:
        raise Rejection(403, f"Image {image_id} is protected and cannot be deleted.")
    call.world.images.remove(image)
    call.world.deleted_images.add({"id": image_id})
    return Reply(204)


@route(Api.IMAGE, "POST", "/images/*/actions/*")
def switch(call: ApiCall, image_id: str, action: str) -> Reply:
    image = _get(call, image_id, "modify")
    if action not in ("deactivate", "reactivate") or image["status"] not in ("active", "deactivated"):
        raise Rejection(403, f"Not allowed to {action} an image in status '{image['status']}'")
    call.world.images.update(image, {"status": "active" if action == "reactivate" else "deactivated"})
    return Reply(204)


def _members(call: ApiCall, image_id: str) -> list[str]:
    """Offers only: no project accepts one, so none gets to see the image."""
    image = _get(call, image_id, "modify")
    if image["visibility"] != "shared":
        raise Rejection(403, "Only shared images have members.")
    members: list[str] = image.setdefault("_members", [])
    return members


def _member(image_id: str, member: str) -> Json:
    return {"image_id": image_id, "member_id": member, "status": "pending"}


@route(Api.IMAGE, "GET", "/images/*/members")
def list_members(call: ApiCall, image_id: str) -> Reply:
    return Reply(200, {"members": [_member(image_id, member) for member in _members(call, image_id)]})


@route(Api.IMAGE, "POST", "/images/*/members")
def add_member(call: ApiCall, image_id: str) -> Reply:
    member = call.checked(checks.record({"member": checks.string}, ("member",)), call.body)["member"]
    if member in (members := _members(call, image_id)):
        raise Rejection(409, f"{member} is already a member of image {image_id}.")
    members.append(member)
    return Reply(200, _member(image_id, member))


@route(Api.IMAGE, "DELETE", "/images/*/members/*")
def remove_member(call: ApiCall, image_id: str, member: str) -> Reply:
    if member not in (members := _members(call, image_id)):
        raise Rejection(404, f"{member} is not a member of the image.")
    members.remove(member)
    return Reply(204)


@route(Api.IMAGE, "GET", "/info/import")
def import_methods(call: ApiCall) -> Reply:
    return Reply(200, {"import-methods": {"type": "array", "value": ["web-download"]}})


@route(Api.IMAGE, "POST", "/images/*/import")
def start_import(call: ApiCall, image_id: str) -> Reply:
    world, image = call.world, _get(call, image_id, "modify")
    method = call.fields("method", {"name": checks.one_of("web-download"), "uri": _property}, ("name", "uri"))
    if image["status"] != "queued" or not (image["disk_format"] and image["container_format"]):
        raise Rejection(409, "Only a queued image with a disk_format and a container_format can be imported.")
    if call.checked(urlsplit, method["uri"], "uri").scheme not in ("http", "https"):
        raise Rejection(400, f"URI for web-download does not pass filtering: {method['uri']}")
    fails = world.faults.strikes(Mishap.IMAGE_IMPORT_FAILS)

    def finish() -> None:
        outcome = {"os_glance_importing_to_stores": "", "os_glance_failed_import": "local" if fails else ""}
        world.images.update(image, outcome | {"status": "queued"})
        if not fails:
            activate(world, image)

    progress = {"os_glance_importing_to_stores": "local", "os_glance_failed_import": ""}
    world.images.update(image, progress | {"status": "importing"})
    world.after(world.faults.timings.image_import, finish)
    return Reply(202)
