"""Which shard acts on a Stack, and how a ledger passes from one to another.

A Stack belongs to the shard that its label names. Its ledger notes the shard that works on it, which also
decides who looks after a ledger without a Stack. After a move, the old shard finishes its calls and then
changes that note. The new shard waits for this, but not for ever: taking the ledger unasked is as safe as a
take-over after a crash.
"""

from collections.abc import Mapping

from hearth.cloud.wire import Json
from hearth.kube import names


def stack_shard(labels: Mapping[str, str] | None) -> str:
    labels = labels or {}
    return labels.get(names.SHARD, labels.get(names.FLUX_SHARD, ""))


def ledger_shard(head: Json) -> str:
    """From the metadata of its first Secret."""
    return str((head.get("labels") or {}).get(names.LEDGER_SHARD, ""))


class NotHandedOver(Exception):
    """Another shard may still be at work on the ledger. `until` is on the monotonic clock."""

    def __init__(self, until: float) -> None:
        self.until = until
