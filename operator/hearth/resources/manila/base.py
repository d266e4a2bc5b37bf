"""What Manila's types share."""

from collections.abc import Iterator
from contextlib import contextmanager

from hearth.cloud.errors import Forbidden
from hearth.resources.api import Blocked, Context, Reason, string
from hearth.resources.core.outcomes import replace_hint

NAME = string("Its name. By default a generated one.", update=True)
DESCRIPTION = string("Free text about it.", update=True)


@contextmanager
def fixed_once_served(ctx: Context) -> Iterator[None]:
    """Once a share server runs on a network, Manila refuses most changes with a 403 that is not policy's."""
    try:
        yield
    except Forbidden as refusal:
        if not any(words in refusal.detail.lower() for words in ("share server", "share network is used")):
            raise
        advice = f"Take the change back, or {replace_hint(ctx.path, ctx.id)}"
        raise Blocked(
            Reason.REJECTED, f"Manila does not change what a share server uses. {advice}"
        ) from refusal
