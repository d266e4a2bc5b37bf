"""A project of its own in the real OpenStack of tests/lab, so that several test runs can share the lab."""

import json
import os
import secrets
import subprocess
import sys
from contextlib import contextmanager
from functools import cached_property

import pytest

from tests.lab.openstack.oslab.catalog import CORE, GROUPS
from tests.lab.openstack.oslab.layout import DEFAULT, PROFILES, SECOND_REGION, SOURCE, STRICT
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


def add_to_catalog(cloud, project, names):
    for group in cloud.get("identity", GROUPS, admin=True)["endpoint_groups"]:
        if group["name"] in names:
            reply = cloud.call("identity", "PUT", f"{GROUPS}/{group['id']}/projects/{project}", admin=True)
            assert reply.status in (204, 409), reply  # it may have the group already


def _absent(profile, sign):
    pytest.fail(f"The {profile.name} OpenStack lab is not up ({sign}). Run `make lab-up`.", pytrace=False)


class Lab(Cloud):
    is_real = True
    profile = DEFAULT
    addons = frozenset()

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
        add_to_catalog(keystone, project, {CORE})
        auth = admin.entry["auth"] | {"username": name, "project_name": name, "password": password}
        lab = cls(Account(admin.entry | {"auth": auth}), admin)
        network = lab.post("network", "/networks", {"network": {"name": "private"}})["network"]["id"]
        subnet = {"name": "private-subnet", "network_id": network, "cidr": "10.0.0.0/20", "ip_version": 4}
        lab.post("network", "/subnets", {"subnet": subnet})
        return lab

    def use(self, *addons):
        """Start add-ons unless they run, and put them in the catalog of this project and of `other`."""
        if new := set(addons) - self.addons:
            _control(self.profile, "use", *new)
            add_to_catalog(self, self.project_id, new)
            self.addons |= new
            self.account.log_in()
            self.admin.log_in()
        if "other" in vars(self):
            self.other.use(*addons)

    @cached_property
    def other(self):
        """A second project, with another user."""
        other = self.new_project()
        other.use(*self.addons)
        return other

    @cached_property
    def region_two(self):
        """The same project in the second region, which has Neutron and Heat."""
        assert "region-two" in self.addons, 'mark the test with uses("region-two")'
        there = {"region_name": SECOND_REGION}
        return Lab(Account(self.account.entry | there), Account(self.admin.entry | there))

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
        projects = [self, self.other] if "other" in vars(self) else [self]
        places = projects + [lab.region_two for lab in projects if "region-two" in lab.addons]
        try:
            purge(places)
        finally:
            for lab in places:
                lab._remove_default_security_group()
            for lab in projects:
                lab.delete("identity", f"/users/{lab.user_id}", admin=True)
                lab.delete("identity", f"/projects/{lab.project_id}", admin=True)

    def close_transports(self):
        if "region_two" in vars(self):
            self.region_two.close_transports()
        super().close_transports()

    def _remove_default_security_group(self):
        ours = {"project_id": self.project_id}
        for group in self.listed("network", "/security-groups", "security_groups", ours, admin=True):
            self.call("network", "DELETE", f"/security-groups/{group['id']}", admin=True)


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
