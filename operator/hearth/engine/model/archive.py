"""Where the inputs of a Stack's revisions are kept."""

from dataclasses import dataclass
from typing import Protocol

from hearth.template.files.bundle import Bundle


@dataclass(frozen=True)
class Inputs:
    """With the real values of secret parameters."""

    bundle: Bundle
    stack_name: str
    stack_id: str | None = None


class Archive(Protocol):
    """A key always stands for the same inputs. Each call can be repeated, or raise `StoreUnavailable`."""

    async def put(self, key: str, inputs: Inputs) -> None: ...

    async def get(self, key: str) -> Inputs | None:
        """None if they are missing or damaged."""

    async def remove(self, key: str) -> None: ...
