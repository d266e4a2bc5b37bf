"""Turns a service's refusal, which often names nothing, into what is in the way or what is lacking."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress

from hearth.cloud.errors import CloudError, Conflict, Forbidden, Lacking, QuotaExceeded, Refused
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Feature, Json
from hearth.resources.core.outcomes import Blocked, Holder, InUse, Reason


def as_holders(kind: str, objects: Iterable[Json]) -> list[Holder]:
    return [Holder(kind, item["id"], item.get("name") or "") for item in objects]


@asynccontextmanager
async def naming_holders(
    find: Callable[[], Awaitable[Sequence[Holder]]],
    means_in_use: Callable[[Refused], bool] = lambda refusal: isinstance(refusal, Conflict),
) -> AsyncIterator[None]:
    """Turn a refusal into `InUse`. A conflict that nothing visible explains may be over already."""
    try:
        yield
    except (Forbidden, QuotaExceeded):
        raise
    except Refused as refusal:
        holders: Sequence[Holder] = ()
        with suppress(CloudError):
            holders = await find()
        if holders:
            raise InUse(holders) from refusal
        if means_in_use(refusal):
            message = (
                f"{refusal} Nothing that this project can see holds it. "
                "If this lasts, an admin must look for what uses it in other projects."
            )
            raise Blocked(Reason.IN_USE, message, final=False) from refusal
        raise


@asynccontextmanager
async def naming_rivals(find: Callable[[], Awaitable[Sequence[Holder]]]) -> AsyncIterator[None]:
    """A rival has what a create or an update asks for. The engine removes one that is its own old copy."""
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


def unknown_fields(refusal: Refused) -> list[str]:
    pattern = profile_of(refusal.api).unknown_fields
    unknown = re.search(pattern, refusal.detail) if pattern else None
    return unknown[1].split(", ") if unknown else []


@contextmanager
def naming_what_lacks(needs: Mapping[str, Feature]) -> Iterator[None]:
    """For a cloud that hides what it offers, or is wrong about it. `needs` has each field's feature."""
    try:
        yield
    except Refused as refusal:
        for field in unknown_fields(refusal):
            if field in needs:
                message = Lacking(needs[field]).needed_by(f"The field {field}")
                raise Blocked(Reason.REJECTED, message) from refusal
        raise
