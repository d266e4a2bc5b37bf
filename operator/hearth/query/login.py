"""Reaching a cloud from outside the operator, with the credentials in a Secret."""

import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from hearth.cloud.errors import CloudError
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.proxy import NO_PROXY_VARIABLE, PROXY_VARIABLE, Proxy
from hearth.cloud.traffic import Channel, Channels
from hearth.kube.client.api import SECRETS
from hearth.kube.objects.references import NamespaceReader
from hearth.kube.stacks.clouds import Clouds
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.resources.core.outcomes import Blocked


@asynccontextmanager
async def logging_in(
    cluster: ClusterAccess,
    secret: str,
    cloud: str,
    reader: NamespaceReader | None = None,
    *,
    guard: Guard | None = None,
    forbid_insecure: bool = False,
    note_refusals: bool = False,
) -> AsyncIterator[Callable[[], Awaitable[Channel]]]:
    """Yields what logs in, as the operator does. A password that the operator has given up on is not sent.

    With `note_refusals`, a refusal here counts towards that too, by an annotation on the Secret.
    """
    reader = reader or NamespaceReader(cluster.kube, cluster.namespace)
    found = await reader.get(SECRETS, secret) if secret else None
    if found is None:
        raise UserError(f"There is no Secret {secret} in namespace {reader.namespace}.")
    kube = cluster.kube if note_refusals else None
    clouds = Clouds(guard or _guard(), Channels(), forbid_insecure=forbid_insecure, kube=kube)
    access = clouds.access(found, cloud)
    try:
        transport = await access.transport()
    except CloudError as error:
        raise UserError(f"Secret {secret}: {error.detail}") from error
    except Blocked as blocked:
        raise UserError(str(blocked)) from blocked
    if access.warning:
        cluster.warn(access.warning)
    try:
        yield access.connect
    finally:
        await transport.close()


def _guard() -> Guard:
    url, exceptions = os.environ.get(PROXY_VARIABLE), os.environ.get(NO_PROXY_VARIABLE, "")
    try:
        return Guard(proxy=Proxy.parse(url) if url else None, no_proxy=exceptions.split())
    except ValueError as error:
        raise UserError(f"{PROXY_VARIABLE} or {NO_PROXY_VARIABLE} is wrong: {error}.") from error
