"""Makes a request to the operator in an annotation."""

from collections.abc import Callable, Iterable

from hearth.kube import names
from hearth.kube.client.errors import KubeConflict
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.text.entries import format_entries

_ATTEMPTS = 8
# The ledger notes each id that has acted, so the annotation need not keep it.
_MOST_HOOKS_KEPT = 200


def with_hooks_cleared(ids: Iterable[str], stack: Stack) -> str:
    earlier = stack.entries(names.CONTINUE)
    if len(earlier) > _MOST_HOOKS_KEPT:
        earlier &= {each.get("id") for each in stack.status.get("blockers", ())}
    return format_entries([*earlier, *ids])


async def annotate(
    cluster: ClusterAccess, stack: Stack, annotation: str, value: Callable[[Stack], str]
) -> None:
    """`value` is asked again if the Stack has changed meanwhile, so that nobody's entry is lost."""
    uid = stack.metadata.uid
    for _ in range(_ATTEMPTS):
        change = {
            "resourceVersion": stack.metadata.resource_version,
            "annotations": {annotation: value(stack)},
        }
        try:
            await cluster.kube.patch(stack.path, {"metadata": change})
            return
        except KubeConflict:
            stack = await cluster.stack(stack.name)
        if stack.metadata.uid != uid:
            break
    raise UserError(f"Stack {stack.name} changed meanwhile, and was left as it is. Try again.")
