"""The cloud of one history, and a way to call it that no injected fault strikes."""

from hearth.cloud.wire import Api, Request
from hearth.sandbox.openstack import SimulatedCloud, glance
from hearth.sandbox.openstack.core.faults import ServiceDown
from hearth.sandbox.openstack.core.table import Table

# Records of what has been or always is, rather than things that a Stack makes.
_PAST = ("tokens", "deleted_servers", "deleted_images", "messages", "accounts")


def new_cloud(journal):
    """The cloud, and the ids that templates need. One seed gives the same ids each time."""
    cloud = SimulatedCloud(journal.loop.wall_clock, journal.random("cloud"))
    _configure(cloud.faults, journal.random("site"))
    image = {"name": "debian", "disk_format": "raw", "container_format": "bare", "visibility": "public"}
    made = call(cloud, Api.IMAGE, "POST", "/images", image, user="admin")
    flavor = {"name": "m1.wide", "id": "9", "vcpus": 2, "ram": 512, "disk": 1}  # no resize can shrink a disk
    call(cloud, Api.COMPUTE, "POST", "/flavors", {"flavor": flavor}, user="admin")
    call(cloud, Api.NETWORK, "GET", "/security-groups")  # makes the project's default group
    project = cloud.identity().project_id
    with cloud.state() as world:
        glance.activate(world, world.images.rows[made["id"]])
        known = {
            "private": world.networks.first("project_id", project)["id"],
            "public": world.networks.first("name", "public")["id"],
            "cirros": world.images.first("name", "cirros")["id"],
            "other project": world.users["other"].project_id,
            "project": project,
            "other user": world.users["other"].id,
            "zone that falls back": "moon" if cloud.faults.zone_fallback else None,
            "zone for attaching": "nova" if cloud.faults.schedule_zone else None,
        }
    return cloud, known


def _configure(faults, random):
    """The choices of the cloud's admin that show in what a template makes."""
    faults.zones = ["nova", "east"]
    faults.cross_az_attach = random.random() < 0.6
    if faults.cross_az_attach:
        faults.volume_zones = random.choice((None, ["nova"]))
    else:
        faults.schedule_zone = random.choice((None, "east"))
    faults.zone_fallback, faults.converts_images = (random.random() < 0.3 for _ in range(2))


def call(cloud, api, method, path, body=None, *, version=None, user="demo"):
    """The reply's body, or None if the call was refused."""
    try:
        reply = cloud.handle(Request(api, method, path, {}, body, version), user)
    except ServiceDown:
        return None
    return (reply.body or {}) if reply.status < 300 else None


def rows(cloud):
    """Everything that exists, by table and id. The rows are the cloud's own."""
    with cloud.state() as world:
        return {(name, key): row for name, table in tables(world).items() for key, row in table.rows.items()}


def tables(world):
    return {name: each for name, each in vars(world).items() if isinstance(each, Table) and name not in _PAST}
