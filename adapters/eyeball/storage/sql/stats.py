"""Counts for operators. They may cover a million rows, so they read indexes rather than tables.

SQLite visits the table for each row of a query that names `stage`, which is a generated column. So
successes and failures are not counted by stage, but found by subtraction: an execution is open if
it has a job, and has an error code if it failed or was cancelled.
"""

from collections.abc import Sequence

from attrs import frozen

from eyeball.storage.sql.database import Database, as_json, columns, insert
from eyeball_ports.stats import FailureCount, JobCount, OutcomeCount, StoredWorker

# Hops along the index from one project to the next.
_PROJECTS = """
    WITH RECURSIVE hops (name) AS (
        SELECT min(project) FROM eyeball.projections
        UNION ALL
        SELECT (SELECT min(project) FROM eyeball.projections WHERE project > name)
        FROM hops WHERE name IS NOT NULL
    )
    SELECT name FROM hops WHERE name IS NOT NULL
    UNION SELECT project FROM eyeball.pauses UNION SELECT project FROM eyeball.endpoints
    ORDER BY 1"""
# BETWEEN is on purpose: with `project = :project`, SQLite would sort the jobs, though
# jobs_by_queue has them in order.
_QUEUED = """SELECT '{}', tool, blocked_by, count(*), min(due_at) FROM eyeball.jobs
    WHERE project BETWEEN :project AND :project AND owner IS NULL AND {}
    GROUP BY tool, project, blocked_by"""
_JOBS = f"""
    {_QUEUED.format("due", "due_at <= :now")} UNION ALL
    {_QUEUED.format("scheduled", "due_at > :now AND NOT deferred")} UNION ALL
    {_QUEUED.format("deferred", "due_at > :now AND deferred")} UNION ALL
    SELECT CASE WHEN owner IS NULL THEN 'awaiting_approval' ELSE 'running' END,
        tool, blocked_by, count(*), min(due_at)
    FROM eyeball.jobs WHERE project = :project AND (owner IS NOT NULL OR due_at IS NULL)
    GROUP BY 1, 2, 3"""
_OF_PROJECT = "FROM eyeball.projections WHERE project = :project"
_WITH_ERROR = f"{_OF_PROJECT} AND error_code IS NOT NULL"
_CANCELLED = f"{_OF_PROJECT} AND stage = 'cancelled'"
_BY_CAUSE = "AND execution_id >= :from_id GROUP BY error_code, tool"
_FAILURES = f"""
    WITH counts (tool, code, number) AS (
        SELECT tool, error_code, count(*) {_WITH_ERROR} {_BY_CAUSE}
        UNION ALL
        SELECT tool, error_code, -count(*) {_CANCELLED} {_BY_CAUSE})
    SELECT tool, code, CAST(sum(number) AS bigint) FROM counts
    GROUP BY 1, 2 HAVING sum(number) > 0"""
_IN_PERIOD = "execution_id >= first_id AND execution_id < end_id"
_OUTCOMES = f"""
    WITH RECURSIVE codes (code) AS (
        SELECT min(error_code) {_WITH_ERROR}
        UNION ALL
        SELECT (SELECT min(error_code) {_WITH_ERROR} AND error_code > code)
        FROM codes WHERE code IS NOT NULL
    ), periods (first_id, end_id) AS MATERIALIZED (
        SELECT (value ->> 0) COLLATE "C", (value ->> 1) COLLATE "C" FROM json_each(:periods))
    SELECT (SELECT count(*) {_OF_PROJECT} AND {_IN_PERIOD}),
        (SELECT count(*) FROM eyeball.jobs WHERE project = :project AND {_IN_PERIOD}),
        (SELECT CAST(sum((SELECT count(*) {_OF_PROJECT} AND error_code = code AND {_IN_PERIOD}))
            AS bigint) FROM codes),
        (SELECT count(*) {_CANCELLED} AND {_IN_PERIOD})
    FROM periods ORDER BY first_id"""


@frozen
class SqlStats:
    _db: Database

    async def announce(self, worker: StoredWorker, forget_before: int) -> None:
        statements = (
            f"{insert('workers', worker)} ON CONFLICT (owner) DO UPDATE SET seen_at = :seen_at",
            """DELETE FROM eyeball.workers WHERE owner IN (
                SELECT owner FROM eyeball.workers WHERE seen_at < :old FOR UPDATE SKIP LOCKED)""",
        )
        values = worker._asdict() | {"tools": "\n".join(worker.tools), "old": forget_before}
        await self._db.transact([(sql, values) for sql in statements])

    async def withdraw(self, owner: str) -> None:
        await self._db.write("DELETE FROM eyeball.workers WHERE owner = :owner", owner=owner)

    async def workers(self, seen_since: int) -> Sequence[StoredWorker]:
        sql = f"""SELECT {columns(StoredWorker)} FROM eyeball.workers WHERE seen_at >= :since
            ORDER BY started_at, owner"""
        return [
            StoredWorker(owner, tuple(tools.splitlines()), started_at, seen_at)
            for owner, tools, started_at, seen_at in await self._db.lookup(sql, since=seen_since)
        ]

    async def projects(self) -> Sequence[str]:
        return [row[0] for row in await self._db.read(_PROJECTS)]

    async def jobs(self, project: str, now: int) -> Sequence[JobCount]:
        rows = await self._db.read(_JOBS, project=project, now=now)
        return [
            JobCount(state, tool, tuple(blocked_by.split()), jobs, oldest)
            for state, tool, blocked_by, jobs, oldest in rows
        ]

    async def failures(self, project: str, from_id: str) -> Sequence[FailureCount]:
        rows = await self._db.read(_FAILURES, project=project, from_id=from_id)
        return [FailureCount(*row) for row in rows]

    async def outcomes(self, project: str, from_ids: Sequence[str]) -> Sequence[OutcomeCount]:
        ends = [*from_ids[1:], "~"]
        periods = {start: (start, end) for start, end in zip(from_ids, ends, strict=True)}
        encoded = as_json(periods)
        rows = await self._db.read(_OUTCOMES, project=project, periods=encoded)
        return [
            OutcomeCount(created - still_open - with_error, with_error - cancelled, cancelled)
            for created, still_open, with_error, cancelled in rows
        ]
