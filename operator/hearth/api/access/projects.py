"""Which namespace holds a project's stacks. Its label says so, and only an admin of the cluster sets that."""

import re
import time
from contextlib import suppress

from hearth.api.errors import Fault, forbidden
from hearth.kube import names
from hearth.kube.client.api import NAMESPACES, Kube
from hearth.kube.client.errors import KubeConflict

_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?", re.ASCII)
_SECONDS_KEPT = 5.0


def is_label_value(text: str) -> bool:
    """Anything else could change the meaning of a selector."""
    return bool(_LABEL_VALUE.fullmatch(text))


class Projects:
    def __init__(self, kube: Kube, *, create: bool) -> None:
        self._kube, self._create = kube, create
        self._known: dict[str, tuple[float, str]] = {}

    async def namespace(self, project_id: str) -> str:
        """Empty if it has none."""
        until, namespace = self._known.get(project_id, (0.0, ""))
        if time.monotonic() < until or not is_label_value(project_id):
            return namespace
        found = [name for name, _ in await self._listed(f"{names.PROJECT}={project_id}")]
        if len(found) > 1:
            raise Fault(
                500, "InternalError", f"Several namespaces have the label {names.PROJECT} of this project."
            )
        if found:
            self._known[project_id] = time.monotonic() + _SECONDS_KEPT, found[0]
        return found[0] if found else ""

    async def provide(self, project_id: str) -> str:
        if (
            not (namespace := await self.namespace(project_id))
            and self._create
            and is_label_value(project_id)
        ):
            name = f"heat-{re.sub('[^a-z0-9]', '-', project_id.lower())[:58].rstrip('-')}"
            with suppress(KubeConflict):
                await self._kube.create(
                    NAMESPACES.path(), {"metadata": {"name": name, "labels": {names.PROJECT: project_id}}}
                )
            namespace = await self.namespace(project_id)
        if not namespace:
            raise forbidden(
                f"This project has no namespace. An admin labels one {names.PROJECT}={project_id}."
            )
        return namespace

    async def all(self) -> dict[str, str]:
        """Each namespace's project."""
        return dict(await self._listed(names.PROJECT))

    async def _listed(self, selector: str) -> list[tuple[str, str]]:
        listing = self._kube.each(NAMESPACES.path(), selector, metadata_only=True)
        return [
            (each["metadata"]["name"], each["metadata"]["labels"][names.PROJECT]) async for each in listing
        ]
