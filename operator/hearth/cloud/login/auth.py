"""The ways to log in: those of keystoneauth's plug-ins that need no person, and nothing of the operator's."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote

from keystoneauth1 import loading
from keystoneauth1.identity import BaseIdentityPlugin

from hearth.cloud.login.clouds_file import invalid, shown
from hearth.cloud.login.routes import keystone_url, plain_url

SECOND_FACTOR = "Hearth cannot give a second factor, so log in with an application credential"

_USER = ("username", "user_id")
_FEDERATION = (("identity_provider",), ("protocol",))
_CLIENT = (*_FEDERATION, ("client_id",), ("discovery_endpoint", "access_token_endpoint"))
_CREDENTIAL = "v3applicationcredential"
# Each plug-in needs one key of each group. The first is its secret.
_NEEDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "v3password": (("password",), _USER),
    _CREDENTIAL: (
        ("application_credential_secret",),
        ("application_credential_id", "application_credential_name"),
        ("username", "user_id", "application_credential_id"),
    ),
    "v3token": (("token",),),
    "v3oidcpassword": (("password",), ("username",), *_CLIENT),
    "v3oidcclientcredentials": (("client_secret",), *_CLIENT),
    "v3oidcaccesstoken": (("access_token",), *_FEDERATION),
}
# The plug-ins of these names would first ask Keystone whether it has v3.
_GENERIC = {"password": "v3password", "token": "v3token"}
_USER_KEYS = (*_USER, "user_domain_id", "user_domain_name")
_PROJECT_KEYS = ("project_id", "project_name", "project_domain_id", "project_domain_name")
_SECRET_KEYS = ("password", "application_credential_secret", "token", "client_secret", "access_token")
LOGIN_KEYS = frozenset(
    {
        *(*_USER_KEYS, *_PROJECT_KEYS, "default_domain_id", "default_domain_name", "trust_id", "auth_url"),
        *("openid_scope", "access_token_type"),
        *(key for groups in _NEEDS.values() for group in groups for key in group),
    }
)


@dataclass(frozen=True, slots=True)
class Auth:
    """A plug-in's name and options."""

    type: str
    options: Mapping[str, str] = field(repr=False)
    expected_project: tuple[str, str] = ("", "")
    """The id and the name that stand beside a trust or an application credential, which has its own."""

    @classmethod
    def choose(cls, auth_type: str, given: Mapping[str, str]) -> Self:
        """Raises `CredentialsInvalid`."""
        name = _plugin_name(auth_type, given)
        for group in _NEEDS[name]:
            if given.keys().isdisjoint(group):
                raise _missing(group)
        named = {each.name.replace("-", "_"): each.dest for each in loading.get_plugin_options(name)}
        given = _with_domains(given)
        options = {dest: _option(key, given[key]) for key, dest in named.items() if key in given}
        options["auth_url"] = keystone_url(given.get("auth_url", ""))
        if "client_id" in options:
            options.setdefault("client_secret", "")  # A public client has none.
        if name != _CREDENTIAL and "trust_id" not in options:
            return cls(name, options)
        unwanted = (*_PROJECT_KEYS, *(_USER_KEYS if "application_credential_id" in options else ()))
        project = options.get("project_id", ""), options.get("project_name", "")
        return cls(name, _without(options, *unwanted), project)

    @property
    def secrets(self) -> list[str]:
        return [secret for key in _SECRET_KEYS if (secret := self.options.get(key))]

    @property
    def has_password(self) -> bool:
        return "password" in self.options

    @property
    def account(self) -> str:
        """Equal for logins that try one secret on one account, whatever their project. Do not show it."""
        user = self._first(*_USER), self._first("user_domain_name", "user_domain_id")
        parts = [self.options["auth_url"], *map(str.lower, user), *self.secrets]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def describe(self, *, scoped: bool = True) -> str:
        """Who logs in, for a message."""
        if self.type == _CREDENTIAL:
            name = self._first("application_credential_name", "application_credential_id")
            return f"application credential {name}"
        user, client = self._first(*_USER), self._first("client_id")
        who = f"user {user}" if user else f"client {client}" if client else "the token's user"
        if scoped and (trust := self._first("trust_id")):
            return f"{who} through trust {trust}"
        project = scoped and self._first("project_name", "project_id")
        return f"{who} in project {project}" if project else who

    def doubts(self, *, scoped: bool = True) -> str:
        """What to check after a refusal, since Keystone words most of them alike."""
        if self.type == _CREDENTIAL:
            return "Check its secret, and that it has not expired or been deleted."
        if not self.has_password and "client_secret" not in self.options:
            return "A token soon expires, and an application credential need not."
        project = ", the project" if scoped else ""
        secret = "password" if self.has_password else "client's secret"
        return f"Check the {secret}, the user{project} and the domain. The account may also be locked."

    def plugin(self, *, scoped: bool = True) -> BaseIdentityPlugin:
        """A new one each time, since it would remember tokens."""
        loader: loading.BaseLoader[Any] = loading.get_plugin_loader(self.type)
        options = self.options if scoped else _without(self.options, "trust_id", *_PROJECT_KEYS)
        plugin: BaseIdentityPlugin = loader.load_from_options(**options)
        return plugin

    def _first(self, *keys: str) -> str:
        return next(filter(None, map(self.options.get, keys)), "")


def _plugin_name(auth_type: str, given: Mapping[str, str]) -> str:
    if auth_type in ("v3totp", "v3multifactor"):
        raise invalid(f"auth_type {auth_type} is refused: {SECOND_FACTOR}.")
    if auth_type:
        if (name := _GENERIC.get(auth_type, auth_type)) not in _NEEDS:
            raise invalid(f"auth_type {shown(auth_type)} is refused. Use one of {', '.join(_NEEDS)}.")
        return name
    if "password" in given and "application_credential_secret" in given:
        raise invalid("clouds.yaml has a password and an application credential. Choose with auth_type.")
    for name in ("v3password", _CREDENTIAL, "v3token"):
        if _NEEDS[name][0][0] in given:
            return name
    raise _missing(("application_credential_secret", "password"))


def _missing(keys: tuple[str, ...]) -> Exception:
    wanted = " or ".join(f"auth.{key}" for key in keys)
    if "password" not in keys:
        return invalid(f"clouds.yaml needs {wanted}.")
    advice = (
        "Horizon leaves the password out of the file that it offers: add it, or put secure.yaml beside it"
    )
    return invalid(f"clouds.yaml has no {wanted}. {advice} in the Secret.")


def _with_domains(given: Mapping[str, str]) -> dict[str, str]:
    """A name is unique only within a domain."""
    options = dict(given)
    part = "name" if "default_domain_name" in given and "default_domain_id" not in given else "id"
    for owner, name in (("user", "username"), ("project", "project_name")):
        if name in given and given.keys().isdisjoint((f"{owner}_domain_id", f"{owner}_domain_name")):
            options[f"{owner}_domain_{part}"] = given.get(f"default_domain_{part}", "default")
    return options


def _option(key: str, value: str) -> str:
    """The plug-ins put some in a URL or a header as they are."""
    if key in ("identity_provider", "protocol"):
        return quote(value, safe="")
    if key.endswith("_endpoint"):
        return plain_url(value, key, query=True)
    if key in ("token", "access_token"):
        if not re.fullmatch(r"[!-~]+", value.strip()):
            raise invalid(f"{key} in clouds.yaml has a character that no token has.")
        return value.strip()
    return value


def _without(options: Mapping[str, str], *keys: str) -> dict[str, str]:
    return {key: value for key, value in options.items() if key not in keys}
