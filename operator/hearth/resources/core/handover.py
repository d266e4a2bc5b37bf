"""What a type is told of a resource that Heat made, and what it asks to have recorded for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from hearth.cloud.wire import Json

KEEPS_METADATA = "keeps_metadata"
"""In an adoption's data: keys that the template does not set are the cloud's, as on a new object."""


class HeatResource(Protocol):
    """A resource of the Heat stack that `hearth import-heat` takes over."""

    @property
    def id(self) -> str:
        """Its physical id. Where Heat keeps none, one that no other resource has."""

    @property
    def path(self) -> str:
        """Its path in the new Stack."""

    @property
    def members(self) -> Sequence[str]:
        """The names in its nested stack, the oldest first."""

    async def attribute(self, name: str) -> Any:
        """An attribute, as Heat gives it."""

    async def reference(self, prop: str) -> str:
        """The id that a property gives: as text, as a parameter, or as a reference to a resource."""

    async def secret(self, attribute: str) -> str:
        """A generated value. The user is asked for it if Heat does not show it."""

    async def metadata(self) -> Json:
        """Its metadata in Heat."""

    async def get(self, path: str) -> Json:
        """Anything else in Heat's API."""


@dataclass(frozen=True)
class Handover:
    """The record's id, and the data that `adopt` starts from."""

    id: str
    data: Json = field(default_factory=dict)
