"""Runs the shared SQL on a connection, ours or a host's, and translates SQLite's errors."""

import sqlite3
from collections.abc import Mapping
from typing import Any

from eyeball.storage.sql.database import READ_ONLY, DiskFull, Row, as_json
from eyeball.storage.sqlite.dialect import native
from eyeball_ports.store import StoreMisconfigured, StoreReadOnly, StoreUnavailable

_LOCKED = (
    "Another transaction is keeping the database locked. If it is your own, commit it first, "
    "or make the call with tools.enqueue(..., transaction=)."
)


def fetch(connection: sqlite3.Connection, sql: str, parameters: Mapping[str, Any]) -> list[Row]:
    values = {
        name: as_json(value) if isinstance(value, list) else value
        for name, value in parameters.items()
    }
    return connection.execute(native(sql), values).fetchall()


def primary_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def translated(error: sqlite3.Error) -> Exception:
    match primary_code(error):
        case sqlite3.SQLITE_FULL:
            return DiskFull()
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return StoreUnavailable(_LOCKED)
        case sqlite3.SQLITE_IOERR:
            message = "The database file could not be read or written. Is its disk full?"
            return StoreUnavailable(message, uncertain=True)
        case sqlite3.SQLITE_READONLY:
            return StoreReadOnly(READ_ONLY)
        case sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_CORRUPT:
            return StoreMisconfigured(f"The SQLite file cannot be used: {error}.")
        case sqlite3.SQLITE_CANTOPEN:
            return StoreMisconfigured("The SQLite file cannot be opened: check its path and mode.")
    return error
