from collections.abc import AsyncIterator, Collection, Mapping, Sequence

from eyeball.storage.sql.database import Row, as_json
from eyeball.storage.sql.executions import LABELS, labels_in, matching
from eyeball.storage.sql.ledger import LOCK_PROJECTIONS, unsealed_events
from eyeball.storage.sql.pruning import SqlPruning
from eyeball_ports.audit import EventId, Snapshot
from eyeball_ports.executions import ExecutionFilter, Projection, StoredEvent

_SMALL = 8192
"""Longer payloads are read one stream at a time."""
_FIELDS = Projection.__struct_fields__
_COLUMNS = [name for name in _FIELDS if name != "labels"]
_SNAPSHOT = f"""
    SELECT stream, e.version, body, {{payload}},
        {", ".join(LABELS if name == "labels" else f"p.{name}" for name in _FIELDS)}
    FROM eyeball.events AS e
    LEFT JOIN eyeball.projections AS p ON e.version = 1 AND execution_id = stream
    WHERE stream = ANY(:streams) ORDER BY stream, e.version"""
_WHOLE = _SNAPSHOT.format(payload="payload")
_ABRIDGED = _SNAPSHOT.format(
    payload=f"CASE WHEN length(payload) > {_SMALL} THEN '' ELSE payload END"
)
_ORPHANS = """FROM eyeball.projections
    WHERE NOT EXISTS (SELECT 1 FROM eyeball.events WHERE stream = execution_id)"""
_UNLISTED = """SELECT stream, version FROM eyeball.events
    EXCEPT SELECT stream, version FROM eyeball.ledger ORDER BY 1, 2 LIMIT :limit"""

# Rows travel as one JSON object of arrays, which both databases can take apart.
_REPAIR = f"""
    INSERT INTO eyeball.projections ({", ".join(_COLUMNS)})
    SELECT key, value ->> 1, value ->> 2, value ->> 3, value ->> 4, value ->> 5,
        CAST(value ->> 6 AS boolean), CAST(value ->> 7 AS boolean), CAST(value ->> 8 AS integer)
    FROM json_each(:rows)
    WHERE CAST(value ->> 8 AS integer) = (
            SELECT max(version) FROM eyeball.events WHERE stream = key)
        AND (value ->> 3 IS NULL) = (
            SELECT payload IS NULL FROM eyeball.events WHERE stream = key AND version = 1
            FOR UPDATE SKIP LOCKED)
    ON CONFLICT (execution_id) DO UPDATE
    SET ({", ".join(_COLUMNS)}) = ({", ".join(f"excluded.{name}" for name in _COLUMNS)})
    RETURNING execution_id"""
_DROP_LABELS = "DELETE FROM eyeball.labels WHERE execution_id = ANY(:streams)"
_RESTORE_LABELS = """
    INSERT INTO eyeball.labels SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(:labels)
    WHERE (SELECT user_id FROM eyeball.projections WHERE execution_id = value ->> 0) IS NOT NULL"""
_ERASE = (
    # First, since an append that is under way holds this row, and its payload has to go too.
    "UPDATE eyeball.projections SET user_id = NULL WHERE execution_id = ANY(:streams)",
    "UPDATE eyeball.events SET payload = NULL WHERE stream = ANY(:streams) AND payload IS NOT NULL",
    _DROP_LABELS,
    """UPDATE eyeball.idempotency_keys SET expires_at = CAST(value ->> 0 AS bigint)
    FROM json_each(:expiries) WHERE execution_id = key""",
    "INSERT INTO eyeball.events (stream, version, body, append_id) VALUES (:id, 1, :body, 0)",
    "INSERT INTO eyeball.unsealed (size, events) VALUES (1, :unsealed)",
)


