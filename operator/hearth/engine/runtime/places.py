"""Finds out where each nested stack's `context` leads. A survey notes what it lacks, and the plan asks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hearth.cloud.errors import CloudError, CredentialsInvalid, NoSuchService
from hearth.cloud.services import barbican
from hearth.cloud.traffic import Way
from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.record import Place, Record
from hearth.engine.runtime.login import MOST_PLACES, Login, require_same_cloud
from hearth.engine.runtime.waits import Question, Subject, explain
from hearth.resources.core.outcomes import Blocked, Reason
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import UNKNOWN, Unknown

_LONGEST_LOGIN = 20_000


class Places:
    """Lasts for one attempt. None is the place of the Stack's own credentials."""

    def __init__(self, login: Login) -> None:
        self._login, self._ledger = login, login.ledger
        self.needs_zones = False
        self.closed: dict[Way, str] = {}
        """Those that a delete has passed over, each with the reason."""
        # A way that has led to objects goes on leading there, with no call to any cloud.
        self._found = {r.place.way: r.place for r in self._ledger if r.place and r.may_exist and r.in_cloud}
        self._zones: dict[Place, list[str]] = {}
        self._missing: dict[Way, tuple[Subject, Place | None]] = {}
        self._used: set[Way] = set()

    def find(self, context: Way, around: Place | None, subject: Subject | None) -> Place | Unknown | None:
        """What `context` leaves out is as in the stack `around` it. With a `subject`, it is to be asked."""
        if self._ledger.head.cloud is None:
            return UNKNOWN
        if (way := self._way(context, around)) is None:
            return None
        if (place := self._found.get(way)) and (place in self._zones or not self.needs_zones):
            return place
        if subject and way not in self.closed:
            self._missing.setdefault(way, (subject, around))
        return UNKNOWN

    async def locate(self, context: Way | Unknown, around: Place | Unknown | None) -> Place | Unknown | None:
        """Like `find`, but it asks at once."""
        if isinstance(context, Unknown) or isinstance(around, Unknown):
            return UNKNOWN
        await self._login()
        if (way := self._way(context, around)) is None:
            return None
        await self._reach(way, around)
        return self._found[way]

    def zones(self, place: Place | None) -> Sequence[str] | Unknown:
        return self._zones.get(place, UNKNOWN) if place else UNKNOWN

    def questions(self) -> Iterator[Question]:
        for way, (subject, around) in list(self._missing.items()):
            yield subject, partial(self._reach, way, around)

    async def learn(self) -> bool:
        """For those that make no plan. True if anything was missing. No template can hold up a delete."""
        missing = list(self._missing.items())
        for way, (subject, around) in missing:
            try:
                await self._reach(way, around)
            except (Blocked, CredentialsInvalid) as error:
                if not self._ledger.head.deleting:
                    raise Blocked(explain(error).reason, f"{subject.path}: {error}") from error
                self.closed[way] = f"{subject.path}: {error}"
                self._missing.pop(way, None)
        return bool(missing)

    async def take_up(self, contexts: Mapping[str, Way | Unknown]) -> dict[str, str]:
        """Has the records follow these contexts within their projects. Returns the failures, by path."""
        wanted: dict[str, Place | Unknown | None] = dict.fromkeys(contexts, UNKNOWN)
        failures = {}
        for path, context in contexts.items():
            around = next((wanted[each] for each in ancestors(path) if each in wanted), None)
            try:
                wanted[path] = await self.locate(context, around)
            except (Blocked, CloudError, TemplateError) as error:
                failures[path] = str(error)
        for subject, question in self.changes(wanted, by_any_user=False):
            try:
                await question()
            except (Blocked, CloudError) as error:
                failures[next(each for each in ancestors(subject.path) if each in wanted)] = str(error)
        return failures

    def changes(
        self, wanted: Mapping[str, Place | Unknown | None], *, by_any_user: bool = True
    ) -> Iterator[Question]:
        """For the records that are wanted in their project by another way, as after a change of password.

        `wanted` is by path. One that is about to go follows its nested stack: its old way may be closed.
        """
        groups: defaultdict[tuple[Place | None, Place | None], list[Record]] = defaultdict(list)
        home = self._ledger.head.cloud
        for record in self._ledger if home else ():
            own = self._ledger.whole(record).path
            path = next((each for each in (own, *ancestors(own)) if each in wanted), None)
            if record.container or path is None or isinstance(new := wanted[path], Unknown):
                continue
            follows = path == own or (new and new.way.secret and record.place and record.place.way.secret)
            if (
                follows
                and (by_any_user or record.user_id in ("", new and new.cloud.user_id))
                and new != record.place
                and self._ledger.project_at(new) == self._ledger.project_at(record.place)
            ):
                groups[record.place, new].append(record)
        for (old, new), records in groups.items():
            subject = Subject(records[0].path, records[0].type, topic="context", place=new)
            yield subject, partial(self._follow, old, new, records)

    def _way(self, context: Way, around: Place | None) -> Way | None:
        home = self._ledger.head.cloud
        assert home
        outer = around.way if around else Way()
        region = context.region or (around.cloud if around else home).region
        if context.secret:
            way = replace(context, region=region, is_named=bool(context.region))
        else:
            ca_cert, insecure = context.ca_cert or outer.ca_cert, context.insecure or outer.insecure
            way = replace(outer, region=region, is_named=True, ca_cert=ca_cert, insecure=insecure)
        if way == Way(home.region):
            return None
        if way not in self._used and len(self._used) >= MOST_PLACES:
            raise TemplateError(Problem(f"A Stack can have at most {MOST_PLACES} different contexts."))
        self._used.add(way)
        return way

    async def _follow(self, old: Place | None, new: Place | None, records: list[Record]) -> None:
        pinned, cloud = self._ledger.cloud_at(old), await self._login(new)
        objects = [record for record in records if record.may_exist and record.in_cloud]
        if pinned and objects:
            await require_same_cloud(pinned, cloud, objects)
        for record in filter(self._ledger.__contains__, records):
            record.place = new
            self._ledger.put(record)

    async def _reach(self, way: Way, around: Place | None) -> None:
        if way not in self._found:
            whole = replace(way, login=await self._login_in(way.secret, around)) if way.secret else way
            self._found[way] = Place(whole, (await self._login.reach(whole)).identity)
        place = self._found[way]
        if self.needs_zones:
            zones = []
            with suppress(NoSuchService):
                zones = await self._login.zones(place)
            self._zones[place] = zones
        self._missing.pop(way, None)

    async def _login_in(self, secret: str, around: Place | None) -> str:
        """Barbican never changes a payload. Only the end of a secret's URL is used, never its address."""
        if known := next((each.way.login for each in self._found.values() if each.way.secret == secret), ""):
            return known
        cloud = await self._login(around)
        found = barbican.id_in(secret).strip(".") and await barbican.SECRETS.get(cloud, secret)
        if not found:
            message = f"Property context.credential_secret_id: Barbican has no secret {secret}."
            raise Blocked(Reason.REFERENCE_NOT_FOUND, message)
        payload = await barbican.payload_of(cloud, found) or b""
        if len(payload) > _LONGEST_LOGIN:
            raise Blocked(
                Reason.CREDENTIALS_INVALID, f"The credential secret has over {_LONGEST_LOGIN} bytes."
            )
        return payload.decode(errors="replace")
