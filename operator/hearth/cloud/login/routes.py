"""Where clouds.yaml says that Keystone and each service are to be reached."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from openstack.config.cloud_region import CloudRegion

from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.wire import Api


@dataclass(frozen=True, slots=True)
class Route:
    """What picks a service's address from the catalog, or the `override` that stands in for it."""

    type: str
    interfaces: tuple[str, ...]
    """The first that the service has is used."""
    region: str
    name: str
    override: str

    @classmethod
    def of(cls, api: Api, cloud: CloudRegion) -> Self:
        """Raises `CredentialsInvalid`."""
        prefix = api.value.replace("-", "_")
        override = cloud.get_endpoint(api.value)
        return cls(
            cloud.get_service_type(api.value),
            interfaces(cloud.get_interface(api.value), f"The interface of {api.project}"),
            cloud.get_region_name(api.value) or "",
            cloud.get_service_name(api.value) or "",
            plain_url(override, f"{prefix}_endpoint_override").rstrip("/") if override else "",
        )

    def __str__(self) -> str:
        if self.override:
            return f"{self.type} at {self.override}"
        named = f" named {self.name}" if self.name else ""
        return f"{self.type}{named} on the {' or '.join(self.interfaces)} interface"


def interfaces(text: object, subject: str) -> tuple[str, ...]:
    found = tuple(name.strip().lower().removesuffix("url") for name in str(text).split(","))
    if not set(found) <= {"public", "internal", "admin"}:
        raise invalid(f"{subject} in clouds.yaml must be public, internal or admin.")
    return found


def plain_url(text: str, key: str, *, query: bool = False) -> str:
    """In one spelling. A message may quote it, so it has no password."""
    try:
        url = urlsplit(text.strip())
        port = url.port
    except ValueError:
        raise invalid(f"{key} in clouds.yaml is not a valid URL.") from None
    if re.search("[{}]", text):
        raise invalid(f"{key} in clouds.yaml has braces. Only {{region_name}} is filled in, from the region.")
    if url.scheme not in ("http", "https") or not url.hostname or re.search(r"\s", text.strip()):
        raise invalid(f"{key} in clouds.yaml must be an http:// or https:// URL.")
    if "@" in url.netloc or url.fragment or (url.query and not query):
        raise invalid(f"{key} in clouds.yaml must have no user{'' if query else ', query'} or fragment.")
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
    if port not in (None, {"http": 80, "https": 443}[url.scheme]):
        host += f":{port}"
    return url._replace(netloc=host).geturl()


def keystone_url(text: str) -> str:
    """The URL of Keystone's v3 API."""
    if not text:
        raise invalid("clouds.yaml has no auth.auth_url.")
    url = plain_url(text, "auth_url").rstrip("/")
    if url.endswith("/v2.0"):
        raise invalid("auth_url in clouds.yaml names Keystone's v2.0 API. Use /v3.")
    return f"{url.removesuffix('/v3')}/v3"
