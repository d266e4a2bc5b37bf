"""How one OpenStack service differs from the others. Each has its `PROFILE` in a file of `services/`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from types import ModuleType

from hearth.cloud.wire import Api, Feature, Json, Query, version_order


def nested_fault(body: Json) -> tuple[str, str]:
    """The usual error: `{"itemNotFound": {"message": ...}}`, perhaps with a `type` beside the message."""
    for name, fault in body.items():
        if isinstance(fault, dict) and "message" in fault:
            return str(fault.get("type") or name), str(fault["message"])
    return "", ""


def next_link(page: Json, key: str) -> str | None:
    """The usual paging: `{"servers_links": [{"rel": "next", "href": ...}]}`, at times in the singular."""
    links = page.get(f"{key}_links") or page.get(f"{key.removesuffix('s')}_links") or ()
    return next((link.get("href") for link in links if link.get("rel") == "next"), None)


@dataclass(frozen=True)
class ExtensionList:
    """Where a service lists its optional parts. `names` reads the reply, and `noun` is its word for one."""

    path: str
    names: Callable[[Json], Iterable[str]]
    noun: str = "extension"


@dataclass(frozen=True, kw_only=True)
class Profile:
    """The catalog type is the value of the `Api`. keystoneauth knows its older names, such as `volumev3`."""

    version: str = ""
    """The part of a URL that names the API. Without one, the catalog's address is used as it is."""
    version_in_url: str = ""
    """A pattern for its other spellings. A URL in the catalog that has one is used as it is."""
    project_in_url: bool = False
    """The project's id follows the version."""
    oldest: str = ""
    """The version that a cloud must have before anything is made in this service."""
    releases: Mapping[str, str] = field(default_factory=dict)
    """OpenStack's releases, each with its last version of this API, from the oldest."""
    microversion_headers: Mapping[str, str] = field(default_factory=dict)
    """For a service with microversions. `{}` stands for the microversion."""
    extension_list: ExtensionList | None = None
    extensions: Mapping[str, str] = field(default_factory=dict)
    """The paths that extensions bring, each with the alias of its own."""
    content_types: Mapping[str, str] = field(default_factory=dict)
    """By method, where a request's body is not `application/json`."""
    fault: Callable[[Json], tuple[str, str]] = nested_fault
    """An error's name and sentence. A 404 with no sentence is taken for a proxy's, and proves nothing."""
    no_such_path: str = "HTTPNotFound"
    """The name of a 404 that is about the path, and says nothing of an object."""
    own_header: str = ""
    """For a service whose errors have no form of their own: a header that only its replies have."""
    unknown_fields: str = ""
    """A pattern whose group has the fields that a refusal calls unknown, with commas between them."""
    next_page: Callable[[Json, str], str | None] = next_link
    """The address of the page after this one, given the key that holds the items."""
    unlinked: Mapping[str, str] = field(default_factory=dict)
    """Listings that are cut into pages without a link to the next. Each goes on by `marker` or `offset`."""
    may_end_early: Callable[[Json, str], bool] = lambda page, key: False
    """Whether more may follow a page that has no link to the next."""
    tag_filter: str = "tags"
    """The query parameter that lists the objects with a tag."""
    outline_of: Callable[[str], Query] = lambda project: {}
    """The query for a project's own objects, with at least their names, states and markers."""
    ids_per_list: int = 0
    """How many ids one listing can be narrowed to. With none, reads are batched by the ledger's marker."""
    changes_by_get: tuple[str, ...] = ()
    """The ends of the paths at which a GET changes the cloud."""
    probe: str = ""
    """A cheap listing, whose failure shows that the whole service is away."""
    relies_on: Sequence[Api] = ()
    """Services whose outage makes this one answer 500."""
    optional: bool = False
    """Many clouds lack it, or have it in a region of its own."""

    def release(self, version: str) -> str:
        """The release of OpenStack that brought this version, if it is known."""
        order = version_order(version)
        return next((name for name, last in self.releases.items() if order <= version_order(last)), "")

    def dated(self, version: str) -> str:
        return f"{version} ({release})" if (release := self.release(version)) else version


def service_module(api: Api) -> ModuleType:
    """It is found by its project's name, so that no list of the files has to be kept."""
    return import_module(f"hearth.cloud.services.{api.project.lower()}")


@cache
def profile_of(api: Api) -> Profile:
    profile: Profile = service_module(api).PROFILE
    return profile


def describe_feature(feature: Feature) -> str:
    """Such as `version 2.64 (Rocky) of Nova (compute)`."""
    profile, label = profile_of(feature.api), feature.api.label
    if feature.is_version:
        return f"version {profile.dated(feature.name)} of {label}"
    noun = profile.extension_list.noun if profile.extension_list else "extension"
    aliases = " or ".join(filter(None, (feature.name, feature.instead)))
    return f"the {noun} {aliases} of {label}" if aliases else label
