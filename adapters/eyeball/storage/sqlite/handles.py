"""Shares a connection between threads and event loops, and keeps it from crossing a fork."""

import asyncio
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar
from weakref import WeakSet

import sqlite_utils

from eyeball.hosting.forks import abandon, at_fork
from eyeball.hosting.per_loop import PerLoop
from eyeball.hosting.threads import NoThread, in_thread
from eyeball.storage.sqlite.statements import translated
from eyeball_ports.store import StoreUnavailable

T = TypeVar("T")


class Handle:
    """One connection, opened on use, for one job at a time."""

    def __init__(self, connect: Callable[[], sqlite_utils.Database], *, on_file: bool) -> None:
        self.lock = threading.Lock()
        self.db: sqlite_utils.Database | None = None
        self._connect = connect
        self._turns = PerLoop(asyncio.Lock)
        self._closings = 0
        with _fork_lock:
            (_file_handles if on_file else _memory_handles).add(self)

    @contextmanager
    def held(
        self, *, wait: bool = True, closings: int | None = None
    ) -> Iterator[sqlite_utils.Database]:
        """One thread may enter the block and another leave it.

        A thread's job passes the count of `closings` that it saw, so as not to reopen the file.
        """
        if not self.lock.acquire(wait):
            raise StoreUnavailable("The connection is in use.")
        try:
            if closings not in (None, self._closings):
                raise StoreUnavailable("The database was closed.")
            self.db = self.db or self._connect()
            yield self.db
        except sqlite3.Error as error:
            raise translated(error) from None
        finally:
            self.lock.release()

    def run(self, action: Callable[..., T], *args: Any) -> T:
        with self.held() as db:
            return action(db, *args)

    def turn(self) -> asyncio.Lock:
        """Waiting for this, and not for the connection itself, ties up no thread."""
        return self._turns.here()

    async def run_in_thread(self, action: Callable[..., T], *args: Any) -> T:
        closings = self._closings

        def run() -> T:
            with self.held(closings=closings) as db:
                return action(db, *args)

        try:
            job: Awaitable[T] = in_thread(run)
        except NoThread:  # Holding up the loop is better than losing an outcome or a lease.
            return run()
        return await job

    def close(self, patience_seconds: float = -1) -> None:
        """It opens again on its next use."""
        if self.lock.acquire(timeout=patience_seconds):
            try:
                self._closings += 1
                self.disconnect()
            finally:
                self.lock.release()

    def disconnect(self) -> None:
        if self.db:
            self.db.close()
            self.db = None


# A connection must not cross a fork, even unused: the child would believe that it holds the
# parent's locks, and its commits would vanish when the parent closes.
_fork_lock = threading.Lock()
_file_handles: WeakSet[Handle] = WeakSet()
_memory_handles: WeakSet[Handle] = WeakSet()
_paused: list[Handle] = []


def _before_fork() -> None:
    _fork_lock.acquire()
    _paused.extend(_file_handles)
    for handle in _paused:
        handle.lock.acquire()
        handle.disconnect()


def _after_fork() -> None:
    while _paused:
        _paused.pop().lock.release()
    _fork_lock.release()


def _after_fork_in_child() -> None:
    for handle in _memory_handles:  # With a copy, it would run its parent's queued jobs again.
        abandon(handle.db)
        handle.db, handle.lock = None, threading.Lock()
    _after_fork()


at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
