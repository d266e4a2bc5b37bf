"""One cloud's entry in a tenant's clouds.yaml.

openstacksdk's own loader can import code, fetch URLs and read the operator's files and environment, so it
never sees this file. Each key here is used, known to be of no concern to Hearth, or refused by name.
"""

import difflib
import hashlib
import json
import re
import ssl
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlsplit

from hearth.cloud.login import clouds_file
from hearth.cloud.login.clouds_file import invalid, shown

_LOGIN_KEYS = (
    *("auth_url", "username", "user_id", "password", "user_domain_id", "user_domain_name"),
    *("project_id", "project_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name"),
    *("application_credential_id", "application_credential_name", "application_credential_secret"),
)
_OTHER_KEYS = (
    "auth_type",
    "region_name",
    "interface",
    "identity_api_version",
    "cacert",
    "verify",
    "insecure",
)
_SPELLINGS = {
    "tenant_id": "project_id",
    "tenant_name": "project_name",
    "user_name": "username",
    "default_domain": "domain_id",
    "default_domain_id": "domain_id",
    "default_domain_name": "domain_name",
    "endpoint_type": "interface",
}
# These tune other clients' conveniences. Hearth picks its own API versions and uploads no image.
_OF_NO_CONCERN = re.compile(
    r"\w+_(api_version|default_microversion)|image_format|image_api_use_tasks|disable_vendor_agent"
    r"|floating_ip_source|secgroup_source|networks|(ex|in)ternal_network|private|force_ipv4|prefer_ipv6"
    r"|operation_log|log_file|log_level|description"
)
_REFUSED = {
    r"vendor_hook": "it would load code into the operator",
    r"profile|cloud": "profiles are not fetched; give auth.auth_url instead",
    r"cert|key": "it names a file of the operator's, and client certificates are not supported",
    r"(\w+_)?endpoint(_override)?|\w+_service_(type|name)": "addresses come from the cloud's catalog",
    r"\w+_(interface|endpoint_type|region_name)": "one interface and one region serve for every service",
    r"auth_methods|token|passcode|trust_id|system_scope": "log in to a project with a password or an "
    "application credential",
    r"cache|metrics": "the operator does its own caching and metrics",
    r"(\w+_)?(retries|retry_delay|timeout|rate_limit|concurrency)": "the operator sets its own timeouts, "
    "retries and limits",
}
_AUTH_TYPES = {
    "password": "password",
    "v3password": "password",
    "v3applicationcredential": "application_credential_secret",
}


@dataclass(frozen=True, slots=True)
class Credentials:
    """Exactly one of `password` and `application_credential_secret` is set. What is not set is empty."""

    auth_url: str
    region_name: str = ""
    interface: str = "public"
    username: str = ""
    user_id: str = ""
    user_domain_id: str = ""
    user_domain_name: str = ""
    project_id: str = ""
    project_name: str = ""
    project_domain_id: str = ""
    project_domain_name: str = ""
    application_credential_id: str = ""
    application_credential_name: str = ""
    password: str = field(default="", repr=False)
    application_credential_secret: str = field(default="", repr=False)
    cacert: str = field(default="", repr=False)
    warning: str = field(default="", compare=False)
    """What is doubtful about the file, fit to show."""

    @classmethod
    def parse(cls, clouds_yaml: bytes, cloud_name: str, cacert: bytes | None = None) -> Self:
        """Raises `CredentialsInvalid`, naming the cause and never a secret."""
        repeated: list[str] = []
        settings = _settings(_entry(clouds_file.load(clouds_yaml, repeated), cloud_name))
        twice = ", ".join(map(shown, list(dict.fromkeys(repeated))[:5]))
        authorities = _authorities(cacert or b"")
        _check_tls(settings, has_authorities=bool(authorities))
        if not re.fullmatch(r"v?3(\.\d+)?", settings.get("identity_api_version", "3")):
            raise invalid("clouds.yaml must have identity_api_version 3, or none.")
        interface = settings.get("interface", "public").removesuffix("URL")
        if interface not in ("public", "internal", "admin"):
            raise invalid("The interface in clouds.yaml must be public, internal or admin.")
        return cls(
            auth_url=_auth_url(settings.get("auth_url", "")),
            region_name=settings.get("region_name", ""),
            interface=interface,
            cacert=authorities,
            warning=twice and f"clouds.yaml sets {twice} more than once. The last value is used.",
            **_login(settings),
        )

    @property
    def fingerprint(self) -> str:
        """Equal for equal credentials, however the file is laid out. It covers the secret: do not show it."""
        return hashlib.sha256(json.dumps(astuple(replace(self, warning=""))).encode()).hexdigest()

    @property
    def cloud(self) -> str:
        """Keystone's URL without its version."""
        return self.auth_url.removesuffix("/v3")


