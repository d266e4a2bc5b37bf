"""Installs Hearth's own CRD, where the manifests leave that to the operator.

A CRD among the manifests would be deleted together with the operator, and would then wait for ever for
someone to take the finalizers off its Stacks.
"""

import asyncio
import logging
import re
from importlib.metadata import version

import yaml

from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import CRDS, Kube
from hearth.kube.client.errors import KubeError

_RELEASE = f"{names.GROUP}/release"
_LOOKS, _PAUSE = 300, 0.1
_log = logging.getLogger(__name__)


async def install_definitions(kube: Kube, manifests: str) -> None:
    """Returns once they are served. Raises `KubeError`."""
    for definition in yaml.load_all(manifests, yaml.CSafeLoader):
        await _install(kube, definition, version("hearth-operator"))


async def _install(kube: Kube, definition: Json, release: str) -> None:
    name = definition["metadata"]["name"]
    path = CRDS.path(name=name)
    present = await kube.metadata(path) or {}
    installed = (present.get("annotations") or {}).get(_RELEASE, "")
    if _numbers(installed) > _numbers(release):
        # An older schema would drop the fields that it does not know from every Stack.
        return _log.info("CRD %s is that of release %s, and stays so.", name, installed)
    definition["metadata"].setdefault("annotations", {})[_RELEASE] = release
    options = {"fieldManager": "hearth", "force": "true"}
    await kube.request("PATCH", path, definition, query=options, content_type="application/apply-patch+yaml")
    for _ in range(_LOOKS):
        conditions = (await kube.request("GET", path))["status"].get("conditions") or ()
        if any((each["type"], each["status"]) == ("Established", "True") for each in conditions):
            return None
        await asyncio.sleep(_PAUSE)
    raise KubeError(f"CRD {name} is installed, but the API server does not serve it. Its status says why.")


def _numbers(release: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", release)[:3]]
