"""The deployments for a server that come from outside its Stack: from another, or from Heat's API."""

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube, ObjectKind
from hearth.kube.ledgers import kept
from hearth.template.data.limits import Limits


def server_label(server_id: str) -> str:
    return digest(server_id)[:32]


class LoneDeployments:
    """Those that belong to no stack. The watch tells which servers have any, so most polls cost no read."""

    def __init__(self, kube: Kube, limits: Limits) -> None:
        self._kube, self._limits = kube, limits
        self._names: dict[tuple[str, str], set[str]] = {}

    def notice(self, kind: ObjectKind, metadata: Json, gone: bool) -> None:
        if kind is SECRETS and (label := (metadata.get("labels") or {}).get(names.SERVER)):
            known = self._names.setdefault(key := (metadata["namespace"], label), set())
            (known.discard if gone else known.add)(metadata["name"])
            if not known:
                del self._names[key]

    async def offers(self, namespace: str, server_id: str) -> list[Json]:
        found = []
        for name in list(self._names.get((namespace, server_label(server_id)), ())):
            secret = await self._kube.get(SECRETS.path(namespace, name))
            document = await kept.opened(secret, Json, self._limits.max_value_bytes) or {}
            if document.get("server_id") == server_id and isinstance(document.get("offer"), dict):
                found.append(document["offer"])
        return found
