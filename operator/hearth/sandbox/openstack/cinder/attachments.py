"""Cinder's side of an attachment. Nova keeps its own, and an outage can make the two disagree."""

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.cinder.dialect import MICROSECONDS, CinderCollection, save
from hearth.sandbox.openstack.core import ApiCall, Rejection, World

_FOLLOW_ATTACHMENTS = ("available", "reserved", "attaching", "in-use", "detaching")


def reserve(world: World, volume: Json, server_id: str) -> Json:
    link = {"id": world.new_id(), "volume_id": volume["id"], "instance_id": server_id, "status": "reserved"}
    link |= {"project_id": volume["project_id"], "attached_at": "", "device": None, "_serial": world.serial()}
    world.attachments.add(link)
    save(world, world.volumes, volume, status="reserved")
    return link


def connect(world: World, link: Json, device: str) -> None:
    changes = {"status": "attached", "device": device, "attached_at": world.stamp(MICROSECONDS)}
    world.attachments.update(link, changes)
    refresh_status(world, world.volumes.rows[link["volume_id"]])


def unlink(world: World, link: Json) -> None:
    world.attachments.remove(link)
    if volume := world.volumes.get(link["volume_id"]):
        refresh_status(world, volume)


def refresh_status(world: World, volume: Json) -> None:
    states = [link["status"] for link in world.attachments.find("volume_id", volume["id"])]
    status = "in-use" if "attached" in states else "reserved" if states else "available"
    if volume["status"] in (*_FOLLOW_ATTACHMENTS, "extending", "retyping", "reverting", "backing-up"):
        save(world, world.volumes, volume, status=status)


class Attachments(CinderCollection):
    path, singular, plural = "/attachments", "attachment", "attachments"
    label, stored_in = "Volume attachment", "attachments"
    verbs = dict.fromkeys(("list", "show", "delete"), 27)
    filterable = dict.fromkeys(("volume_id", "instance_id", "status"), 0)

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        """It is cut into pages like any other, and has no link to the next."""
        return Reply(200, {self.plural: super().index(call).body[self.plural]})

    def summary(self, call: ApiCall, row: Json) -> Json:
        return {name: row[name] for name in ("id", "status", "volume_id")} | {"instance": row["instance_id"]}

    def view(self, call: ApiCall, row: Json) -> Json:
        more = {"attached_at": row["attached_at"], "detached_at": "", "attach_mode": "rw"}
        return self.summary(call, row) | more

    def delete(self, call: ApiCall, *ids: str) -> Reply:
        world, link = call.world, self.get(call, *ids)
        if link["status"] == "attached":
            call.needs(Api.COMPUTE)
            if world.block_devices.count("attachment_id", link["id"]):
                detach = f"Detach volume from instance {link['instance_id']} using the Compute API"
                raise Rejection(409, f"ConflictNovaUsingAttachment: {detach}")
        unlink(world, link)
        others = world.attachments.find("volume_id", link["volume_id"])
        return Reply(200, {"attachments": [self.view(call, other) for other in others]})


ATTACHMENTS = Attachments()
