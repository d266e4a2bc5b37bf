"""Runs the real engine without Kubernetes, against whichever cloud a test has."""

import asyncio
import contextlib
import json
import random
from dataclasses import replace

from hearth.cloud.traffic import Channels
from hearth.engine.engine import Engine
from hearth.engine.ledger.documents import pack, unpack
from hearth.engine.ledger.ledger import Ledger
from hearth.engine.ledger.store import Fenced
from hearth.engine.model.archive import Inputs
from hearth.engine.model.goals import Adoption, Apply, Approval, Destroy, Host
from hearth.engine.model.states import Stage
from hearth.engine.operations.preview import preview
from hearth.template.files.bundle import Bundle


def hot(resources, outputs=None, **sections):
    """A template's text from its resources. `outputs` maps names straight to values."""
    outputs = {name: {"value": value} for name, value in (outputs or {}).items()}
    return json.dumps(
        {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs, **sections}
    )


def resource(type_name, properties=None, **keys):
    return {"type": type_name, "properties": properties or {}, **keys}


def ref(name):
    return {"get_resource": name}


def attr(name, *path):
    return {"get_attr": [name, *path]}


class MemoryStore:
    """Guards writes by version, as Kubernetes does. `reopen` gives another writer's view."""

    def __init__(self, chunks=None):
        self.chunks = {} if chunks is None else chunks
        self._seen = dict(self.chunks)
        self.writes = 0

    def reopen(self):
        return MemoryStore(self.chunks)

    async def write(self, index, data):
        await asyncio.sleep(0)
        if self.chunks.get(index) is not self._seen.get(index):
            raise Fenced(f"chunk {index} has changed")
        self.chunks[index] = self._seen[index] = data
        self.writes += 1


class MemoryArchive:
    def __init__(self):
        self.kept = {}

    async def put(self, key, inputs):
        await asyncio.sleep(0)
        self.kept[key] = pack(inputs)

    async def get(self, key):
        return unpack(self.kept[key], Inputs, 2**28) if key in self.kept else None

    async def remove(self, key):
        self.kept.pop(key, None)


class Stuck(AssertionError):
    pass


