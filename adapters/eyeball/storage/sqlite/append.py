"""SQLite's write path. Its caller holds the write lock, so it can look and then write.

Every step of a statement gives up the GIL and has to win it back from the event loop, so rows
go many to a statement rather than through `executemany`. OR FAIL spares SQLite the copies
that it would need to undo one statement: on any error the whole transaction is rolled back.

sqlite3 looks for an adapter for each None, bool and bytes that it binds, which costs as much as
inserting a row. So the usual rows bind 0 for a null text, int for bool, and bytearray for bytes.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain
from sqlite3 import Connection

import msgspec.json
from sqlite_utils import Database

from eyeball.storage.sql.database import Row, as_json
from eyeball_ports.executions import Append

_ROWS_AT_ONCE = 32  # Each count is a statement of its own in the connection's cache.

_LOOK = """
    SELECT (
        SELECT json_group_object(value, (
            SELECT max(version) FROM eyeball_events WHERE stream = value))
        FROM json_each(?)
    ), (
        SELECT json_group_object(digest, execution_id)
        FROM json_each(?) CROSS JOIN eyeball_idempotency_keys ON digest = value
    ), (
        SELECT json_group_array(value)
        FROM json_each(?) CROSS JOIN eyeball_projections ON execution_id = value
        WHERE user_id IS NULL
    ), CAST(EXISTS (SELECT 1 FROM eyeball_endpoints) AS text)"""
_IS_OURS = "SELECT 1 FROM eyeball_events WHERE stream = ? AND version = ? AND append_id = ?"
_WRITES = {
    "events": """INSERT OR FAIL INTO eyeball_events (stream, version, body, payload, append_id)
        VALUES {}""",
    "keys": "REPLACE INTO eyeball_idempotency_keys (digest, fingerprints, execution_id) VALUES {}",
    "projections": """INSERT INTO eyeball_projections (execution_id, project, tool, user_id, status,
            error_code, outcome_unknown, awaiting_approval, version) VALUES {}
        ON CONFLICT (execution_id) DO UPDATE SET status = excluded.status,
            error_code = excluded.error_code, outcome_unknown = excluded.outcome_unknown,
            awaiting_approval = excluded.awaiting_approval, version = excluded.version""",
    "labels": "INSERT INTO eyeball_labels (execution_id, name, value) VALUES {}",
    "jobs": """REPLACE INTO eyeball_jobs (execution_id, project, tool, due_at, deadline, owner,
        lease_until, busy_until, weight, deferred, blocked_by) VALUES {}""",
    "ended": "DELETE FROM eyeball_jobs WHERE execution_id IN (VALUES {})",
    "notices": """INSERT INTO eyeball_deliveries
        (endpoint_id, execution_id, topic, version, created_at)
        SELECT endpoint_id, column1, column3, column4, column5
        FROM (VALUES {}) CROSS JOIN eyeball_endpoints
        ON project = column2 AND instr(' ' || topics || ' ', ' ' || column3 || ' ')""",
    "follow_ups": "INSERT INTO eyeball_follow_ups (execution_id, kind, due_at) VALUES {}",
}
_NULLABLE_TEXT = {"events": (3,), "projections": (5,)}
_UNSEALED = "INSERT INTO eyeball_unsealed (size, events) VALUES (?, ?)"


def append(connection: Connection, batch: Sequence[Append]) -> list[bool]:
    streams = [each.projection.execution_id for each in batch]
    digests = [key.digest for each in batch for key in each.keys]
    existing = [each.projection.execution_id for each in batch if each.events[0].version > 1]
    found = connection.execute(
        _LOOK, (as_json(streams), as_json(digests), as_json(existing))
    ).fetchone()
    versions, holders, erased, has_endpoints = map(msgspec.json.decode, found)
    results, won = [], []
    for stream, each in zip(streams, batch, strict=True):
        first = each.events[0].version
        if first - 1 != (versions[stream] or 0):
            ours = connection.execute(_IS_OURS, (stream, first, each.append_id)).fetchone()
            results.append(ours is not None)
        elif holders and any(holders.get(k.digest, k.replaces) != k.replaces for k in each.keys):
            results.append(False)
        else:
            versions[stream] = -1  # one append to a stream in a batch
            for key in each.keys:
                holders[key.digest] = stream
            results.append(True)
            won.append(each)
    if won:
        tables = _rows(won, erased)
        if not has_endpoints:
            tables.pop("notices", None)
        for name, rows in tables.items():
            with_rows(connection, _WRITES[name], rows, nullable=_NULLABLE_TEXT.get(name, ()))
        events = tables["events"]
        connection.execute(_UNSEALED, (len(events), as_json([row[:3] for row in events])))
    return results


def _rows(batch: list[Append], erased: list[str]) -> dict[str, list[Row]]:
    tables: defaultdict[str, list[Row]] = defaultdict(list)
    for each in batch:
        row = each.projection
        stream = row.execution_id
        for event in each.events:
            payload = 0 if event.payload is None or stream in erased else event.payload
            tables["events"].append((stream, event.version, event.body, payload, each.append_id))
        flags = int(row.outcome_unknown), int(row.awaiting_approval)
        state = row.status, row.error_code or 0, *flags, row.version
        tables["projections"].append((stream, row.project, row.tool, row.user_id, *state))
        if each.events[0].version == 1:
            for name, value in row.labels.items():
                tables["labels"].append((stream, name, value))
        for key in each.keys:
            tables["keys"].append((key.digest, key.fingerprints, stream))
        if job := each.job:
            times = job.due_at, job.deadline, job.owner, job.lease_until, job.busy_until
            blocked_by = " ".join(job.blocked_by)
            tables["jobs"].append(
                (stream, job.project, job.tool, *times, job.weight, int(job.deferred), blocked_by)
            )
        if each.ends_job:
            tables["ended"].append((stream,))
        for notice in each.notices:
            tables["notices"].append((stream, row.project, notice.topic, notice.version, notice.at))
        for task in each.follow_ups:
            tables["follow_ups"].append((stream, task.kind, task.due_at))
    return tables


def extend_ledger(db: Database, rows: Sequence[Row], unsealed_ids: Sequence[int]) -> bool:
    if db.execute("SELECT 1 FROM eyeball_ledger WHERE position = ?", [rows[0][0]]).fetchone():
        return False
    rows = [(at, bytearray(digest), stream, version) for at, digest, stream, version in rows]
    with_rows(db.conn, "INSERT OR FAIL INTO eyeball_ledger VALUES {}", rows, 128)
    sealed = "DELETE FROM eyeball_unsealed WHERE id IN (SELECT value FROM json_each(?))"
    db.execute(sealed, [as_json(unsealed_ids)])
    return True


def with_rows(
    connection: Connection,
    sql: str,
    rows: Sequence[Row],
    at_once: int = _ROWS_AT_ONCE,
    nullable: tuple[int, ...] = (),
) -> None:
    for start in range(0, len(rows), at_once):
        chunk = rows[start : start + at_once]
        statement = _for_rows(sql, len(chunk), len(chunk[0]), nullable)
        connection.execute(statement, list(chain.from_iterable(chunk)))


@cache
def _for_rows(sql: str, count: int, width: int, nullable: tuple[int, ...]) -> str:
    row = ",".join("nullif(?, 0)" if column in nullable else "?" for column in range(width))
    return sql.format(",".join([f"({row})"] * count))
