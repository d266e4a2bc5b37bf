"""What a type is given: one record's context during a step, and its peers while the graph is built."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random
from typing import Any, Protocol
from uuid import UUID

from hearth.cloud.client import Cloud
from hearth.cloud.markers import Marker
from hearth.cloud.wire import Json
from hearth.resources.core.schema import Props


class Context(Protocol):
    """What a step knows of its resource. All of it comes from the ledger, so a delete needs no template."""

    # What most steps use.

    @property
    def cloud(self) -> Cloud:
        """The Stack's cloud, for a `Collection`. `cloud.service(api)` has `get`, `post`, `put` and so on."""

    @property
    def id(self) -> str:
        """The object's id. Empty until `create` or `find` has given one."""

    @property
    def props(self) -> Props:
        """The wanted values, with names resolved to ids. Not to be changed."""

    @property
    def changed(self) -> frozenset[str]:
        """During an update, the properties to bring into place. Leave the others as they are found."""

    @property
    def marker(self) -> Marker:
        """What shows an object to be this resource's. It goes into the create call."""

    @property
    def generated_name(self) -> str:
        """STACK-RESOURCE-random, for an object that the template does not name."""

    @property
    def data(self) -> Json:
        """The type's own notes on this object. They reach the ledger soon, and for certain by `save`."""

    async def save(self) -> None:
        """Make `data` durable, before doing something that a restart must know about."""

    # More about the resource.

    @property
    def type_name(self) -> str:
        """The name of the resource's type."""

    @property
    def path(self) -> str:
        """The resource's name, after those of the nested stacks and groups that hold it."""

    @property
    def stack(self) -> str:
        """NAME/ID of the stack that it is in. Not for a delete."""

    @property
    def earlier(self) -> Sequence[Props]:
        """During an update, each earlier set of values that may be partly in place, the oldest first."""

    @property
    def parts(self) -> Mapping[str, str]:
        """The ids of the parts that `props` calls for, by key."""

    @property
    def owner(self) -> "Context | None":
        """For a part, the resource that it was made for."""

    @property
    def former_parts(self) -> Mapping[str, str]:
        """During an update, the ids of parts that are no longer called for. They are deleted after it."""

    @property
    def external(self) -> bool:
        """The template gives the object by `external_id`, so there may be no `props`."""

    @property
    def adopted(self) -> bool:
        """The object was made by someone else, and the Stack has taken it over or is about to."""

    # Time, chance and slow work.

    def now(self) -> float:
        """The time in seconds since 1970. Use no other clock."""

    @property
    def random(self) -> Random:
        """The only source of randomness that keeps a simulation repeatable. Secure in the operator."""

    async def offload(self, work: Callable[[], Any]) -> Any:
        """Run something that computes for long, off the event loop."""

    @property
    def revision(self) -> str:
        """Changes whenever the Stack's inputs do."""

    @property
    def retried_at(self) -> float:
        """When a user last asked for a retry."""

    @property
    def settle_time(self) -> float:
        """The seconds for which a call to the cloud may still be under way."""

    async def login(self) -> Cloud:
        """Log in, for a type that is not `in_cloud` and has a question for the cloud."""

    async def in_region(self, region: str) -> Cloud:
        """Log in to another region of the resource's cloud."""

    # The Stack's other resources.

    @property
    def asleep(self) -> bool:
        """Whether the Stack's hibernation may have suspended it."""

    def sibling(self, object_id: str) -> "Context | None":
        """The record of this Stack, at any depth, that has this id."""

    def owns(self, object_id: str) -> bool:
        """Whether this id is an object that the Stack made or adopted, and not one that it only reads."""

    @property
    def exclusives(self) -> Sequence[str]:
        """The `exclusive` values that it has or asks for, without those that it has let go of."""

    def contenders(self, value: str) -> "Sequence[Context]":
        """The Stack's other records that have, or ask for, this `exclusive` value."""

    def heirs(self, value: str) -> "Sequence[Context]":
        """The `contenders` that are to have the value once the plan is carried out."""

    def adopting(self, object_id: str) -> bool:
        """Whether the Stack is asked to adopt this object, which may not have had its turn yet."""

    def planned(self, object_id: str) -> Props | None:
        """The values that the plan gives an object, if it keeps that one."""

    def outgoing(self, type_name: str) -> "Sequence[Context]":
        """The records of a type that the update is sure to delete, though their turn may not have come."""

    def making_way(self, object_id: str) -> bool:
        """Whether this id is an old copy that is being deleted ahead of its replacement."""

    def still_named(self, object_id: str) -> bool:
        """Whether the template that is being applied names this object, which is not the Stack's own."""

    # Deleting.

    @property
    def stack_deleting(self) -> bool:
        """The whole Stack is being deleted, which cannot be taken back."""

    def leaving(self, object_id: str) -> bool:
        """Whether this id is an object that the Stack is about to delete."""

    def seems_leaving(self, object_id: str) -> bool:
        """Like `leaving`, but the object's marker is not checked again, so base no change on it."""

    def expendable(self, object_id: str) -> bool:
        """Whether it is `leaving`, and no snapshot is to be made of it first."""

    async def retain(self, object_ids: Sequence[str]) -> None:
        """Have those of them that are `leaving` stay in the cloud after all."""

    async def take_along(self, object_ids: Sequence[str], *, in_order: bool) -> bool:
        """Ask before a call that deletes several objects. If they are all `leaving`, that is made durable.

        With `in_order` it is also False while any other resource that needs one of them is left, or while
        the delete of one is to pause at a hook.
        """

    def take_back(self, object_ids: Sequence[str]) -> None:
        """After `take_along`, if the call is not sent after all. A reverted spec can then keep them."""

    # Signals.

    @property
    def signal_url(self) -> str:
        """A secret. Empty unless the type asks for it and the operator takes signals."""

    def followers(self) -> "Sequence[Context]":
        """The records that are `about` this one."""

    def fellows(self) -> "Sequence[Context]":
        """The other records that are `about` the same as this one."""

    def plan_again(self) -> None:
        """Have the Stack planned again, after a signal has changed this group's data."""


class Peer(Protocol):
    """Something to wait for: one resource, or many that the graph holds as one."""


class Resource(Peer, Protocol):
    """Another resource of the Stack, at any depth. Its values may be unknown, and names are unresolved."""

    @property
    def type_name(self) -> str: ...

    @property
    def props(self) -> Props: ...


class Peers(Protocol):
    def behind(self, value: Any, kind: str) -> Resource | None:
        """The resource that a property's value stands for, by reference or by its literal name."""

    def naming(self, type_name: str, prop: str, value: Any) -> Sequence[Peer]:
        """Resources of a type whose property may stand for the same object as `value`.

        `prop` is dotted for a field of a map. A value that cannot be traced yet matches every other.
        """

    def leading_to(
        self, type_name: str, trace: "Callable[[Peers, Props], Any]", kind: str, value: Any
    ) -> Sequence[Peer]:
        """Like `naming`, for what `trace` finds from each one's properties. It is indexed by `trace`."""

    def of_type(self, type_name: str) -> Sequence[Peer]: ...

    def before(
        self, others: Iterable[Peer], place: Callable[[Resource], float], bound: float
    ) -> Sequence[Peer]:
        """Of those that another method gave, the ones whose `place` is below `bound`."""


def random_id(ctx: Context) -> str:
    return str(UUID(int=ctx.random.getrandbits(128), version=4))
