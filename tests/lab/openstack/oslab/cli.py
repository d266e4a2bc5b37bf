"""The command line."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from . import config, seed
from .install import install, is_installed
from .inventory import inventory
from .layout import CLOUDS, PROFILE, LabError
from .lock import LabLock
from .process import Service, any_running
from .services import CONTROL, INFRASTRUCTURE, KEYSTONE, SERVICES, TIERS, WORKERS

COMMANDS = {
    "install": "install the Debian packages and the pinned OpenStack releases",
    "up": "start whatever is not running, or runs on old settings, and wait until the cloud is usable",
    "down": "stop everything, keeping the data",
    "status": "show each service; exit 1 unless all are ready",
    "inventory": "print the demo project's resources as JSON",
}
SERVICE_COMMANDS = {
    "start": "start one service and wait until it is ready",
    "stop": "stop one service with SIGTERM",
    "kill": "stop one service with SIGKILL",
}


def _start(services: Sequence[Service]) -> None:
    for service in services:
        service.start()
    for service in services:
        try:
            service.wait_ready()
        except LabError:
            # nova-compute sometimes loses a race with itself as it starts.
            service.stop()
            service.start()
            service.wait_ready()


def _run(command: Sequence[str]) -> int:
    install()
    was_running = any_running(PROFILE)
    # The program may use either profile, and says which.
    os.environ.pop("LAB_PROFILE", None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        _up()
        return subprocess.run(command, check=False).returncode
    finally:
        if not was_running:
            _down()


def _up() -> None:
    if not is_installed():
        raise LabError("run `openstack-lab install` first")
    lock = LabLock()
    # Sharing waits out a test's outage, which is not to be mended.
    with lock.shared():
        config.write()
        if not (seed.is_done() and all(each.is_current() and each.ready() for each in SERVICES.values())):
            with lock.exclusive():
                _bring_up()
    print(f"export OS_CLIENT_CONFIG_FILE={CLOUDS} OS_CLOUD=demo", flush=True)


def _bring_up() -> None:
    began = time.monotonic()

    def done(what: str) -> None:
        print(f"[{time.monotonic() - began:5.1f}s] {what}", file=sys.stderr)

    if PROFILE.has("nginx"):
        seed.once("certificates", seed.certificates)
    seed.database_script()
    seed.once("database-files", seed.database_files)
    _start(INFRASTRUCTURE)
    done("MariaDB, memcached and RabbitMQ")
    seed.schemas()
    done("schemas")
    _start([KEYSTONE])
    seed.once("identity", seed.identity)
    seed.catalog()
    done("Keystone")
    _start(CONTROL)
    done("APIs")
    _start(WORKERS)
    seed.resources()
    seed.once("compute-host", seed.compute_host)
    seed.wait_schedulable()
    done("ready")


def _down() -> None:
    for tier in reversed(TIERS):
        with ThreadPoolExecutor(len(tier)) as pool:
            list(pool.map(Service.stop, tier))


def _status() -> int:
    healthy = True
    for service in SERVICES.values():
        pid = service.pid()
        state = "stopped" if not pid else "ready" if service.ready() else "not-ready"
        healthy &= state == "ready"
        detail = f"pid {pid:<8} {service.rss_mib():>5} MiB" if pid else ""
        print(f"{service.name:<17} {state:<10} {detail}".rstrip())
    return 0 if healthy else 1


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="openstack-lab",
        description="A real OpenStack control plane, and Heat, on loopback.",
        epilog="With LAB_PROFILE=strict, each command acts on the strict cloud instead.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    for name, summary in SERVICE_COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        command.add_argument("service", choices=SERVICES, metavar="SERVICE", help="%(choices)s")
    run = commands.add_parser("run", help="run a program with the lab up; stop it only if it was stopped")
    run.add_argument("program")
    run.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser.parse_args()


def main() -> int:
    """Run one subcommand and return the exit status."""
    arguments = _parse()
    try:
        match arguments.command:
            case "install":
                install()
            case "run":
                return _run([arguments.program, *arguments.arguments])
            case "up":
                _up()
            case "down":
                _down()
            case "status":
                return _status()
            case "inventory":
                print(json.dumps(inventory(), indent=2))
            case "start":
                if not CLOUDS.exists():
                    raise LabError("run `openstack-lab up` first")
                config.write()
                _start([SERVICES[arguments.service]])
            case "stop":
                SERVICES[arguments.service].stop()
            case "kill":
                SERVICES[arguments.service].stop(signal.SIGKILL)
    except LabError as error:
        print(f"openstack-lab: {error}", file=sys.stderr)
        return 1
    return 0
