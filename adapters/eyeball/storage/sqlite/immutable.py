"""Reads a database in a place where this process may not write, and notices if it changes.

SQLite can do that only with `immutable=1`, under which it takes no lock and ignores the log. Once
another process has written, the answers would be outdated, or mix old pages with new ones.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from eyeball.storage.sqlite.commit import Connection
from eyeball_ports.store import StoreMisconfigured

_CHANGED = (
    "The database changed while it was being read. Run this again, on a backup, or as a user who "
    "may write to the database's folder."
)


def log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


class ImmutableConnection(Connection):
    def __init__(self, path: Path, *args: Any, **options: Any) -> None:
        self._path = path
        self._first_state = _state(path)
        super().__init__(*args, **options)

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        return self.cursor(_CheckedCursor).execute(sql, parameters)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A change can also make a read fail as if the file were damaged."""
        try:
            yield
        finally:
            state = _state(self._path)
            if state is None or state != self._first_state:
                raise StoreMisconfigured(_CHANGED) from None


class _CheckedCursor(sqlite3.Cursor):
    connection: ImmutableConnection

    def execute(self, sql: str, parameters: Any = (), /) -> Self:
        with self.connection.reading():
            return super().execute(sql, parameters)

    def fetchall(self) -> list[Any]:
        with self.connection.reading():
            return super().fetchall()


def _state(path: Path) -> tuple[int, int] | None:
    """None if the file is gone, or lacks commits that are in the log.

    Commits move from the log to the file, so looking in that order misses none.
    """
    with suppress(FileNotFoundError):
        if log_of(path).stat().st_size:
            return None
    with suppress(FileNotFoundError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None
