"""The Postgres driver. Behind a pooler such as PgBouncer it keeps no session state."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from psycopg import errors

from eyeball.storage.postgres import append, joined
from eyeball.storage.postgres.append import Encoded
from eyeball.storage.postgres.locked_keys import LockedKeys
from eyeball.storage.postgres.pool import PROMPT_SECONDS, Action, Pool, Work
from eyeball.storage.postgres.presence import AdvisoryPresence
from eyeball.storage.postgres.session import LOCK_SECONDS, Session
from eyeball.storage.postgres.statements import LOCKED
from eyeball.storage.sql.database import READ_ONLY, Access, DiskFull, Row, Statement
from eyeball.storage.sql.room import probe_room
from eyeball_ports.executions import Append
from eyeball_ports.store import StoreReadOnly, StoreUnavailable
from eyeball_ports.transactions import HostThread

T = TypeVar("T")

_BYTES_PER_SECOND = 2**20
_SLOW_SECONDS = 120

_APPEND = b"SELECT eyeball.append_batch($1, $2)"
# Until a fast-growing table has been analysed, the planner would scan all of it for each page.
_FOLLOW_INDEXES = """
    SELECT set_config('jit', 'off', true), set_config('max_parallel_workers_per_gather', '0', true),
        set_config('enable_seqscan', 'off', true), set_config('enable_mergejoin', 'off', true),
        set_config('enable_hashjoin', 'off', true)"""
_EXTEND_LEDGER = """
    WITH given AS (
        SELECT :first + n - 1 AS position,
            substring(CAST(:digests AS bytea) FROM CAST(n AS int) * 32 - 31 FOR 32), stream, version
        FROM unnest(string_to_array(:streams, chr(10)), CAST(CAST(:versions AS text) AS int[]))
            WITH ORDINALITY AS entry (stream, version, n)
    ), first AS (
        INSERT INTO eyeball.ledger SELECT * FROM given WHERE position = :first
        ON CONFLICT DO NOTHING RETURNING 1
    ), rest AS (
        INSERT INTO eyeball.ledger SELECT given.* FROM given, first WHERE position > :first
    ), sealed AS (
        DELETE FROM eyeball.unsealed USING first WHERE id = ANY(:ids)
    )
    SELECT FROM first"""


class Postgres:
    writers = 2

    def __init__(self, address: str, access: Access) -> None:
        self._pool = Pool(address, access)
        self.presence = AdvisoryPresence(self._pool)
        self._access = access
        self._identity: joined.Identity | None = None
        self._locked_keys = LockedKeys()
        self._was_full = False

    async def lookup(self, sql: str, /, **parameters: Any) -> list[Row]:
        return await self._read(Work.LOOKUP, lambda db: db.fetch(sql, parameters), PROMPT_SECONDS)

    async def read(self, sql: str, /, **parameters: Any) -> list[Row]:
        both = [(_FOLLOW_INDEXES, {}), (sql, parameters)]
        return (await self._read(Work.LONG_READ, lambda db: db.fetch_each(both), _SLOW_SECONDS))[1]

    async def write(self, sql: str, /, **parameters: Any) -> list[Row]:
        size = sum(len(value) for value in parameters.values() if isinstance(value, bytes | str))
        work = Work.LONG_WRITE if size > _BYTES_PER_SECOND else Work.WRITE
        return await self._write(work, lambda db: db.fetch(sql, parameters), _time_for(size))

    async def write_key(self, sql: str, /, **parameters: Any) -> list[Row]:
        async def send(db: Session) -> list[Row]:
            with suppress(errors.LockNotAvailable):
                return (await db.fetch_each([(sql, parameters)], lock_timeout="10ms"))[0]
            return []

        return await self._write(Work.WRITE, send, PROMPT_SECONDS)

    async def transact(self, statements: Sequence[Statement]) -> list[list[Row]]:
        async def send(db: Session) -> list[list[Row]] | None:
            # While it waited for a host's transaction, its own locks would hold up appends.
            with suppress(errors.LockNotAvailable):
                return await db.fetch_each(statements, lock_timeout="200ms")
            return None

        give_up_at = time.monotonic() + _SLOW_SECONDS
        while (results := await self._write(Work.LONG_WRITE, send, _SLOW_SECONDS)) is None:
            if time.monotonic() > give_up_at:
                raise StoreUnavailable(LOCKED)
            await asyncio.sleep(0.2)
        return results

    async def append(self, batch: Sequence[Append]) -> Sequence[bool]:
        await self.presence.wait_for_newcomer()
        refused, partly_written = set[int](), False
        try:
            for run in append.without_rival_keys(batch):
                encoded = append.encode(run)
                send = partial(self._append_unlocked, run, encoded)
                refused.update(await self._write(Work.WRITE, send, _time_for(encoded.size)))
                partly_written = True
        except BaseException as error:
            self._locked_keys.expect_again(batch)
            if partly_written and isinstance(error, StoreUnavailable):
                raise StoreUnavailable(str(error), uncertain=True) from None
            raise
        return [each.append_id not in refused for each in batch]

    async def _append_unlocked(
        self, run: Sequence[Append], encoded: Encoded, db: Session
    ) -> list[int]:
        """The ids that do not stand. A key's lock fails nothing: the rest is sent again."""
        refused: list[int] = []
        timed_out, give_up_at = False, time.monotonic() + LOCK_SECONDS
        while True:
            if blocked := await self._locked_keys.blocked(db, run, timed_out):
                refused += blocked
                run = [each for each in run if each.append_id not in blocked]
                if not run:
                    return refused
                encoded = append.encode(run)
            try:
                texts = append.text_array(encoded.texts)
                return refused + append.decode(await db.one_value(_APPEND, encoded.rows, texts))
            except errors.LockNotAvailable:
                if time.monotonic() >= give_up_at:
                    raise
                timed_out = True

    async def join(self, connection: object, host_thread: HostThread) -> joined.JoinedPostgres:
        if self._access is Access.READ:
            raise StoreReadOnly(READ_ONLY)
        # Reading it migrates the database, which has to come before the host's snapshot.
        ours = self._identity or await self._identify()
        return joined.JoinedPostgres(connection, host_thread, ours, self._identify)

    async def _identify(self) -> joined.Identity:
        (row,) = await self.lookup(f"SELECT {joined.IDENTITY}")
        self._identity = joined.Identity(*row)
        return self._identity

    async def extend_ledger(self, rows: Sequence[Row], unsealed_ids: Sequence[int]) -> bool:
        positions, digests, streams, versions = zip(*rows, strict=True)
        extended = await self.write(
            _EXTEND_LEDGER,
            first=positions[0],
            digests=b"".join(digests),
            streams="\n".join(streams),
            versions=f"{{{','.join(map(str, versions))}}}",
            ids=unsealed_ids,
        )
        return bool(extended)

    async def load(self, table: str, names: Sequence[str], rows: Sequence[Row]) -> None:
        async def send(db: Session) -> None:
            command = f"COPY eyeball.{table} ({', '.join(names)}) FROM STDIN".encode()
            async with db.cursor().copy(command) as copy:
                for row in rows:
                    await copy.write_row(row)

        await self._write(Work.LONG_WRITE, send, _SLOW_SECONDS)

    async def scrub(self) -> None:
        """Dead rows are autovacuum's to reclaim; VACUUM FULL would lock out every writer."""

    async def check_room(self) -> None:
        if self._was_full:
            await probe_room(self)
            self._was_full = False

    async def close(self) -> None:
        await self._pool.close()

    async def _write(self, work: Work, action: Action[T], seconds: float) -> T:
        if self._access is Access.READ:
            raise StoreReadOnly(READ_ONLY)
        try:
            return await self._pool.use(work, action, seconds)
        except DiskFull:
            self._was_full = True
            raise

    async def _read(self, work: Work, action: Action[T], seconds: float) -> T:
        try:
            return await self._pool.use(work, action, seconds)
        except StoreUnavailable as error:
            if not error.uncertain:
                raise
        try:  # The server may only have restarted since that connection was last used.
            return await self._pool.use(work, action, seconds)
        except StoreUnavailable as error:
            raise StoreUnavailable(str(error)) from None


def _time_for(size: int) -> float:
    return PROMPT_SECONDS + size / _BYTES_PER_SECOND
