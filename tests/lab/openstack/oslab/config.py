"""Render the configuration templates into the state directory."""

import getpass
import json
import os
from pathlib import Path
from string import Template

from .layout import (
    ADDON_NAMES,
    AUTHORITY,
    CLOUDS,
    DATA,
    DATABASE,
    ETC,
    HOST,
    LOG,
    PASSWORD,
    PATHS,
    PLUGINS,
    PORTS,
    PROFILE,
    REGION,
    RUN,
    SECOND_REGION,
    SOURCE,
    VENV,
    public_url,
    url,
)

PROJECTS = ("keystone", "glance", "placement", "nova", "neutron", "cinder", "heat")


def _values() -> dict[str, str]:
    keystone = f"{url('keystone')}/v3"
    login = {
        "auth_type": "password",
        "auth_url": keystone,
        "username": "service",
        "password": PASSWORD,
        "user_domain_id": "default",
        "project_name": "service",
        "project_domain_id": "default",
    }
    values = {f"{name}_port": str(port) for name, port in PORTS.items()}
    values |= {f"{name}_url": url(name) for name in PORTS}
    values |= {
        "host": HOST,
        "region": REGION,
        "second_region": SECOND_REGION,
        "password": PASSWORD,
        "user": getpass.getuser(),
        "data": str(DATA),
        "etc": str(ETC),
        "shipped": str(VENV / "etc"),
        "db": DATABASE,
        "transport": f"rabbit://lab:{PASSWORD}@{HOST}:{PORTS['rabbitmq']}/",
        "service_login": "\n".join(f"{key} = {value}" for key, value in login.items()),
        "locations": "\n        ".join(
            f"location {path} {{ set $prefix {path}; proxy_pass {url(name)}; }}"
            for name, path in PATHS.items()
        ),
    }
    values["common"] = Template((SOURCE / "etc" / "common.inc").read_text()).substitute(values)
    return values


def _cloud(name: str) -> dict[str, object]:
    auth = {
        "auth_url": f"{public_url('keystone')}/v3",
        "username": name,
        "password": PASSWORD,
        "project_name": name,
        "user_domain_id": "default",
        "project_domain_id": "default",
    }
    trust = {"cacert": str(AUTHORITY)} if PROFILE.has("nginx") else {}
    return {"auth": auth, "region_name": REGION, "identity_api_version": "3", **trust}


def _templates() -> dict[str, str]:
    """A file in a folder is appended to the common one of its name, and so overrides its options."""
    texts: dict[str, str] = {}
    for template in (*SOURCE.glob("etc/*.c*nf"), *SOURCE.glob(f"etc/{PROFILE.name}/*")):
        texts[template.name] = texts.get(template.name, "") + template.read_text()
    for addon in filter(PROFILE.has, ADDON_NAMES):
        for template in SOURCE.glob(f"etc/{addon}/*"):
            texts[f"{addon}/{template.name}"] = texts.get(template.name, "") + template.read_text()
    return texts


def _put(path: Path, text: str) -> None:
    """Never let a running service or test read half a file."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"{path.name}.{os.getpid()}")
        draft.write_text(text)
        draft.replace(path)


def write() -> None:
    """Create the directories and write every configuration file and clouds.yaml."""
    own = (DATA / name for name in (*PROJECTS, "home", "tmp", "locks", "rabbitmq", "done", "tls", "nova-b"))
    for directory in (ETC, LOG, RUN, DATA / "nova" / "instances", *own):
        directory.mkdir(parents=True, exist_ok=True)
    values = _values()
    for name, text in _templates().items():
        _put(ETC / name, Template(text).substitute(values))
    for paste_file in ("glance/glance-api-paste.ini", "nova/api-paste.ini"):
        _put(ETC / Path(paste_file).name, (VENV / "etc" / paste_file).read_text())
    _put(ETC / "designate/api-paste.ini", (VENV / "etc/designate/api-paste.ini").read_text())
    # The services outlive the checkout that started them, so they get a copy of the plugins.
    for plugin in (*SOURCE.glob("plugins/*.py"), *SOURCE.glob("plugins/*.dist-info/*")):
        _put(PLUGINS / plugin.relative_to(SOURCE / "plugins"), plugin.read_text())
    # JSON is YAML, and the standard library can write it.
    clouds = {"clouds": {name: _cloud(name) for name in ("demo", "admin")}}
    _put(CLOUDS, json.dumps(clouds, indent=2) + "\n")