def _entry(document: Any, cloud_name: str) -> dict[str, Any]:
    clouds = document.get("clouds") if isinstance(document, dict) else None
    if not isinstance(clouds, dict) or not clouds:
        raise invalid("clouds.yaml has no `clouds` mapping at its top.")
    for section in ("cache", "metrics"):
        if document.get(section):
            raise _refusal(section)
    if cloud_name not in clouds:
        names = ", ".join(map(shown, list(clouds)[:10]))
        raise invalid(f"clouds.yaml has no cloud named {cloud_name[:100]!r}. It has: {names}.")
    entry = clouds[cloud_name]
    if not isinstance(entry, dict) or not isinstance(entry.get("auth") or {}, dict):
        raise invalid(f"The cloud {cloud_name[:100]!r} in clouds.yaml, and its auth, must be mappings.")
    return entry


def _settings(entry: dict[str, Any]) -> dict[str, str]:
    """The entry and its `auth` as one flat mapping: openstacksdk takes login keys in either place."""
    settings: dict[str, str] = {}
    outer = [(key, value) for key, value in entry.items() if key not in ("auth", "regions")]
    for written, value in [*outer, *(entry.get("auth") or {}).items()]:
        key = written.replace("-", "_")
        key = _SPELLINGS.get(key, key)
        if value is None or value == "":
            continue
        if key in _LOGIN_KEYS or key in _OTHER_KEYS:
            if not isinstance(value, str):
                raise invalid(f"{key} in clouds.yaml must be text. Put it in quotes.")
            if settings.setdefault(key, value) != value:
                raise invalid(f"clouds.yaml gives two different values for {key}.")
        elif not _OF_NO_CONCERN.fullmatch(key):
            raise _refusal(key)
    if entry.get("regions"):
        settings["region_name"] = _region(entry["regions"], settings.get("region_name"))
    return settings


def _refusal(key: str) -> Exception:
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(pattern, key):
            return invalid(f"Remove {shown(key)} from clouds.yaml: {reason}.")
    close = difflib.get_close_matches(key[:60], (*_LOGIN_KEYS, *_OTHER_KEYS, "auth"), n=1, cutoff=0.75)
    hint = f" Did you mean {close[0]}?" if close else ""
    return invalid(f"clouds.yaml sets {shown(key)}, which Hearth does not support.{hint}")


def _region(regions: Any, chosen: str | None) -> str:
    """As in other OpenStack clients, the first of `regions` serves unless `region_name` picks one."""
    listed = regions if isinstance(regions, list) else [regions]
    entries = [region if isinstance(region, dict) else {"name": region} for region in listed]
    if not all(isinstance(entry.get("name"), str) for entry in entries):
        raise invalid("regions in clouds.yaml must be a list of names.")
    name: str = chosen or entries[0]["name"]
    if any(entry["name"] == name and entry.get("values") for entry in entries):
        raise invalid("A region's own values in clouds.yaml are not supported. Move them up to the cloud.")
    return name


