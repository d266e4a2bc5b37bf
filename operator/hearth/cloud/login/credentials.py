"""One cloud's entry in a tenant's clouds.yaml, as openstacksdk's loader makes it out once it is screened."""

import hashlib
import json
import math
import re
import threading
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self

from openstack.config import OpenStackConfig, vendors
from openstack.config.cloud_region import CloudRegion
from openstack.exceptions import ConfigException

from hearth.cloud.login.auth import Auth
from hearth.cloud.login.clouds_file import invalid, read_entry, shown, with_profile
from hearth.cloud.login.routes import Route, interfaces
from hearth.cloud.login.screen import screened
from hearth.cloud.login.tls import Tls
from hearth.cloud.wire import Api

# Seconds
_SHORTEST_TIMEOUT, _LONGEST_TIMEOUT = 1.0, 300.0
_MOST_WARNINGS = 5
# The loader would fetch these vendors' profiles from their web sites, past the guard.
_REMOTE_PROFILES = {"ovh": "https://auth.cloud.ovh.net/v3", "vexxhost": "https://auth.vexxhost.net/v3"}
# It reads its bundled profiles at first use, and another thread would find them half read.
_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Credentials:
    """What is not set is empty. `timeout` is in seconds."""

    auth: Auth
    region_name: str
    interfaces: tuple[str, ...]
    routes: Mapping[Api, Route]
    tls: Tls
    timeout: float
    warning: str = field(default="", compare=False)
    """What is doubtful about the file, fit to show."""
    usual_region: str = ""
    """Without a `region_name`, this one is taken if the cloud has it."""

    @classmethod
    def parse(
        cls,
        clouds_yaml: bytes,
        cloud_name: str,
        cacert: bytes | None = None,
        *,
        secure_yaml: bytes = b"",
        public_yaml: bytes = b"",
        certificate: bytes = b"",
        key: bytes = b"",
        region: str = "",
    ) -> Self:
        """Raises `CredentialsInvalid`, naming the cause and never a secret."""
        warnings: list[str] = []
        entry = read_entry(clouds_yaml, secure_yaml, cloud_name, warnings)
        entry = screened(with_profile(entry, public_yaml, warnings), warnings, region)
        with _loading:
            cloud = _load(entry, warnings)
        tls = Tls.of(cloud.config, cacert or b"", certificate, key)
        if not tls.verify:
            advice = "Put the CA in the Secret under the key cacert, and remove verify: false or insecure."
            warnings.insert(0, f"clouds.yaml turns off the check of the cloud's certificates. {advice}")
        # Left in, these two would have the loader make up addresses for some services.
        cloud.config.pop("profile", None)
        auth = Auth.choose(cloud.config["auth_type"], cloud.config.pop("auth"))
        faces = interfaces(cloud.get_interface(), "The interface")
        routes = {api: Route.of(api, cloud) for api in Api}
        if not {"identity_interface", "identity_endpoint", "identity_endpoint_override"} & set(cloud.config):
            del routes[Api.IDENTITY]  # auth_url is known to be within reach
        timeout = _timeout(cloud.config["api_timeout"], warnings)
        warning = " ".join(list(dict.fromkeys(warnings))[:_MOST_WARNINGS])
        return cls(auth, cloud.get_region_name() or "", faces, routes, tls, timeout, warning)

    @property
    def fingerprint(self) -> str:
        """Equal for equal credentials, however the file is laid out. It covers the secret: do not show it."""
        return hashlib.sha256(json.dumps(astuple(replace(self, warning=""))).encode()).hexdigest()

    @property
    def auth_url(self) -> str:
        return self.auth.options["auth_url"]

    @property
    def cloud(self) -> str:
        """Keystone's URL without its version."""
        return self.auth_url.removesuffix("/v3")


def _load(entry: dict[str, Any], warnings: list[str]) -> CloudRegion:
    """With its files and the environment off. `validate` would have it load a plug-in by name."""
    if (profile := entry.pop("profile", "")) and _is_bundled(profile):
        entry["profile"] = profile
    elif profile in _REMOTE_PROFILES:
        entry["auth"].setdefault("auth_url", _REMOTE_PROFILES[profile])
    elif profile:
        unknown = f"clouds.yaml names the profile {shown(profile)}, which openstacksdk does not bundle"
        if "auth_url" not in entry["auth"]:
            raise invalid(f"{unknown}. Give auth.auth_url, or put clouds-public.yaml in the Secret.")
        warnings.append(f"{unknown}, so it has no effect.")
    loader = OpenStackConfig(load_yaml_config=False, load_envvars=False, override_defaults={"auth_type": ""})
    loader.cloud_config = {"clouds": {"tenant": entry}}
    try:
        return loader.get_one("tenant", validate=False)
    except ConfigException as error:  # The vendor has shut down.
        raise invalid(f"The profile in clouds.yaml cannot be used: {error}") from None


def _is_bundled(profile: str) -> bool:
    if not re.fullmatch(r"[\w .-]+", profile):
        raise invalid("profile in clouds.yaml must be a name. No URL is fetched: give auth.auth_url instead.")
    found = vendors.get_profile(profile)
    return found is not None and "profile" not in found


def _timeout(text: str | None, warnings: list[str]) -> float:
    if text is None:
        return 0.0
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise invalid("api_timeout in clouds.yaml must be a number of seconds above zero.")
    if (bounded := min(max(seconds, _SHORTEST_TIMEOUT), _LONGEST_TIMEOUT)) != seconds:
        warnings.append(f"api_timeout in clouds.yaml is out of bounds, so {bounded:g} s is used.")
    return bounded
