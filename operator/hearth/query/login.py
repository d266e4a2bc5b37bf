"""Reaching a cloud from outside the operator, with the credentials in a Secret."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from hearth.cloud.errors import CloudError
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.proxy import NO_PROXY_VARIABLE, PROXY_VARIABLE, Proxy
from hearth.cloud.traffic import Channel, Channels
from hearth.kube.client.api import SECRETS
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.stacks.clouds import Access, Clouds
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.resources.core.outcomes import Blocked

Connect = Callable[[], Awaitable[Channel]]


class Logins(AsyncExitStack):
    """Logs in as the operator does, and once for equal credentials.

    A password that has been refused too often is not sent. A refusal here counts towards that, by an
    annotation on the Secret.
    """

    def __init__(
        self, cluster: ClusterAccess, guard: Guard | None = None, forbid_insecure: bool = False
    ) -> None:
        super().__init__()
        make = partial(Clouds, guard or _guard(), Channels(), forbid_insecure=forbid_insecure)
        # What is met with a Secret from a file says nothing of the cluster's.
        self._noting, self._silent = make(kube=cluster.kube), make()
        self._cluster = cluster
        self._opened: set[Access] = set()

    async def open(self, secret: str, cloud: str, reader: NamespaceReader | None = None) -> Connect:
        reader = reader or NamespaceReader(self._cluster.kube, self._cluster.namespace)
        found = await reader.get(SECRETS, secret) if secret else None
        if found is None:
            raise UserError(f"There is no Secret {secret} in namespace {reader.namespace}.")
        access = (self._noting if "resourceVersion" in found["metadata"] else self._silent).access(
            found, cloud
        )
        try:
            transport = await access.transport()
        except CloudError as error:
            raise UserError(f"Secret {secret}: {error.detail}") from error
        except Blocked as blocked:
            raise UserError(str(blocked)) from blocked
        if access not in self._opened:
            self._opened.add(access)
            self.push_async_callback(transport.close)
            if access.warning:
                self._cluster.warn(access.warning)
        return access.connect


@asynccontextmanager
async def logging_in(
    cluster: ClusterAccess,
    secret: str,
    cloud: str,
    *,
    guard: Guard | None = None,
    forbid_insecure: bool = False,
) -> AsyncIterator[Connect]:
    async with Logins(cluster, guard, forbid_insecure) as logins:
        yield await logins.open(secret, cloud)


def _guard() -> Guard:
    url, exceptions = os.environ.get(PROXY_VARIABLE), os.environ.get(NO_PROXY_VARIABLE, "")
    try:
        return Guard(proxy=Proxy.parse(url) if url else None, no_proxy=exceptions.split())
    except ValueError as error:
        raise UserError(f"{PROXY_VARIABLE} or {NO_PROXY_VARIABLE} is wrong: {error}.") from error
