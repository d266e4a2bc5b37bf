"""Each workload as direct API calls, ordered by hand. They keep no state and check nothing: the floor.

Each is a generator that creates, yields, and deletes. What is independent runs at once.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import urllib3

_AT_ONCE = 8
_POLL = 0.1


class Direct:
    """Logged in, with connections kept alive."""

    def __init__(self, cloud):
        self._endpoints = cloud.account.endpoints
        self._headers = {"X-Auth-Token": cloud.account.token, "X-OpenStack-Nova-API-Version": "2.52"}
        self._http = urllib3.PoolManager(maxsize=_AT_ONCE)

    def call(self, api, method, path, body=None):
        """None for a 404."""
        reply = self._http.request(method, self._endpoints[api] + path, json=body, headers=self._headers)
        if reply.status == 404 and method == "GET":
            return None
        assert reply.status < 300, f"{method} {path} gave {reply.status}: {reply.data}"
        return reply.json() if reply.data else {}

    def make(self, kind, **fields):
        return self.call("network", "POST", f"/{kind}s", {kind: fields})[kind]["id"]

    def remove(self, kind, object_id):
        self.call("network", "DELETE", f"/{kind}s/{object_id}")

    def named(self, api, kind, name):
        query = "" if kind == "flavors" else f"?name={name}"
        return next(e["id"] for e in self.call(api, "GET", f"/{kind}{query}")[kind] if e["name"] == name)

    def reach(self, api, kind, object_id, status):
        """`None` is the status of what is gone."""
        while True:
            found = self.call(api, "GET", f"/{kind}s/{object_id}")
            actual = found and found[kind]["status"]
            assert str(actual).lower() != "error", found
            if actual == status:
                return
            time.sleep(_POLL)

    def make_volume(self, **fields):
        return self.call("block-storage", "POST", "/volumes", {"volume": {"size": 1, **fields}})["volume"][
            "id"
        ]

    def available(self, volume):
        self.reach("block-storage", "volume", volume, "available")
        return volume

    def remove_volume(self, volume):
        self.call("block-storage", "DELETE", f"/volumes/{volume}")
        self.reach("block-storage", "volume", volume, None)

    def boot(self, port, **fields):
        flavor = self.named("compute", "flavors", "m1.tiny")
        body = {"name": "script", "flavorRef": flavor, "networks": [{"port": port}], **fields}
        server = self.call("compute", "POST", "/servers", {"server": body})["server"]["id"]
        self.reach("compute", "server", server, "ACTIVE")
        return server

    def remove_server(self, server):
        self.call("compute", "DELETE", f"/servers/{server}")
        self.reach("compute", "server", server, None)


def each(work, items):
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(work, items))


def at_once(*works):
    return each(lambda work: work(), works)


def chain(api):
    networks = [api.make("network", name=f"link-{index}") for index in range(10)]
    yield
    for network in reversed(networks):
        api.remove("network", network)


def nested(api):
    network = api.make("network", name="nested")
    subnet = api.make("subnet", network_id=network, cidr="10.2.0.0/24", ip_version=4)
    port = api.make("port", network_id=network, fixed_ips=[{"subnet_id": subnet}])
    yield
    api.remove("port", port)
    api.remove("subnet", subnet)
    api.remove("network", network)


def boot_from_volume(api):
    volume, port = at_once(
        lambda: api.available(api.make_volume(imageRef=api.named("image", "images", "cirros"))),
        lambda: api.make("port", network_id=api.named("network", "networks", "private")),
    )
    disk = {"uuid": volume, "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    server = api.boot(port, block_device_mapping_v2=[disk])
    yield
    api.remove_server(server)
    at_once(lambda: api.remove_volume(api.available(volume)), lambda: api.remove("port", port))


def full_stack(api):
    def inside():
        network = api.make("network", name="full")
        return network, api.make("subnet", network_id=network, cidr="10.1.0.0/24", ip_version=4)

    def outside():
        public = api.named("network", "networks", "public")
        return public, api.make("router", external_gateway_info={"network_id": public})

    def interface(verb):
        api.call("network", "PUT", f"/routers/{router}/{verb}_router_interface", {"subnet_id": subnet})

    def expose():
        interface("add")
        return api.make("floatingip", floating_network_id=public, port_id=port)

    def attach(server, volume):
        path = f"/servers/{server}/os-volume_attachments"
        api.call("compute", "POST", path, {"volumeAttachment": {"volumeId": api.available(volume)}})
        api.reach("block-storage", "volume", volume, "in-use")

    def serve():
        server = api.boot(port, imageRef=api.named("image", "images", "cirros"))
        each(lambda volume: attach(server, volume), volumes)
        return server

    def detach(volume):
        api.call("compute", "DELETE", f"/servers/{server}/os-volume_attachments/{volume}")
        api.available(volume)

    def stop_serving():
        each(detach, volumes)
        at_once(lambda: api.remove_server(server), lambda: each(api.remove_volume, volumes))

    def hide():
        api.remove("floatingip", floating_ip)
        interface("remove")
        api.remove("router", router)

    (network, subnet), (public, router), *volumes = at_once(inside, outside, api.make_volume, api.make_volume)
    port = api.make("port", network_id=network, fixed_ips=[{"subnet_id": subnet}])
    floating_ip, server = at_once(expose, serve)
    yield
    at_once(hide, stop_serving)
    api.remove("port", port)
    api.remove("subnet", subnet)
    api.remove("network", network)


def volumes(api):
    def statuses():
        time.sleep(_POLL)
        return [found["status"] for found in api.call("block-storage", "GET", "/volumes/detail")["volumes"]]

    made = each(lambda _: api.make_volume(), range(20))
    while set(statuses()) != {"available"}:
        pass
    yield
    each(lambda volume: api.call("block-storage", "DELETE", f"/volumes/{volume}"), made)
    while statuses():
        pass


def networks(api):
    made = each(lambda index: api.make("network", name=f"network-{index}"), range(50))
    yield
    each(lambda network: api.remove("network", network), made)


SCRIPTS = {
    "chain-10": chain,
    "nested-3": nested,
    "boot-from-volume": boot_from_volume,
    "full-stack": full_stack,
    "volumes-20": volumes,
    "networks-50": networks,
}
