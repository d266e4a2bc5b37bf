"""A project of its own in the real OpenStack of tests/lab, so that several test runs can share the lab."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from functools import cached_property

import pytest

from tests.lab.openstack.oslab.layout import DEFAULT, PROFILES, SOURCE, STRICT
from tests.lab.openstack.oslab.lock import LabLock
from tests.support.account import Account
from tests.support.cloud import Cloud
from tests.support.heat import Heat
from tests.support.purge import purge

_LOCKS = {profile: LabLock(profile.run) for profile in PROFILES.values()}


def _control(profile, *arguments):
    command = [sys.executable, SOURCE.parent / "openstack-lab", *arguments]
    env = os.environ | {"LAB_PROFILE": profile.name}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def _outages(profile):
    """It has a file for each service that a test has taken down, in case that test is killed meanwhile."""
    return profile.run / "outages"


def _restore(profile, service):
    _control(profile, "start", service)
    (_outages(profile) / service).unlink(missing_ok=True)


@contextmanager
def undisturbed(profile=DEFAULT):
    """No other test run takes a service down meanwhile. Every test marked `lab` runs inside this."""
    if not profile.clouds.exists():
        _absent(profile, f"there is no {profile.clouds}")
    lock = _LOCKS[profile]
    outermost = not lock.held
    with lock.shared():
        if outermost and any(_outages(profile).glob("*")):
            with lock.exclusive():
                for left_down in _outages(profile).glob("*"):
                    _restore(profile, left_down.name)
        yield


def _absent(profile, sign):
    pytest.fail(f"The {profile.name} OpenStack lab is not up ({sign}). Run `make lab-up`.", pytrace=False)


class Lab(Cloud):
    is_real = True
    profile = DEFAULT

    @classmethod
    def new_project(cls):
        """A new project with a plain member and a network `private`. `remove` it."""
        entry = json.loads(cls.profile.clouds.read_text())["clouds"]["admin"]
        try:
            admin = Account(entry)
        except ConnectionError:
            admin = None
        if admin is None:
            _absent(cls.profile, f"nothing answers at {entry['auth']['auth_url']}")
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
        return self.new_project()

    @cached_property
    def heat(self):
        return Heat(self)

    def exclusive(self):
        """Have the lab alone, for a test whose steps before an outage must not meet another run's outage."""
        return _LOCKS[self.profile].exclusive()

    @contextmanager
    def outage(self, service, how="kill"):
        """Take a service down, by `kill` or `stop`; then start it again and wait until it answers."""
        with self.exclusive():
            _outages(self.profile).mkdir(exist_ok=True)
            (_outages(self.profile) / service).touch()
            try:
                _control(self.profile, how, service)
                yield
            finally:
                _restore(self.profile, service)

    def remove(self):
        """Delete everything in the project, then the project and its user."""
        self.close_transports()
        try:
            purge([self, self.other] if "other" in vars(self) else [self])
        finally:
            for lab in filter(None, (self, vars(self).get("other"))):
                lab._remove_account()

    def _remove_account(self):
        ours = {"project_id": self.project_id}
        for group in self.listed("network", "/security-groups", "security_groups", ours, admin=True):
            self.call("network", "DELETE", f"/security-groups/{group['id']}", admin=True)
        self.delete("identity", f"/users/{self.user_id}", admin=True)
        self.delete("identity", f"/projects/{self.project_id}", admin=True)


class StrictLab(Lab):
    profile = STRICT

    def owned(self, kind, **options):
        if not self.profile.has(kind):
            return []
        found = super().owned(kind, **options)
        if kind == "servers":  # a soft-deleted one still holds its ports, and only an admin can list it
            query = {
                "all_tenants": 1,
                "project_id": self.project_id,
                "status": "SOFT_DELETED",
                "deleted": True,
            }
            found += self.listed("compute", "/servers/detail", "servers", query, admin=True)
        return found
