"""One project of a cloud, simulated or real, behind one small blocking API."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial
from pathlib import Path

from tests.lab.openstack.oslab.api import all_pages
from tests.lab.openstack.oslab.inventory import COLLECTIONS, summary
from tests.support.account import Account

APIS = {
    "nova": "compute",
    "neutron": "network",
    "cinder": "block-storage",
    "glance": "image",
    "octavia": "load-balancer",
    "designate": "dns",
    "barbican": "key-manager",
    "swift": "object-store",
    "aodh": "alarming",
    "gnocchi": "metric",
    "manila": "shared-file-system",
}


def clouds_yaml(entry):
    return json.dumps({"clouds": {Cloud.cloud_name: entry}}, indent=2)


class Cloud:
    """`api` is a `wire.Api` or a service type. Paths start below the version, as in `wire.Request`.

    The project has a network `private`, and sees the network `public`, the image `cirros` and the flavors
    `m1.tiny`, `m1.small` and `m1.medium`.
    """

    cloud_name = "demo"
    is_real = False

    def __init__(self, account: Account, admin: Account):
        self.account = account
        self.admin = admin
        self.project_id = account.project_id
        self.user_id = account.user_id
        self.clouds_yaml = clouds_yaml(account.entry)
        self.admin_clouds_yaml = clouds_yaml(admin.entry)
        self.cacert = Path(account.cacert).read_bytes() if account.cacert else None
        self._transports = []

    @property
    def secret(self):
        """The texts of a credentials Secret."""
        return {"clouds.yaml": self.clouds_yaml} | ({"cacert": self.cacert.decode()} if self.cacert else {})

    def call(self, api, method, path, body=None, query=None, microversion=None, admin=False, headers=None):
        """The `Reply`, whatever its status. A body of bytes is sent as it is."""
        account = self.admin if admin else self.account
        return account.call(api, method, path, body, query, microversion, headers)

    def expect(self, api, method, path, body=None, **options):
        """The body of a reply that must be a success."""
        reply = self.call(api, method, path, body, **options)
        assert reply.status < 300, f"{method} {api} {path} gave {reply.status}: {reply.body}"
        return reply.body

    def get(self, api, path, query=None, **options):
        return self.expect(api, "GET", path, query=query, **options)

    def post(self, api, path, body=None, **options):
        return self.expect(api, "POST", path, body, **options)

    def put(self, api, path, body=None, **options):
        return self.expect(api, "PUT", path, body, **options)

    def patch(self, api, path, body=None, **options):
        return self.expect(api, "PATCH", path, body, **options)

    def delete(self, api, path, **options):
        return self.expect(api, "DELETE", path, **options)

    def listed(self, api, path, key, query=None, **options):
        """A collection, through all its pages."""
        return all_pages(lambda following: self.get(api, path, (query or {}) | following, **options), key)

    @cached_property
    def _extensions(self):
        return {each["alias"] for each in self.get("network", "/extensions")["extensions"]}

    def owned(self, kind, **options):
        """The project's objects of one kind of the inventory, in full. None if the cloud lacks that kind."""
        each = COLLECTIONS[kind]
        api = APIS[each.service]
        if api not in self.account.endpoints or (each.extension and each.extension not in self._extensions):
            return []
        return each.tidy(self.listed(api, each.path, each.key, each.query(self.project_id), **options))

    def inventory(self):
        """What the project owns, by kind, in a stable order: compare before and after."""
        return {kind: summary(self.owned(kind)) for kind in COLLECTIONS}

    def transport(self, clouds_yaml=None, **options):
        """Hearth's own transport into the project. It is closed after the test."""
        from hearth.cloud.http import HttpTransport
        from hearth.cloud.login.credentials import Credentials
        from hearth.cloud.login.elsewhere import credentials_for
        from hearth.cloud.login.guard import Guard

        def opened(credentials):
            self._transports.append(HttpTransport(credentials, Guard(), **options))
            return self._transports[-1]

        text = (clouds_yaml or self.clouds_yaml).encode()
        parse = partial(Credentials.parse, text, self.cloud_name, self.cacert)
        made = opened(parse())
        made.elsewhere = cache(lambda way, home_region: opened(credentials_for(way, home_region, parse)))
        return made

    def close_transports(self):
        if "other" in vars(self):
            self.other.close_transports()
        while self._transports:
            with ThreadPoolExecutor(1) as thread:  # the caller's thread may be running a loop
                thread.submit(asyncio.run, self._transports.pop().close()).result()