class SqlAudit(SqlPruning):
    async def positions(self, streams: Collection[str]) -> Mapping[EventId, int]:
        sql = "SELECT stream, version, position FROM eyeball.ledger WHERE stream = ANY(:streams)"
        return {EventId(row[0], row[1]): row[2] for row in await self._for(streams, sql)}

    async def first_bodies(self, streams: Collection[str]) -> Mapping[str, str]:
        sql = "SELECT stream, body FROM eyeball.events WHERE stream = ANY(:streams) AND version = 1"
        return {row[0]: row[1] for row in await self._for(streams, sql)}

    async def snapshots(self, streams: Collection[str]) -> AsyncIterator[Sequence[Snapshot]]:
        rows = await self._for(streams, _ABRIDGED)
        large = {row[0] for row in rows if row[3] == ""}
        yield _snapshots([row for row in rows if row[0] not in large] if large else rows)
        for stream in sorted(large):
            yield _snapshots(await self._for([stream], _WHOLE))

    async def bodies_between(self, after: str, before: str, limit: int) -> Mapping[str, str]:
        sql = """SELECT stream, body FROM eyeball.events
            WHERE stream > :after AND stream < :before AND version = 1
            ORDER BY stream LIMIT :limit"""
        return dict(await self._db.read(sql, after=after, before=before, limit=limit))

    async def with_payloads(self, streams: Collection[str]) -> Sequence[str]:
        sql = """SELECT DISTINCT stream FROM eyeball.events
            WHERE stream = ANY(:streams) AND payload IS NOT NULL"""
        return [row[0] for row in await self._for(streams, sql)]

    async def surplus(self) -> int:
        sql = """SELECT (SELECT count(*) FROM eyeball.events)
            - (SELECT count(*) FROM eyeball.ledger)
            - (SELECT coalesce(sum(CAST(size AS float)), 0) FROM eyeball.unsealed)"""
        return int((await self._db.read(sql))[0][0])

    async def unlisted(self, limit: int) -> Sequence[EventId]:
        """It looks twice, since an event may be sealed before the waiting ones are read."""
        most = limit + await self.unsealed() + 10_000
        before = await self._db.read(_UNLISTED, limit=most)
        commits = await self._db.read("SELECT events FROM eyeball.unsealed")
        waiting = {event[:2] for (text,) in commits for event in unsealed_events(text)}
        strays = set(await self._db.read(_UNLISTED, limit=most)) - waiting
        return [EventId._make(each) for each in before if each in strays][:limit]

    async def orphans(self, limit: int) -> Sequence[str]:
        rows = await self._db.read(f"SELECT execution_id {_ORPHANS} LIMIT :limit", limit=limit)
        return [row[0] for row in rows]

    async def drop_orphans(self) -> int:
        if not await self.orphans(1):  # Looking first keeps the scan out of the write lock.
            return 0
        return len((await self._db.transact([(f"DELETE {_ORPHANS} RETURNING 1", {})]))[0])

    async def repair(self, projections: Sequence[Projection]) -> Collection[str]:
        """Locks first, so that the statement which checks the streams sees any rival's commit."""
        rows = {p.execution_id: [getattr(p, name) for name in _COLUMNS] for p in projections}
        labels = [(p.execution_id, *label) for p in projections for label in p.labels.items()]
        values = {
            "streams": list(rows),
            "rows": as_json(rows),
            "labels": as_json(dict(enumerate(labels))),
        }
        statements = (LOCK_PROJECTIONS, _REPAIR, _DROP_LABELS, _RESTORE_LABELS)
        _, stored, _, _ = await self._db.transact([(sql, values) for sql in statements])
        return {row[0] for row in stored}

    async def unerased(self, where: ExecutionFilter, limit: int) -> Sequence[str]:
        source, parameters = matching(where)
        sql = f"""SELECT execution_id {source} AND user_id IS NOT NULL
            ORDER BY execution_id DESC LIMIT :limit"""
        return [row[0] for row in await self._db.read(sql, limit=limit, **parameters)]

    async def erase(self, key_expiries: Mapping[str, int], receipt: StoredEvent) -> None:
        values = {
            "streams": list(key_expiries),
            "expiries": as_json({stream: [at] for stream, at in key_expiries.items()}),
            "id": receipt.stream,
            "body": receipt.body,
            "unsealed": as_json([(receipt.stream, receipt.version, receipt.body)]),
        }
        await self._db.transact([(sql, values) for sql in _ERASE])

    async def drop_expired_keys(self, now: int, limit: int) -> int:
        expired = """SELECT digest FROM eyeball.idempotency_keys WHERE expires_at <= :now
            ORDER BY expires_at LIMIT :limit"""
        if not await self._db.lookup(expired, now=now, limit=1):
            return 0
        sql = f"""WITH chosen AS MATERIALIZED ({expired} FOR UPDATE SKIP LOCKED)
            DELETE FROM eyeball.idempotency_keys WHERE digest IN (SELECT digest FROM chosen)
            RETURNING 1"""
        return len(await self._db.write(sql, now=now, limit=limit))

    async def scrub(self) -> None:
        await self._db.scrub()


def _snapshots(rows: Sequence[Row]) -> list[Snapshot]:
    found: list[Snapshot] = []
    for row in rows:
        if not found or row[0] != found[-1].stream:
            found.append(Snapshot(row[0], [], None if row[4] is None else _projection(row[4:])))
        found[-1].events.append(StoredEvent(*row[:4]))
    return found


def _projection(row: Row) -> Projection:
    return Projection(*row).replace(labels=labels_in(row[_FIELDS.index("labels")]))
