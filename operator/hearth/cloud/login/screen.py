"""Lets through to openstacksdk's loader only what is on a list.

Given a tenant's entry as it is, the loader and its plug-ins would import code, fetch URLs past the guard,
read the operator's files and expand format strings.
"""

import difflib
import re
from typing import Any

from hearth.cloud.login.auth import LOGIN_KEYS, SECOND_FACTOR
from hearth.cloud.login.clouds_file import invalid, shown

_SETTINGS = ("auth_type", "profile", "region_name", "interface", "api_timeout")
_TLS_SETTINGS = ("verify", "insecure", "cacert", "cert", "key")
_OF_A_SERVICE = re.compile(r"\w+_(interface|region_name|service_type|service_name|endpoint(_override)?)")
_SPELLINGS = {
    "tenant_id": "project_id",
    "tenant_name": "project_name",
    "user_name": "username",
    "auth_token": "token",
    "scope": "openid_scope",
    "auth_plugin": "auth_type",
    "cloud": "profile",
    "timeout": "api_timeout",
    # A Stack works in a project, so a domain is never the scope.
    "domain_id": "default_domain_id",
    "domain_name": "default_domain_name",
    "default_domain": "default_domain_id",
}
# Hearth picks its own API versions, uploads no image, and repeats a call only once that is safe.
_OF_NO_CONCERN = re.compile(
    r"\w+_(api_version|default_microversion)|(\w+_)?(retries|retry_delay|retriable_status_codes)|has_\w+"
    r"|image_format|image_api_use_tasks|disable_vendor_agent|floating_ip_source|requires_floating_ip"
    r"|secgroup_source|networks|(ex|in)ternal_network|private|force_ipv4|prefer_ipv6|operation_log|log_file"
    r"|log_level|verbose_level|timing|description|status|message|reauthenticate|allow_reauth"
)
_REFUSED = {
    "vendor_hook": "it would load code into the operator",
    "system_scope": "a Stack logs in to a project",
    **dict.fromkeys(("passcode", "idp_otp_key", "auth_methods"), SECOND_FACTOR),
}
_TRUTH = {
    **dict.fromkeys(("true", "yes", "on", "1"), "true"),
    **dict.fromkeys(("false", "no", "off", "0"), "false"),
}
_LONGEST_SETTING = 1024
_Entry = dict[str, Any]


def screened(entry: _Entry, warnings: list[str], region: str = "") -> _Entry:
    """The entry with one region at most: `region`, if the entry lists that. Raises `CredentialsInvalid`."""
    methods = entry.get("auth_methods")
    if entry.get("auth_type") == "v3multifactor" and isinstance(methods, list) and len(methods) == 1:
        entry = entry | {"auth_type": methods[0], "auth_methods": None}
    settings = _level({key: value for key, value in entry.items() if key != "regions"}, warnings)
    # As in other OpenStack clients, the first of `regions` serves unless `region_name` picks one.
    regions = _regions(entry.get("regions"))
    if region in regions and region:
        settings["region_name"] = region
    if name := settings.pop("region_name", "").partition(",")[0] or next(iter(regions), ""):
        if re.search("[{}]", name) or len(name) > _LONGEST_SETTING:
            raise invalid("The region in clouds.yaml is not a plain name.")
        values = _level(regions.get(name, {}), warnings)
        settings["regions"] = [{"name": name, "values": values}]
    return settings


def _regions(regions: Any) -> dict[str, _Entry]:
    """The values of each, by its name."""
    found = {}
    for region in regions if isinstance(regions, list) else filter(None, [regions]):
        given = region if isinstance(region, dict) else {"name": region}
        name, values = given.get("name"), given.get("values") or {}
        if not isinstance(name, str) or not isinstance(values, dict):
            raise invalid(
                "Each of regions in clouds.yaml must be a name, or a name with a mapping of values."
            )
        found[name] = values
    return found


def _level(written: _Entry, warnings: list[str]) -> _Entry:
    """A cloud's or a region's settings. Each may be written inside `auth` or beside it."""
    if not isinstance(auth := written.get("auth") or {}, dict):
        raise invalid("auth in clouds.yaml must be a mapping.")
    inner = _listed(auth, None)
    outer = _listed({key: value for key, value in written.items() if key != "auth"}, warnings)
    for key in inner.keys() & outer.keys():
        if inner[key] != outer[key]:
            warnings.append(f"clouds.yaml gives two values for {key}. The one outside auth is used.")
    settings = inner | outer
    return {"auth": {key: settings.pop(key) for key in LOGIN_KEYS & settings.keys()}} | settings


def _listed(written: _Entry, warnings: list[str] | None) -> dict[str, str]:
    """Without `warnings`, a key that is on no list is refused."""
    settings: dict[str, str] = {}
    for spelling, value in written.items():
        key = re.sub("endpoint_type$", "interface", spelling.replace("-", "_"))
        key = _SPELLINGS.get(key, "api_timeout" if key.endswith("_timeout") else key)
        if value is None or value == "" or _OF_NO_CONCERN.fullmatch(key):
            continue
        if key in _REFUSED:
            raise invalid(f"Remove {key} from clouds.yaml: {_REFUSED[key]}.")
        if key in LOGIN_KEYS or key in _SETTINGS or key in _TLS_SETTINGS or _OF_A_SERVICE.fullmatch(key):
            text = _text(key, value)
            if settings.setdefault(key, text) != text:
                raise invalid(f"clouds.yaml gives two different values for {shown(key)}.")
        # A login with a misspelt key may still succeed, in another project.
        elif (hint := _hint(key, sorted(LOGIN_KEYS | {"auth"}))) or warnings is None:
            raise invalid(f"clouds.yaml sets {shown(key)}, which Hearth does not support.{hint}")
        else:
            hint = _hint(key, [*_SETTINGS, *_TLS_SETTINGS])
            warnings.append(f"clouds.yaml sets {shown(key)}, which has no effect.{hint}")
    return settings


def _text(key: str, value: Any) -> str:
    may_be_list = key.endswith("interface") or key == "region_name"
    if may_be_list and isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ",".join(value)
    if not isinstance(value, str):
        raise invalid(f"{shown(key)} in clouds.yaml must be text. Put it in quotes.")
    if key in LOGIN_KEYS and key != "auth_url":
        return value
    if key in ("verify", "insecure") and value.lower() in _TRUTH:
        return _TRUTH[value.lower()]
    if key == "insecure":
        raise invalid("insecure in clouds.yaml must be true or false.")
    if len(value) > _LONGEST_SETTING:
        raise invalid(f"{shown(key)} in clouds.yaml is longer than {_LONGEST_SETTING} characters.")
    # The loader takes these for format strings.
    return value.replace("{", "{{").replace("}", "}}").replace("{{region_name}}", "{region_name}")


def _hint(key: str, known: list[str]) -> str:
    close = difflib.get_close_matches(key[:60], known, n=1, cutoff=0.8)
    return f" Did you mean {close[0]}?" if close else ""
