"""What the demo does and says. All that it shows comes from the running operator."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from hearth.cli.steering.signals import send_signal
from hearth.cli.terminal.diagnosis import diagnosis_lines
from hearth.cli.terminal.output import one_line, say
from hearth.cli.terminal.tree import follow, print_tree
from hearth.cloud.wire import Api, Json, Request
from hearth.kube.client.api import STACKS
from hearth.kube.objects.stack import Stack
from hearth.query.cluster import ClusterAccess, is_unseen
from hearth.query.diagnosis.causes import diagnose
from hearth.query.diagnosis.remedies import awaits_signal
from hearth.query.errors import UserError
from hearth.query.view import View, read_view, views_of
from hearth.resources.core.outcomes import Reason
from hearth.sandbox.playground import CLOUD, Playground

_POLL = 0.25
_LONGEST_STEP = 600.0


def _heading(text: str, command: str = "") -> None:
    say(f"\n== {text}")
    if command:
        say(f"$ {command}")


def _is_stalled(view: View) -> bool:
    stack = view.stack
    return bool(stack and not is_unseen(stack) and stack.condition("Stalled"))


def _has_come_to_rest(view: View) -> bool:
    stack = view.stack
    if stack is None or is_unseen(stack):
        return False
    # The ledger may be written a moment after status.
    return bool(view.head and view.head.complete) if stack.ready else not stack.condition("Reconciling")


class Story:
    def __init__(self, cluster: ClusterAccess, ground: Playground, manifest: Json) -> None:
        self._cluster, self._ground, self._manifest = cluster, ground, manifest
        self._name: str = manifest["metadata"]["name"]
        self._signalled: dict[str, None] = {}

    async def tell(self, with_mishap: bool, keep: bool) -> bool:
        """Whether all went well."""
        before = self._ground.cloud.inventory()
        stack = await self._create()
        if keep and not with_mishap:
            return stack.ready
        if with_mishap and stack.ready:
            await self._delete_around_a_port(stack)
        elif not await self._delete(stack):
            return False
        if left := _added(before, self._ground.cloud.inventory()):
            say(f"The Stack is gone, and has left in the cloud: {', '.join(left)}.")
        else:
            say("The Stack is gone, and the cloud holds exactly what it held before.")
        if keep:
            stack = await self._create()
        return stack.ready

    async def _create(self) -> Stack:
        _heading(f"Applying the Stack {self._name}", f"kubectl apply -f {self._name}.yaml")
        await self._cluster.kube.create(STACKS.path(self._cluster.namespace), self._manifest)
        say(f"$ hearth tree {self._name} --watch")
        last = await self._follow(_has_come_to_rest)
        if last and not sys.stdout.isatty():  # A terminal shows the tree already.
            say()
            print_tree(last)
        if self._signalled:
            say(one_line(f"No server boots here, so the demo signalled for: {', '.join(self._signalled)}."))
        stack = await self._cluster.stack(self._name)
        if not stack.ready:
            await self._ask_why()
        for name, value in stack.status.get("outputs", {}).items():
            say(one_line(f"Output {name}: {json.dumps(value, ensure_ascii=False)}"))
        return stack

    async def _delete(self, stack: Stack) -> bool:
        """False if it gets stuck, once it has said why."""
        _heading("Deleting the Stack", f"kubectl delete stack {self._name} --wait=false")
        await self._cluster.kube.delete(stack.path, stack.metadata.uid)
        last = await self._follow(_is_stalled, from_now=True)
        if last and _is_stalled(last):
            await self._ask_why()
            return False
        return True

    async def _delete_around_a_port(self, stack: Stack) -> None:
        subnet = stack.status["outputs"]["subnet"]
        network = self._call("GET", f"/subnets/{subnet}")["subnet"]["network_id"]
        _heading(
            "Someone makes a port by hand, on a subnet two nested stacks down",
            f"openstack port create --network {network} lb-vip",
        )
        fields = {"name": "lb-vip", "network_id": network, "fixed_ips": [{"subnet_id": subnet}]}
        port = self._call("POST", "/ports", {"port": fields})["port"]["id"]
        if await self._delete(stack):
            raise UserError("The delete should have stopped at the port, and did not.")
        _heading("The port's owner removes it. Nobody touches the Stack", f"openstack port delete {port}")
        self._call("DELETE", f"/ports/{port}")
        await self._follow(lambda view: False, from_now=True)

    async def _follow(self, until: Callable[[View], bool], *, from_now: bool = False) -> View | None:
        """The last view, or None if the Stack has gone."""
        try:
            async with asyncio.timeout(_LONGEST_STEP):
                views = views_of(self._cluster, self._name, _POLL, until)
                return await follow(self._answering(views), only_changes=from_now)
        except TimeoutError:
            log = self._ground.operator_log.read_text(errors="replace").splitlines()[-8:]
            raise UserError("\n".join(["The Stack does not move. The operator's log ends:", *log])) from None

    async def _answering(self, views: AsyncIterator[View | None]) -> AsyncIterator[View | None]:
        """No simulated server boots, so the demo sends the signals that one would."""
        async for view in views:
            if view:
                for record in filter(awaits_signal, view.records):
                    with suppress(UserError):  # The ledger may be a moment behind. The next view tells.
                        await send_signal(view, record.path, {})
                        self._signalled[record.path] = None
            yield view

    async def _ask_why(self) -> None:
        _heading("It cannot go on, and says why", f"hearth why {self._name}")
        view = await read_view(self._cluster, self._name)
        diagnosis = await diagnose(view)
        say("\n".join(diagnosis_lines(view, diagnosis)))
        if any(cause.reason == Reason.FORBIDDEN for cause in diagnosis.causes):
            say("\nThe demo logs in as a plain member of its project.")

    def _call(self, method: str, path: str, body: Json | None = None) -> Json:
        reply = self._ground.cloud.handle(Request(Api.NETWORK, method, path, body=body), CLOUD)
        return dict(reply.body or {})


def _added(before: dict[str, list[Json]], after: dict[str, list[Json]]) -> list[str]:
    known = {each["id"] for objects in before.values() for each in objects}
    counts = {kind: sum(each["id"] not in known for each in objects) for kind, objects in after.items()}
    return [f"{kind} ({number})" for kind, number in counts.items() if number]
