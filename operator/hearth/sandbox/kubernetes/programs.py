"""Fetches programs from conda-forge on first use, into the user's cache.

Each set of packages has a folder of its own that is never changed once it is complete, so fetching one tool
cannot disturb a control plane that is running.
"""

import asyncio
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hearth.sandbox.kubernetes.errors import SandboxError

_KUBERNETES = ("kubernetes-1.34", ("kubernetes-server 1.34.*", "kubernetes-client 1.34.*", "etcd 3.*"))
_SOURCES = {
    "etcd": _KUBERNETES,
    "kube-apiserver": _KUBERNETES,
    "kube-controller-manager": _KUBERNETES,
    "kubectl": _KUBERNETES,
    "helm": ("helm-4", ("kubernetes-helm 4.*",)),
    "kustomize": ("kustomize-5", ("kustomize 5.*",)),
    "tofu": ("opentofu-1", ("opentofu 1.*", "terraform-provider-openstack")),
    "actionlint": ("actionlint-1", ("actionlint 1.*",)),
}
_COMPLETE = ".complete"


def _prefix(name: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()
    return cache / "hearth" / _SOURCES[name][0]


def is_fetched(name: str = "kube-apiserver") -> bool:
    """Whether `program(name)` will return without a download."""
    return (_prefix(name) / _COMPLETE).exists() and (_prefix(name) / "bin" / name).exists()


def program(name: str) -> Path:
    """The path of one of those in `_SOURCES`."""
    if sys.platform != "linux":
        raise SandboxError("The sandbox runs only on Linux. Elsewhere use WSL 2, a container or a VM.")
    if not is_fetched(name):
        try:
            _fetch(name)
        except OSError as error:
            raise SandboxError(
                f"Cannot install {name} in {_prefix(name)}: {error}. XDG_CACHE_HOME chooses another place."
            ) from error
    return _prefix(name) / "bin" / name


def _fetch(name: str) -> None:
    import fcntl

    prefix = _prefix(name)
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_fetched(name):
            return
        shutil.rmtree(prefix, ignore_errors=True)
        # In a thread, because the caller may be running an event loop of its own.
        with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads, ThreadPoolExecutor(1) as thread:
            failure = thread.submit(asyncio.run, _install(name, Path(downloads))).exception()
        if failure:
            raise SandboxError(
                f"Cannot fetch {name} from conda-forge. The first use needs the network; later ones do not. "
                f"The cause: {' '.join(str(failure).split())}"
            ) from failure
        if not (prefix / "bin" / name).exists():
            raise SandboxError(f"conda-forge's packages for this machine do not hold {name}.")
        (prefix / _COMPLETE).touch()


async def _install(name: str, downloads: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    records = await solve(
        ["conda-forge"],
        _SOURCES[name][1],
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, _prefix(name), cache_dir=downloads / "packages", show_progress=False)
