"""Logging in with keystoneauth. Everything here blocks.

The library gets a fresh session each time, and no keyword whose name a tenant chose.
"""

import io
import re
from dataclasses import dataclass, field
from typing import Any

import requests
from keystoneauth1 import exceptions, session
from keystoneauth1.access import AccessInfo

from hearth.cloud.errors import CloudError, CredentialsInvalid, NotSent, Throttled, Unavailable, classify
from hearth.cloud.http.catalog import read_catalog
from hearth.cloud.http.connections import Connections, NoReply, RawReply
from hearth.cloud.login.auth import SECOND_FACTOR
from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.lockout import PasswordRefused
from hearth.cloud.wire import Api, Identity

USER_AGENT = "hearth-operator"
# What the library raises on a document that has the wrong shape.
_MALFORMED = (exceptions.ClientException, LookupError, TypeError, ValueError, AttributeError, AssertionError)


@dataclass(frozen=True, slots=True)
class IssuedToken:
    """`lifetime` is in seconds by Keystone's own clock. `catalog` has what clouds.yaml chooses."""

    identity: Identity
    lifetime: float
    catalog: dict[Api, str]
    token: str = field(repr=False)


class _Adapter(requests.adapters.BaseAdapter):
    def __init__(self, connections: Connections) -> None:
        self._connections = connections

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> requests.Response:
        body: Any = request.body.encode() if isinstance(request.body, str) else request.body
        headers: Any = request.headers
        url = str(request.url)
        reply = self._connections.exchange(str(request.method), url, headers, body, repeatable=True)
        if 300 <= reply.status < 400:
            raise NoReply(
                f"{url} redirects to {reply.headers.get('location', '')[:200]}, which is not followed"
            )
        response = requests.Response()
        response.status_code, response.url, response.request = reply.status, url, request
        response.headers.update(reply.headers)
        response.raw = io.BytesIO(reply.content)
        return response

    def close(self) -> None:
        """The connections outlive the session."""


class Keystone:
    def __init__(self, credentials: Credentials, connections: Connections) -> None:
        self._credentials, self._auth = credentials, credentials.auth
        self._connections = connections
        self._was_refused = False

    def log_in(self, in_doubt: bool = False) -> IssuedToken:
        """Raises `CredentialsInvalid`, or `NotSent`: a failed login has no effect on the cloud.

        Keystone refuses a wrong password and a wrong project alike, and only the first can lock the account.
        So a password that is `in_doubt`, or was refused here before, is first tried without the project.
        """
        checked = self._auth.has_password and (in_doubt or self._was_refused)
        try:
            if checked:
                self._authenticate(scoped=False, checked=False)
            access = self._authenticate(scoped=True, checked=checked)
            self._was_refused = False
            return self.login_from(access)
        except NoReply as error:
            raise NotSent(Api.IDENTITY, str(error)) from error
        except exceptions.MissingAuthMethods:
            raise self._needs_second_factor() from None
        except exceptions.AuthPluginException as error:
            raise invalid(f"The identity provider cannot be used: {error}") from None
        except _MALFORMED:
            asked = self._credentials.auth_url
            if "protocol" in self._auth.options:
                asked += " or its identity provider"
            raise NotSent(
                Api.IDENTITY, f"{asked} did not answer with a Keystone token; check auth_url"
            ) from None

    def _authenticate(self, *, scoped: bool, checked: bool) -> AccessInfo:
        http = requests.Session()
        http.trust_env = False
        del http.headers["Accept-Encoding"]
        for scheme in ("http://", "https://"):
            http.mount(scheme, _Adapter(self._connections))
        fresh = session.Session(session=http, redirect=False, user_agent=USER_AGENT)
        try:
            return self._auth.plugin(scoped=scoped).get_auth_ref(fresh)
        except exceptions.HttpError as error:
            raise self._failure(error.response, scoped, checked) from None

    def _failure(self, response: Any, scoped: bool, checked: bool) -> CloudError:
        headers = {name.lower(): value for name, value in response.headers.items()}
        error = classify(Api.IDENTITY, RawReply(response.status_code, headers, response.content).decoded())
        if isinstance(error, Throttled):
            return error
        # A complaint about a malformed request can quote it.
        secrets = "|".join(map(re.escape, self._auth.secrets))
        said = re.sub(rf"(?<!\w)({secrets})(?!\w)", "******", error.detail)
        auth_url = self._credentials.auth_url
        place = auth_url if response.url.startswith(auth_url) else response.url[:200]
        if isinstance(error, Unavailable):
            detail = f"logging in at {place} failed: {said}"
            if error.status in (404, 405):
                detail += " Check that auth_url is Keystone's address, with nothing after /v3."
            return NotSent(Api.IDENTITY, detail, status=error.status, request_id=error.request_id)
        if "Insufficient auth methods" in said:  # before Keystone gave receipts
            return self._needs_second_factor()
        who = self._auth.describe(scoped=scoped)
        detail = f"The login of {who} was refused{'' if place == auth_url else f' at {place}'}: {said}"
        if checked:
            detail += " The password is right, so check the project or trust, and the user's roles there."
        else:
            detail += f" {self._auth.doubts(scoped=scoped)}"
        self._was_refused = True
        kind = PasswordRefused if self._auth.has_password and not checked else CredentialsInvalid
        return kind(Api.IDENTITY, detail, status=error.status, request_id=error.request_id)

    def _needs_second_factor(self) -> CredentialsInvalid:
        who = self._auth.describe(scoped=False)
        advice = SECOND_FACTOR
        if "application_credential_secret" in self._auth.options:
            advice = "Its user's multi_factor_auth_rules must allow application_credential alone"
        return invalid(f"The login of {who} needs multi-factor authentication. {advice}.")

    def login_from(self, access: AccessInfo) -> IssuedToken:
        if not access.project_id:
            raise invalid("clouds.yaml needs auth.project_id or auth.project_name.")
        project_id, name = self._auth.expected_project
        if project_id not in ("", access.project_id) or name.lower() not in (
            "",
            str(access.project_name).lower(),
        ):
            what = "trust" if "trust_id" in self._auth.options else "application credential"
            raise invalid(
                f"The {what} belongs to project {access.project_name}, not to the one that clouds.yaml names."
            )
        identity, catalog = read_catalog(access, self._credentials)
        expires, issued, token = access.expires, access.issued, access.auth_token
        if not (expires and issued and token and access.user_id):
            raise ValueError("incomplete token")
        return IssuedToken(identity, (expires - issued).total_seconds(), catalog, token)
