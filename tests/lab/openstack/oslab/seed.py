"""Create the schemas, accounts and shared resources. Each step can be repeated."""

import shutil
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from .api import Client
from .install import REQUIREMENTS
from .layout import AUTHORITY, BIN, DATA, ETC, HOST, PASSWORD, PROFILE, REGION, STRICT, public_url, url
from .process import run, wait_for

DATABASES = (
    *("keystone", "glance", "placement", "neutron", "cinder", "octavia", "heat"),
    *("nova", "nova_api", "nova_cell0"),
)
FLAVORS = (("m1.tiny", 1, 512, 1), ("m1.small", 1, 2048, 20), ("m1.medium", 2, 4096, 40))
# Nova refuses a swap or ephemeral disk that is larger than the flavor's.
SCRATCH = {"id": 4, "vcpus": 1, "ram": 512, "disk": 1, "swap": 64, "OS-FLV-EXT-DATA:ephemeral": 2}
# Of each compute host. Nova's own zone has no aggregate.
ZONES = {"lab": "zone-a", "lab-b": "zone-b"} if PROFILE is STRICT else {"lab": "nova"}
PUBLIC = {"visibility": "public"}


def once(name: str, step: Callable[[], None]) -> None:
    """Run a step unless an earlier `up` finished it."""
    marker = DATA / "done" / name
    if not marker.exists():
        step()
        marker.touch()


def migrate(name: str, step: Callable[[], None]) -> None:
    """Run a step that makes a schema, and again whenever the pinned releases change."""
    once(f"{name}-schema-{zlib.crc32(REQUIREMENTS.read_bytes()):08x}", step)


def is_done() -> bool:
    """Tell whether an earlier `up` got through its last one-off step."""
    return (DATA / "done" / "compute-host").exists()


def _manage(project: str, *arguments: str | Path) -> None:
    program = f"{project}-db-manage" if project in ("neutron", "octavia") else f"{project}-manage"
    config = ETC / ("glance-api.conf" if project == "glance" else f"{project}.conf")
    run(f"{project}-manage", BIN / program, "--config-file", config, *arguments)


def certificates() -> None:
    """Make an authority, and have it sign nginx's certificate."""

    def issue(name: str, *options: str | Path) -> None:
        key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc")
        files = ("-keyout", AUTHORITY.with_name(f"{name}.key"), "-out", AUTHORITY.with_name(f"{name}.pem"))
        subject = ("-subj", f"/CN=lab {name}", "-days", "3650")
        run("openssl", "openssl", "req", "-x509", *key, *files, *subject, *options)

    issue("authority", "-addext", "keyUsage=critical,keyCertSign")
    issue(
        "server",
        *("-CA", AUTHORITY, "-CAkey", AUTHORITY.with_suffix(".key")),
        *("-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"),
    )


def database_script() -> None:
    """Write the SQL that MariaDB runs each time it starts."""
    statements = [f"CREATE DATABASE IF NOT EXISTS {name};" for name in DATABASES]
    statements.append(f"GRANT ALL ON *.* TO 'lab'@'{HOST}' IDENTIFIED BY '{PASSWORD}';")
    (DATA / "init.sql").write_text("\n".join(statements) + "\n")


def database_files() -> None:
    """Make MariaDB's data directory."""
    shutil.rmtree(DATA / "mariadb", ignore_errors=True)
    defaults = f"--defaults-file={ETC / 'my.cnf'}"
    bootstrap = ("--skip-test-db", "--skip-name-resolve", "--init-file=/dev/null")
    run("mariadb-install", "mariadb-install-db", defaults, *bootstrap)


def _keystone_schema() -> None:
    owner = DATA.owner(), DATA.group()
    _manage("keystone", "db_sync")
    for keys in ("fernet_setup", "credential_setup"):
        _manage("keystone", keys, "--keystone-user", owner[0], "--keystone-group", owner[1])
    _manage(
        "keystone",
        "bootstrap",
        f"--bootstrap-password={PASSWORD}",
        f"--bootstrap-region-id={REGION}",
        f"--bootstrap-public-url={public_url('keystone')}/v3",
        f"--bootstrap-internal-url={url('keystone')}/v3",
    )


def _nova_schema() -> None:
    _manage("nova", "api_db", "sync")
    once("nova-cell0", partial(_manage, "nova", "cell_v2", "map_cell0"))
    once("nova-cell1", partial(_manage, "nova", "cell_v2", "create_cell", "--name=cell1"))
    _manage("nova", "db", "sync")


