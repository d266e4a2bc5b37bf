"""Keystone's catalog.

Each entry is also an endpoint group, named `core` or after its add-on. A project that is given groups sees
only those, so a test's catalog does not depend on what other tests have started.
"""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from .api import Client
from .layout import PROFILE, REGION, public_url, url

CORE = "core"
GROUPS = "/OS-EP-FILTER/endpoint_groups"


class Entry(NamedTuple):
    endpoint: str
    """Its name in PORTS."""
    type: str
    path: str = ""
    region: str = REGION


HEAT = Entry("heat", "orchestration", "/v1/%(project_id)s")
KEYSTONE = Entry("keystone", "identity", "/v3")
CORE_ENTRIES = (
    KEYSTONE,
    Entry("glance", "image"),
    Entry("placement", "placement"),
    Entry("nova", "compute", "/v2.1"),
    Entry("neutron", "network"),
    Entry("cinder", "block-storage", "/v3"),
    Entry("octavia", "load-balancer"),
    HEAT,
    Entry("heat_cfn", "cloudformation", "/v1"),
)


def register(group: str, entries: Iterable[Entry]) -> None:
    """Put APIs in the catalog, and in the named group."""
    admin = Client("admin")
    ensure = partial(admin.ensure, "keystone")
    for name, kind, path, region in entries:
        if not PROFILE.has(name):
            continue
        ensure("region", {"id": region})
        place = {"service_id": ensure("service", {"type": kind}, name=name), "region_id": region}
        for interface, root in (("public", public_url(name)), ("internal", url(name))):
            ensure("endpoint", place | {"interface": interface}, url=root + path)
        ensure("endpoint_group", {"name": group, "filters": place}, path=GROUPS)
