"""Names what already has the address or the place that a refused create or update asked for.

A rival that is one of the Stack's own old copies is then removed early, and any other is reported.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from hearth.cloud.errors import CloudError, QuotaExceeded, Refused
from hearth.resources.core.outcomes import Holder, InUse


@asynccontextmanager
async def naming_rivals(find: Callable[[], Awaitable[Sequence[Holder]]]) -> AsyncIterator[None]:
    try:
        yield
    except Refused as refusal:
        rivals: Sequence[Holder] = ()
        if refusal.status in (400, 409) and not isinstance(refusal, QuotaExceeded):
            with suppress(CloudError):
                rivals = await find()
        if rivals:
            raise InUse(rivals) from refusal
        raise