class Stack:
    """`host` overrides fields of the engine's Host, such as `settle_time`."""

    def __init__(self, transport, name="test", timeout=120, **host):
        self.transport = transport
        self.name = name
        self.timeout = timeout
        self.events = []
        self.calls = []
        self.goal = None
        self.store = MemoryStore()
        self._changed = asyncio.Event()
        self._links = Channels(observer=lambda request, outcome, seconds: self.calls.append(request))
        defaults = {"on_change": self._changed.set, "on_event": self.events.append, "settle_time": 1.0}
        defaults["archive"] = MemoryArchive()
        self.host = Host(self._connect, **defaults | host)
        prefix = self.host.home.digest if self.host.home else ""
        self._start(Ledger.new(self.store, self.host.random, prefix=prefix))

    def goal_for(self, template, *, parameters=None, files=None, environments=(), adopt=None, **options):
        """`options` are fields of Apply. Approval is Never unless given."""
        text = template if isinstance(template, str) else json.dumps(template)
        adopt = {path: Adoption(a) if isinstance(a, str) else a for path, a in (adopt or {}).items()}
        bundle = Bundle(text, files or {}, environments, parameters or {})
        return Apply(bundle, self.name, adopt=adopt, **{"approval": Approval.NEVER} | options)

    def want(self, goal):
        self.goal = goal
        self.engine.want(goal)

    def start(self, template, **options):
        """Like `apply`, without waiting."""
        self.want(self.goal_for(template, **options))

    def amend(self, **fields):
        self.want(replace(self.goal, **fields))

    async def apply(self, template, **options):
        self.start(template, **options)
        return await self.done()

    async def plan(self, template, **options):
        await self.ledger.flush()
        return await preview(dict(self.store.chunks), self.host, self.goal_for(template, **options))

    def start_delete(self, **options):
        self.want(Destroy(**options))

    async def delete(self, **options):
        self.start_delete(**options)
        return await self.done()

    async def done(self):
        """Wait for the goal. Raises Stuck at once for a blocker that was not stuck when the wait began."""
        known = {(b.path, b.reason) for b in self.report().blockers if b.stuck}
        if known:
            self.engine.retry()

        def finished(report):
            if self.engine._outdated_waits:  # a call for the last goal may yet fail, and show for a moment
                return False
            if fresh := [b for b in report.blockers if b.stuck and (b.path, b.reason) not in known]:
                raise Stuck("\n".join(f"{b.path}: {b.reason}: {b.message}" for b in fresh))
            if crashed := [b for b in report.blockers if b.reason == "InternalError"]:
                raise Stuck(crashed[0].message)
            assert not report.plan, (
                f"approval is awaited: {[each for each in report.plan.changes if each.gated]}"
            )
            return report.complete and not self.engine.planning and report

        return await self.until(finished)

    async def stuck(self):
        """The first blocker that is stuck. Mend its cause, and then wait with `done`."""
        return await self.until(lambda report: next((b for b in report.blockers if b.stuck), None))

    async def blocked(self):
        """The first blocker, stuck or not."""
        return await self.until(lambda report: report.blockers and report.blockers[0])

    async def awaited_plan(self):
        return await self.until(lambda report: report.plan)

    async def drift(self):
        """Check now, and return what differs."""
        checks = self.engine.drift_checks
        self.engine.retry()
        report = await self.until(lambda report: self.engine.drift_checks > checks and report)
        assert not report.drift_error, report.drift_error
        return list(report.drift)

    async def until(self, condition):
        deadline = asyncio.get_running_loop().time() + self.timeout
        while True:
            self._changed.clear()
            if self._task.done():
                self._task.result()
            if value := condition(report := self.report()):
                return value
            assert asyncio.get_running_loop().time() < deadline, f"timed out with {report}"
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), 0.25)

    def report(self):
        return self.engine.report()

    def record(self, path):
        """The newest record at a path, a part's too."""
        found = [r for r in self.ledger if r.path == path and r.stage is not Stage.SETTLING and not r.copy_of]
        return max(found, key=lambda record: record.serial)

    def id(self, path):
        return self.record(path).physical_id

    def ids(self):
        return {record.path: record.physical_id for record in self.ledger if record.physical_id}

    @property
    def outputs(self):
        outputs = self.report().outputs
        assert not (errors := {name: each.error for name, each in outputs.items() if each.error}), errors
        return {name: output.value for name, output in outputs.items()}

    @property
    def writes(self):
        """The calls so far that could change the cloud."""
        return [call for call in self.calls if call.method not in ("GET", "HEAD")]

    async def crash(self):
        """End the engine wherever it is, and start another on what the store holds."""
        await self._halt()
        self.store = self.store.reopen()
        self._start(Ledger.open(self.store, self.store.chunks, self.host.random))
        self.engine.want(self.goal)

    async def backup(self):
        await self.ledger.flush()
        return dict(self.store.chunks)

    async def restore(self, backup, *, claimed=True):
        """Start anew, with no goal, on a copy of the chunks. A restore of etcd asks for no claim."""
        await self._halt()
        self.store = MemoryStore(dict(backup))
        ledger = Ledger.open(self.store, self.store.chunks, self.host.random)
        ledger.head.claimed = claimed
        self._start(ledger)

    async def close(self):
        """Delete whatever a test left, as far as that goes without help."""
        try:
            if not self._task.done():
                with contextlib.suppress(AssertionError):
                    await self.delete()
        finally:
            await self._halt()

    async def _connect(self):
        channel = await self._links.open(self.transport)
        if elsewhere := getattr(self.transport, "elsewhere", None):
            return replace(
                channel, reach=lambda way: self._links.open(elsewhere(way, channel.identity.region))
            )
        return channel

    def _start(self, ledger):
        self.ledger = ledger
        self.engine = Engine(ledger, self.host)
        self._task = asyncio.create_task(self.engine.run())
        self._task.add_done_callback(lambda _: self._changed.set())

    async def _halt(self):
        self.ledger.close()
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)


class Stacks:
    """Makes stacks in one cloud, and clears them away after the test."""

    def __init__(self, cloud):
        self.cloud = cloud
        self._made = []

    def new(self, name=None, *, admin=False, transport=None, **options):
        transport = transport or self.cloud.transport(self.cloud.admin_clouds_yaml if admin else None)
        self._made.append(Stack(transport, name or f"test{random.randrange(16**6):06x}", **options))
        return self._made[-1]

    async def close(self):
        for stack in reversed(self._made):
            await stack.close()
