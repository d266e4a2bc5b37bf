"""The simulated cloud, served over HTTP, behind the same API as the lab."""

import time
from contextlib import contextmanager
from functools import cached_property, partial
from random import Random

import yaml

from hearth.cloud.wire import Api
from hearth.sandbox.openstack import SimulatedCloud, serve_in_thread
from tests.lab.openstack.oslab.inventory import COLLECTIONS
from tests.support.account import Account
from tests.support.cloud import Cloud

_ADDRESSES = set()


class Simulated(Cloud):
    """`simulator` is the `SimulatedCloud` itself, and `faults` its switches."""

    def __init__(self, server, user="demo"):
        def account(name):
            return Account(yaml.safe_load(server.clouds_yaml(name))["clouds"][name])

        super().__init__(account(user), account("admin"))
        self.server = server
        self.simulator = server.cloud
        self.faults = server.cloud.faults
        self._user = user

    @cached_property
    def other(self):
        """A second project, with another user."""
        name = f"beside-{self._user}"
        self.simulator.add_project(name)
        return Simulated(self.server, name)

    @contextmanager
    def outage(self, service, how="kill"):
        """Take down what the lab calls `service`, such as `cinder-api` or `octavia-provider`."""
        if service == "octavia-provider":
            stop, start = self.faults.stop_provider, self.faults.start_provider
        else:
            (api,) = [api for api in Api if api.label.lower().startswith(service.removesuffix("-api"))]
            stop, start = partial(self.faults.stop, api), partial(self.faults.start, api)
        stop()
        try:
            yield
        finally:
            start()

    def inventory(self):
        """Read from the inside, so that it works during a fault and sets none off."""
        return {kind: [] for kind in COLLECTIONS} | self.simulator.inventory(self._user)


@contextmanager
def simulated_cloud():
    """Never at an earlier one's address, where an operator that outlives both would take it for that one."""
    while True:
        with serve_in_thread(SimulatedCloud(time.time, Random(0))) as server:
            if server.auth_url not in _ADDRESSES:
                _ADDRESSES.add(server.auth_url)
                cloud = Simulated(server)
                try:
                    yield cloud
                finally:
                    cloud.close_transports()
                return
