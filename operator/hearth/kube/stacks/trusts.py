"""Deletes a trust in Keystone once its Secret is being deleted and no ledger needs that any more."""

import asyncio
import logging

from hearth.cloud.errors import CloudError, CredentialsInvalid
from hearth.cloud.http.delegation import revoke_trust
from hearth.cloud.wire import Json
from hearth.kube import names
from hearth.kube.client.api import SECRETS, Kube, secret_data
from hearth.kube.client.errors import KubeError
from hearth.kube.client.finalizers import remove_finalizer
from hearth.kube.ledgers.protection import is_protected
from hearth.kube.logs import LastingWarning
from hearth.kube.stacks.clouds import Clouds
from hearth.resources.core.outcomes import Blocked

_RETRY_DELAY = 15.0
_AT_ONCE = 8
_log = logging.getLogger(__name__)


def is_spent_trust(metadata: Json) -> bool:
    is_held = names.TRUST_FINALIZER in (metadata.get("finalizers") or ())
    return is_held and bool(metadata.get("deletionTimestamp")) and not is_protected(metadata)


class Trusts:
    def __init__(self, kube: Kube, clouds: Clouds) -> None:
        self._kube, self._clouds = kube, clouds
        self._spent: asyncio.Queue[str] = asyncio.Queue()
        self._failing = LastingWarning("A trust cannot be deleted yet.")

    def notice(self, metadata: Json, *, gone: bool) -> None:
        if not gone and is_spent_trust(metadata):
            self._spent.put_nowait(SECRETS.path(metadata["namespace"], metadata["name"]))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for _ in range(_AT_ONCE):
                group.create_task(self._work())

    async def _work(self) -> None:
        while True:
            path = await self._spent.get()
            try:
                await self._revoke(path)
                self._failing.clear()
            except (KubeError, CloudError, Blocked) as error:
                self._failing.log(error)
                asyncio.get_running_loop().call_later(_RETRY_DELAY, self._spent.put_nowait, path)

    async def _revoke(self, path: str) -> None:
        if not (secret := await self._kube.get(path)) or not is_spent_trust(metadata := secret["metadata"]):
            return
        trust_id = secret_data(secret).get(names.TRUST_KEY, b"").decode(errors="replace").strip()
        try:
            credentials = await self._clouds.through_trust(metadata["namespace"], trust_id)
            await revoke_trust(await self._clouds.transport(credentials), trust_id)
        except (CredentialsInvalid, ValueError) as error:
            _log.warning(
                "The trust of Secret %s/%s is left. %s", metadata["namespace"], metadata["name"], error
            )
        await remove_finalizer(self._kube, path, metadata, names.TRUST_FINALIZER)
