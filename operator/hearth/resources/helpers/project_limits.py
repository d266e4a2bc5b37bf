"""What the four quota types share. A limit that leaves the template goes back to what it was before."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar

from hearth.cloud.services.keystone import PROJECTS
from hearth.resources.api import (
    Blocked,
    Collection,
    Context,
    Difference,
    Fault,
    Feature,
    Json,
    NotFound,
    Props,
    Reason,
    Refused,
    integer,
    string,
)
from hearth.resources.core.base import SHOW
from hearth.resources.core.needs import Need
from hearth.resources.core.schema import Property
from hearth.resources.helpers.entries import Entries, EntriesType

_LIMIT = "limit"


def limit(what: str, **options: Any) -> Property:
    return integer(f"The most {what}. -1 lifts the limit.", minimum=-1, update=True, **options)


def limits(**whats: str) -> dict[str, Property]:
    project = string("The project.", required=True, refers="project")
    return {"project": project} | {name: limit(what) for name, what in whats.items()}


class QuotaType(EntriesType):
    quotas: ClassVar[Collection]
    """Each project's limits are one object in it."""
    defaults_at: ClassVar[str] = "default"
    renamed: ClassVar[Mapping[str, str]] = {}
    can_force: ClassVar[bool] = False
    """The service takes a limit below what is in use if it is forced to."""
    reset_reaches_users: ClassVar[bool] = False
    """Going back to the defaults also drops the limits of single users, which are not the Stack's."""

    def check(self, props: Props) -> Iterable[Fault]:
        if not self.keys_of(props):
            yield Fault("A quota needs at least one limit beside its project.")

    def needs_for(self, props: Props) -> Iterable[Need]:
        yield "", Feature(self.quotas.api)

    def keys_of(self, props: Props) -> dict[str, str]:
        """Each entry's key, by property."""
        start = f"{self.quotas.api}:{props.get('project')}"
        return {name: f"{start}:{self.renamed.get(name, name)}" for name in props if name != "project"}

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"{_LIMIT}:{key}" for key in self.keys_of(props).values()]

    def entries(self, ctx: Context) -> "_Limits":
        return _Limits(ctx, self)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return {_field(key): value for key, value in found["entries"].items()} if name == SHOW else None

    async def adopt(self, ctx: Context, found: Json) -> None:
        """Without a ledger, nothing tells what limits someone else's project had."""
        if ctx.adopted or ctx.owns(ctx.props["project"]):
            entries = self.entries(ctx)
            defaults = await entries.read(self.defaults_at)
            entries.take_over({key: defaults[key] for key in entries.wanted() if key in defaults})


def _field(key: str) -> str:
    return key.rpartition(":")[2]


class _Limits(Entries):
    def __init__(self, ctx: Context, kind: QuotaType) -> None:
        super().__init__(ctx, _LIMIT, f"{kind.quotas.api}:{ctx.props['project']}")
        self._kind, self._quotas, self._project = kind, kind.quotas, ctx.props["project"]

    def wanted(self) -> Json:
        props = self.ctx.props
        return {key: props[name] for name, key in self._kind.keys_of(props).items()}

    async def read(self, *below: str) -> Json:
        reply = await self.ctx.cloud.service(self._quotas.api).get(self._quotas.at(self._project, *below))
        return self._keyed(reply[self._quotas.one])

    async def present(self) -> Json:
        try:
            return await self.read()
        except Refused as refusal:  # Nova tells nothing of a project that is gone
            if refusal.status != 400 or await PROJECTS.get(self.ctx.cloud, self._project):
                raise
            return {}

    def differences(self, present: Json) -> Sequence[Difference]:
        props, keys = self.ctx.props, self._kind.keys_of(self.ctx.props)
        shown = ((name, present.get(key)) for name, key in keys.items())
        return [Difference(name, props[name], value) for name, value in shown if value != props[name]]

    async def write(self, changes: Json, present: Json) -> None:
        cloud, is_restoring = self.ctx.cloud, self.is_going or changes.keys().isdisjoint(self.wanted())
        if self.is_going and await self._can_reset(present | changes):
            with suppress(NotFound):
                await cloud.service(self._quotas.api).delete(self._quotas.at(self._project))
            return
        fields = {_field(key): value for key, value in changes.items()}
        try:
            shown = await self._quotas.update(cloud, self._project, fields)
        except Refused as refusal:  # the project may have come to use more than it had before
            if not (is_restoring and self._kind.can_force and refusal.status == 400):
                raise
            shown = await self._quotas.update(cloud, self._project, fields | {"force": True})
        if ignored := [name for name, value in fields.items() if shown.get(name) != value]:
            message = (
                f"{self._quotas.api.project} accepts a limit on {', '.join(ignored)} and keeps the old one."
            )
            raise Blocked(Reason.REJECTED, f"{message} It may take its limits from Keystone instead.")

    async def _can_reset(self, limits: Json) -> bool:
        """So that the project follows the cloud's defaults again."""
        others = (other for key in limits for other in self.sharers(key))
        if any(not self.ctx.seems_leaving(other.id) for other in others):
            return False
        if self._kind.reset_reaches_users and not self.ctx.seems_leaving(self._project):
            return False
        defaults = await self.read(self._kind.defaults_at)
        return all(defaults.get(key, value) == value for key, value in limits.items())

    def _keyed(self, limits: Json) -> Json:
        return {f"{self.place}:{name}": value for name, value in limits.items() if isinstance(value, int)}
