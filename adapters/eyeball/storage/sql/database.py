"""What the SQL stores ask of a driver."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import msgspec.json

from eyeball.storage.sql.owners import Presence
from eyeball_ports.executions import Append
from eyeball_ports.store import StoreUnavailable
from eyeball_ports.transactions import HostThread

if TYPE_CHECKING:
    from eyeball.storage.sql.joined import Joined

Row: TypeAlias = tuple[Any, ...]
Statement: TypeAlias = tuple[str, Mapping[str, Any]]

READ_ONLY = "This would change the database, which this process may only read."


class DiskFull(StoreUnavailable):
    def __init__(self) -> None:
        super().__init__(
            "The database's disk is full. Nothing that was acknowledged is lost; free some space."
        )


class Access(Enum):
    READ = auto()
    WRITE = auto()
    """It migrates a database, but refuses a missing one."""
    CREATE = auto()


class Queries(Protocol):
    """Takes Postgres' SQL with `:name` parameters. Passing faults are StoreUnavailable."""

    writers: int

    async def lookup(self, sql: str, /, **parameters: Any) -> list[Row]:
        """A read of a few rows, straight from an index."""

    async def read(self, sql: str, /, **parameters: Any) -> list[Row]:
        """A read that may take a while."""

    async def write(self, sql: str, /, **parameters: Any) -> list[Row]: ...

    async def write_key(self, sql: str, /, **parameters: Any) -> list[Row]:
        """A write that may do nothing, rather than wait for a transaction that has the key."""

    async def append(self, batch: Sequence[Append]) -> Sequence[bool]: ...


class Database(Queries, Protocol):
    """A driver with connections of its own."""

    @property
    def presence(self) -> Presence: ...

    async def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        """All or none, sent without a pause in which locks would be held."""

    async def join(self, connection: object, host_thread: HostThread) -> "Joined":
        """A driver for a host's connection, which must be to this database."""

    async def extend_ledger(self, rows: Sequence[Row], unsealed_ids: Sequence[int]) -> bool:
        """Insert ledger rows and delete what they seal, unless their first position is taken."""

    async def load(self, table: str, names: Sequence[str], rows: Sequence[Row]) -> None:
        """Insert many rows in one commit, by the quickest way that the database has."""

    async def scrub(self) -> None:
        """Get deleted bytes out of the database's files, as far as a client can."""

    async def check_room(self) -> None:
        """Raise StoreUnavailable if the disk is full. It writes only when it has cause to doubt."""

    async def close(self) -> None: ...


def columns(record: Any, table: str = "") -> str:
    """Tables name their columns as the ports' records name their fields."""
    return ", ".join(f"{table}{name}" for name in record.__match_args__)


def insert(table: str, record: Any) -> str:
    values = columns(record, ":")
    return f"INSERT INTO eyeball.{table} ({columns(record)}) VALUES ({values})"


def conditions(*candidates: tuple[str, object]) -> str:
    """Joins the conditions whose value is given, so that each shape gets its own plan."""
    return " AND ".join(sql for sql, value in candidates if value is not None)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()
