"""Takes up the spec's logins to other clouds where no plan comes first: in a delete, and after a restore.

The ledger's copy of a password may no longer work. This runs beside the operation, and never holds it up.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.goals import Apply
from hearth.engine.operations.attempt import Attempt
from hearth.engine.plan.wishes import wished_contexts
from hearth.engine.runtime.control import Interrupted
from hearth.engine.runtime.places import Places

logger = logging.getLogger(__name__)
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0


@asynccontextmanager
async def taking_detours(attempt: Attempt, spec: Apply | None) -> AsyncIterator[None]:
    abroad = (r for r in attempt.ledger if r.place and r.place.way.secret and r.in_cloud) if spec else ()
    paths = {path for record in abroad for path in ancestors(record.path)}
    if not (spec and paths):
        yield
        return
    task = asyncio.create_task(_follow(attempt, spec, paths))
    try:
        yield
    finally:
        task.cancel()  # it changes nothing in any cloud
        (ending,) = await asyncio.gather(task, return_exceptions=True)
        if isinstance(ending, Exception) and not isinstance(ending, Interrupted):
            logger.error("Following the spec's contexts failed with %s.", type(ending).__name__)


async def _follow(attempt: Attempt, spec: Apply, paths: set[str]) -> None:
    wished = await wished_contexts(attempt.contexts, spec)
    contexts = {path: context for path, context in wished.items() if path in paths}
    told, pause = set[str](), _FIRST_PAUSE
    while failures := await Places(attempt.base.login).take_up(contexts):
        for path in sorted(failures.keys() - told):
            message = f"The context of {path} cannot be used, so the former one serves. {failures[path]}"
            attempt.events.say("TemplateWarning", message, path, warning=True)
        told |= failures.keys()
        await attempt.control.nap(pause)
        pause = min(pause * 2, _LONGEST_PAUSE)
