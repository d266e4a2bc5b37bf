"""Says so where an object in a step's way is another Stack's, which nobody should be told to remove."""

from hearth.engine.ledger.ledger import Ledger
from hearth.engine.model.goals import Host
from hearth.engine.runtime.control import Control
from hearth.resources.core.outcomes import Blocked, Holder, Reason

_MOST_NAMED = 3


async def attributed(blocked: Blocked, ledger: Ledger, host: Host, control: Control) -> Blocked:
    own = [holder for holder in blocked.held_by if ledger.with_id(holder.id)]
    if not host.identify or len(own) == len(blocked.held_by):
        return blocked
    async with control.interruptible():
        others = await host.identify([holder for holder in blocked.held_by if holder not in own])
    theirs = [holder for holder in others if holder.stack]
    if not theirs:
        return blocked
    rest = [*(holder for holder in others if not holder.stack), *own]
    sentences = [
        f"{_named(each)} belongs to Stack {each.stack}, as {each.path}." for each in theirs[:_MOST_NAMED]
    ]
    sentences += [f"{_named(each)} is in the way too." for each in rest[:_MOST_NAMED]]
    if more := len(blocked.held_by) - len(sentences):
        sentences.append(f"{more} more are in the way.")
    if blocked.reason is Reason.IN_USE:
        sentences.append("This goes on once that Stack no longer uses it.")
    else:
        sentences.insert(0, str(blocked))
    # Before its outputs are published, a Stack's dependants are about to let go by themselves.
    final = blocked.final and bool(
        rest or ledger.head.deleting or ledger.head.published or not ledger.head.updated
    )
    return Blocked(blocked.reason, " ".join(sentences), held_by=[*theirs, *rest], final=final)


def _named(holder: Holder) -> str:
    text = str(holder)
    return text[0].upper() + text[1:]
