"""The parser of Debian's cloud-init. The package is unpacked, not installed, and no datasource is loaded."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.lab.openstack.oslab.layout import LAB_DIR

_UNPACKED = LAB_DIR / "cloud-init"


@dataclass
class Boot:
    """What cloud-init would do with some user data."""

    scripts: list[str]
    config: dict
    boot_hooks: list[str]


def _unpack():
    if not _UNPACKED.exists():
        LAB_DIR.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=LAB_DIR) as name:
            folder = Path(name)
            subprocess.run(["apt-get", "download", "cloud-init"], cwd=folder, check=True, capture_output=True)
            subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder / "root"], check=True)
            try:
                (folder / "root/usr/lib/python3/dist-packages").rename(_UNPACKED)
            except OSError:
                if not _UNPACKED.exists():  # another test file may have unpacked it meanwhile
                    raise
    if str(_UNPACKED) not in sys.path:
        sys.path.append(str(_UNPACKED))


def parse(user_data: bytes, folder: Path) -> Boot:
    """Its own handlers write the scripts and the merged cloud-config under `folder`. Nothing is run."""
    _unpack()
    from cloudinit import handlers, helpers
    from cloudinit.handlers.cloud_config import CloudConfigPartHandler
    from cloudinit.handlers.shell_script import ShellScriptPartHandler
    from cloudinit.settings import PER_INSTANCE
    from cloudinit.user_data import UserDataProcessor

    paths = helpers.Paths({"cloud_dir": str(folder), "run_dir": str(folder / "run")})
    paths.get_ipath = paths.get_ipath_cur
    known = helpers.ContentHandlers()
    config, scripts = CloudConfigPartHandler(paths), ShellScriptPartHandler(paths)
    for handler in (config, scripts):
        known.register(handler)
        handlers.call_begin(handler, None, PER_INSTANCE)
    hooks = []

    def take(data, filename, payload, headers):
        if headers["Content-Type"] == "text/cloud-boothook":
            hooks.append(payload)
        else:
            assert headers["Content-Type"] in known, f"cloud-init would not handle {filename}"
            handlers.walker_callback(data, filename, payload, headers)

    data = {"handlers": known, "data": None, "frequency": PER_INSTANCE, "excluded": []}
    handlers.walk(UserDataProcessor(paths).process(user_data), take, data)
    handlers.call_end(config, None, PER_INSTANCE)
    return Boot(
        [script.read_text() for script in sorted(Path(scripts.script_dir).glob("*"))],
        yaml.safe_load(Path(config.cloud_fn).read_text()) or {},
        hooks,
    )
