"""Keeps a stale password from locking its account, which Keystone may do after three failed logins."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar
from weakref import WeakSet

from hearth.cloud.errors import CredentialsInvalid
from hearth.cloud.wire import Api

T = TypeVar("T")

_TRIES = 2
# Seconds
_PAUSE = 5.0
_REST = 6 * 3600.0
_ADVICE = (
    " So as not to lock the account, the password is sent again only when the Secret changes, "
    f"on `hearth retry`, or after {_REST / 3600:g} hours."
)


class PasswordRefused(CredentialsInvalid):
    """The login may have counted against the account."""


@dataclass(frozen=True, slots=True)
class Refusals:
    """How many logins in a row were refused, with the time and the words of the last outcome."""

    count: int = 0
    at: float = 0.0
    detail: str = ""
    status: int = 0


class Witness(Protocol):
    async def note(self, refusals: Refusals) -> None: ...


class Lockout:
    """For all logins with one password, on one event loop. `witnesses` are told of each outcome."""

    def __init__(self, clock: Callable[[], float] = time.time, rest: float = _REST) -> None:
        self._rest = rest
        self.refusals = Refusals()
        self.witnesses: WeakSet[Witness] = WeakSet()
        self._clock = clock
        self._turn = asyncio.Lock()
        self._excused = False

    def recall(self, refusals: Refusals) -> None:
        """What another process has met, such as this one before a restart."""
        if self.refusals.at < refusals.at < self._clock() + _REST:
            self.refusals = refusals

    def excuse(self) -> None:
        """Allows one more try. Those who ask at about the same time share it."""
        self._excused = self.refusals.count > 0

    async def attempt(self, log_in: Callable[[bool], Awaitable[T]]) -> T:
        """`log_in` is told whether the password is in doubt."""
        async with self._turn:
            count, age = self.refusals.count, self._clock() - self.refusals.at
            if self._excused:
                await asyncio.sleep(min(_PAUSE - age, _PAUSE))
            elif count and age < (_PAUSE if count < _TRIES else self._rest):
                raise self._refusal()
            try:
                result = await log_in(count > 0)
            except PasswordRefused as refusal:
                await self._note(count + 1, refusal.detail, refusal.status)
                raise self._refusal(refusal.request_id) from None
            except CredentialsInvalid:
                await self._note(0)
                raise
            await self._note(0)
            return result

    async def _note(self, count: int, detail: str = "", status: int = 0) -> None:
        self.refusals, self._excused = Refusals(count, self._clock(), detail, status), False
        await asyncio.gather(*(witness.note(self.refusals) for witness in self.witnesses))

    def _refusal(self, request_id: str = "") -> PasswordRefused:
        detail = self.refusals.detail + (
            _ADVICE if self.refusals.count >= _TRIES and self._rest == _REST else ""
        )
        return PasswordRefused(Api.IDENTITY, detail, status=self.refusals.status, request_id=request_id)
