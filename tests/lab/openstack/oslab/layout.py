"""Where the lab keeps its files and which ports it uses."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
LAB_DIR = Path(os.environ.get("LAB_DIR") or "~/.cache/stack-lab").expanduser().resolve()
CLOUDS = LAB_DIR / "clouds.yaml"
STATE = LAB_DIR / "openstack"
VENV = STATE / "venv"
BIN = VENV / "bin"
ETC = STATE / "etc"
DATA = STATE / "data"
LOG = STATE / "log"
RUN = STATE / "run"
PLUGINS = STATE / "plugins"

HOST = "127.0.0.1"
REGION = "RegionOne"
PASSWORD = "lab"  # Every account has it: the lab holds nothing of value.

PORTS = {
    "keystone": 21000,
    "heat": 21004,
    "heat_cfn": 21005,
    "memcached": 21211,
    "glance": 21292,
    "mariadb": 21306,
    "epmd": 21369,
    "rabbitmq": 21672,
    "rabbitmq_dist": 21673,
    "neutron": 21696,
    "nova": 21774,
    "cinder": 21776,
    "placement": 21778,
    "octavia": 21876,
}


class LabError(Exception):
    """A failure to show to the user without a traceback."""


def url(endpoint: str) -> str:
    """Return the root URL of an API, by its name in PORTS."""
    return f"http://{HOST}:{PORTS[endpoint]}"
