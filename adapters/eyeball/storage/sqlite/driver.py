"""The SQLite driver: WAL, with an fsync on every commit. With no path it is the memory store."""

import asyncio
import sqlite3
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import sqlite_utils

from eyeball.hosting.threads import in_thread
from eyeball.storage.sql.database import READ_ONLY, Access, Row, Statement
from eyeball.storage.sql.room import probe_room
from eyeball.storage.sqlite import append
from eyeball.storage.sqlite.disk_space import DiskSpace
from eyeball.storage.sqlite.handles import Handle
from eyeball.storage.sqlite.joined import JoinedSqlite
from eyeball.storage.sqlite.opening import BUSY_SECONDS, Opener
from eyeball.storage.sqlite.overlap import append_from_the_loop, suits_the_loop
from eyeball.storage.sqlite.presence import FilePresence
from eyeball.storage.sqlite.scrub import scrub
from eyeball.storage.sqlite.statements import fetch
from eyeball_ports.executions import Append
from eyeball_ports.store import StoreReadOnly, StoreUnavailable
from eyeball_ports.transactions import HostThread

T = TypeVar("T")


class Sqlite:
    def __init__(self, path: str | None, access: Access) -> None:
        self._path = Path(path).expanduser().absolute() if path else None
        self._access = access
        self._refusal: StoreUnavailable | None = None
        self.writers = 2 if path else 1  # One batch is prepared while the other is committed.
        self._disk = DiskSpace(None if access is Access.READ else self._path)
        self.presence = FilePresence(self._path)
        connect, on_file = Opener(self._path, access).connect, self._path is not None
        self._writer = self._reader = self._for_lookups = Handle(connect, on_file=on_file)
        self._writer_on_loop = Handle(partial(connect, wait=False), on_file=on_file)
        if on_file:  # Look-ups have their own connection, so that no long read holds them up.
            self._reader = Handle(connect, on_file=True)
            self._for_lookups = Handle(connect, on_file=True)

    async def lookup(self, sql: str, /, **parameters: Any) -> list[Row]:
        # In WAL mode a reader waits for nobody, and this is quicker than waking a thread.
        if self._for_lookups.db and not self._for_lookups.lock.locked():
            return self._for_lookups.run(_fetch, sql, parameters)
        return await self._run(self._for_lookups, _fetch, sql, parameters)

    async def read(self, sql: str, /, **parameters: Any) -> list[Row]:
        return await self._run(self._reader, _fetch_damaged_too, sql, parameters)

    async def write(self, sql: str, /, **parameters: Any) -> list[Row]:
        return await self._run(self._writer, self._disk.commit_new_work, _fetch, sql, parameters)

    write_key = write

    async def join(self, connection: object, host_thread: HostThread) -> JoinedSqlite:
        if self._access is Access.READ:
            raise StoreReadOnly(READ_ONLY)
        return JoinedSqlite(connection, host_thread, self._path, self._access)

    async def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        return await self._run(self._writer, self._disk.commit, _fetch_each, statements)

    async def append(self, batch: Sequence[Append]) -> Sequence[bool]:
        refusal_before = self._refusal
        async with self._writer.turn():
            if self._refusal is not refusal_before:  # It would only wait to learn the same.
                raise StoreUnavailable(str(self._refusal))
            in_doubt = None
            if self._path and self._writer.db and self._disk.has_plenty() and suits_the_loop(batch):
                try:
                    return await append_from_the_loop(self._writer_on_loop, batch)
                except StoreUnavailable as error:  # Busy, most likely. Sending it again is safe.
                    in_doubt = error if error.uncertain else None
            is_new = any(each.events[0].version == 1 for each in batch)
            commit = self._disk.commit_new_work if is_new else self._disk.commit
            try:
                return await self._run_now(self._writer, commit, _append, batch)
            except StoreUnavailable as error:
                self._refusal = StoreUnavailable(str(error))  # without the batch in its traceback
                raise in_doubt or error from None

    async def extend_ledger(self, rows: Sequence[Row], unsealed_ids: Sequence[int]) -> bool:
        extend = append.extend_ledger
        return await self._run(self._writer, self._disk.commit, extend, rows, unsealed_ids)

    async def load(self, table: str, names: Sequence[str], rows: Sequence[Row]) -> None:
        sql = f"INSERT INTO eyeball_{table} ({', '.join(names)}) VALUES {{}}"
        await self._run(
            self._writer, self._disk.commit, lambda db: append.with_rows(db.conn, sql, rows)
        )

    async def scrub(self) -> None:
        if self._path:
            await scrub(partial(self._run, self._writer))

    async def check_room(self) -> None:
        await self._disk.check(partial(probe_room, self))

    async def close(self) -> None:
        if self._path:  # The memory store keeps its one connection, which is its content.
            await in_thread(self._disconnect)

    async def _run(self, handle: Handle, action: Callable[..., T], *args: Any) -> T:
        async with handle.turn():
            return await self._run_now(handle, action, *args)

    async def _run_now(self, handle: Handle, action: Callable[..., T], *args: Any) -> T:
        if self._path:
            return await handle.run_in_thread(action, *args)
        await asyncio.sleep(0)  # Memory never blocks, but a busy caller must not starve the loop.
        return handle.run(action, *args)

    def _disconnect(self) -> None:
        for handle in (self._for_lookups, self._reader, self._writer):
            handle.close()
        # A signal's handler may have raised on the loop just as that took this connection.
        self._writer_on_loop.close(BUSY_SECONDS)


def _append(db: sqlite_utils.Database, batch: Sequence[Append]) -> list[bool]:
    return append.append(db.conn, batch)


def _fetch(db: sqlite_utils.Database, sql: str, parameters: Mapping[str, Any]) -> list[Row]:
    return fetch(db.conn, sql, parameters)


def _fetch_damaged_too(
    db: sqlite_utils.Database, sql: str, parameters: Mapping[str, Any]
) -> list[Row]:
    """An audit has to name a row whose text is no longer UTF-8, rather than stop at it."""
    try:
        return _fetch(db, sql, parameters)
    except sqlite3.OperationalError as error:
        if hasattr(error, "sqlite_errorcode"):
            raise
    db.conn.text_factory = lambda raw: raw.decode(errors="replace")
    try:
        return _fetch(db, sql, parameters)
    finally:
        db.conn.text_factory = str


def _fetch_each(db: sqlite_utils.Database, statements: Sequence[Statement]) -> list[list[Row]]:
    return [_fetch(db, sql, parameters) for sql, parameters in statements]
