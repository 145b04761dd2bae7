"""The part of the audit store that pruning uses."""

import asyncio
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from secrets import randbits

from eyeball.storage.sql.database import as_json
from eyeball.storage.sql.ledger import LOCK_PROJECTIONS, SqlLedger
from eyeball_ports.audit import Standing
from eyeball_ports.executions import StoredEvent

_STREAMS_AT_ONCE = 100
_BYTES_AT_ONCE = 4 * 2**20
"""SQLite overwrites what it deletes, and other writers wait for that."""

# A delivery that was queued just as its endpoint was deleted stays due, but is never sent.
_STANDINGS = """
    SELECT stream, last, CASE WHEN p.version = last THEN status END,
        coalesce(outcome_unknown, false)
        OR EXISTS (SELECT 1 FROM eyeball.jobs WHERE execution_id = stream)
        OR EXISTS (SELECT 1 FROM eyeball.follow_ups WHERE execution_id = stream)
        OR EXISTS (
            SELECT 1 FROM eyeball.deliveries JOIN eyeball.endpoints USING (endpoint_id)
            WHERE execution_id = stream AND due_at IS NOT NULL)
    FROM (
        SELECT stream, max(version) AS last FROM eyeball.events WHERE stream = ANY(:streams)
        GROUP BY stream
    ) AS streams LEFT JOIN eyeball.projections AS p ON p.execution_id = stream"""
_RECORD = (
    """INSERT INTO eyeball.events (stream, version, body, append_id)
    VALUES (:id, :version, :body, :token) ON CONFLICT DO NOTHING RETURNING 1""",
    """INSERT INTO eyeball.unsealed (size, events) SELECT 1, :unsealed FROM eyeball.events
    WHERE stream = :id AND version = :version AND append_id = :token""",
)
_SIZES = """SELECT stream, max(version), coalesce(sum(length(payload)), 0) FROM eyeball.events
    WHERE stream = ANY(:streams) GROUP BY stream ORDER BY stream"""
# Postgres may turn NOT EXISTS into a join that reads the whole table. It leaves this alone.
_LAST_VERSION = "(SELECT max(version) FROM eyeball.events WHERE stream = {})"
_PRUNE = (
    LOCK_PROJECTIONS,  # An append that is under way holds this row, so the rest sees its events.
    f"""DELETE FROM eyeball.events WHERE stream = ANY(:streams) AND stream IN (
        SELECT key FROM json_each(:counts)
        WHERE CAST(value ->> 0 AS integer) = {_LAST_VERSION.format("key")})
    RETURNING stream""",
    f"""DELETE FROM eyeball.ledger AS entry
    WHERE position = ANY(:positions) AND {_LAST_VERSION.format("entry.stream")} IS NULL""",
    # The projection goes before the keys, since `share_key` holds it while it adds one.
    *(
        f"""DELETE FROM eyeball.{table}
        WHERE execution_id = ANY(:streams) AND {_LAST_VERSION.format("execution_id")} IS NULL"""
        for table in ("projections", "labels", "idempotency_keys", "file_holds", "deliveries")
    ),
)


class SqlPruning(SqlLedger):
    async def standings(self, streams: Collection[str]) -> Mapping[str, Standing]:
        rows = await self._for(streams, _STANDINGS)
        return {
            stream: Standing(last, status, bool(needed)) for stream, last, status, needed in rows
        }

    async def last_between(self, after: str, before: str) -> Sequence[StoredEvent]:
        sql = """SELECT stream, version, body, payload FROM eyeball.events WHERE stream = (
                SELECT max(stream) FROM eyeball.events WHERE stream > :after AND stream < :before)
            ORDER BY version"""
        return [StoredEvent(*row) for row in await self._db.read(sql, after=after, before=before)]

    async def record(self, receipt: StoredEvent) -> bool:
        values = {
            "id": receipt.stream,
            "version": receipt.version,
            "body": receipt.body,
            "token": randbits(62),
            "unsealed": as_json([(receipt.stream, receipt.version, receipt.body)]),
        }
        return bool((await self._db.transact([(sql, values) for sql in _RECORD]))[0])

    async def prune(self, positions: Mapping[str, Sequence[int]]) -> Collection[str]:
        rows = await self._for(positions, _SIZES)
        sizes = {stream: size for stream, last, size in rows if last == len(positions[stream])}
        deleted = set[str]()
        for group in _groups(sizes):
            began = time.monotonic()
            deleted |= await self._delete({stream: positions[stream] for stream in group})
            # SQLite's write lock has no queue, so other writers get it only during a pause.
            await asyncio.sleep(time.monotonic() - began)
        return deleted

    async def _delete(self, positions: Mapping[str, Sequence[int]]) -> set[str]:
        values = {
            "streams": list(positions),
            "counts": as_json({stream: [len(places)] for stream, places in positions.items()}),
            "positions": [place for places in positions.values() for place in places],
        }
        _, deleted, *_ = await self._db.transact([(sql, values) for sql in _PRUNE])
        return {row[0] for row in deleted}


def _groups(sizes: Mapping[str, int]) -> Iterator[list[str]]:
    group, total = list[str](), 0
    for stream, size in sizes.items():
        group.append(stream)
        total += size
        if total >= _BYTES_AT_ONCE or len(group) == _STREAMS_AT_ONCE:
            yield group
            group, total = [], 0
    if group:
        yield group
