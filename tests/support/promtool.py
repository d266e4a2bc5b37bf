"""Finds promtool. conda-forge's Prometheus lacks it, so it comes from PATH or from apt."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def promtool():
    """Its path. Needs no root. Skips the test where there is neither promtool nor apt; CI forbids that."""
    if installed := shutil.which("promtool"):
        return Path(installed)
    cached = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hearth" / "promtool"
    if not cached.exists():
        if not shutil.which("apt-get"):
            pytest.skip("promtool is not on PATH")
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as folder:
            _unpack(Path(folder)).replace(cached)
    return cached


def _unpack(folder):
    (folder / "lists" / "partial").mkdir(parents=True)
    private = ("-qq", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}")
    subprocess.run(["apt-get", *private, "update"], check=True)
    # Newer releases give it a package of its own.
    for package in ("promtool", "prometheus"):
        if (
            subprocess.run(["apt-get", *private, "download", package], cwd=folder, check=False).returncode
            == 0
        ):
            break
    subprocess.run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder / "files"], check=True)
    return folder / "files/usr/bin/promtool"
