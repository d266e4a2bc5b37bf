"""The simulator's core with a clock that moves only when a test moves it."""

from random import Random

from hearth.cloud.wire import Api, Request
from hearth.sandbox.openstack import SimulatedCloud

_VERSIONS = {Api.COMPUTE: "2.79", Api.VOLUME: "3.60"}
NEW_NETWORK = Request(Api.NETWORK, "POST", "/networks", body={"network": {"name": "new"}})


class Bench:
    def __init__(self, seed=0):
        self.time = 0.0
        self.cloud = SimulatedCloud(lambda: self.time, Random(seed))
        self.faults = self.cloud.faults

    def wait(self, seconds=10):
        self.time += seconds

    def call(self, api, method, path, body=None, user="demo", **query):
        return self.cloud.handle(Request(api, method, path, query, body, _VERSIONS.get(api)), user)

    def get(self, api, path, **query):
        reply = self.call(api, "GET", path, **query)
        assert reply.status == 200, reply
        return next(iter(reply.body.values()))

    def make(self, api, kind, **fields):
        """The new object's path."""
        reply = self.call(api, "POST", f"/{kind}s", {kind.rpartition("/")[2]: fields})
        assert reply.status < 300, reply
        return f"/{kind}s/{next(iter(reply.body.values()))['id']}"

    def server(self, **fields):
        base = {"name": "a", "flavorRef": "1", "imageRef": self.image, "networks": "auto"}
        return self.make(Api.COMPUTE, "server", **base | fields)

    def port(self):
        return self.make(Api.NETWORK, "port", network_id=self.cloud.inventory()["networks"][0]["id"])

    def networks(self):
        return sorted(network["name"] for network in self.cloud.inventory()["networks"])

    @property
    def image(self):
        return self.get(Api.IMAGE, "/images", name="cirros")[0]["id"]


def id_of(path):
    return path.rpartition("/")[2]
