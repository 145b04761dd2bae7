"""The job queue. No query waits for a row lock, so none can deadlock with a batch of appends."""

from collections.abc import Collection, Sequence
from typing import Any

from attrs import frozen

from eyeball.storage.sql.database import Database, as_json, columns
from eyeball.storage.sql.owners import Owners
from eyeball_ports.jobs import Job, Queue

_QUEUES_AT_ONCE = 100
_QUEUED = "owner IS NULL AND due_at IS NOT NULL"
_IN_ORDER = "ORDER BY tool, project, blocked_by, due_at LIMIT 1"
# For each tool that has something due, hops along the index from one queue's head to the next.
_DUE_QUEUES = f"""
    WITH RECURSIVE heads (id) AS (
        SELECT (SELECT execution_id FROM eyeball.jobs WHERE {_QUEUED} AND tool = value {_IN_ORDER})
        FROM json_array_elements_text(CAST(:tools AS json))
        WHERE (SELECT min(due_at) FROM eyeball.jobs WHERE {_QUEUED} AND tool = value) <= :now
        UNION ALL
        SELECT coalesce(
            (SELECT execution_id FROM eyeball.jobs WHERE {_QUEUED} AND tool = head.tool
                AND project = head.project AND blocked_by > head.blocked_by {_IN_ORDER}),
            (SELECT execution_id FROM eyeball.jobs WHERE {_QUEUED} AND tool = head.tool
                AND project > head.project {_IN_ORDER}))
        FROM heads JOIN eyeball.jobs AS head ON head.execution_id = id
    )
    SELECT project, tool, blocked_by FROM heads JOIN eyeball.jobs ON execution_id = id
    WHERE due_at <= :now"""
_FRONT_OF_QUEUE = f"""
    SELECT * FROM (
        SELECT execution_id, due_at FROM eyeball.jobs
        WHERE {_QUEUED} AND tool = :tool_{{0}} AND project = :project_{{0}}
            AND blocked_by = :blocked_by_{{0}} AND due_at <= :now
        ORDER BY due_at, execution_id LIMIT :limit FOR UPDATE SKIP LOCKED
    ) AS front"""
_LAPSED = "coalesce(lease_until, deadline) <= :now"
_ANY_LAPSED = f"""SELECT 1 FROM eyeball.jobs WHERE {_LAPSED}
    ORDER BY coalesce(lease_until, deadline) LIMIT 1"""
_LATE_OWNERS = f"SELECT DISTINCT owner FROM eyeball.jobs WHERE {_LAPSED} AND busy_until > :now"
_EXPIRED = f"""SELECT execution_id FROM eyeball.jobs
    WHERE {_LAPSED} AND (coalesce(busy_until, 0) <= :now OR owner = ANY(:dead))
    ORDER BY coalesce(lease_until, deadline) LIMIT :limit"""
_OWNED = """SELECT execution_id FROM eyeball.jobs WHERE execution_id = ANY(:ids) AND owner = :owner
    FOR UPDATE SKIP LOCKED"""
_LEASE = """WITH chosen AS MATERIALIZED ({})
    UPDATE eyeball.jobs SET owner = :owner, lease_until = :until,
        busy_until = CASE WHEN owner = :owner THEN busy_until END
    WHERE execution_id IN (SELECT execution_id FROM chosen)"""
_RELEASE = f"""WITH chosen AS MATERIALIZED ({_OWNED})
    UPDATE eyeball.jobs SET owner = NULL, lease_until = NULL, busy_until = NULL,
        due_at = CAST(value ->> 0 AS bigint), deadline = CAST(value ->> 1 AS bigint),
        blocked_by = value ->> 2
    FROM json_each(:rows) WHERE execution_id = key AND key IN (SELECT execution_id FROM chosen)"""


@frozen
class SqlJobs:
    _db: Database
    _owners: Owners

    async def due_queues(self, tools: Collection[str], now: int) -> Sequence[Queue]:
        names = as_json(list(tools))
        rows = await self._db.lookup(_DUE_QUEUES, tools=names, now=now)
        return [Queue(project, tool, tuple(blocked.split())) for project, tool, blocked in rows]

    async def claim(
        self, queues: Collection[Queue], now: int, owner: str, until: int, limit: int
    ) -> Sequence[Job]:
        fronts, parameters = [], dict[str, Any](now=now, owner=owner, until=until, limit=limit)
        for n, queue in enumerate(list(queues)[:_QUEUES_AT_ONCE]):
            fronts.append(_FRONT_OF_QUEUE.format(n))
            parameters[f"tool_{n}"], parameters[f"project_{n}"] = queue.tool, queue.project
            parameters[f"blocked_by_{n}"] = " ".join(queue.blocked_by)
        oldest = f"{' UNION ALL '.join(fronts)} ORDER BY due_at, execution_id LIMIT :limit"
        return await self._lease(oldest, **parameters) if fronts else []

    async def seize(self, now: int, owner: str, until: int, limit: int) -> Sequence[Job]:
        if not await self._db.lookup(_ANY_LAPSED, now=now):
            return []
        late = {name for (name,) in await self._db.lookup(_LATE_OWNERS, now=now)}
        dead = list(late.difference(await self._db.presence.alive(late))) if late else []
        if not await self._db.lookup(_EXPIRED, now=now, dead=dead, limit=1):
            return []
        expired = f"{_EXPIRED} FOR UPDATE SKIP LOCKED"
        return await self._lease(expired, owner=owner, until=until, now=now, dead=dead, limit=limit)

    async def enlist(self, owner: str) -> None:
        await self._owners.enlist(owner)

    async def retire(self, owner: str) -> None:
        await self._owners.retire(owner)

    async def renew(self, execution_ids: Collection[str], owner: str, until: int) -> None:
        await self._db.write(
            _LEASE.format(_OWNED), ids=list(execution_ids), owner=owner, until=until
        )

    async def release(self, jobs: Sequence[Job], owner: str) -> None:
        rows = {j.execution_id: (j.due_at, j.deadline, " ".join(j.blocked_by)) for j in jobs}
        encoded = as_json(rows)
        await self._db.write(_RELEASE, ids=list(rows), rows=encoded, owner=owner)

    async def existing(self, execution_ids: Collection[str]) -> Collection[str]:
        sql = "SELECT execution_id FROM eyeball.jobs WHERE execution_id = ANY(:ids)"
        return {row[0] for row in await self._db.lookup(sql, ids=list(execution_ids))}

    async def _lease(self, chosen: str, **parameters: Any) -> list[Job]:
        sql = f"{_LEASE.format(chosen)} RETURNING {columns(Job)}"
        rows = await self._db.write(sql, **parameters)
        jobs = [Job(*row[:-1]).replace(blocked_by=tuple(row[-1].split())) for row in rows]
        return sorted(jobs, key=lambda job: (job.due_at or 0, job.execution_id))