def _auth_url(text: str) -> str:
    """The URL of Keystone's v3 API, in one spelling."""
    if not text:
        raise invalid("clouds.yaml has no auth.auth_url.")
    try:
        url = urlsplit(text.strip())
        port = url.port
    except ValueError:
        raise invalid("auth_url in clouds.yaml is not a valid URL.") from None
    if url.scheme not in ("http", "https") or not url.hostname or re.search(r"[\s{}]", text.strip()):
        raise invalid("auth_url in clouds.yaml must be an http:// or https:// URL.")
    if "@" in url.netloc or url.query or url.fragment:
        raise invalid("auth_url in clouds.yaml must have no user, query or fragment.")
    path = url.path.rstrip("/")
    if path.endswith("/v2.0"):
        raise invalid("auth_url in clouds.yaml names Keystone's v2.0 API. Use /v3.")
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
    if port not in (None, {"http": 80, "https": 443}[url.scheme]):
        host += f":{port}"
    return f"{url.scheme}://{host}{path.removesuffix('/v3')}/v3"


def _login(settings: dict[str, str]) -> dict[str, str]:
    secret = _secret_key(settings)
    wanted = [secret, "project_id", "project_name"]
    if secret != "password":
        wanted += ["application_credential_id", "application_credential_name"]
        _require_one(settings, wanted[-2:])
    if secret == "password" or "application_credential_id" not in settings:
        wanted += ["username", "user_id"]
        _require_one(settings, wanted[-2:])
    login = {key: settings[key] for key in wanted if key in settings}
    for owner, name in (("user", "username"), ("project", "project_name")):
        if name in login and f"{owner}_id" not in login:
            login |= _domain(settings, owner)
    return login


def _secret_key(settings: dict[str, str]) -> str:
    auth_type = settings.get("auth_type")
    if auth_type is not None and auth_type not in _AUTH_TYPES:
        raise invalid(f"auth_type {shown(auth_type)} is refused. Use password or v3applicationcredential.")
    candidates = [_AUTH_TYPES[auth_type]] if auth_type else sorted(set(_AUTH_TYPES.values()))
    given = [key for key in candidates if key in settings]
    if not given:
        raise invalid(
            f"clouds.yaml has no {' or '.join(f'auth.{key}' for key in candidates)}. "
            "Horizon leaves the password out of the file that it offers, and secure.yaml is not read."
        )
    if len(given) > 1:
        raise invalid("clouds.yaml has a password and an application credential. Choose with auth_type.")
    return given[0]


def _require_one(settings: dict[str, str], keys: Iterable[str]) -> None:
    if not any(key in settings for key in keys):
        raise invalid(f"clouds.yaml needs {' or '.join(f'auth.{key}' for key in keys)}.")


def _domain(settings: dict[str, str], owner: str) -> dict[str, str]:
    for key in (f"{owner}_domain_id", f"{owner}_domain_name", "domain_id", "domain_name"):
        if key in settings:
            return {f"{owner}_{key.removeprefix(owner + '_')}": settings[key]}
    return {f"{owner}_domain_id": "default"}


def _check_tls(settings: dict[str, str], *, has_authorities: bool) -> None:
    advice = "Put the CA's PEM text in the Secret under the key cacert."
    for key, harmless in (("verify", ("true", "yes", "on")), ("insecure", ("false", "no", "off"))):
        if key in settings and settings[key].lower() not in harmless:
            raise invalid(f"Remove {key} from clouds.yaml: certificates are always checked. {advice}")
    if "cacert" in settings and not has_authorities:
        raise invalid(f"cacert in clouds.yaml names a file, which the operator does not read. {advice}")


def _authorities(cacert: bytes) -> str:
    text = clouds_file.decode(cacert, "cacert")
    if not text.strip():
        return ""
    # Bundles have comments between the certificates, and Python takes only ASCII.
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", text, re.ASCII)
    pem = "\n".join(line.strip() for block in blocks for line in block.splitlines()) + "\n"
    try:
        if len(blocks) == text.count("-----BEGIN CERTIFICATE-----"):
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
            return pem
    except ssl.SSLError:
        pass
    raise invalid("The Secret's cacert is not a sequence of PEM certificates.")
