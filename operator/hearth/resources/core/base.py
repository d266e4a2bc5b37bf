"""What a resource type declares, and the steps through which the engine drives it.

A step may be repeated, or cut short between any two calls, so each observes before it acts. It returns when
its work is done, and otherwise raises `Waiting` or `Blocked`, or lets a `CloudError` through. None sleeps.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.wire import Feature, Json
from hearth.resources.core.coercion import Fault
from hearth.resources.core.context import Context, Peer, Peers, random_id
from hearth.resources.core.handover import Handover, HeatResource
from hearth.resources.core.holds import Hold, LetGo, Upheaval, kind_of
from hearth.resources.core.outcomes import Blocked, Holder, Reason, SignalRefused, Waiting
from hearth.resources.core.schema import Attribute, Difference, Effect, Props, Schema
from hearth.template.data.values import UNKNOWN

SHOW = "show"
METADATA = "@metadata"
Listing = Callable[..., Awaitable[Sequence[Json]]]


class Signals(Enum):
    """Whether a resource gets a URL of its own. Without a listener, one that requires it is refused."""

    NONE = auto()
    OPTIONAL = auto()
    REQUIRED = auto()
    RELAYED = auto()
    """Required, unless a resource before it in the Stack `relays`."""


@dataclass(frozen=True, slots=True)
class Part:
    """An object that a resource needs and its template does not name, such as a server's port.

    It is a record of its own, made before its owner and deleted after it. `property` is the owner's property
    that calls for it. With `retain` it outlives an owner that was created. `name` is its generated name, in
    which `{owner}` stands for the owner's resource name. Under a new key it takes over, and updates, a part
    that is no longer called for if `succeeds` accepts that one's values. An `optional` one is made only
    with a new owner or a change to `property`, and only on a cloud that has its service.
    """

    type: str
    props: Props
    property: str
    retain: bool = False
    name: str = ""
    succeeds: Callable[[Props], bool] = lambda props: False
    optional: bool = False


class ResourceType:
    """The base of all types. One instance serves all resources of the type, and keeps no state."""

    # What every type declares.

    name: ClassVar[str]
    """Its name in templates, such as `OS::Neutron::Net`."""
    summary: ClassVar[str]
    """One sentence that says what it is."""
    properties: ClassVar[Schema] = {}
    """What a template may set, each made with `string`, `integer` or one of their kin."""
    attributes: ClassVar[Mapping[str, Attribute]] = {}
    """What `get_attr` can ask for, apart from `show`, which every type has."""
    collection: ClassVar[Collection | None] = None
    """Where its objects are, for `find`, `read` and audits."""
    kind: ClassVar[str | None] = None
    """The word by which a property of another type `refers` to its objects."""
    needs: ClassVar[Sequence[Feature]] = ()
    """What the cloud must have, beyond the service and the extension of its `collection`."""

    def __init_subclass__(cls) -> None:
        cls.carries_marker = cls.carries_marker or bool(getattr(cls.collection, "marked_by", None))

    # The steps of a type with a cloud object.

    async def create(self, ctx: Context) -> Json:
        """Send the one call that makes the object, with its marker. Return the object, with an `id`.

        A refusal raised from here must mean that nothing was made, so further calls belong in `finish`.
        """
        raise NotImplementedError

    async def find(self, ctx: Context) -> Sequence[Json]:
        """Whatever `create` may have made, when its reply was lost."""
        assert self.collection
        return await self.collection.marked(ctx.cloud, ctx.marker)

    async def read(self, ctx: Context) -> Json | None:
        """The object, or None when it is proven gone."""
        assert self.collection
        return await self.collection.read(ctx.cloud, ctx.id)

    async def finish(self, ctx: Context, found: Json) -> None:
        """Return once a new object is ready. `found` comes from `create` at first, and then from `read`."""

    async def update(self, ctx: Context, found: Json) -> None:
        """Return once the properties in `ctx.changed` are in place. Those that already are cost no write."""
        raise NotImplementedError

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        """Where the object differs from `ctx.props`, leaving out what the cloud fills in by itself.

        `found` has no marker. Properties that cannot be updated count too: adoption relies on them.
        """
        return ()

    async def read_back(self, ctx: Context, found: Json) -> Sequence[Difference]:
        """The `differences` right after a create or an update. Later checks take them for the cloud's doing.

        Override it to leave out those that cost further calls.
        """
        return await self.differences(ctx, found)

    def sets(self, ctx: Context) -> Mapping[str, Props]:
        """By their ids, the values that it gives to other objects' properties. These are no drift."""
        return {}

    async def mark(self, ctx: Context, found: Json) -> None:
        """Put the marker on an adopted object, where it can carry one."""

    async def unmark(self, ctx: Context, found: Json) -> None:
        """Take the marker off an object that is retained or abandoned, where the cloud allows."""

    async def delete(self, ctx: Context) -> None:
        """Return once the object is proven gone. A refusal is raised as `InUse`, naming the holders."""
        raise NotImplementedError

    # Common refinements.

    def check(self, props: Props) -> Iterable[Fault]:
        """Mistakes that involve several properties. Messages must not quote values, which may be secret."""
        return ()

    def needs_for(self, props: Props) -> Iterable[tuple[str, Feature]]:
        """What the cloud must have for these values, each with its property. Values may be unknown."""
        return ()

    def holds_data(self, props: Props) -> bool:
        """Whether deleting or rebuilding the object destroys a user's data."""
        return False

    async def prepare(self, ctx: Context) -> None:
        """Runs before each attempt to create. What it puts in `ctx.data` is durable before the call."""

    async def withdraw(self, ctx: Context) -> None:
        """Runs in place of `delete` if no object was made, to undo what `create` did to make room for one."""

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        """The value of an attribute. `found` is the object without its marker."""
        return found if name == SHOW else found.get(self.attributes[name].field or name)

    def reference(self, ctx: Context) -> Any:
        """What `get_resource` gives."""
        return ctx.id

    def refuse_external(self, ctx: Context, why: str = "it is found only by its properties") -> None:
        """Call it first in a `read` that needs `ctx.props`, since an `external_id` comes with none."""
        if ctx.external and not ctx.props:
            raise Blocked(Reason.REJECTED, f"external_id cannot name an {self.name}: {why}.")

    # Planning, when values may still be unknown.

    precondition: ClassVar[bool] = False
    """The cloud may refuse other resources until this one exists, though they do not name it."""

    def waits_for(self, props: Props, peers: Peers) -> Iterable[Peer]:
        """Resources that must come first though the template does not say so."""
        return ()

    def foresee(self, props: Props, attribute: str) -> Any:
        """An attribute that follows from the properties alone."""
        return UNKNOWN

    def foresee_reference(self, props: Props) -> Any:
        """What `get_resource` gives, if that follows from the properties alone."""
        return UNKNOWN

    def effect(self, name: str, old: Props, new: Props) -> Effect:
        """What changing one property does. Where a value is unknown, give the worst that it may do."""
        declared = self.properties.get(name)
        if declared is None or declared.update:
            return Effect.UPDATE
        return Effect.REFUSE if declared.immutable else Effect.REPLACE

    def replaced_by_every_update(self, props: Props) -> bool:
        """Whether each update of the Stack replaces the object, even if its properties are the same."""
        return False

    async def loss(self, ctx: Context, wanted: Props | None) -> str:
        """What else cannot be had back, as in `its public address 203.0.113.7`. It may read the cloud.

        The object is to be deleted, or else updated to `wanted`, whose values may be unknown.
        """
        return ""

    def follows(self, attribute: str, names: Iterable[str]) -> bool:
        """Whether an attribute depends on any of these properties. It is not for overriding."""
        declared = self.attributes.get(attribute)
        if declared is None:
            return any(True for _ in names)
        followed = (attribute,) if declared.follows is None else declared.follows
        return any(name in followed for name in names)

    # Objects that are not marked in the usual way.

    carries_marker: ClassVar[bool] = False
    """`create` puts the marker on its objects. It follows from a `collection` that has `marked_by`."""
    fixed_marker: ClassVar[bool] = False
    """The marker can go only into the create call, and never comes off."""
    fresh_ids: ClassVar[bool] = False
    """For a type with a natural key: the cloud chooses each id, so none ever comes back."""
    shares_ids: ClassVar[bool] = False
    """Several of its resources may have one id, and differ in their properties."""
    per_user: ClassVar[bool] = False
    """Its objects belong to a user rather than to the project."""

    def natural_key(self, ctx: Context) -> str | None:
        """For a type that can carry no marker: what `find` matches on.

        Objects that match before the create call are recorded, and never taken for the Stack's own.
        """
        return None

    async def key_taken(self, ctx: Context) -> Blocked | Waiting:
        """Why no create call is sent while another object has the `natural_key`. Not for `fresh_ids`."""
        message = f"{self.name} {self.natural_key(ctx)} exists already. Adopt it, or delete it."
        return Blocked(Reason.IN_USE, message)

    # Parts.

    def parts(self, props: Props) -> Mapping[str, Part]:
        """The objects that it needs and its template does not name, by stable keys without slashes."""
        return {}

    async def existing_parts(self, ctx: Context, found: Json) -> Mapping[str, str]:
        """The ids of the objects that serve an adopted one as its `parts`, by key."""
        return {}

    # Letting go and taking back.

    lets_go: ClassVar[Mapping[str, LetGo]] = {}
    """The holds that it can let go of for another of the Stack's objects, by the word before their colon."""
    is_link: ClassVar[bool] = False
    """It only joins other objects. It lets go by being deleted and made again, and survives a new name."""

    def exclusive(self, props: Props) -> Iterable[str]:
        """Values that one object at a time can have, such as `port:ID`. Whoever has one lets go first."""
        return ()

    def gives_way(self, value: str) -> bool:
        """Whether another resource may simply take this `exclusive` value from it."""
        return False

    def letting_go(self, props: Props, hold: str) -> LetGo | None:
        """Its entry in `lets_go`. Override it where that depends on the values."""
        return self.lets_go.get(kind_of(hold))

    async def hold_of(self, ctx: Context, holder: Holder) -> Hold:
        """What a holder that its own step has named in `InUse` must let go of. By default `KIND:ID`."""
        return Hold(f"{self.kind}:{ctx.id}")

    async def release(self, ctx: Context, wanted: Sequence[str]) -> bool:
        """Let go of these holds. False if only deleting the object frees them. It may raise `InUse`."""
        return False

    async def regain(self, ctx: Context, found: Json) -> None:
        """The object stays after all: undo what `release` may have done and no `update` would."""

    def can_be_remade(self, props: Props) -> bool:
        """Whether an old copy that had to be deleted first is made again if its replacement fails."""
        return self.is_link

    def renewed(self, ctx: Context, found: Json) -> Mapping[str, str]:
        """For an object that was made again: the other ids that changed with its own, new by old."""
        return {}

    def link_within(self, props: Props, props_of: Callable[[str], Props]) -> str:
        """For a link: its id, if one of the Stack's objects has it already by a property of its own."""
        return ""

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        """For a plan: what it disturbs to delete the object, or to update it to `wanted`. It may read."""
        return Upheaval()

    async def check_ahead(self, cloud: Cloud, props: Props) -> None:
        """Raise `Blocked` if the cloud is sure to refuse a replacement. Values may be unknown."""

    quota: ClassVar[str] = ""
    """The quota that each of its objects counts against, by the service's own name for it."""

    def demands(self, props: Props) -> Mapping[str, int]:
        """The least that it takes of each quota. A `flavor` or `volume_type` is as the cloud shows it."""
        return {self.quota: 1} if self.quota else {}

    # Health, adoption and snapshots.

    def ailment(self, found: Json) -> Difference | None:
        """A state in which the object does not serve. A drift check reports it, and never repairs it."""
        status = str(found.get("provisioning_status") or found.get("status"))
        return Difference("status", "no error", status) if status.lower().startswith("error") else None

    not_from_heat: ClassVar[str] = ""
    """Why `hearth import-heat` cannot take over what Heat made for it, and what to do instead."""

    async def from_heat(self, resource: HeatResource) -> Handover:
        """For `hearth import-heat`: the id and the data with which to adopt what Heat made."""
        return Handover(resource.id)

    async def adopt(self, ctx: Context, found: Json) -> None:
        """Fill in `ctx.data` for an object that `create` did not make. It changes nothing in the cloud."""

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        """For `hearth recover`: the project's objects, each with the properties that `read` needs for it.

        `await listing(collection)` gives all of a collection. Override it for objects that lie below others,
        and for a link that would hold up the delete of what it joins.
        """
        listed = await listing(self.collection) if self.collection and self.carries_marker else ()
        return [(found, {}) for found in listed]

    def unrecoverable(self, props: Props) -> str:
        """What only the ledger holds, and is lost with it, as in `its private key`."""
        return "" if self.signals(props) is Signals.NONE else "its signal URL, and what was sent there"

    snapshots: ClassVar[bool] = False
    """Has `snapshot`, for `deletion_policy: Snapshot`."""

    async def snapshot(self, ctx: Context, found: Json) -> None:
        """Return once a copy of the object's contents is safe."""
        raise NotImplementedError

    # StackSnapshots.

    restores: ClassVar[int] = 0
    """Above 0 for a type that has `restore`. Higher ones leave service first, and return to it last."""

    def copied_by(self, props: Props) -> str:
        """The type that keeps a copy of its data, given its id as the property `source`. Empty for none."""
        return ""

    async def check_restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        """Raise `Blocked` if it cannot go back to this copy. Nothing has been changed yet."""

    async def before_restore(self, ctx: Context, found: Json) -> None:
        """Return once it is out of service."""

    async def restore(self, ctx: Context, found: Json, copy_id: str) -> None:
        """Return once it has the copy's data. After a crash it may be asked again."""
        raise NotImplementedError

    async def after_restore(self, ctx: Context, found: Json) -> None:
        """Return once it serves again. The steps before may not have run, or not to the end."""

    # Hibernation.

    hibernates: ClassVar[bool] = False
    """Takes part in `spec.hibernate`, through `suspend` and `resume`."""

    async def suspend(self, ctx: Context, found: Json) -> None:
        """Return once the object is dormant. What depends on it already is."""

    async def resume(self, ctx: Context, found: Json) -> None:
        """Return once it serves again. Its `suspend` may not have run, or not to the end."""

    # Signals, whose hooks run between steps and may not wait.

    unsettles: ClassVar[Sequence[str]] = ()
    """Properties whose update may undo the resources that are `about` this one."""
    observes: ClassVar[str] = ""
    """The property that names what it is `about`, if its attributes are to be read again after that."""

    def signals(self, props: Props) -> Signals:
        """Whether the resource gets a URL at which it takes signals."""
        return Signals.NONE

    def relays(self, props: Props) -> bool:
        """Whether its guest is served through Swift, so that those who are `about` it need no listener."""
        return False

    def about(self, props: Props) -> str:
        """The id or signal URL of another resource. A signal to that one has this one's step run again."""
        return ""

    def signal(self, ctx: Context, body: Json) -> str:
        """Note a signal in `ctx.data`, and say what came of it. That is durable before the sender is told."""
        raise SignalRefused(f"{self.name} takes no signals.")

    def document(self, ctx: Context) -> Json | None:
        """What a GET of its URL gives, if anything."""
        return None

    # Rare traits.

    in_cloud: ClassVar[bool] = True
    """False for a type that lives in the ledger alone."""
    needs_admin: ClassVar[bool] = False
    """The usual policy lets only an admin make its objects. A refusal by policy then says so."""
    unchecked: ClassVar[bool] = False
    """Takes any property and answers any attribute."""
    open_attributes: ClassVar[bool] = False
    """Answers attributes beyond those that it declares."""
    reads_metadata: ClassVar[bool] = False
    """Is given the resource's `metadata` section, as the property `METADATA`."""
    name_resources: ClassVar[Sequence[str]] = ()
    """List properties whose texts must be names of resources in the same template."""
    counts_as: ClassVar[str] = ""
    """Another type that makes the same objects. A resource that `waits_for` that waits for this one too."""
    name_limit: ClassVar[int] = 255
    """The most characters that `ctx.generated_name` may have."""
    generates_secret: ClassVar[bool] = False
    """Its `loss` is a value that only the ledger holds, so that `Retain` does not prevent it."""
    secret_reference: ClassVar[bool] = False
    """What `get_resource` gives is a secret."""
    reference_carries_props: ClassVar[bool] = False
    """Whoever is given its id can read its properties, so the id is as secret as they are."""


class LedgerType(ResourceType):
    """A type with no cloud object: its record is all there is."""

    in_cloud = False

    async def create(self, ctx: Context) -> Json:
        return {"id": random_id(ctx)}

    async def find(self, ctx: Context) -> Sequence[Json]:
        return ()

    async def read(self, ctx: Context) -> Json | None:
        if self.signals(ctx.props) is not Signals.NONE:
            self.refuse_external(ctx, "signals reach only the Stack that made it")
        return {"id": ctx.id}

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return ctx.data.get(name)

    async def update(self, ctx: Context, found: Json) -> None:
        return

    async def delete(self, ctx: Context) -> None:
        return
