"""A project of its own in the real OpenStack of tests/lab, so that several test runs can share the lab."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from functools import cached_property

import pytest

from tests.lab.openstack.oslab.layout import CLOUDS, RUN, SOURCE, url
from tests.lab.openstack.oslab.lock import LabLock
from tests.support.account import Account
from tests.support.cloud import Cloud
from tests.support.heat import Heat
from tests.support.purge import purge

_LOCK = LabLock()
# One file for each service that a test has taken down, in case that test is killed before it can restart it.
_OUTAGES = RUN / "outages"


def _control(*arguments):
    command = [sys.executable, SOURCE.parent / "openstack-lab", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def _restore(service):
    _control("start", service)
    (_OUTAGES / service).unlink(missing_ok=True)


@contextmanager
def undisturbed():
    """No other test run takes a service down meanwhile. Every test marked `lab` runs inside this."""
    if not CLOUDS.exists():
        _absent(f"there is no {CLOUDS}")
    outermost = not _LOCK.held
    with _LOCK.shared():
        if outermost and any(_OUTAGES.glob("*")):
            with _LOCK.exclusive():
                for left_down in _OUTAGES.glob("*"):
                    _restore(left_down.name)
        yield


def _absent(sign):
    pytest.fail(f"The OpenStack lab is not up ({sign}). Run `make lab-up`.", pytrace=False)


class Lab(Cloud):
    is_real = True

    @classmethod
    def new_project(cls):
        """A new project with a plain member, unlimited quotas and a network `private`. `remove` it."""
        try:
            admin = Account(json.loads(CLOUDS.read_text())["clouds"]["admin"])
        except ConnectionError:
            admin = None
        if admin is None:
            _absent(f"nothing answers at {url('keystone')}")
        keystone = Cloud(admin, admin)
        name, password = f"test-{os.getpid()}-{secrets.token_hex(3)}", secrets.token_hex(12)
        named = {"name": name, "domain_id": "default"}
        project = keystone.post("identity", "/projects", {"project": named})["project"]["id"]
        user = keystone.post("identity", "/users", {"user": named | {"password": password}})["user"]["id"]
        role = keystone.get("identity", "/roles", {"name": "member"})["roles"][0]["id"]
        keystone.put("identity", f"/projects/{project}/users/{user}/roles/{role}")
        auth = admin.entry["auth"] | {"username": name, "project_name": name, "password": password}
        lab = cls(Account(admin.entry | {"auth": auth}), admin)
        network = lab.post("network", "/networks", {"network": {"name": "private"}})["network"]["id"]
        subnet = {"name": "private-subnet", "network_id": network, "cidr": "10.0.0.0/20", "ip_version": 4}
        lab.post("network", "/subnets", {"subnet": subnet})
        return lab

    @cached_property
    def other(self):
        """A second project, with another user."""
        return Lab.new_project()

    @cached_property
    def heat(self):
        return Heat(self)

    def exclusive(self):
        """Have the lab alone, for a test whose steps before an outage must not meet another run's outage."""
        return _LOCK.exclusive()

    @contextmanager
    def outage(self, service, how="kill"):
        """Take a service down, by `kill` or `stop`; then start it again and wait until it answers."""
        with _LOCK.exclusive():
            _OUTAGES.mkdir(exist_ok=True)
            (_OUTAGES / service).touch()
            try:
                _control(how, service)
                yield
            finally:
                _restore(service)

    def remove(self):
        """Delete everything in the project, then the project and its user."""
        self.close_transports()
        try:
            purge([self, self.other] if "other" in vars(self) else [self])
        finally:
            for lab in filter(None, (self, vars(self).get("other"))):
                lab._remove_account()

    def _remove_account(self):
        groups = self.get("network", "/security-groups", {"project_id": self.project_id}, admin=True)
        for group in groups["security_groups"]:
            self.call("network", "DELETE", f"/security-groups/{group['id']}", admin=True)
        self.delete("identity", f"/users/{self.user_id}", admin=True)
        self.delete("identity", f"/projects/{self.project_id}", admin=True)
