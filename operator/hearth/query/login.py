"""Reaching a cloud from outside the operator, with the credentials in a Secret."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from hearth.cloud.errors import CloudError
from hearth.cloud.http import HttpTransport
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.traffic import Channel, Channels
from hearth.kube import names
from hearth.kube.client.api import SECRETS, secret_data
from hearth.kube.objects.references import NamespaceReader
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError


@asynccontextmanager
async def logging_in(
    cluster: ClusterAccess, secret: str, cloud: str, reader: NamespaceReader | None = None
) -> AsyncIterator[Callable[[], Awaitable[Channel]]]:
    """Yields what logs in."""
    reader = reader or NamespaceReader(cluster.kube, cluster.namespace)
    found = await reader.get(SECRETS, secret) if secret else None
    if found is None:
        raise UserError(f"There is no Secret {secret} in namespace {reader.namespace}.")
    data = secret_data(found)
    if names.CLOUDS_KEY not in data:
        raise UserError(f"Secret {secret} has no key {names.CLOUDS_KEY}.")
    try:
        credentials = Credentials.parse(data[names.CLOUDS_KEY], cloud, data.get(names.CACERT_KEY))
        transport = HttpTransport(credentials, Guard())
    except CloudError as error:
        raise UserError(f"Secret {secret}: {error.detail}") from error
    if credentials.warning:
        cluster.warn(f"Secret {secret}: {credentials.warning}")
    channels = Channels()
    try:
        yield lambda: channels.open(transport)
    finally:
        await transport.close()
