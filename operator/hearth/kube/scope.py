"""Which Stacks an operator serves."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ReplicaScope:
    """No `namespaces` means all, and no `shard` the Stacks without a shard label."""

    shard: str = ""
    namespaces: Sequence[str] = ()

    def covers(self, namespace: str, shard: str) -> bool:
        return shard == self.shard and (not self.namespaces or namespace in self.namespaces)

    def __str__(self) -> str:
        stacks = f"the Stacks of shard {self.shard}" if self.shard else "Stacks"
        return f"{stacks} in {', '.join(self.namespaces) or 'all namespaces'}"
