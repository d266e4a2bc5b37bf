"""Swift's four servers in one process, with one replica: python -m lab_swift PROXY_CONF FOLDER HOST PORT.

The proxy listens at PORT, and the account, container and object servers at the next three.
"""

import logging
import sys
from pathlib import Path

import eventlet
import eventlet.wsgi
from swift.account.server import AccountController
from swift.common import utils, wsgi
from swift.common.http_protocol import SwiftHttpProtocol
from swift.common.ring import RingBuilder
from swift.container.server import ContainerController
from swift.obj.server import ObjectController

STORES = {"account": AccountController, "container": ContainerController, "object": ObjectController}


def _write_ring(path: Path, host: str, port: int) -> None:
    builder = RingBuilder(part_power=2, replicas=1, min_part_hours=0)
    place = {"ip": host, "port": port, "replication_ip": host, "replication_port": port}
    builder.add_dev({"region": 1, "zone": 1, "device": "disk", "weight": 1, **place})
    builder.rebalance()
    builder.get_ring().save(str(path))


def _serve(application: object, host: str, port: int) -> None:
    eventlet.wsgi.server(
        eventlet.listen((host, port)),
        application,
        utils.NullLogger(),
        protocol=SwiftHttpProtocol,
        capitalize_response_headers=False,
    )


def main(proxy_conf: str, folder: str, host: str, port: str) -> None:
    utils.monkey_patch()
    # Swift has no setting for either: it reads the suffix only from /etc, and logs only to syslog.
    utils.HASH_PATH_SUFFIX = b"lab"
    utils.logs.ThreadSafeSysLogHandler = lambda **_: logging.StreamHandler()
    Path(folder, "disk").mkdir(parents=True, exist_ok=True)
    settings = {"devices": folder, "swift_dir": folder, "mount_check": "false", "log_requests": "false"}
    for store_port, (name, store) in enumerate(STORES.items(), start=int(port) + 1):
        _write_ring(Path(folder, f"{name}.ring.gz"), host, store_port)
        eventlet.spawn(_serve, store(settings), host, store_port)
    _serve(wsgi.loadapp(proxy_conf), host, int(port))


if __name__ == "__main__":
    main(*sys.argv[1:])
