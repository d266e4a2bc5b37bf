"""One namespace of a cluster, as the person who asks can reach it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace

from hearth.kube import names
from hearth.kube.client.api import STACKS, Kube
from hearth.kube.client.errors import KubeError, KubeMissing
from hearth.kube.objects.stack import Stack, read_stack
from hearth.query.errors import UserError
from hearth.query.quoting import shell
from hearth.template.data.errors import suggestion
from hearth.template.data.limits import DEFAULT_LIMITS, Limits

_POLL = 0.2
_LEDGER_LIMITS = ("max_ledger_bytes", "max_data_depth", "max_nesting")


@dataclass(frozen=True)
class ClusterAccess:
    kube: Kube
    namespace: str
    warn: Callable[[str], None]
    """Takes what the person should know, though the work goes on."""
    flags: tuple[str, ...] = ()
    """What a suggested command needs in order to reach the same place."""
    limits: Limits = DEFAULT_LIMITS
    """A tenant can write a ledger, so none is read beyond these."""

    def hearth(self, *words: str) -> str:
        changed = (
            name for name in _LEDGER_LIMITS if getattr(self.limits, name) != getattr(DEFAULT_LIMITS, name)
        )
        limits = (f"--limit={name.replace('_', '-')}={getattr(self.limits, name)}" for name in changed)
        return shell("hearth", *words, *self.flags, *limits)

    def within(self, namespace: str) -> "ClusterAccess":
        """From a namespace that no flag has named."""
        if namespace == self.namespace:
            return self
        return replace(self, namespace=namespace, flags=("-n", namespace, *self.flags))

    def kubectl(self, *words: str) -> str:
        return shell("kubectl", *words, *self.flags)

    async def stack(self, name: str) -> Stack:
        if stack := await read_stack(self.kube, self.namespace, name):
            return stack
        raise await self.no_such_stack(name)

    async def no_such_stack(self, name: str) -> UserError:
        listing = self.kube.each(STACKS.path(self.namespace), metadata_only=True)
        try:
            others = [found["metadata"]["name"] async for found in listing]
        except KubeMissing:
            return UserError(
                "This cluster has no Stacks. Install their CRD: hearth crds | kubectl apply -f -"
            )
        except KubeError:
            others = []
        return UserError(f"There is no Stack {name} in namespace {self.namespace}.{suggestion(name, others)}")

    async def until_seen(self, name: str, seconds: float) -> Stack | None:
        """The Stack once the operator has caught up with it, or as it is when the time is up."""
        deadline = asyncio.get_running_loop().time() + seconds
        while (stack := await read_stack(self.kube, self.namespace, name)) and is_unseen(stack):
            if asyncio.get_running_loop().time() >= deadline:
                break
            await asyncio.sleep(_POLL)
        return stack


def is_unseen(stack: Stack) -> bool:
    """Status does not answer its latest spec, its delete or the latest request to retry."""
    request = stack.metadata.annotations.get(names.REQUESTED_AT, "")
    unanswered = request not in ("", stack.status.get("lastHandledReconcileAt"))
    return unanswered or stack.status.get("observedGeneration") != stack.metadata.generation
