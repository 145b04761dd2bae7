"""Opens connections: creates the file, sets it up and migrates it, as far as access allows."""

import os
import sqlite3
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlite_utils

from eyeball.storage.sql.database import Access
from eyeball.storage.sqlite import migrate
from eyeball.storage.sqlite.commit import Connection, commit
from eyeball.storage.sqlite.disk_space import USUAL_SETTINGS
from eyeball.storage.sqlite.immutable import ImmutableConnection, log_of
from eyeball_ports.store import StoreMisconfigured

BUSY_SECONDS = 10
_OLDEST_SQLITE = (3, 35)
_IMMUTABLE = "immutable=1"

_creation_lock = threading.Lock()


class _Volatile(Connection):
    """A memory store's content outlives `close`, so being collected is its proper end."""

    def __del__(self) -> None:
        self.close()


class Opener:
    def __init__(self, path: Path | None, access: Access) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreMisconfigured(
                f"Eyeball needs SQLite {_OLDEST_SQLITE[0]}.{_OLDEST_SQLITE[1]} or later, and this "
                f"Python has {sqlite3.sqlite_version}. Use a newer Python build, or Postgres."
            )
        self._path = path
        self._access = access
        self._reading_mode: str | None = None

    def connect(self, wait: bool = True) -> sqlite_utils.Database:
        uri = self._uri(self._path) if self._path else ":memory:"
        factory: Any = Connection if self._path else _Volatile
        if self._path and uri.endswith(f"?{_IMMUTABLE}"):
            factory = partial(ImmutableConnection, self._path.resolve())
        connection = sqlite3.connect(
            uri,
            uri=True,
            timeout=BUSY_SECONDS if wait else 0,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
            factory=factory,
        )
        db = sqlite_utils.Database(connection, recursive_triggers=False, execute_plugins=False)
        try:
            outdated = migrate.needed(db, self._access)  # before anything is written
            db.executescript("PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY")
            if self._access is Access.READ:
                db.execute("PRAGMA query_only = ON")
                return db
            _enable_wal(db)
            db.executescript(f"PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; {USUAL_SETTINGS}")
            if outdated:
                commit(db, migrate.migrate, self._access)
        except BaseException:
            db.close()
            raise
        return db

    def _uri(self, path: Path) -> str:
        if self._access is Access.CREATE:
            _create_privately(path.resolve())  # O_EXCL takes a dangling link for a file.
        elif not path.exists():
            raise StoreMisconfigured(
                f"There is no database at {path}. Your program or a worker makes it on first use. "
                "If yours is elsewhere, set EYEBALL_DATABASE_URL."
            )
        if self._access is not Access.READ:
            return path.as_uri()
        if self._reading_mode in (None, _IMMUTABLE):  # A writer may have started since.
            self._reading_mode = _reading_mode(path.resolve())
        return f"{path.as_uri()}?{self._reading_mode}"


def _create_privately(path: Path) -> None:
    # SQLite would make it readable by all. Closing any descriptor drops the process's locks on a
    # file, so no other connection may open it meanwhile.
    try:
        with _creation_lock, suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise StoreMisconfigured(f"Cannot create {path}: {error.strerror}.") from None


def _reading_mode(path: Path) -> str:
    """How to read a WAL database and leave its files as they are.

    A writable connection would merge an existing log into the file on closing. A read-only one
    would leave a new, empty log behind, and cannot start where it may not create one.
    """
    if log_of(path).exists():
        return "mode=ro"
    return "mode=rw" if os.access(path, os.W_OK) and os.access(path.parent, os.W_OK) else _IMMUTABLE


def _enable_wal(db: sqlite_utils.Database) -> None:
    """When processes start together, this switch can fail at once instead of waiting its turn."""
    for _ in range(BUSY_SECONDS * 50):
        try:
            return db.enable_wal()
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
        time.sleep(0.02)
    return db.enable_wal()
