"""The services that run only once a test, or `up`, asks for them."""

import fcntl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from . import catalog
from .api import Client, answers
from .catalog import Entry
from .layout import BIN, DATA, DATABASE, ETC, HOST, PLUGINS, PORTS, PROFILE, RUN, SECOND_REGION, url
from .process import Service, run, start, wait_for
from .seed import migrate, once, public_network
from .services import RABBITMQ, api, logged, worker


@dataclass(frozen=True)
class Addon:
    """Its settings are in the folder of its name."""

    name: str
    entries: Sequence[Entry]
    tiers: Sequence[Sequence[Service]]
    schema: Callable[[], None] = lambda: None
    seed: Callable[[], None] = lambda: None
    """It runs after each start, and returns once the add-on is usable."""

    @property
    def services(self) -> list[Service]:
        return [service for tier in self.tiers for service in tier]

    @property
    def is_running(self) -> bool:
        return any(service.pid() for service in self.services)

    def bring_up(self, is_fine: Callable[[Service], object]) -> None:
        """Start it unless all its services are fine. Of several callers one does so, and the others wait."""
        usable = RUN / f"{self.name}.usable"
        with (RUN / f"{self.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if usable.exists() and all(map(is_fine, self.services)):
                return
            usable.unlink(missing_ok=True)
            migrate(self.name, self.schema)
            for tier in self.tiers:
                start(tier)
            once(f"{self.name}-catalog", partial(catalog.register, self.name, self.entries))
            self.seed()
            usable.touch()


def _mariadb(program: str, *arguments: str) -> None:
    run("mariadb-client", program, "--no-defaults", f"--socket={DATA / 'mariadb.sock'}", *arguments)


def _create_database(name: str) -> None:
    _mariadb("mariadb", f"--execute=CREATE DATABASE IF NOT EXISTS {name}")


def _manage(program: str, config: str, *arguments: str) -> None:
    run(program, BIN / program, f"--config-file={ETC / config}", *arguments)


def _schema(program: str, config: str, *arguments: str) -> None:
    _create_database(program.partition("-")[0])
    _manage(program, config, *arguments)


_DESIGNATE, _BARBICAN, _MANILA = (f"{name}/{name}.conf" for name in ("designate", "barbican", "manila"))
_AODH, _GNOCCHI = "aodh/aodh.conf", "aodh/gnocchi.conf"


def _pool() -> None:
    _manage("designate-manage", _DESIGNATE, "pool", "update", f"--file={ETC / 'designate/pools.yaml'}")


def _alarm_schemas() -> None:
    _schema("gnocchi-upgrade", _GNOCCHI, "--sacks-number=1")
    _schema("aodh-dbsync", _AODH)


def _metric_kinds() -> None:
    """What Ceilometer would set up: the resource type `instance`, and a policy for every new metric."""
    call = partial(Client("admin").call, "POST", "gnocchi")
    text = {"type": "string", "required": False, "max_length": 255}
    attributes = dict.fromkeys(("server_group", "display_name", "flavor_id", "image_ref", "host"), text)
    call("/resource_type", {"name": "instance", "attributes": attributes})
    steps = [{"granularity": seconds, "points": 600} for seconds in (1, 60, 300, 600)]
    methods = ["mean", "min", "max", "sum", "count", "last", "rate:mean"]
    call(
        "/archive_policy",
        {"name": "lab", "definition": steps, "aggregation_methods": methods, "back_window": 1},
    )
    # Of the rules that match, Gnocchi takes the one whose pattern sorts last.
    call("/archive_policy_rule", {"name": "lab", "metric_pattern": "?*", "archive_policy_name": "lab"})


def _share_types() -> None:
    admin = Client("admin")
    existing = {each["name"] for each in admin.items("manila", "/types", "share_types")}
    for name in {"default", "networked"} - existing:
        specs = {"driver_handles_share_servers": name == "networked", "snapshot_support": True}
        admin.call("POST", "manila", "/types", {"share_type": {"name": name, "extra_specs": specs}})
    for backend in ("plain", "networked"):
        wait_for(backend, logged("manila-share", f"initialization of driver: 'DummyDriver@lab@{backend}'"))


def _second_stores() -> None:
    """Queues and tables of its own. Copying the tables is much faster than the migrations."""
    for arguments in (("add_vhost", "two"), ("set_permissions", "--vhost=two", "lab", ".*", ".*", ".*")):
        run("rabbitmqctl", "/usr/lib/rabbitmq/bin/rabbitmqctl", *arguments, env=RABBITMQ)
    for name in ("neutron", "heat"):
        tables = DATA / f"{name}.sql"
        _mariadb("mariadb-dump", "--no-data", "--skip-lock-tables", f"--result-file={tables}", name)
        _create_database(f"{name}_two")
        _mariadb("mariadb", f"--execute=source {tables}", f"{name}_two")


_NAMESERVER = Service(
    "nameserver",
    [BIN / "python", "-m", "lab_nameserver", f"{DATABASE}/designate", HOST, str(PORTS["nameserver"])],
    logged("nameserver", "Starting the name server"),
    reads=[PLUGINS / "lab_nameserver.py"],
)
_SWIFT = Service(
    "swift",
    [BIN / "python", "-m", "lab_swift", ETC / "swift/proxy.conf", DATA / "swift", HOST, str(PORTS["swift"])],
    lambda: answers(f"{url('swift')}/info"),
    reads=[PLUGINS / "lab_swift.py", ETC / "swift/proxy.conf"],
)
_ALL = (
    Addon(
        "designate",
        [Entry("designate", "dns")],
        [
            [
                _NAMESERVER,
                api("designate-api", "designate", "designate.wsgi.api", config=_DESIGNATE),
                *(
                    worker(f"designate-{part}", f"Starting {part} service", config=_DESIGNATE)
                    for part in ("central", "worker", "producer")
                ),
            ]
        ],
        partial(_schema, "designate-manage", _DESIGNATE, "database", "sync"),
        partial(once, "designate-pool", _pool),
    ),
    Addon(
        "barbican",
        [Entry("barbican", "key-manager")],
        [[api("barbican-api", "barbican", "lab_barbican", "lab_barbican", config=_BARBICAN)]],
        partial(_schema, "barbican-manage", _BARBICAN, "db", "upgrade", f"--db-url={DATABASE}/barbican"),
    ),
    Addon("swift", [Entry("swift", "object-store", "/v1/AUTH_%(project_id)s")], [[_SWIFT]]),
    Addon(
        "aodh",
        [Entry("aodh", "alarming"), Entry("gnocchi", "metric")],
        [
            [
                api("gnocchi-api", "gnocchi", "gnocchi.rest.wsgi", config=_GNOCCHI),
                worker("gnocchi-metricd", "gnocchi.cli.metricd", config=_GNOCCHI),
                api("aodh-api", "aodh", "aodh.wsgi.api", config=_AODH),
                worker("aodh-evaluator", "initiating evaluation cycle", config=_AODH),
                worker("aodh-notifier", "", config=_AODH),  # what is sent before it listens waits in a queue
            ]
        ],
        _alarm_schemas,
        partial(once, "metric-kinds", _metric_kinds),
    ),
    Addon(
        "manila",
        [Entry("manila", "sharev2", "/v2")],
        [
            [
                api("manila-api", "manila", "manila.wsgi.api", config=_MANILA),
                worker("manila-scheduler", "Starting manila-scheduler node", config=_MANILA),
            ],
            # It tells the scheduler of its pools as it starts, and then only once a minute.
            [worker("manila-share", "Starting manila-share node", config=_MANILA)],
        ],
        partial(_schema, "manila-manage", _MANILA, "db", "sync"),
        _share_types,
    ),
    Addon(
        "region-two",
        [
            catalog.KEYSTONE._replace(region=SECOND_REGION),
            Entry("neutron_two", "network", region=SECOND_REGION),
            catalog.HEAT._replace(endpoint="heat_two", region=SECOND_REGION),
        ],
        [
            [
                api("neutron-api-two", "neutron_two", "neutron.wsgi.api", config="region-two/neutron.conf"),
                api("heat-api-two", "heat_two", "heat.wsgi.api", config="region-two/heat.conf"),
                worker("heat-engine-two", "Starting engine", config="region-two/heat.conf"),
            ]
        ],
        _second_stores,
        partial(public_network, "neutron_two"),
    ),
)
ADDONS = {addon.name: addon for addon in _ALL if PROFILE.has(addon.name)}
