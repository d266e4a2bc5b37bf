"""Short words for the contract tests, each of which runs unchanged on the simulator and on the real lab."""

import secrets
from contextlib import ExitStack
from functools import cached_property

from hearth.cloud.errors import classify
from hearth.cloud.wire import Api
from tests.support.waiting import eventually

MISSING = "11111111-1111-4111-8111-111111111111"
_VERSIONS = {Api.COMPUTE: "2.79", Api.VOLUME: "3.60"}


def unique():
    return f"contract-{secrets.token_hex(6)}"


def has(found, **expected):
    assert {name: found.get(name, "<absent>") for name in expected} == expected


def inner(body):
    """The object inside a body's single key."""
    wrapped = isinstance(body, dict) and len([key for key in body if not key.endswith("_links")]) == 1
    return next(value for key, value in body.items() if not key.endswith("_links")) if wrapped else body


class Service:
    def __init__(self, cloud, api, cleanup, admin=False, version=None):
        self._cloud, self._api, self._cleanup, self._admin = cloud, api, cleanup, admin
        self._version = version or _VERSIONS.get(api)

    @property
    def admin(self):
        return Service(self._cloud, self._api, self._cleanup, True, self._version)

    @property
    def other(self):
        return Service(self._cloud.other, self._api, self._cleanup, False, self._version)

    def at(self, version):
        return Service(self._cloud, self._api, self._cleanup, self._admin, version)

    def call(self, method, path, body=None, query=None):
        return self._cloud.call(self._api, method, path, body, query, self._version, self._admin)

    def answers(self, status, method, path, body=None, query=None, kind=None):
        """`kind` is the error's name, as Hearth's own classification reads it."""
        reply = self.call(method, path, body, query)
        named = kind and reply.status >= 300 and classify(self._api, reply).kind
        assert (reply.status, named) == (status, kind), f"{method} {path} {body}: {reply.body}"
        return inner(reply.body) if reply.status < 300 else classify(self._api, reply)

    def get(self, path, **query):
        return self.answers(200, "GET", path, query=query)

    def ids(self, path, **query):
        return sorted(item["id"] for item in self.get(path, **query))

    def make(self, path, key, /, **fields):
        """Create an object that is deleted after the test. Its address is added as `path`."""
        reply = self.call("POST", path, {key: fields} if key else fields)
        assert reply.status < 300, reply.body
        made = inner(reply.body)
        made["path"] = f"{path}/{made.get('id') or made['name']}"
        self._cleanup.callback(self.remove, made["path"])
        return made

    def remove(self, path):
        if self._api is Api.NETWORK:
            self.call("DELETE", path)
        else:
            query = {"cascade": "true"} if "loadbalancers" in path or "volumes" in path else None
            eventually(lambda: self.call("DELETE", path, query=query).status == 404, what=f"{path} to go")

    def reaches(self, path, status):
        def there():
            found = self.get(path)
            assert found.get("provisioning_status", found.get("status")) == status
            return found

        return eventually(there)

    def goes(self, path):
        eventually(lambda: self.call("GET", path).status == 404, what=f"{path} to go")


class Project(ExitStack):
    def __init__(self, cloud):
        super().__init__()
        self.cloud = cloud
        self.neutron = Service(cloud, Api.NETWORK, self)
        self.nova = Service(cloud, Api.COMPUTE, self)
        self.cinder = Service(cloud, Api.VOLUME, self)
        self.glance = Service(cloud, Api.IMAGE, self)
        self.octavia = Service(cloud, Api.LOAD_BALANCER, self)

    @cached_property
    def public(self):
        return self.neutron.ids("/networks", name="public")[0]

    @cached_property
    def private(self):
        return self.neutron.ids("/networks", name="private", project_id=self.cloud.project_id)[0]

    @cached_property
    def image(self):
        return self.glance.get("/images", name="cirros")["images"][0]["id"]

    def network(self, **fields):
        return self.neutron.make("/networks", "network", **fields)

    def subnet(self, cidr="10.1.0.0/24", network_id=None, **fields):
        fields |= {"network_id": network_id or self.network()["id"], "ip_version": 6 if ":" in cidr else 4}
        return self.neutron.make("/subnets", "subnet", cidr=cidr, **fields)

    def port(self, network_id=None, **fields):
        return self.neutron.make("/ports", "port", network_id=network_id or self.private, **fields)

    def volume(self, **fields):
        volume = self.cinder.make("/volumes", "volume", **{"size": 1} | fields)
        return self.cinder.reaches(volume["path"], "available") | {"path": volume["path"]}

    def server_fields(self, **fields):
        return {"name": "contract", "flavorRef": "1", "imageRef": self.image, "networks": "none"} | fields

    def server(self, **fields):
        server = self.nova.make("/servers", "server", **self.server_fields(**fields))
        return self.nova.reaches(server["path"], "ACTIVE") | {"path": server["path"]}


def boot_from(volume, **fields):
    disk = {"uuid": volume["id"], "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    return {"imageRef": "", "block_device_mapping_v2": [disk | fields]}
