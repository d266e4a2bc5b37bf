"""The command line."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from . import catalog, config, seed
from .addons import ADDONS
from .install import install, is_installed
from .inventory import inventory
from .layout import CLOUDS, PROFILE, LabError
from .lock import LabLock
from .process import Service, any_running, start
from .services import CONTROL, INFRASTRUCTURE, KEYSTONE, SERVICES, TIERS, WORKERS

ON_DEMAND = {service.name: service for addon in ADDONS.values() for service in addon.services}
ALL_SERVICES = SERVICES | ON_DEMAND
COMMANDS = {
    "install": "install the Debian packages and the pinned OpenStack releases",
    "up": "start whatever is not running, or runs on old settings, and wait until all is usable",
    "down": "stop everything, keeping the data",
    "status": "show each service; exit 1 unless all are ready, but for stopped add-ons",
    "inventory": "print the demo project's resources as JSON",
}
SERVICE_COMMANDS = {
    "start": "start one service and wait until it is ready",
    "stop": "stop one service with SIGTERM",
    "kill": "stop one service with SIGKILL",
}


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


def _up(addons: Iterable[str] = ()) -> None:
    if not is_installed():
        raise LabError("run `openstack-lab install` first")
    lock = LabLock()
    # Sharing waits out a test's outage, which is not to be mended.
    with lock.shared():
        config.write()
        in_use = [addon for addon in ADDONS.values() if addon.is_running]
        needed = [*SERVICES.values(), *(each for addon in in_use for each in addon.services)]
        if not (seed.is_done() and all(map(_is_fine, needed))):
            with lock.exclusive():
                _bring_up()
                for addon in in_use:
                    addon.bring_up(_is_fine)
        _use(addons)
    print(f"export OS_CLIENT_CONFIG_FILE={CLOUDS} OS_CLOUD=demo", flush=True)


def _is_fine(service: Service) -> bool:
    return service.is_current() and service.ready()


def _use(addons: Iterable[str]) -> None:
    """An add-on that runs is left alone, even on old settings, since tests may be using it."""
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: ADDONS[name].bring_up(Service.pid), addons))


def _bring_up() -> None:
    began = time.monotonic()

    def done(what: str) -> None:
        print(f"[{time.monotonic() - began:5.1f}s] {what}", file=sys.stderr)

    if PROFILE.has("nginx"):
        seed.once("certificates", seed.certificates)
    seed.database_script()
    seed.once("database-files", seed.database_files)
    start(INFRASTRUCTURE)
    done("MariaDB, memcached and RabbitMQ")
    seed.schemas()
    done("schemas")
    start([KEYSTONE])
    seed.once("identity", seed.identity)
    catalog.register(catalog.CORE, catalog.CORE_ENTRIES)
    done("Keystone")
    start(CONTROL)
    done("APIs")
    start(WORKERS)
    seed.resources()
    seed.once("compute-host", seed.compute_host)
    seed.wait_schedulable()
    done("ready")


def _down() -> None:
    for tier in (tuple(ON_DEMAND.values()), *reversed(TIERS)):
        with ThreadPoolExecutor(len(ALL_SERVICES)) as pool:
            list(pool.map(Service.stop, tier))


def _status() -> int:
    healthy = True
    for service in ALL_SERVICES.values():
        pid = service.pid()
        state = "stopped" if not pid else "ready" if service.ready() else "not-ready"
        healthy &= state == "ready" or (not pid and service.name in ON_DEMAND)
        detail = f"pid {pid:<8} {service.rss_mib():>5} MiB" if pid else ""
        print(f"{service.name:<18} {state:<10} {detail}".rstrip())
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
        command.add_argument("service", choices=ALL_SERVICES, metavar="SERVICE", help="%(choices)s")
    use = commands.add_parser("use", help="start add-ons that are not running, in a lab that is up")
    use.add_argument("addons", nargs="+", choices=ADDONS, metavar="ADDON", help="%(choices)s")
    run = commands.add_parser(
        "run", help="run a program with the lab up, but no add-on; stop it if it was stopped"
    )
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
                _up(ADDONS)
            case "use":
                _use(arguments.addons)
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
                start([ALL_SERVICES[arguments.service]])
            case "stop":
                ALL_SERVICES[arguments.service].stop()
            case "kill":
                ALL_SERVICES[arguments.service].stop(signal.SIGKILL)
    except LabError as error:
        print(f"openstack-lab: {error}", file=sys.stderr)
        return 1
    return 0