def schemas() -> None:
    """Run every project's database migrations."""
    steps: dict[str, Callable[[], None]] = {
        "neutron": partial(_manage, "neutron", "upgrade", "heads"),
        "nova": _nova_schema,
        "keystone": _keystone_schema,
        "cinder": partial(_manage, "cinder", "db", "sync"),
        "glance": partial(_manage, "glance", "db", "sync"),
        "placement": partial(_manage, "placement", "db", "sync"),
        "octavia": partial(_manage, "octavia", "upgrade", "head"),
        "heat": partial(_manage, "heat", "db_sync"),
    }
    with ThreadPoolExecutor(3) as pool:
        for job in [pool.submit(migrate, name, steps[name]) for name in filter(PROFILE.has, steps)]:
            job.result()


def identity() -> None:
    """Create the service, demo and Heat accounts."""
    admin = Client("admin")
    ensure = partial(admin.ensure, "keystone")

    def grant(scope: str, user: str, role_name: str) -> None:
        role = ensure("role", {"name": role_name})
        admin.call("PUT", "keystone", f"/{scope}/users/{user}/roles/{role}")

    for name, roles in (("service", ("admin", "service")), ("demo", ("member",))):
        project = ensure("project", {"name": name, "domain_id": "default"})
        user = ensure("user", {"name": name, "domain_id": "default"}, password=PASSWORD)
        for role_name in roles:
            grant(f"projects/{project}", user, role_name)

    domain = ensure("domain", {"name": "heat"})
    user = ensure("user", {"name": "heat_admin", "domain_id": domain}, password=PASSWORD)
    grant(f"domains/{domain}", user, "admin")
    ensure("role", {"name": "heat_stack_user"})


def _network(client: Client, neutron: str, name: str, cidr: str, **fields: object) -> None:
    network = client.ensure(neutron, "network", {"name": name, **fields})
    client.ensure(
        neutron, "subnet", {"name": f"{name}-subnet", "network_id": network}, cidr=cidr, ip_version=4
    )


def public_network(neutron: str) -> None:
    """Create the external network of the region that has this Neutron."""
    _network(Client("admin"), neutron, "public", "198.18.0.0/20", **{"router:external": True})


def resources() -> None:
    """Create the flavors, the volume type, the image and the two networks."""
    admin, demo = Client("admin"), Client("demo")
    for number, (name, vcpus, ram, disk) in enumerate(FLAVORS, start=1):
        admin.ensure("nova", "flavor", {"name": name}, id=number, vcpus=vcpus, ram=ram, disk=disk)
    admin.ensure("nova", "flavor", {"name": "m1.scratch"}, **SCRATCH)

    if not any(each["name"] == "multiattach" for each in admin.items("cinder", "/types", "volume_types")):
        shared = {"name": "multiattach", "extra_specs": {"multiattach": "<is> True"}}
        admin.call("POST", "cinder", "/types", {"volume_type": shared})

    fields = {"name": "cirros", "disk_format": "raw", "container_format": "bare"}
    images = admin.items("glance", "/images", "images", {"name": "cirros"})
    image = images[0] if images else admin.call("POST", "glance", "/images", fields | PUBLIC)
    if image["status"] == "queued":
        admin.call("PUT", "glance", f"/images/{image['id']}/file", bytes(2**20))

    public_network("neutron")
    _network(demo, "neutron", "private", "10.0.0.0/20")


def compute_host() -> None:
    """Wait for each nova-compute to register, then map it into the cell and its zone."""
    admin = Client("admin")

    def registered() -> bool:
        query = {"resources": "VCPU:1"}
        return len(admin.items("placement", "/resource_providers", "resource_providers", query)) == len(ZONES)

    wait_for("nova-compute to report to Placement", registered)
    _manage("nova", "cell_v2", "discover_hosts")
    aggregates = {each["name"]: each for each in admin.items("nova", "/os-aggregates", "aggregates")}
    for host, zone in ZONES.items():
        if zone == "nova" or aggregates.get(zone, {}).get("hosts"):
            continue
        new = {"aggregate": {"name": zone, "availability_zone": zone}}
        aggregate = aggregates.get(zone) or admin.call("POST", "nova", "/os-aggregates", new)["aggregate"]
        admin.call("POST", "nova", f"/os-aggregates/{aggregate['id']}/action", {"add_host": {"host": host}})


def wait_schedulable() -> None:
    """Block until both schedulers have somewhere to put things in each zone, and Heat's engine replies."""
    admin = Client("admin")

    def has_pool() -> bool:
        return len(admin.items("cinder", "/scheduler-stats/get_pools", "pools")) == len(ZONES)

    def has_host() -> bool:
        services = admin.items("nova", "/os-services", "services", {"binary": "nova-compute"})
        return all(service["state"] == "up" for service in services)

    wait_for("a Cinder pool", has_pool)
    wait_for("nova-compute to be up", has_host)
    if PROFILE.has("heat"):
        admin.call("GET", "heat", "/build_info")
