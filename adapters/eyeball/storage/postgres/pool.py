"""A process's connections to Postgres.

It pools by hand: psycopg_pool makes callers queue while it backs off from a dead server.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, TypeAlias, TypeVar
from weakref import WeakSet

import psycopg
from psycopg import errors
from psycopg.conninfo import timeout_from_conninfo

from eyeball.hosting.forks import abandon, at_fork
from eyeball.hosting.per_loop import PerLoop
from eyeball.storage.postgres import migrate, url
from eyeball.storage.postgres.session import LOCK_SECONDS, Session
from eyeball.storage.postgres.statements import translated
from eyeball.storage.postgres.watchdog import Watchdog
from eyeball.storage.sql.database import Access
from eyeball_ports.store import StoreMisconfigured, StoreUnavailable

T = TypeVar("T")
Action: TypeAlias = Callable[[Session], Awaitable[T]]

MAX_CONNECTIONS = 8
"""For each event loop."""
PROMPT_SECONDS = LOCK_SECONDS + 1
_CONNECT_SECONDS = 3
_FAIL_FAST_SECONDS = 1
"""After the server goes silent, new connections are refused at once for this long."""
_DEFAULTS = {
    "connect_timeout": _CONNECT_SECONDS,
    "application_name": "eyeball",
    "tcp_user_timeout": 5000,
}


class Work(Enum):
    """The kinds of work, from the least urgent to the most."""

    LONG_READ = auto()
    LONG_WRITE = auto()
    LOOKUP = auto()
    WRITE = auto()


# The connections that each kind may have, together with the less urgent kinds. So appends and
# renewals always have two to themselves.
_SHARES = {Work.LONG_READ: 3, Work.LONG_WRITE: 4, Work.LOOKUP: 6, Work.WRITE: MAX_CONNECTIONS}

_pools: WeakSet["Pool"] = WeakSet()


class Pool:
    def __init__(self, address: str, access: Access) -> None:
        self._options: dict[str, Any] = _DEFAULTS | url.options(address)
        self._access = access
        self._migrated = False
        self._silent_until = 0.0
        self._idle: list[Session] = []
        self._busy: set[Session] = set()
        self._closings = 0
        self._permits = PerLoop(_new_permits)
        _pools.add(self)

    async def use(self, work: Work, action: Action[T], seconds: float) -> T:
        """The server has `seconds` to answer, from when there is a connection."""
        closings, taken = self._closings, []
        try:
            for permit in self._permits.here()[work]:
                await permit.acquire()
                taken.append(permit)
            db = self._idle.pop() if self._idle else await self.connect()
            result = await self.run(db, action, seconds)
            if closings == self._closings:
                self._idle.append(db)
            else:
                await db.close()
            return result
        finally:
            for permit in taken:
                permit.release()

    async def run(self, db: Session, action: Action[T], seconds: float) -> T:
        """If this fails, it closes the connection."""
        watchdog = Watchdog(seconds, partial(self._cut, db))
        self._busy.add(db)
        try:
            if not db.is_set_up:
                await db.set_up()
            if not self._migrated:
                if await migrate.needed(db, self._access):
                    watchdog.stop()  # A large database takes as long as it takes.
                    await _despite_deadlocks(partial(migrate.migrate, access=self._access), db)
                    watchdog.start()
                self._migrated = True
            return await _despite_deadlocks(action, db)
        except BaseException as error:
            lost = db.broken and isinstance(error, Exception)  # A cancellation must stay one.
            await db.close()
            if lost:
                await self._close_idle()  # The idle ones went the same way.
                message = "The connection to the database was lost."
                raise StoreUnavailable(message, uncertain=True) from None
            raise translated(error) from None
        finally:
            watchdog.stop()
            self._busy.discard(db)

    async def connect(self, **defaults: str) -> Session:
        """Once the server has gone silent, one caller at a time waits to see if it still is."""
        if self._silent_until > time.monotonic():
            raise StoreUnavailable("The database is not answering.")
        if self._silent_until:
            self._silent_until = time.monotonic() + _CONNECT_SECONDS
        try:
            db = await _connect(defaults | self._options)
        except psycopg.Error as error:
            silent = isinstance(error, errors.ConnectionTimeout)
            for waiting in list(self._busy) if silent else ():  # even those with time to spare
                self._cut(waiting)
            self._silent_until = time.monotonic() + _FAIL_FAST_SECONDS if silent else 0
            if not self._migrated and (mistake := _mistake(error)):
                raise StoreMisconfigured(f"Check the Postgres URL: {mistake}.") from None
            raise StoreUnavailable("The database cannot be reached.") from None
        self._silent_until = 0
        return db

    async def close(self) -> None:
        """A connection that is in use is closed when its work ends."""
        self._closings += 1
        await self._close_idle()

    async def _close_idle(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    def _cut(self, db: Session) -> None:
        self._silent_until = time.monotonic() + _FAIL_FAST_SECONDS / 2
        db.cut()


def _new_permits() -> dict[Work, list[asyncio.Semaphore]]:
    """For each kind of work, its own share and then each larger one."""
    permits = [asyncio.Semaphore(share) for share in _SHARES.values()]
    return {work: permits[index:] for index, work in enumerate(_SHARES)}


async def _connect(options: dict[str, Any]) -> Session:
    """psycopg's timeout goes by the clock, so it may only mean that this process was busy."""
    seconds = timeout_from_conninfo(options)
    half_the_time = Watchdog(seconds / 2, lambda: None)
    try:
        while True:
            options = options | {"client_encoding": "utf8", "connect_timeout": seconds}
            try:
                return await Session.connect(autocommit=True, prepare_threshold=None, **options)
            except errors.ConnectionTimeout:
                if half_the_time.seconds_left <= 0:
                    raise
            seconds *= 4
    finally:
        half_the_time.stop()


async def _despite_deadlocks(action: Action[T], db: Session) -> T:
    for _ in range(5):
        with suppress(errors.DeadlockDetected, errors.SerializationFailure):
            return await action(db)
    return await action(db)


def _mistake(error: psycopg.Error) -> str | None:
    """libpq gives no code for a failure to connect, only text that names the host and role."""
    for sign, mistake in (
        ("authentication failed", "the server refused the user or password"),
        ("no password supplied", "the server wants a password"),
        (r"database \S+ does not exist", "the database does not exist, so create it first"),
        (r"role \S+ does not exist", "the role does not exist"),
        ("no pg_hba.conf entry", "the server's pg_hba.conf does not admit this user or host"),
        ("does not support SSL", "it requires TLS, and the server has none"),
        ("certificate", "the server's certificate, or this client's, was not accepted"),
        (r"invalid \w+ value|bad value for", "one of its options has a value that is not valid"),
    ):
        if re.search(sign, str(error)):
            return mistake
    return None


def _abandon_inherited() -> None:
    """Closing them in a forked child would hang up on the parent's sessions."""
    for pool in _pools:
        abandon(pool._idle, pool._busy)
        pool._idle, pool._busy = [], set()


at_fork(after_in_child=_abandon_inherited)
