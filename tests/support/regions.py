"""Simulated clouds that stand for a second region and for another cloud, and the ways between them."""

import json
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.wire import Api, Identity, Request
from hearth.sandbox.openstack import SimulatedCloud, SimulatedTransport
from tests.simulation.site import rows
from tests.support.stacks import Stack, hot, resource

HOME, TWO, ABROAD = "RegionOne", "RegionTwo", "Abroad"
LOOKALIKE = "provider"
"""Each site has a network of this name, with an id of its own."""
NET = {"net": resource("OS::Neutron::Net", {"name": "mine"})}
PORT = {"port": resource("OS::Neutron::Port", {"network": LOOKALIKE})}
KEY = {
    "key": resource(
        "OS::Nova::KeyPair",
        {
            "name": "shared",
            "public_key": "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl",
        },
    )
}


def nested(resources, outputs=None, **context):
    return resource("OS::Heat::Stack", {"template": hot(resources, outputs), "context": context})


def login(password):
    return json.dumps({"auth_type": "v3password", "auth": {"password": password}})


@dataclass
class Site:
    cloud: SimulatedCloud
    identity: Identity

    def call(self, api, method, path, body=None):
        reply = self.cloud.handle(Request(api, method, path, body=body))
        assert reply.status < 300, reply
        return reply.body

    def rows(self, table):
        with self.cloud.state() as world:
            return list(getattr(world, table).rows.values())

    def named(self, table, name):
        return [row for row in self.rows(table) if row.get("name") == name]


class SiteTransport(SimulatedTransport):
    def __init__(self, site):
        super().__init__(site.cloud)
        self.site = site

    async def identify(self):
        await super().identify()
        return self.site.identity


class Sites(dict):
    """By region. The other cloud accepts `passwords`. `users` tells those that are another user's."""

    def __init__(self, now, seed=0):
        self.passwords, self.users = {"first", "second"}, {}
        for region in (HOME, TWO, ABROAD):
            # The regions of one cloud share their projects and users.
            cloud = SimulatedCloud(now, Random(f"{seed}/{region == ABROAD}"))
            with cloud.state() as world:
                world.random = Random(f"{seed}/{region}")
            url = "http://abroad.simulated.invalid" if region == ABROAD else cloud.identity().cloud
            self[region] = site = Site(cloud, replace(cloud.identity(), region=region, cloud=url))
            site.call(Api.NETWORK, "GET", "/security-groups")  # makes the project's default group
            made = site.call(Api.NETWORK, "POST", "/networks", {"network": {"name": LOOKALIKE}})["network"]
            subnet = {"network_id": made["id"], "cidr": "10.9.0.0/24", "ip_version": 4}
            site.call(Api.NETWORK, "POST", "/subnets", {"subnet": subnet})

    def secret(self, password):
        """The id of a new secret at home that holds this login."""
        body = {"payload": login(password), "payload_content_type": "text/plain"}
        return self[HOME].call(Api.KEY_MANAGER, "POST", "/secrets", body)["secret_ref"].rpartition("/")[2]

    def everything(self):
        """Apart from secrets."""
        found = {(region, *key) for region, site in self.items() for key in rows(site.cloud)}
        return {each for each in found if "secret" not in each[1]}

    async def connect(self, links, transport=SiteTransport):
        return replace(await links.open(transport(self[HOME])), reach=partial(self._reach, links, transport))

    async def _reach(self, links, transport, way):
        password = way.secret and json.loads(way.login)["auth"]["password"]
        if password and password not in self.passwords:
            raise invalid("The login was refused.")
        region = way.region if way.is_named else ABROAD
        if region not in ([ABROAD] if way.secret else [HOME, TWO]):
            raise invalid(f"The cloud has no region {region}.")
        site = self[region]
        if user := self.users.get(password):
            site = replace(site, identity=replace(site.identity, user_id=user))
        return await links.open(transport(site))


class Travelling(Stack):
    """Its credentials are for the first site, and lead to the others."""

    def __init__(self, sites, name="test", **host):
        self.sites = sites
        super().__init__(SiteTransport(sites[HOME]), name, **{"timeout": 20, "settle_time": 0.1} | host)

    def _start(self, ledger):
        self.host = replace(self.host, connect=lambda: self.sites.connect(self._links))
        super()._start(ledger)
