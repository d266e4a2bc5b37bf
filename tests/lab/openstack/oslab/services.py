"""The daemons that make up the lab, and how to tell that each is ready."""

import getpass
import socket
from collections.abc import Callable

from .api import answers
from .layout import BIN, DATA, ETC, HOST, LOG, PLUGINS, PORTS, PROFILE, url
from .process import Service


def _listening(name: str) -> Callable[[], bool]:
    def check() -> bool:
        try:
            socket.create_connection((HOST, PORTS[name]), timeout=1).close()
        except OSError:
            return False
        return True

    return check


def logged(name: str, text: str) -> Callable[[], bool]:
    def check() -> bool:
        with (LOG / f"{name}.log").open(errors="replace") as log:
            return any(text in line for line in log)

    return check


def api(name: str, endpoint: str, module: str, *plugins: str, config: str = "") -> Service:
    """Serve a WSGI module. `config` is its file below ETC, if that is not named after the project."""
    project = name.partition("-")[0]
    file = ETC / (config or f"{project}.conf")
    return Service(
        name,
        [BIN / "python", "-m", "lab_wsgi", module, f"{HOST}:{PORTS[endpoint]}"],
        ready=lambda: answers(url(endpoint)),
        env={
            f"OS_{project.upper()}_CONFIG_DIR": str(file.parent),
            "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
            "OS_NOVA_CONFIG_FILES": "api-paste.ini;nova.conf",
            "LAB_CONFIG_FILE": str(file),
            # These ignore the arguments, and look for their file only here and in /etc.
            **({"HOME": str(file.parent)} if project in ("aodh", "barbican", "gnocchi") else {}),
        },
        reads=[file, *(PLUGINS / f"{plugin}.py" for plugin in ("lab_wsgi", *plugins))],
    )


def worker(name: str, ready_text: str, *plugins: str, config: str = "") -> Service:
    """Run the program of that name. It is ready once it has logged the text."""
    file = ETC / (config or f"{name.partition('-')[0]}.conf")
    reads = [file, *(PLUGINS / f"{plugin}.py" for plugin in plugins)]
    command = [BIN / name.removesuffix("-two"), "--config-file", file]
    return Service(name, command, logged(name, ready_text), reads=reads)


def _plugin_worker(name: str, ready_text: str, plugin: str, *configs: str) -> Service:
    command = [BIN / "python", "-m", plugin, *(f"--config-file={ETC / config}" for config in configs)]
    reads = [PLUGINS / f"{plugin}.py", *(ETC / config for config in configs)]
    return Service(name, command, logged(name, ready_text), reads=reads)


def _tier(*services: Service) -> tuple[Service, ...]:
    return tuple(service for service in services if PROFILE.has(service.name))


_ERLANG = {"ERL_EPMD_ADDRESS": HOST, "ERL_EPMD_PORT": str(PORTS["epmd"])}
RABBITMQ = {
    **_ERLANG,
    # ERL_AFLAGS also reaches the short-lived nodes that RabbitMQ spawns as it boots.
    "ERL_AFLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"
    f" inet_dist_listen_min {PORTS['rabbitmq_dist']}"
    f" inet_dist_listen_max {PORTS['rabbitmq_dist'] + 9}",
    "RABBITMQ_NODENAME": "lab@localhost",
    "RABBITMQ_DIST_PORT": str(PORTS["rabbitmq_dist"]),
    "RABBITMQ_CONF_ENV_FILE": str(ETC / "rabbitmq-env.conf"),
    "RABBITMQ_CONFIG_FILE": str(ETC / "rabbitmq.conf"),
    "RABBITMQ_ADVANCED_CONFIG_FILE": str(ETC / "rabbitmq-advanced.config"),
    "RABBITMQ_ENABLED_PLUGINS_FILE": str(DATA / "rabbitmq" / "enabled_plugins"),
    "RABBITMQ_MNESIA_BASE": str(DATA / "rabbitmq"),
    "RABBITMQ_LOG_BASE": str(LOG),
    "RABBITMQ_LOGS": "-",
    "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
    # Makes the start script exec the broker, so the recorded pid is the broker's.
    "NOTIFY_SOCKET": "",
    "RUNNING_UNDER_SYSTEMD": "true",
}

INFRASTRUCTURE = _tier(
    Service("mariadb", ["mariadbd", f"--defaults-file={ETC / 'my.cnf'}"], _listening("mariadb")),
    Service(
        "memcached",
        ["memcached", f"-l{HOST}", f"-p{PORTS['memcached']}", "-U0", "-u", getpass.getuser()],
        _listening("memcached"),
    ),
    Service("epmd", [BIN / "python", "-m", "lab_epmd"], _listening("epmd"), _ERLANG),
    Service("rabbitmq", ["/usr/lib/rabbitmq/bin/rabbitmq-server"], _listening("rabbitmq"), RABBITMQ),
    Service(
        "nginx",
        ["nginx", "-e", "stderr", "-c", ETC / "nginx.conf"],
        _listening("nginx"),
        reads=[ETC / "nginx.conf"],
    ),
)
KEYSTONE = api("keystone", "keystone", "keystone.wsgi.api")
CONTROL = _tier(
    api("placement", "placement", "placement.wsgi.api"),
    api("glance-api", "glance", "glance.wsgi.api", config="glance-api.conf"),
    api("neutron-api", "neutron", "neutron.wsgi.api", "lab_neutron", "lab_vpn"),
    api("cinder-api", "cinder", "cinder.wsgi.api"),
    api("nova-api", "nova", "nova.wsgi.osapi_compute"),
    api("octavia-api", "octavia", "octavia.wsgi.api", "lab_octavia"),
    api("heat-api", "heat", "heat.wsgi.api"),
    api("heat-api-cfn", "heat_cfn", "heat.wsgi.cfn"),
    worker("cinder-scheduler", "Starting cinder-scheduler node"),
    _plugin_worker("heat-engine", "Starting engine", "lab_heat", "heat.conf"),
)
# These call Placement, or the services above, as they start.
WORKERS = _tier(
    worker("nova-conductor", "Starting conductor node"),
    worker("nova-scheduler", "Starting scheduler node"),
    _plugin_worker("nova-compute", "Starting compute node", "lab_nova", "nova.conf"),
    _plugin_worker("nova-compute-b", "Starting compute node", "lab_nova", "nova.conf", "nova-b.conf"),
    worker("cinder-volume", "Driver post RPC initialization completed", "lab_cinder"),
    _plugin_worker("cinder-backup", "Starting cinder-backup node", "lab_backup", "cinder.conf"),
    _plugin_worker("octavia-provider", "Starting the lab provider", "lab_octavia", "octavia.conf"),
)

TIERS = (INFRASTRUCTURE, (KEYSTONE,), CONTROL, WORKERS)
SERVICES = {service.name: service for tier in TIERS for service in tier}
