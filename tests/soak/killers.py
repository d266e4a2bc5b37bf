"""Kills the cloud's services, the API server and the operator, and brings each back."""

import time
from contextlib import contextmanager
from itertools import chain
from subprocess import TimeoutExpired

from hearth.sandbox.openstack import Mishap

_APIS = ("keystone", "nova-api", "neutron-api", "cinder-api", "glance-api", "octavia-api")
_LAB_BACK_ENDS = ("placement", "nova-conductor", "nova-scheduler", "cinder-scheduler")
# The simulator has no such processes, so it is made to fail as they do.
_MISHAPS = {"nova-compute": Mishap.SERVER_BUILD_ERROR, "cinder-volume": Mishap.VOLUME_ERROR_DELETING}
_FULL_PACE_FROM = 600


class Killer:
    """A short run has shorter pauses, so that it still meets every victim."""

    def __init__(self, journal, random, stop, seconds):
        self._journal, self._random, self._stop = journal, random, stop
        self._scale = min(1, seconds / _FULL_PACE_FROM)
        self._half_time = time.monotonic() + seconds / 2

    def kill_services(self, cloud):
        """Only one thread may do this, since it takes the lab's lock."""
        services = [*_APIS, *_MISHAPS, "octavia-provider", *(_LAB_BACK_ENDS if cloud.is_real else ())]
        for service in self._in_turn(services):
            if self._pause(10, 40):
                return
            self._journal.note("cloud kills", service)
            with _outage(cloud, service):
                self._pause(2, 25)
            self._journal.note("back", service)

    def kill_api_server_and_operator(self, cluster, operator):
        """One at a time, as an operator cannot become ready without the API server.

        The operator is spared in the second half, so that one process lives long enough to show a leak.
        """
        victims = ["operator SIGKILL", "operator SIGTERM", "API server"]
        # In this order at first, or a short run could be half over before the operator's turn.
        for victim in chain(victims, self._in_turn(victims)):
            if self._pause(20, 60):
                return
            if victim == "API server":
                self._journal.note("other kills", victim)
                cluster.stop_api_server()
                self._pause(2, 25)
                cluster.start_api_server()
            elif time.monotonic() < self._half_time:
                self._journal.note("other kills", victim)
                self._restart(operator, gently=victim.endswith("SIGTERM"))
            else:
                continue
            self._journal.note("back", victim)

    def _restart(self, operator, *, gently):
        if not operator.running:
            self._journal.problem(f"The operator exited by itself, with {operator.process.returncode}.")
        elif gently:
            try:
                if code := operator.stop():
                    self._journal.problem(f"The operator exited with {code} on SIGTERM.")
            except TimeoutExpired as late:
                self._journal.problem(f"The operator still ran {late.timeout:.0f} s after SIGTERM.")
        operator.kill()
        self._pause(0, 10)
        operator.start(*operator.flags[0])

    def _in_turn(self, victims):
        """In random order, but nobody a second time before everybody has had a turn."""
        while True:
            yield from self._random.sample(victims, len(victims))

    def _pause(self, shortest, longest):
        """True if the run is over."""
        return self._stop.wait(self._random.uniform(shortest, longest) * self._scale)


@contextmanager
def _outage(cloud, service):
    if cloud.is_real or service not in _MISHAPS:
        with cloud.outage(service):
            yield
        return
    cloud.faults.expect(_MISHAPS[service], None)
    try:
        yield
    finally:
        cloud.faults.expect(_MISHAPS[service], 0)
