"""A refused password, noted on its Secret for the next replica, for other shards and for the commands."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import asdict

import msgspec

from hearth.cloud.login.lockout import Refusals
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube
from hearth.kube.client.errors import KubeError

_log = logging.getLogger(__name__)


def annotation_for(cloud_name: str) -> str:
    return names.LOGIN_REFUSED + hashlib.sha256(cloud_name.encode()).hexdigest()[:12]


class RefusalNote:
    """One annotation for each cloud of the Secret. Without `kube` it is only read.

    It holds for the data whose digest is `data_digest`. Annotations are shown more freely than data, so it
    has too little of that digest to confirm a guess of the password.
    """

    def __init__(self, kube: Kube | None, metadata: Json, cloud_name: str, data_digest: str) -> None:
        self.refusals = Refusals()
        self._kube, self._path = kube, SECRETS.path(metadata["namespace"], metadata["name"])
        self._key = annotation_for(cloud_name)
        self._stamp = f"{data_digest[:4]} "
        self._stored: str | None = None

    @property
    def is_outdated(self) -> bool:
        """The Secret's data has changed since a refusal."""
        return self._stored is not None and not self._stored.startswith(self._stamp)

    def read(self, metadata: Json) -> None:
        self._stored = (metadata.get("annotations") or {}).get(self._key)
        if self._stored and not self.is_outdated:
            with suppress(ValueError, RecursionError):  # A tenant can write it.
                self.refusals = msgspec.json.decode(self._stored.removeprefix(self._stamp), type=Refusals)

    async def note(self, refusals: Refusals) -> None:
        # A 403 locks no account, and may be a firewall's answer to this one machine.
        counts = refusals.count and refusals.status != 403
        text = self._stamp + msgspec.json.encode(asdict(refusals)).decode() if counts else None
        if self._kube and text != self._stored:
            self._stored = text
            try:
                await self._kube.patch(self._path, {"metadata": {"annotations": {self._key: text}}})
            except KubeError as error:
                _log.warning("Cannot note the outcome of a login on its Secret. %s", error)
