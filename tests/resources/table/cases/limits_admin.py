from contextlib import contextmanager

from hearth.sandbox.openstack.nova.aggregates import HOSTS


@contextmanager
def values(cloud):
    if not cloud.is_real:
        yield {"host": HOSTS[0]}
        return
    services = cloud.get("compute", "/os-services", {"binary": "nova-compute"}, admin=True)["services"]
    yield {"host": min(each["host"] for each in services)}
