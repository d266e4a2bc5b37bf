"""The simulated cloud's whole state. Nothing runs by itself: transitions wait in a queue until asked for."""

import heapq
import itertools
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import NamedTuple

from hearth.cloud.wire import Api
from hearth.sandbox.openstack.core.faults import Faults
from hearth.sandbox.openstack.core.table import Table
from hearth.sandbox.openstack.core.versions import OFFERS

REGION = "RegionOne"
PASSWORD = "lab"


@dataclass(slots=True)
class User:
    id: str
    name: str
    project_id: str
    admin: bool = False
    password: str = PASSWORD


class Contents(NamedTuple):
    listed: Sequence[str]
    unlisted: Sequence[str]
    quotas: Sequence[str]
    seed: Callable[["World"], None]


CONTENTS: dict[Api, Contents] = {}
"""Of the services that many clouds lack, which add theirs with `simulate`."""


class World:
    def __init__(self, now: Callable[[], float], random: Random, faults: Faults) -> None:
        self.random = random
        self.faults = faults
        self.time = now()
        self.users: dict[str, User] = {}
        self.project_quotas: dict[tuple[str, str], int] = {}
        self.origins = {api: f"http://{api}.simulated.invalid" for api in Api}
        self._now = now
        self._serials = itertools.count(1)
        self._timers: list[tuple[float, int, Callable[[], None]]] = []

        self.projects = Table()
        self.domains = Table()
        self.made_users = Table()
        self.groups = Table()
        self.memberships = Table()
        self.roles = Table()
        self.assignments = Table()
        self.inferences = Table()
        self.identity_providers = Table()
        self.regions = Table()
        self.services = Table()
        self.endpoints = Table()
        self.tokens = Table()
        self.application_credentials = Table()
        self.trusts = Table()

        self.networks = Table()
        self.subnets = Table()
        self.ports = Table()
        self.routers = Table()
        self.floating_ips = Table()
        self.security_groups = Table()
        self.security_group_rules = Table()
        self.trunks = Table()
        self.rbac_policies = Table()
        self.qos_policies = Table()
        self.bandwidth_rules = Table()  # every kind of QoS rule, under the name that recorded clouds have
        self.subnet_pools = Table()
        self.address_scopes = Table()
        self.segments = Table()
        self.port_forwardings = Table()
        self.metering_labels = Table()
        self.metering_rules = Table()
        self.vpn_services = Table()
        self.vpn_connections = Table()
        self.ike_policies = Table()
        self.ipsec_policies = Table()

        self.servers = Table()
        self.deleted_servers = Table()
        self.block_devices = Table()
        self.keypairs = Table()
        self.server_groups = Table()
        self.flavors = Table()
        self.aggregates = Table()

        self.volumes = Table()
        self.attachments = Table()
        self.snapshots = Table()
        self.backups = Table()
        self.volume_types = Table()
        self.encryptions = Table()
        self.qos_specs = Table()
        self.qos_associations = Table()
        self.messages = Table()

        self.images = Table()
        self.deleted_images = Table()

        self.load_balancers = Table()
        self.listeners = Table()
        self.pools = Table()
        self.members = Table()
        self.monitors = Table()
        self.l7_policies = Table()
        self.l7_rules = Table()
        self.balancer_flavors = Table()
        self.flavor_profiles = Table()
        self.balancer_zones = Table()
        self.zone_profiles = Table()

        for contents in CONTENTS.values():
            vars(self).update({name: Table() for name in (*contents.listed, *contents.unlisted)})
            contents.seed(self)

    def after(self, seconds: float, transition: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self.time + seconds, self.serial(), transition))

    def catch_up(self) -> None:
        """Apply the transitions that are due, each at its own time, so that polling changes nothing."""
        now = max(self._now(), self.time)
        while self.faults.postponed and not self.faults.provider_stopped:
            self.faults.postponed.pop(0)()
        while self._timers and self._timers[0][0] <= now:
            self.time, _, transition = heapq.heappop(self._timers)
            transition()
        self.time = now

    def serial(self) -> int:
        return next(self._serials)

    def hex_id(self) -> str:
        return f"{self.random.getrandbits(128):032x}"

    def new_id(self) -> str:
        digits = self.hex_id()
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    def stamp(self, suffix: str = "Z", *, ahead: float = 0) -> str:
        return _stamp(int(self.time + ahead)) + suffix

    def url(self, api: Api, path: str = "") -> str:
        return f"{self.origins[api]}{OFFERS[api].prefix}{path}"

    def account_url(self, project_id: str) -> str:
        return self.url(Api.OBJECT_STORE, f"/AUTH_{project_id}")

    def quota(self, project_id: str, name: str) -> int:
        """The project's limit, where -1 is none."""
        return self.project_quotas.get((project_id, name), (_QUOTAS | self.faults.quotas).get(name, -1))


_QUOTAS = {"rbac_policy": 10, "router_route": 30}


@lru_cache(maxsize=256)
def _stamp(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds))
