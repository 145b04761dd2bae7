"""Checks API keys against the database, and remembers the valid ones for a few seconds.

Only keys that requests present are read, so the number stored does not matter. One read runs at a
time, for all the keys that arrived meanwhile, so unknown keys cannot crowd out other queries.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from attrs import Factory, define

from eyeball.wiring import Wiring
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.access.api_keys import token_digest
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.engine import Engine
from eyeball_ports.store import StoreMisconfigured, StoreUnavailable

TRUSTED_SECONDS = 4
"""An older check admits nobody, so a revoked key ends even during an outage."""
RENEW_SECONDS = 1
"""After this, a request starts a read and does not wait for it."""
READ_GAP_SECONDS = 0.25
"""How long the latest read's failure, or its "no such key", is believed."""
_LONGEST_WAIT_SECONDS = 3
_REMEMBERED_KEYS = 10_000


class _Checked(NamedTuple):
    caller: Caller
    at: float


@define
class _Read:
    engine: Engine
    """Each event loop and each forked process has its own."""
    began: float
    """Until it is sent, this is when the read that it waits for began."""
    digests: set[str] = Factory(set)
    sent: bool = False
    done: asyncio.Event = Factory(asyncio.Event)
    found: dict[str, Caller] | None = None
    """None until the database has answered."""

    def settles(self, digest: str, now: float) -> bool:
        """Whether a request with this key needs no other read."""
        if not self.done.is_set():
            return digest in self.digests
        failed = self.found is None
        return (failed or digest in self.digests) and now - self.began < READ_GAP_SECONDS


class StoredKeys:
    def __init__(self, wiring: Wiring, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._wiring = wiring
        self._monotonic = monotonic
        self._valid = OrderedDict[str, _Checked]()
        self._latest: _Read | None = None

    def last_known(self, token: str) -> Caller | None:
        """From the last check, however old. It is not enough to admit a request."""
        checked = self._valid.get(token_digest(token))
        return checked.caller if checked else None

    async def caller(self, token: str) -> Caller | None:
        """Raises a retryable error if the database cannot say whether the key is valid."""
        digest = token_digest(token)
        checked = self._valid.get(digest)
        if checked and (age := self._monotonic() - checked.at) < TRUSTED_SECONDS:
            if age >= RENEW_SECONDS:
                self._read_for(digest)
            return checked.caller
        read = self._read_for(digest)
        # Counted from the read's start, so that a database that hangs holds no later request.
        with suppress(TimeoutError):
            async with asyncio.timeout(read.began + _LONGEST_WAIT_SECONDS - self._monotonic()):
                await read.done.wait()
        if read.found is None or self._monotonic() - read.began >= TRUSTED_SECONDS:
            message = "The key cannot be checked, because the database does not answer."
            raise EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, message, retry_after=1)
        return read.found.get(digest)

    def _read_for(self, digest: str) -> _Read:
        with self._wiring as engine:
            read, now = self._latest, self._monotonic()
            if read and read.engine is not engine:
                read = None
            if read and read.settles(digest, now):
                return read
            if read is None or read.sent:
                ahead = read if read and not read.done.is_set() else None
                self._latest = read = _Read(engine, ahead.began if ahead else now)
                engine.tasks.spawn(self._send(read, ahead))
            read.digests.add(digest)
            return read

    async def _send(self, read: _Read, ahead: _Read | None) -> None:
        try:
            if ahead:
                await ahead.done.wait()
            read.sent, read.began = True, self._monotonic()
            read.found = await read.engine.api_keys.callers(read.digests)
            for digest in read.digests:
                self._remember(digest, read.found.get(digest), read.began)
        except (StoreUnavailable, StoreMisconfigured) as error:
            read.engine.node.warn("API keys", f"The API keys cannot be read. {error}")
        finally:
            read.done.set()

    def _remember(self, digest: str, caller: Caller | None, at: float) -> None:
        if caller is None:
            self._valid.pop(digest, None)
            return
        self._valid[digest] = _Checked(caller, at)
        self._valid.move_to_end(digest)
        if len(self._valid) > _REMEMBERED_KEYS:
            self._valid.popitem(last=False)
