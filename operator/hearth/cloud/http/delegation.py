"""Acting for others: through their trusts, or with a token that they have brought.

Hearth's own user logs in with its password once, and exchanges that token for each trust's. So the password
goes only to the Keystone of its own file, and a dead trust never counts against the account.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from keystoneauth1.access import AccessInfo

from hearth.cloud.client import segment
from hearth.cloud.errors import CredentialsInvalid, NotSent, classify
from hearth.cloud.http.catalog import read_catalog
from hearth.cloud.http.keystone import IssuedToken, Keystone
from hearth.cloud.http.transport import HttpTransport
from hearth.cloud.login.auth import Auth
from hearth.cloud.login.clouds_file import invalid
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.lockout import Lockout
from hearth.cloud.wire import Api, Request

TRUST = "trust"
"""In place of a plug-in's name, for credentials that `ServiceUser.credentials_for` has made."""
_WORKERS = 64
# Seconds
_REST_AFTER_A_REFUSAL, _TOKEN_AGE_IN_DOUBT = 60.0, 10.0


class ServiceUser(HttpTransport):
    """Hearth's own user. All who act beside it share its threads and its connections."""

    def __init__(
        self, credentials: Credentials, guard: Guard, permit: Callable[[], None] = lambda: None
    ) -> None:
        lockout = Lockout(rest=_REST_AFTER_A_REFUSAL)
        super().__init__(credentials, guard, workers=_WORKERS, permit=permit, lockout=lockout)
        self.credentials, self.guard = credentials, guard

    def credentials_for(self, trust_id: str, project_id: str) -> Credentials:
        """A login with them fails unless the trust is that project's."""
        options = {"auth_url": self.credentials.auth_url, "trust_id": trust_id}
        return replace(self.credentials, auth=Auth(TRUST, options, (project_id, "")))

    def acting_as(self, credentials: Credentials) -> HttpTransport:
        return _Trusted(self, credentials, self._permit)

    def holding(self, access: AccessInfo) -> HttpTransport:
        """For a token that Keystone has just shown to be valid."""
        return _Borrowed(self, access)

    def catalog_of(self, access: AccessInfo) -> Mapping[Api, str]:
        return read_catalog(access, self.credentials)[1]

    async def token(self, *, in_doubt: bool = False) -> str:
        if in_doubt and self._clock() > self._logged_in_at + _TOKEN_AGE_IN_DOUBT:
            self._login = None
        try:
            return (await self._current_login()).token
        except CredentialsInvalid as refusal:
            # No tenant can mend that, and none of their trusts is dead for it.
            raise NotSent(Api.IDENTITY, "it refuses the user of --service-credentials") from refusal


class _Trusted(HttpTransport):
    def __init__(self, service: ServiceUser, credentials: Credentials, permit: Callable[[], None]) -> None:
        super().__init__(credentials, service.guard, permit=permit, beside=service)
        self._service, self._credentials = service, credentials

    async def _ask_keystone(self, in_doubt: bool) -> IssuedToken:
        token = await self._service.token()
        try:
            return await self._exchange_for_trust(token)
        except CredentialsInvalid:
            if (newer := await self._service.token(in_doubt=True)) == token:
                raise
            return await self._exchange_for_trust(newer)

    async def _exchange_for_trust(self, token: str) -> IssuedToken:
        auth = self._credentials.auth
        credentials = replace(self._credentials, auth=Auth("v3token", {**auth.options, "token": token}))
        try:
            login = await self._in_thread(Api.IDENTITY, Keystone(credentials, self._connections).log_in)
        except CredentialsInvalid as refusal:
            if not refusal.status:
                raise
            login = None
        # One answer for both, so that nobody learns whether another project's trust exists.
        if login is None or login.identity.project_id != auth.expected_project[0]:
            raise invalid(
                "The Stack's trust is gone, is not this project's, or its user has lost a role. "
                "An update or a delete through Heat's API replaces it."
            )
        return login


class _Borrowed(HttpTransport):
    def __init__(self, service: ServiceUser, access: AccessInfo) -> None:
        auth = Auth("v3token", {"auth_url": service.credentials.auth_url})
        super().__init__(replace(service.credentials, auth=auth), service.guard, beside=service)
        self._access = access

    async def _ask_keystone(self, in_doubt: bool) -> IssuedToken:
        return self._keystone.login_from(self._access)


async def revoke_trust(transport: HttpTransport, trust_id: str) -> None:
    """By a login through that trust. One that no longer works counts as gone. Raises `CloudError`."""
    with suppress(CredentialsInvalid):
        reply = await transport.send(Request(Api.IDENTITY, "DELETE", f"/OS-TRUST/trusts/{segment(trust_id)}"))
        if reply.status >= 500 or reply.status == 429:
            raise classify(Api.IDENTITY, reply)
