"""The lab's two profiles, and where the one that `LAB_PROFILE` names keeps its files and ports."""

import os
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
LAB_DIR = Path(os.environ.get("LAB_DIR") or "~/.cache/stack-lab").expanduser().resolve()
VENV = LAB_DIR / "openstack" / "venv"
BIN = VENV / "bin"


@dataclass(frozen=True)
class Profile:
    """One cloud. The profiles share the installed programs and nothing else."""

    name: str
    state: Path
    clouds: Path
    first_port: int
    lacks: tuple[str, ...] = ()
    """Services that it does not run, by the start of their names, and kinds of object that it cannot have."""

    @property
    def run(self) -> Path:
        return self.state / "run"

    def has(self, name: str) -> bool:
        return not name.startswith(self.lacks)


ADDON_NAMES = ("designate", "barbican", "swift", "aodh", "manila", "region-two")
DEFAULT = Profile(
    "default", LAB_DIR / "openstack", LAB_DIR / "clouds.yaml", 21000, ("nginx", "nova-compute-b")
)
STRICT = Profile(
    "strict",
    LAB_DIR / "strict",
    LAB_DIR / "strict" / "clouds.yaml",
    22000,
    (
        *("heat", "octavia", "cinder-backup", "gnocchi", *ADDON_NAMES),
        *("routers", "floating_ips", "trunks", "qos_policies", "load_balancers"),
    ),
)
PROFILES = {profile.name: profile for profile in (DEFAULT, STRICT)}
try:
    PROFILE = PROFILES[os.environ.get("LAB_PROFILE") or "default"]
except KeyError as unknown:
    raise SystemExit(f"LAB_PROFILE is {unknown}, and must be {' or '.join(PROFILES)}.") from None

CLOUDS = PROFILE.clouds
ETC = PROFILE.state / "etc"
DATA = PROFILE.state / "data"
LOG = PROFILE.state / "log"
RUN = PROFILE.run
PLUGINS = PROFILE.state / "plugins"
AUTHORITY = DATA / "tls" / "authority.pem"

HOST = "127.0.0.1"
REGION = "RegionOne"
SECOND_REGION = "RegionTwo"
PASSWORD = "lab"  # Every account has it: the lab holds nothing of value.

_PORT_OFFSETS = {
    "keystone": 0,
    "heat": 4,
    "heat_cfn": 5,
    "heat_two": 6,
    "designate": 11,
    "gnocchi": 41,
    "aodh": 42,
    "nameserver": 53,
    "swift": 80,  # and the next three
    "memcached": 211,
    "glance": 292,
    "mariadb": 306,
    "barbican": 311,
    "epmd": 369,
    "nginx": 443,
    "rabbitmq": 672,
    "rabbitmq_dist": 673,
    "neutron": 696,
    "neutron_two": 697,
    "nova": 774,
    "cinder": 776,
    "placement": 778,
    "manila": 786,
    "octavia": 876,
}
PORTS = {name: PROFILE.first_port + offset for name, offset in _PORT_OFFSETS.items()}
DATABASE = f"mysql+pymysql://lab:{PASSWORD}@{HOST}:{PORTS['mariadb']}"
# Where nginx serves each API.
PATHS = {
    "keystone": "/identity",
    "glance": "/image",
    "neutron": "/network",
    "nova": "/compute",
    "cinder": "/volume",
    "placement": "/placement",
}


class LabError(Exception):
    """A failure to show to the user without a traceback."""


def url(endpoint: str) -> str:
    """Return the root URL at which an API itself listens, by its name in PORTS."""
    return f"http://{HOST}:{PORTS[endpoint]}"


def public_url(endpoint: str) -> str:
    """Return the root URL that users are given for an API."""
    return f"https://{HOST}:{PORTS['nginx']}{PATHS[endpoint]}" if PROFILE.has("nginx") else url(endpoint)
