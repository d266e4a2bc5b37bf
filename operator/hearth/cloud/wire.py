"""The one async interface to a cloud. The real one speaks HTTP; the simulated one is a function call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Protocol, Self

from msgspec import UNSET, UnsetType

Json = dict[str, Any]
"""A JSON object, decoded."""
Query = Mapping[str, str | Sequence[str]]
VERSIONS = ""
"""The path of a service's version document, the one thing that is not below a version."""


class Api(StrEnum):
    """An OpenStack service. Its value is its official type in the catalog."""

    IDENTITY = "identity", "Keystone"
    COMPUTE = "compute", "Nova"
    NETWORK = "network", "Neutron"
    VOLUME = "block-storage", "Cinder"
    IMAGE = "image", "Glance"
    DNS = "dns", "Designate"
    KEY_MANAGER = "key-manager", "Barbican"
    SHARES = "shared-file-system", "Manila"
    ALARMING = "alarming", "Aodh"
    LOAD_BALANCER = "load-balancer", "Octavia"
    OBJECT_STORE = "object-store", "Swift"
    ORCHESTRATION = "orchestration", "Heat"

    project: str
    """The name of the project that implements it, such as `Cinder`."""

    def __new__(cls, value: str, project: str = "") -> Self:
        member = str.__new__(cls, value)
        member._value_, member.project = value, project
        return member

    @property
    def label(self) -> str:
        """The service as its users know it, such as `Cinder (block-storage)`."""
        return f"{self.project} ({self.value})"


OPERATOR_APIS: tuple[Api, ...] = tuple(api for api in Api if api is not Api.ORCHESTRATION)
"""Only the commands that take over from Heat call Heat."""


@dataclass(frozen=True, slots=True)
class Feature:
    """Something that not every cloud has: a service, one of its versions, or one of its extensions.

    `name` is a version such as `2.64`, an alias of Neutron's such as `qos`, an import method of Glance's, or
    empty for the service itself.
    """

    api: Api
    name: str = ""
    instead: str = ""
    """Another extension that serves as well."""

    @property
    def is_version(self) -> bool:
        """Whether `name` is a version."""
        return self.name[:1].isdecimal()


def version_order(version: str) -> tuple[int, ...]:
    """Puts 2.9 before 2.10."""
    return tuple(map(int, version.split(".")))


def newest(*versions: str) -> str:
    return max(versions, key=version_order)


@dataclass(frozen=True, slots=True)
class Request:
    """`path` starts below the service's version and project: `/servers`, `/lbaas/pools`."""

    api: Api
    method: str
    path: str
    query: Query = field(default_factory=dict)
    body: Any = None
    microversion: str | None = None
    if_match: str | None = None
    """The write is refused with 412 unless the object still has this revision."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """For a service that takes values in headers. Their names are in lower case.
    With `accept`, the body of a 200 comes back as bytes."""


@dataclass(frozen=True, slots=True)
class Reply:
    """`body` is decoded JSON, or text when it is not JSON, or None. Header names are in lower case."""

    status: int
    body: Any = None
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Identity:
    """Where credentials lead. `cloud` is the Keystone URL without its version."""

    cloud: str
    region: str
    project_id: str
    user_id: str
    interface: str = "public"
    other_regions: str | UnsetType = UNSET
    """Services that are taken from another region than `region`, such as `image in Two`.
    While it is unset, a ledger stores nothing for it."""


class Transport(Protocol):
    """Sends each request at most once, except after a 401, which proves that it had no effect.

    Its methods raise `CredentialsInvalid` when logging in is refused, and `Unavailable` when no reply
    came. Every reply, whatever its status, is returned.
    """

    async def identify(self) -> Identity: ...

    async def locate(self, api: Api) -> str:
        """The service's address without its version. Raises `NoSuchService`."""

    async def send(self, request: Request) -> Reply: ...
