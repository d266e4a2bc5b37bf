"""From a credentials Secret to a logged-in channel. Stacks with equal credentials share one login."""

import asyncio
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.http import HttpTransport
from hearth.cloud.http.delegation import TRUST, ServiceUser
from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.elsewhere import credentials_for, reworded
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.lockout import Lockout
from hearth.cloud.traffic import Channel, Channels, Way
from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.kube import names, processor
from hearth.kube.client.api import NAMESPACES, Kube, secret_data
from hearth.kube.client.errors import KubeError
from hearth.kube.stacks.refusals import RefusalNote
from hearth.resources.core.outcomes import Blocked, Reason

_KEPT_AFTER_USE = 8
_MOST_WAYS = 64
FILE_KEYS = {
    names.CLOUDS_KEY: "clouds_yaml",
    names.SECURE_KEY: "secure_yaml",
    names.PROFILES_KEY: "public_yaml",
    names.CACERT_KEY: "cacert",
    names.CERTIFICATE_KEY: "certificate",
    names.PRIVATE_KEY: "key",
}


class Clouds:
    """The operator never closes a transport by hand, since a step in flight may still hold one that was
    rotated out. Their threads and sockets go with the last reference. `kube` notes refused passwords."""

    def __init__(
        self,
        guard: Guard,
        channels: Channels,
        *,
        forbid_insecure: bool = False,
        permit: Callable[[], None] = lambda: None,
        kube: Kube | None = None,
        service: Credentials | None = None,
    ) -> None:
        self._service = service and ServiceUser(service, guard, permit)
        self.channels, self.forbid_insecure = channels, forbid_insecure
        self._guard, self._permit, self._kube = guard, permit, kube
        self._accesses: WeakValueDictionary[object, Access] = WeakValueDictionary()
        self._transports: WeakValueDictionary[str, HttpTransport] = WeakValueDictionary()
        self._lockouts: WeakValueDictionary[str, Lockout] = WeakValueDictionary()
        # So that a Stack which follows another does not log in anew.
        self._recent: deque[HttpTransport] = deque(maxlen=_KEPT_AFTER_USE)

    def access(self, secret: Json, cloud_name: str) -> "Access":
        """The same object for as long as the Secret's data is the same."""
        metadata, data_digest = secret["metadata"], digest(secret.get("data"))
        key = metadata["uid"], cloud_name, data_digest
        if (access := self._accesses.get(key)) is None:
            note = RefusalNote(self._kube, metadata, cloud_name, data_digest)
            access = self._accesses[key] = Access(self, secret, cloud_name, note)
        access.recall(metadata)
        return access

    async def through_trust(self, namespace: str, trust_id: str) -> Credentials:
        """They lead to the project that the namespace is labelled with, and to no other."""
        if not (self._service and self._kube):
            raise invalid("The Secret names a trust, and only --service-credentials can act through one.")
        try:
            metadata = await self._kube.metadata(NAMESPACES.path(name=namespace)) or {}
        except KubeError as error:
            raise Blocked(Reason.SERVICE_UNAVAILABLE, str(error), final=False) from error
        if not (project := (metadata.get("labels") or {}).get(names.PROJECT)):
            raise invalid(f"A trust works only in a namespace whose label {names.PROJECT} names its project.")
        return self._service.credentials_for(trust_id, project)

    async def transport(self, credentials: Credentials) -> HttpTransport:
        transport = self._transports.get(credentials.fingerprint)
        if transport is None and self._service and credentials.auth.type == TRUST:
            transport = self._transports[credentials.fingerprint] = self._service.acting_as(credentials)
        if transport is None:
            lockout = self._lockouts.setdefault(credentials.auth.account, Lockout())
            make = partial(HttpTransport, credentials, self._guard, permit=self._permit, lockout=lockout)
            transport = self._transports.setdefault(credentials.fingerprint, await processor.read(make))
            self._recent.append(transport)
        return transport


