"""Records the stories with release 0.1.0: `python -m tests.engine.ledger.releases.format1.record STORY...`.

It copies the folder above into that release's tree and runs there, so the modules that it uses may
import only what the release has too. If the simulator's rows change shape, convert them in `load_cloud`.
"""

import asyncio
import gzip
import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.engine.ledger.releases import release
from tests.engine.ledger.releases.clouds import dump_cloud
from tests.engine.ledger.releases.format1 import resuming
from tests.engine.ledger.releases.format1.stories import STORIES

HERE = Path(__file__).parent
_START = 1_800_000_000.0
# For this long no operator runs, and the cloud finishes what it has begun.
_DOWNTIME = 10


class Recorder:
    """Keeps a moment after a write, to the ledger or the cloud, if the ledger shows something new."""

    def __init__(self, cloud, stack, user):
        self.cloud, self.stack, self.user = cloud, stack, user
        self.moments, self.goal = [], None
        self.every = 1
        """A story with many resources keeps only one in so many of those moments."""
        self._seen, self._novelties = set(), 0
        stack.ledger.head.keeper = {"stackUid": "a", "namespaceUid": "b"}
        write, submit = type(stack.store).write, cloud.submit

        async def write_and_look(store, index, data):
            await write(store, index, data)
            if store is stack.store:
                self._look("write")

        def submit_and_look(request, *more):
            submit(request, *more)
            if request.method != "GET":
                self._look(request.method)

        type(stack.store).write, cloud.submit = write_and_look, submit_and_look
        self.close = lambda: setattr(type(stack.store), "write", write)

    def start(self, template=None, **goal):
        """Without a template, it deletes."""
        self.goal = goal | ({"template": template} if template else {})
        resuming.want(self.stack, self.goal)

    async def reach(self, template=None, **goal):
        self.start(template, **goal)
        await self.stack.until(lambda report: report.complete and not self.stack.engine.planning)
        await asyncio.sleep(resuming.SETTLE_TIME + 10)
        self.keep(at_rest=bool(template))

    def keep(self, *, at_rest=False):
        moment = {"user": self.user, "goal": self.goal, "at rest": at_rest, "chunks": self._texts()}
        at = self.stack.host.now() + _DOWNTIME
        self.moments.append(moment | {"at": at, "cloud": self._cloud_at(at)})

    def _texts(self):
        return [gzip.decompress(data).decode() for _, data in sorted(self.stack.store.chunks.items())]

    def _look(self, occasion):
        if self.goal is None or 0 not in self.stack.store.chunks:
            return
        chunks = [json.loads(text) for text in self._texts()]
        records = [record for chunk in chunks for record in chunk["records"]]
        shapes = {(r["type"], r["state"], r.get("policy"), *sorted(r)) for r in records}
        shapes = {(occasion == "write", shape) for shape in (*shapes, tuple(chunks[0]["head"]))}
        if shapes - self._seen:
            self._seen |= shapes
            self._novelties += 1
            if self._novelties % self.every == 0:
                self.keep()

    def _cloud_at(self, time):
        """The cloud's timers are closures, so only a fork can run them ahead without disturbing the story."""
        reading, writing = os.pipe()
        if not (child := os.fork()):
            self.cloud._world._now = lambda: time
            with os.fdopen(writing, "w") as pipe:
                json.dump(dump_cloud(self.cloud), pipe)
            os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            dumped = json.load(pipe)
        os.waitpid(child, 0)
        return dumped


def record(story, user):
    async def recorded(cloud, stack):
        recorder = Recorder(cloud, stack, user)
        await story(recorder, cloud, stack)
        recorder.close()
        return recorder.moments

    moments = resuming.play(recorded, user, _START, "recorded")
    for moment in moments:
        moment["carried on"] = resuming.carry_on(moment)
        if "template" in moment["goal"]:
            moment["deleted at once"] = resuming.delete_at_once(moment)
    return moments


def in_the_release(folder, names):
    assert sys.modules["hearth.engine.codec"].FORMAT == 1
    # Small ledgers then have several chunks too.
    sys.modules["hearth.engine.chunks"]._RECORDS_PER_CHUNK = 12
    for name in names:
        moments = record(*STORIES[name])
        Path(folder, f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(moments).encode()))
        print(name, len(moments), "moments", flush=True)


def main(names):
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | release.unpack(folder) | {"PYTHONHASHSEED": "0"}
        shutil.copytree(HERE.parent, Path(folder, "tests/engine/ledger/releases"), dirs_exist_ok=True)
        program = f"from {__spec__.name} import in_the_release; in_the_release({str(HERE)!r}, {names!r})"
        subprocess.run([sys.executable, "-c", program], cwd=folder, env=environment, check=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(STORIES))
