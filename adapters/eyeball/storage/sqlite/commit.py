"""Runs a write transaction, and keeps it short even when other threads are using the CPU.

sqlite3 gives up the GIL several times in each statement. Beside 100 CPU-bound threads, getting it
back takes half a second each time, and the write lock would shut other processes out for longer
than they wait. So once a transaction is slow, Python switches threads more often until it ends.
"""

import sqlite3
import sys
import threading
from collections.abc import Callable
from math import inf
from time import perf_counter
from typing import Any, TypeVar

import sqlite_utils

T = TypeVar("T")

_SLOW_SECONDS = 0.05
_SWITCH_SECONDS = 0.0002


class Connection(sqlite3.Connection):
    hurry_at = inf

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        if perf_counter() > self.hurry_at:
            _switching.hurry(self)
        return super().execute(sql, parameters)


def commit(db: sqlite_utils.Database, action: Callable[..., T], *args: Any) -> T:
    with Transaction(db):
        return action(db, *args)


class Transaction:
    """sqlite-utils' own transactions begin deferred, and so fail rather than wait for a rival."""

    def __init__(self, db: sqlite_utils.Database) -> None:
        self._connection: Any = db.conn

    def __enter__(self) -> None:
        began = perf_counter()
        self._connection.execute("BEGIN IMMEDIATE")
        self._connection.hurry_at = began + _SLOW_SECONDS

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            if error_type is None:
                self._connection.commit()  # This gives up the GIL only once.
        finally:
            try:
                if self._connection.in_transaction:
                    self._connection.rollback()
            finally:
                self._connection.hurry_at = inf
                _switching.relax(self._connection)


class _Switching:
    """The interval belongs to the host, which gets it back when the last slow transaction ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._slow: set[Connection] = set()
        self._usual = sys.getswitchinterval()

    def hurry(self, connection: Connection) -> None:
        with self._lock:
            if not self._slow:
                self._usual = sys.getswitchinterval()
                sys.setswitchinterval(min(self._usual, _SWITCH_SECONDS))
            self._slow.add(connection)

    def relax(self, connection: Connection) -> None:
        if connection in self._slow:
            with self._lock:
                self._slow.remove(connection)
                if not self._slow:
                    sys.setswitchinterval(self._usual)


_switching = _Switching()
