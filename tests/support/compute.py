"""Short resources, and Nova, Cinder and Neutron as someone other than the Stack uses them."""

import secrets

from hearth.cloud.markers import unmarked
from hearth.engine.model.goals import DriftPolicy
from tests.support.stacks import ref, resource
from tests.support.waiting import eventually

NO_NETWORK = [{"allocate_network": "none"}]
_PLACES = {
    "transfer": ("block-storage", "/os-volume-transfer", None),
    "server": ("compute", "/servers", "2.79"),
    "keypair": ("compute", "/os-keypairs", "2.10"),
    "server_group": ("compute", "/os-server-groups", "2.64"),
    "flavor": ("compute", "/flavors", "2.61"),
    "volume": ("block-storage", "/volumes", "3.60"),
    "snapshot": ("block-storage", "/snapshots", "3.60"),
    "backup": ("block-storage", "/backups", "3.60"),
    "volume_type": ("block-storage", "/types", "3.60"),
    "port": ("network", "/ports", None),
    "floatingip": ("network", "/floatingips", None),
    "image": ("image", "/images", None),
}


def unique():
    return f"test-{secrets.token_hex(4)}"


def server(keys=None, **properties):
    """None takes a default away."""
    given = {"flavor": "m1.tiny", "image": "cirros", "networks": NO_NETWORK} | properties
    return resource("OS::Nova::Server", {k: v for k, v in given.items() if v is not None}, **keys or {})


def booting(disk, keys=None, **properties):
    return server(keys, image=None, block_device_mapping_v2=[disk], **properties)


def volume(keys=None, **properties):
    return resource("OS::Cinder::Volume", {"size": 1} | properties, **keys or {})


def attachment(to="server", of="volume", **properties):
    return resource(
        "OS::Cinder::VolumeAttachment", {"instance_uuid": ref(to), "volume_id": ref(of)} | properties
    )


def port(**properties):
    return resource("OS::Neutron::Port", {"network": "private"} | properties)


def has(found, **expected):
    assert {name: found.get(name, "<absent>") for name in expected} == expected


def drifted(drift):
    return {(each.path, each.property) for each in drift}


async def repair(stack):
    """Mend the drift that was just reported."""
    assert stack.report().drift
    stack.amend(drift=DriftPolicy.REPAIR)
    stack.engine.retry()
    await stack.until(lambda report: report.complete and not report.drift)


def holders(blocker):
    return [(holder.type, holder.id) for holder in blocker.held_by]


class ByHand:
    """`kind` is the key that wraps an object in its service's bodies."""

    def __init__(self, cloud, admin=False):
        self.cloud, self._admin = cloud, admin
        self.made = []

    @property
    def admin(self):
        other = ByHand(self.cloud, admin=True)
        other.made = self.made
        return other

    def reply(self, kind, method, below="", body=None, query=None, version=None):
        api, path, usual = _PLACES[kind]
        return self.cloud.call(
            api, method, f"{path}/{below}".rstrip("/"), body, query, version or usual, self._admin
        )

    def call(self, kind, method, below="", body=None, **options):
        reply = self.reply(kind, method, below, body, **options)
        assert reply.status < 300, reply.body
        return reply.body

    def raw(self, kind, object_id):
        """With its marker. None if it is gone."""
        reply = self.reply(kind, "GET", object_id)
        assert reply.status in (200, 404), reply.body
        return reply.body.get(kind, reply.body) if reply.status == 200 else None

    def get(self, kind, object_id):
        return (found := self.raw(kind, object_id)) and unmarked(found)

    def reaches(self, kind, object_id, status):
        eventually(lambda: self.raw(kind, object_id)["status"] == status, what=f"{kind} to be {status}")

    def make(self, kind, status=None, **fields):
        made = self.call(kind, "POST", body={kind: fields})[kind]
        object_id = made.get("id") or made["name"]
        self.made.append((self, kind, object_id))
        if status:
            self.reaches(kind, object_id, status)
        return object_id

    def change(self, kind, object_id, **fields):
        self.call(kind, "PUT", object_id, {kind: fields})

    def act(self, kind, object_id, action, body=None):
        self.call(kind, "POST", f"{object_id}/action", {action: body})

    def remove(self, kind, object_id):
        def gone():
            if kind == "server" and (self.raw(kind, object_id) or {}).get("status") == "SOFT_DELETED":
                self.reply(kind, "POST", f"{object_id}/action", {"forceDelete": None})
            return self.reply(kind, "DELETE", object_id).status == 404

        eventually(gone, what=f"{kind} to go")

    def clear(self):
        while self.made:
            maker, kind, object_id = self.made.pop()
            maker.remove(kind, object_id)

    def image_id(self, name="cirros"):
        return self.call("image", "GET", query={"name": name})["images"][0]["id"]

    def volume(self, **fields):
        return self.make("volume", "available", **{"size": 1} | fields)

    def server(self, hints=None, **fields):
        fields = {
            "name": "foreign",
            "flavorRef": "1",
            "imageRef": self.image_id(),
            "networks": "none",
        } | fields
        server_id = self.call("server", "POST", body={"server": fields, "os:scheduler_hints": hints or {}})[
            "server"
        ]["id"]
        self.made.append((self, "server", server_id))
        self.reaches("server", server_id, "ACTIVE")
        return server_id

    def attach(self, server_id, volume_id, **fields):
        body = {"volumeAttachment": {"volumeId": volume_id, **fields}}
        self.call("server", "POST", f"{server_id}/os-volume_attachments", body)
        self.reaches("volume", volume_id, "in-use")

    def detach(self, server_id, volume_id):
        link = f"{server_id}/os-volume_attachments/{volume_id}"
        self.call("server", "DELETE", link)
        self.reaches("volume", volume_id, "available")
        eventually(lambda: self.reply("server", "GET", link).status == 404, what="Nova to drop the link")

    def unplug(self, server_id, port_id):
        self.call("server", "DELETE", f"{server_id}/os-interface/{port_id}")
        eventually(lambda: not self.get("port", port_id)["device_id"])

    def break_server(self, server_id):
        self.admin.act("server", server_id, "os-resetState", {"state": "error"})

    def ports(self, server_id):
        return [unmarked(each) for each in self.call("port", "GET", query={"device_id": server_id})["ports"]]

    def volumes(self, server_id):
        """Each with whether it goes along with the server."""
        attached = self.get("server", server_id)["os-extended-volumes:volumes_attached"]
        return {each["id"]: each["delete_on_termination"] for each in attached}

    def users(self, volume_id):
        return [link["server_id"] for link in self.get("volume", volume_id)["attachments"]]

    def actions(self, server_id):
        listed = self.call("server", "GET", f"{server_id}/os-instance-actions")["instanceActions"]
        return [each["action"] for each in listed]