class Access:
    """One cloud of one Secret, as that Secret is now. `warning` is about the file, once that is read."""

    def __init__(self, clouds: Clouds, secret: Json, cloud_name: str, note: RefusalNote) -> None:
        self.warning = ""
        self._clouds, self._cloud_name, self._note = clouds, cloud_name, note
        self._secret = secret["metadata"]["name"]
        self._namespace, data = secret["metadata"]["namespace"], secret_data(secret)
        self._files, self._trust_id = files_of(data), data.get(names.TRUST_KEY, b"").decode(errors="replace")
        self._trusted: Credentials | None = None
        self._transport: HttpTransport | None = None
        self._elsewhere: dict[str, HttpTransport] = {}
        """Those of nested stacks, the latest last. They are kept so that a refusal is remembered."""
        self._turn = asyncio.Lock()
        self._untried = True
        self._retry_due = False

    async def transport(self) -> HttpTransport:
        """Reads the files, and calls nobody. Raises `CredentialsInvalid` or `Blocked`."""
        async with self._turn:
            if self._transport is None:
                if self._trust_id:
                    self._trusted = await self._clouds.through_trust(self._namespace, self._trust_id.strip())
                self._transport = await self._clouds.transport(await processor.read(self._read))
                self._transport.lockout.witnesses.add(self._note)
                self._transport.lockout.recall(self._note.refusals)
                if self._retry_due:
                    self._transport.retry_login()
            return self._transport

    async def connect(self) -> Channel:
        transport = await self.transport()
        try:
            channel = await self._clouds.channels.open(transport)
        except CredentialsInvalid:
            await self._note.note(transport.lockout.refusals)  # Another Secret may have met the refusal.
            raise
        if self._untried:
            self._untried = False
            # What passed for an outage may have been the former credentials' fault, such as a wrong cacert.
            channel.probe_now()
            await self._note.note(transport.lockout.refusals)
        return replace(channel, reach=partial(self._reach, channel.identity.region))

    async def _reach(self, home_region: str, way: Way) -> Channel:
        try:
            if self._trusted and not way.secret and (way.ca_cert or way.insecure):
                raise invalid("A Stack that acts through a trust cannot choose whom to take for its cloud.")
            credentials = await processor.read(partial(credentials_for, way, home_region, self._parse))
            if self._clouds.forbid_insecure and not credentials.tls.verify:
                raise invalid(
                    "Remove insecure from the nested stack's context and credentials: the operator runs with "
                    "--forbid-insecure-tls. Give the CA's PEM text as context.ca_cert."
                )
            transport = await self._clouds.transport(credentials)
            self._elsewhere.pop(credentials.fingerprint, None)
            self._elsewhere = dict(
                [*self._elsewhere.items(), (credentials.fingerprint, transport)][-_MOST_WAYS:]
            )
            return await self._clouds.channels.open(transport)
        except CredentialsInvalid as refusal:
            raise reworded(refusal, way) from None

    def recall(self, metadata: Json) -> None:
        self._note.read(metadata)
        if self._transport:
            self._transport.lockout.recall(self._note.refusals)
        if self._note.is_outdated:
            self.follow_change()

    def retry(self) -> None:
        """Lets a login that was refused be tried once more."""
        self._retry_due = True
        for transport in filter(None, (self._transport, *self._elsewhere.values())):
            transport.retry_login()

    def follow_change(self) -> None:
        """It takes the place of other credentials. That earns one try, however many Stacks tell of it."""
        if not self._retry_due:
            self.retry()

    def _parse(self, region: str = "") -> Credentials:
        return self._trusted or Credentials.parse(cloud_name=self._cloud_name, region=region, **self._files)

    def _read(self) -> Credentials:
        if self._trusted:
            return self._trusted
        if FILE_KEYS[names.CLOUDS_KEY] not in self._files:
            raise Blocked(Reason.CREDENTIALS_INVALID, f"Secret {self._secret} has no key {names.CLOUDS_KEY}.")
        credentials = self._parse()
        if self._clouds.forbid_insecure and not credentials.tls.verify:
            raise invalid(
                "Remove verify: false or insecure from clouds.yaml: the operator runs with "
                "--forbid-insecure-tls. Put the CA's PEM text in the Secret under the key cacert."
            )
        self.warning = credentials.warning and f"Secret {self._secret}: {credentials.warning}"
        return credentials


def files_of(data: Mapping[str, bytes]) -> dict[str, Any]:
    """By the parameters of `Credentials.parse`. As for the `openstack` command, .yml or .json will do."""
    found: dict[str, bytes] = {}
    for key, parameter in FILE_KEYS.items():
        for name in (key.replace(".yaml", ending) for ending in (".yaml", ".yml", ".json")):
            if name in data:
                found.setdefault(parameter, data[name])
    return found
