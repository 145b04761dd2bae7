"""One connection, and the ways to send statements on it.

Postgres does not notice that a client has left while its statement waits for a lock. So the server
must give that wait up before we give up on the server, or abandoned backends would pile up.
"""

import asyncio
import os
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg import errors
from psycopg.pq import ExecStatus, Format

from eyeball.storage.postgres.statements import native
from eyeball.storage.sql.database import Row, Statement

LOCK_SECONDS = 4

# Older servers lack some settings, and then have no row for them.
_CONFIGURE = """
    SELECT set_config(name, value, false) FROM pg_settings
    JOIN unnest(CAST(:names AS text[]), CAST(:values AS text[])) AS given (name, value) USING (name)
"""


class Session(psycopg.AsyncConnection[Row]):
    is_set_up = False
    pooled = True
    """A pooler may run each transaction on another backend, so no setting or lock can be kept."""

    async def set_up(self) -> None:
        # A pooler makes up the process id that it announces when a client connects.
        cursor = await self.execute("SELECT pg_backend_pid()")
        self.pooled = await cursor.fetchone() != (self.info.backend_pid,)
        if not self.pooled:
            await self.configure(lock_timeout=f"{LOCK_SECONDS}s")
            with suppress(errors.InvalidParameterValue):  # Not every system can check.
                await self.configure(client_connection_check_interval="1s")
        self.is_set_up = True

    async def configure(self, **settings: str) -> None:
        await self.fetch(_CONFIGURE, {"names": list(settings), "values": list(settings.values())})

    async def fetch(self, sql: str, parameters: Mapping[str, Any]) -> list[Row]:
        if self.pooled:
            return (await self.fetch_each([(sql, parameters)]))[0]
        return await _rows(await self.execute(native(sql), parameters, binary=True))

    async def fetch_each(
        self, statements: Sequence[Statement], lock_timeout: str | None = None
    ) -> list[list[Row]]:
        """In one transaction, with no pause between them."""
        async with self.pipeline():  # Everything up to its one sync is one transaction.
            if lock_timeout or self.pooled:
                duration = lock_timeout or f"{LOCK_SECONDS}s"
                await self.execute("SELECT set_config('lock_timeout', %s, true)", [duration])
            try:
                cursors = [
                    await self.execute(native(sql), values, binary=True)
                    for sql, values in statements
                ]
            except BaseException as error:
                # Leaving the pipeline commits what was sent, unless the server has rolled it back.
                if not (self.broken or (isinstance(error, psycopg.Error) and error.sqlstate)):
                    await self.close()
                raise
        return [await _rows(cursor) for cursor in cursors]

    async def one_value(self, select: bytes, text: bytes, binary: bytes) -> bytes:
        """Calls a function straight through libpq: a cursor costs more than a lone append does.

        Its two parameters are in the formats that their names say.
        """
        if self.pooled:
            select += b" FROM set_config('lock_timeout', '%gs', true)" % LOCK_SECONDS
        loop, libpq, results = asyncio.get_running_loop(), self.pgconn, []
        libpq.send_query_params(select, [text, binary], None, [Format.TEXT, Format.BINARY])
        while libpq.flush():
            await _ready(loop.add_writer, loop.remove_writer, libpq.socket)
        while True:
            while libpq.is_busy():
                await _ready(loop.add_reader, loop.remove_reader, libpq.socket)
                libpq.consume_input()
            if (result := libpq.get_result()) is None:
                break
            results.append(result)
        for result in results:  # A failed commit follows the row that it would have made true.
            if result.status != ExecStatus.TUPLES_OK:
                raise errors.error_from_result(result)
        return results[0].get_value(0, 0) or b""

    def cut(self) -> None:
        """Cancelling would have psycopg wait on the very server that is not answering."""
        with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(self.fileno())) as peer:
            peer.shutdown(socket.SHUT_RDWR)


async def _ready(watch: Callable[..., object], unwatch: Callable[[int], object], fd: int) -> None:
    ready = asyncio.get_running_loop().create_future()
    watch(fd, lambda: None if ready.done() else ready.set_result(None))
    try:
        await ready
    finally:
        unwatch(fd)


async def _rows(cursor: psycopg.AsyncCursor[Row]) -> list[Row]:
    return [] if cursor.rownumber is None else await cursor.fetchall()
