"""A signal URL names the Stack that made its resource. This finds the Stacks that have such resources now."""

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.engine.model.record import Head
from hearth.kube import names
from hearth.kube.client.api import SECRETS, ObjectKind
from hearth.kube.ledgers.secrets import chunk_of

_PREFIX = f"signals.{names.GROUP}/"


def heir_labels(head: Head) -> dict[str, str]:
    """For a ledger's first Secret."""
    return dict.fromkeys(map(_label, head.moves.signal_names), "")


class Heirs:
    """It goes by what the watch shows, so that a stranger's request causes no read."""

    def __init__(self) -> None:
        self._labels: dict[tuple[str, str], list[str]] = {}
        self._stacks: dict[tuple[str, str], set[str]] = {}

    def notice(self, kind: ObjectKind, metadata: Json, gone: bool) -> None:
        if kind is not SECRETS or not (chunk := chunk_of(metadata)) or chunk[1]:
            return
        namespace, stack = metadata["namespace"], chunk[0]
        for label in self._labels.pop((namespace, stack), ()):
            self._stacks[namespace, label].remove(stack)
            if not self._stacks[namespace, label]:
                del self._stacks[namespace, label]
        for label in () if gone else metadata["labels"]:
            if label.startswith(_PREFIX):
                self._labels.setdefault((namespace, stack), []).append(label)
                self._stacks.setdefault((namespace, label), set()).add(stack)

    def of(self, namespace: str, stack: str) -> list[str]:
        return sorted(self._stacks.get((namespace, _label(stack)), ()))


def _label(stack: str) -> str:
    return _PREFIX + digest(stack)[:20]
