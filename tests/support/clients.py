"""Heat's real clients, each logged in to one project. They are installed in the cache on first use."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

from hearth.sandbox.kubernetes.programs import program
from tests.lab.openstack.oslab.layout import BIN

_ANSIBLE = ("ansible==12.3.0", "openstacksdk==4.8.0")


class Clients:
    """They work in `folder`, and use the catalog's addresses of this `interface`."""

    def __init__(self, folder, cloud, interface="public"):
        self.folder, self._interface = Path(folder), interface
        self.write(f"{interface}.yaml", {"clouds": {"lab": cloud.account.entry | {"interface": interface}}})
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("OS_")} | {
            "OS_CLIENT_CONFIG_FILE": str(self.folder / f"{interface}.yaml"),
            "OS_CLOUD": "lab",
        }

    def write(self, name, content):
        (self.folder / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def openstack(self, *arguments, code=0):
        return self._run(BIN / "openstack", *arguments, code=code)

    def ansible(self, **stack):
        """The result of one task of `openstack.cloud.stack`."""
        tasks = [
            {
                "openstack.cloud.stack": {"cloud": "lab", "interface": self._interface, **stack},
                "register": "result",
            },
            {"copy": {"content": "{{ result | to_json }}", "dest": "result.json"}},
        ]
        self.write("play.yaml", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])
        self._run(_ansible() / "ansible-playbook", "play.yaml", ANSIBLE_HOME=str(self.folder / ".ansible"))
        return json.loads((self.folder / "result.json").read_text())

    def configure_tofu(self, heat_url=None, **blocks):
        """With the provider that came with it, so that it asks no registry."""
        prefix, source = program("tofu").parents[1], "terraform-provider-openstack/openstack"
        plugin = next(path for path in prefix.rglob("terraform-provider-openstack*") if _is_program(path))
        overrides = f'dev_overrides {{\n"{source}" = {json.dumps(str(plugin.parent))}\n}}'
        self.write("tofurc", f"provider_installation {{\n{overrides}\n}}\n")
        provider = {"endpoint_overrides": {"orchestration": f"{heat_url}/"}} if heat_url else {}
        required = {"required_providers": {"openstack": {"source": source}}}
        self.write("main.tf.json", {"terraform": required, "provider": {"openstack": provider}, **blocks})

    def tofu(self, *arguments, code=0):
        settings = str(self.folder / "tofurc")
        return self._run(program("tofu"), *arguments, "-no-color", code=code, TF_CLI_CONFIG_FILE=settings)

    def _run(self, *command, code=0, **variables):
        """What it has printed, and with another `code` than 0 also its errors."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self._environment | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
            check=False,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(code)


def _is_program(path):
    return path.is_file() and os.access(path, os.X_OK)


def _ansible():
    venv = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hearth" / _ANSIBLE[0]
    venv.mkdir(parents=True, exist_ok=True)
    with (venv / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / "complete").exists():
            subprocess.run([sys.executable, "-m", "venv", venv], check=True)
            subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-compile", *_ANSIBLE], check=True)
            (venv / "complete").touch()
    return venv / "bin"
