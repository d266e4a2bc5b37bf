"""How one OpenStack service differs from the others. Each has its `PROFILE` in a file of `services/`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType

from hearth.cloud.wire import Api, Json


def nested_fault(body: Json) -> tuple[str, str]:
    """The usual error: `{"itemNotFound": {"message": ...}}`, perhaps with a `type` beside the message."""
    for name, fault in body.items():
        if isinstance(fault, dict) and "message" in fault:
            return str(fault.get("type") or name), str(fault["message"])
    return "", ""


def next_link(page: Json, key: str) -> str | None:
    """The usual paging: `{"servers_links": [{"rel": "next", "href": ...}]}`."""
    links = page.get(f"{key}_links") or ()
    return next((link.get("href") for link in links if link.get("rel") == "next"), None)


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The catalog type is the value of the `Api`. keystoneauth knows its older names, such as `volumev3`."""

    version: str = ""
    """The major version to discover. Without one, the service is not looked for in the catalog."""
    version_in_url: str = ""
    """A pattern for the part of a URL that names a usable version. Such a URL needs no discovery."""
    version_range: tuple[str, str] | None = None
    """The lowest and highest version to accept, where the major version is too wide."""
    project_after: str = ""
    """A discovered URL that ends in this gets the project's id appended."""
    microversion_headers: Mapping[str, str] = field(default_factory=dict)
    """`{}` stands for the microversion. By default `OpenStack-API-Version`, with the catalog type."""
    content_types: Mapping[str, str] = field(default_factory=dict)
    """By method, where a request's body is not `application/json`."""
    fault: Callable[[Json], tuple[str, str]] = nested_fault
    """An error's name and sentence. A 404 with no sentence is taken for a proxy's, and proves nothing."""
    no_such_path: str = "HTTPNotFound"
    """The name of a 404 that is about the path, and says nothing of an object."""
    next_page: Callable[[Json, str], str | None] = next_link
    """The address of the page after this one, given the key that holds the items."""
    tag_filter: str = "tags"
    """The query parameter that lists the objects with a tag."""
    ids_per_list: int = 0
    """How many ids one listing can be narrowed to. With none, reads are batched by the ledger's marker."""
    probe: str = ""
    """A cheap listing, whose failure shows that the whole service is away."""
    relies_on: Sequence[Api] = ()
    """Services whose outage makes this one answer 500."""
    optional: bool = False
    """Many clouds lack it, so a Stack that needs it asks before it makes anything."""


def service_module(api: Api) -> ModuleType:
    """It is found by its project's name, so that no list of the files has to be kept."""
    return import_module(f"hearth.cloud.services.{api.project.lower()}")


@cache
def profile_of(api: Api) -> Profile:
    profile: Profile = service_module(api).PROFILE
    return profile
