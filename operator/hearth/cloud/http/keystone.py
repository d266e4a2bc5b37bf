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
from keystoneauth1.identity import v3

from hearth.cloud.errors import CloudError, CredentialsInvalid, NotSent, Throttled, Unavailable, classify
from hearth.cloud.http.connections import Connections, NoReply, RawReply
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api, Identity

USER_AGENT = "hearth-operator"
_IN_CATALOG = [api for api in Api if profile_of(api).version]
# What the library raises on a document that has the wrong shape.
_MALFORMED = (exceptions.ClientException, LookupError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True, slots=True)
class IssuedToken:
    """`lifetime` is in seconds by Keystone's own clock. `catalog` has the chosen region and interface."""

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
        # 300 is how services list their versions.
        if 300 < reply.status < 400:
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
        self._credentials = credentials
        self._connections = connections

    def log_in(self) -> IssuedToken:
        """Raises `CredentialsInvalid`, or `NotSent`: a failed login has no effect on the cloud."""
        try:
            return self._login_from(self._plugin().get_auth_ref(self._session()))
        except NoReply as error:
            raise NotSent(Api.IDENTITY, str(error)) from error
        except exceptions.HttpError as error:
            raise self._failure(error.response) from None
        except _MALFORMED as error:
            detail = f"{self._credentials.auth_url} did not answer with a Keystone token; check auth_url"
            raise NotSent(Api.IDENTITY, detail) from error

    def _session(self) -> session.Session:
        http = requests.Session()
        http.trust_env = False
        del http.headers["Accept-Encoding"]
        for scheme in ("http://", "https://"):
            http.mount(scheme, _Adapter(self._connections))
        return session.Session(session=http, redirect=False, user_agent=USER_AGENT)

    def _plugin(self) -> v3.Auth:
        def given(*names: str) -> dict[str, Any]:
            return {name: value for name in names if (value := getattr(self._credentials, name))}

        user = given("auth_url", "username", "user_id", "user_domain_id", "user_domain_name")
        if self._credentials.password:
            project = given("project_id", "project_name", "project_domain_id", "project_domain_name")
            return v3.Password(password=self._credentials.password, **user, **project)
        parts = (f"application_credential_{part}" for part in ("id", "name", "secret"))
        return v3.ApplicationCredential(**user, **given(*parts))

    def _failure(self, response: Any) -> CloudError:
        given = self._credentials
        headers = {name.lower(): value for name, value in response.headers.items()}
        error = classify(Api.IDENTITY, RawReply(response.status_code, headers, response.content).decoded())
        if isinstance(error, Throttled):
            return error
        # Keystone's complaint about a malformed request can quote it.
        secret = re.escape(given.password or given.application_credential_secret)
        said = re.sub(rf"(?<!\w){secret}(?!\w)", "******", error.detail)
        if isinstance(error, Unavailable):
            detail = f"logging in at {given.auth_url} failed: {said}"
            return NotSent(Api.IDENTITY, detail, status=error.status, request_id=error.request_id)
        if given.password:
            project = given.project_name or given.project_id or "(none)"
            who = f"user {given.username or given.user_id} in project {project}"
        else:
            name = given.application_credential_name or given.application_credential_id
            who = f"application credential {name}"
        detail = f"The login of {who} was refused: {said}"
        return CredentialsInvalid(Api.IDENTITY, detail, status=error.status, request_id=error.request_id)

    def _login_from(self, access: AccessInfo) -> IssuedToken:
        given = self._credentials
        if not access.project_id:
            raise CredentialsInvalid(Api.IDENTITY, "clouds.yaml needs auth.project_id or auth.project_name.")
        if not given.password and (
            given.project_id not in ("", access.project_id)
            or given.project_name.lower() not in ("", str(access.project_name).lower())
        ):
            raise CredentialsInvalid(
                Api.IDENTITY,
                f"The application credential belongs to project {access.project_name}, "
                "not to the one that clouds.yaml names.",
            )
        region = self._region(access)
        catalog = {Api.IDENTITY: given.auth_url}
        for api in _IN_CATALOG:
            if urls := access.service_catalog.get_urls(api.value, given.interface, region or None):
                catalog[api] = str(urls[0]).rstrip("/")
        expires, issued, token = access.expires, access.issued, access.auth_token
        if not (expires and issued and token and access.user_id):
            raise ValueError("incomplete token")
        identity = Identity(given.cloud, region, access.project_id, access.user_id, given.interface)
        return IssuedToken(identity, (expires - issued).total_seconds(), catalog, token)

    def _region(self, access: AccessInfo) -> str:
        """Never a guess: a request to another region would find every object gone."""
        given = self._credentials
        offered = {
            endpoint.region_name or ""
            for api in _IN_CATALOG
            for endpoint in access.service_catalog.get_endpoint_data_list(api.value, given.interface)
        }
        names = ", ".join(sorted(offered))[:300]
        if not offered:
            detail = f"The cloud's catalog offers no service on the {given.interface} interface."
        elif given.region_name and given.region_name not in offered:
            detail = f"The cloud has no region {given.region_name}. It has: {names}."
        elif not given.region_name and len(offered) > 1:
            detail = f"The cloud has several regions, so clouds.yaml needs a region_name: {names}."
        else:
            return given.region_name or offered.pop()
        raise CredentialsInvalid(Api.IDENTITY, detail)
