"""Downloads artifacts. Their URL and digest come from a status that a tenant may be able to write."""

import asyncio
import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit
from weakref import WeakValueDictionary

from hearth.cloud.http.connections import Connections, NoReply
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.tls import Tls
from hearth.kube.objects.stack import Source
from hearth.kube.sources.flux.archive import BadArchive, opened
from hearth.kube.sources.flux.tree import bundle_from, inside
from hearth.kube.sources.texts import SourceNotReady, invalid
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle

_THREADS = 4
_SECONDS_TO_DOWNLOAD = 30.0
_DIGEST = re.compile(r"(sha256|sha384|sha512):([0-9a-f]{64,128})")
# Flux serves every namespace's artifacts to anyone, under KIND/NAMESPACE/NAME/.
_PLACE = re.compile(r"(?:(?:git|oci|helm)repository|bucket|helmchart|externalartifact)/([^/]+)/")


class NotFetched(SourceNotReady):
    """Another download may go better."""


@dataclass(frozen=True)
class Artifact:
    namespace: str
    source: Source
    url: str
    digest: str

    def __str__(self) -> str:
        return f"The artifact of {self.source.kind} {self.source.name}"


class Artifacts:
    """Downloads have their own threads, one at a time for each namespace, so a slow one holds up little."""

    def __init__(self, guard: Guard, limits: Limits) -> None:
        self._guard, self._limits = guard, limits
        self._threads = ThreadPoolExecutor(_THREADS, "artifacts")
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def bundle(self, artifact: Artifact) -> Bundle:
        """Raises `Blocked`. Cancelling it does not give the namespace a second thread."""
        turn = self._turns.setdefault(artifact.namespace, asyncio.Lock())
        await turn.acquire()
        work = asyncio.get_running_loop().run_in_executor(self._threads, self._bundle, artifact)
        work.add_done_callback(lambda _: turn.release())
        outcome = await asyncio.shield(work)
        if isinstance(outcome, Blocked):
            raise outcome
        return outcome

    def _bundle(self, artifact: Artifact) -> Bundle | Blocked:
        """A refusal is rebuilt without its traceback, whose frames hold the whole archive."""
        try:
            with opened(self._download(artifact), self._limits) as tree:
                return bundle_from(tree, artifact.source, self._limits)
        except BadArchive as fault:
            return invalid(f"{artifact} {fault}")
        except OSError as error:
            return NotFetched(f"{artifact} cannot be unpacked in the operator's temporary folder: {error}.")
        except NotFetched as failure:
            return NotFetched(str(failure))
        except Blocked as blocked:
            return Blocked(blocked.reason, str(blocked), final=blocked.final)

    def _download(self, artifact: Artifact) -> bytes:
        expected = _DIGEST.fullmatch(artifact.digest)
        if expected is None:
            raise NotFetched(f"{artifact} has no sha256, sha384 or sha512 digest.")
        try:
            place = _PLACE.match(inside(unquote(urlsplit(artifact.url).path)))
            if place and place[1] != artifact.namespace:
                raise NotFetched(f"{artifact} lies in another namespace.")
            with closing(Connections(self._guard, Tls(), _SECONDS_TO_DOWNLOAD, 1)) as connections:
                reply = connections.exchange("GET", artifact.url, {}, None, repeatable=False)
        except (NoReply, ValueError) as error:
            raise NotFetched(f"{artifact} cannot be downloaded: {error}.") from None
        if reply.status != 200:
            raise NotFetched(f"{artifact} cannot be downloaded: the server answered {reply.status}.")
        # The real digest is not told: it would say something of a page that the tenant cannot reach.
        if hashlib.new(expected[1], reply.content).hexdigest() != expected[2]:
            raise NotFetched(f"{artifact} does not match its digest.")
        return reply.content
