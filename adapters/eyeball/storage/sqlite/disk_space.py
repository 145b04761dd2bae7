"""Keeps a SQLite database from using the last of its disk.

A delete is a write to the write-ahead log, and the log can start again only once its pages fit in
the file. So a database that has really filled its disk can never free any of it. This one stops
growing a little earlier. Deletes then still work, and later writes reuse the pages that they free.
"""

import shutil
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlite_utils import Database

from eyeball.storage.sqlite.commit import commit
from eyeball.storage.sqlite.log import empty_log
from eyeball.storage.sqlite.statements import primary_code

T = TypeVar("T")

RESERVE_BYTES = 8 * 2**20
"""What is left free, for the log."""
_PLENTY_BYTES = 2 * 2**30
"""With more than this free, the largest staged file fits in both the log and the database."""
_PLENTY_LASTS_SECONDS = 0.1
_TIGHT_BYTES = 128 * 2**20

USUAL_SETTINGS = """
    PRAGMA wal_autocheckpoint = 10000; PRAGMA journal_size_limit = 50000000;
    PRAGMA secure_delete = ON; PRAGMA max_page_count = 4294967294"""
# Zeroing a deleted file would take as much log as the file is long. An erasure zeroes it later.
_TIGHT_SETTINGS = """
    PRAGMA wal_autocheckpoint = 250; PRAGMA journal_size_limit = 2000000;
    PRAGMA secure_delete = FAST"""


class DiskSpace:
    def __init__(self, path: Path | None) -> None:
        """With no path, nothing is written to a disk."""
        self._path = path
        self._ran_out = False
        self._plenty_until = 0.0

    def commit_new_work(self, db: Database, action: Callable[..., T], *args: Any) -> T:
        return self._commit_or_make_room(db, RESERVE_BYTES, lambda _: action(db, *args))

    def commit(self, db: Database, action: Callable[..., T], *args: Any) -> T:
        """Outcomes, the ledger and receipts may take half of the reserve."""
        return self._commit_or_make_room(db, RESERVE_BYTES // 2, lambda _: action(db, *args))

    async def check(self, probe: Callable[[], Awaitable[None]]) -> None:
        """Try a write if little is free, or if one has run out of room since the last try."""
        if self._ran_out or self._free_bytes() < 2 * RESERVE_BYTES:
            await probe()
            self._ran_out = False

    def _commit_or_make_room(self, db: Database, reserve: int, write: Callable[[Database], T]) -> T:
        try:
            return self._commit(db, reserve, write)
        except sqlite3.Error as error:
            # A quota, or a limit on the size of files, shows as an I/O error.
            if primary_code(error) not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise
            self._ran_out = True
            with suppress(sqlite3.Error):
                empty_log(db)  # It may be the log that took the room.
            if primary_code(error) == sqlite3.SQLITE_IOERR:  # It may have been committed.
                raise
        return self._commit(db, reserve, write)

    def _commit(self, db: Database, reserve: int, write: Callable[[Database], T]) -> T:
        path = self._path
        if path is None or self.has_plenty():
            return commit(db, write)

        def write_within_limit(db: Database) -> T:
            _limit_growth(db, path, self._free_bytes() - reserve)
            return write(db)

        if self._free_bytes() < _TIGHT_BYTES:
            db.conn.executescript(_TIGHT_SETTINGS)
        try:
            return commit(db, write_within_limit)
        finally:
            db.conn.executescript(USUAL_SETTINGS)

    def has_plenty(self) -> bool:
        now = time.monotonic()
        if now >= self._plenty_until and self._free_bytes() >= _PLENTY_BYTES:
            self._plenty_until = now + _PLENTY_LASTS_SECONDS
        return now < self._plenty_until

    def _free_bytes(self) -> int:
        """A file system that cannot say is taken to have plenty."""
        with suppress(OSError):
            if self._path and (usage := shutil.disk_usage(self._path)).total:
                return usage.free
        return _PLENTY_BYTES


def _limit_growth(db: Database, path: Path, usable_bytes: int) -> None:
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    (page_size,) = db.execute("PRAGMA page_size").fetchone()
    only_in_the_log = max(0, pages * page_size - path.stat().st_size)
    spare = max(0, usable_bytes - only_in_the_log)
    # A new page is written twice: to the log, and then to the file.
    db.execute(f"PRAGMA max_page_count = {pages + spare // page_size // 2}").fetchone()
