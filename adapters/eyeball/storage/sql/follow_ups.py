from collections.abc import Collection, Sequence

from attrs import frozen
from msgspec.structs import asdict

from eyeball.storage.sql.database import Database, as_json, columns
from eyeball_ports.follow_ups import FollowUp

_DUE = """SELECT execution_id, kind FROM eyeball.follow_ups
    WHERE kind = ANY(:kinds) AND due_at <= :now LIMIT :limit"""
_CLAIM = f"""WITH chosen AS MATERIALIZED ({_DUE} FOR UPDATE SKIP LOCKED)
    UPDATE eyeball.follow_ups SET due_at = :until
    WHERE (execution_id, kind) IN (SELECT execution_id, kind FROM chosen)
    RETURNING {columns(FollowUp)}"""
_POSTPONE = """UPDATE eyeball.follow_ups SET due_at = :due_at
    WHERE execution_id = :execution_id AND kind = :kind"""
_REMOVE = """DELETE FROM eyeball.follow_ups
    WHERE (execution_id, kind) IN (SELECT value ->> 0, value ->> 1 FROM json_each(:rows))"""


@frozen
class SqlFollowUps:
    _db: Database

    async def claim(
        self, kinds: Collection[str], now: int, until: int, limit: int
    ) -> Sequence[FollowUp]:
        if not await self._db.lookup(_DUE, kinds=list(kinds), now=now, limit=1):
            return []
        rows = await self._db.write(_CLAIM, kinds=list(kinds), now=now, until=until, limit=limit)
        return [FollowUp(*row) for row in rows]

    async def postpone(self, tasks: Sequence[FollowUp]) -> None:
        await self._db.transact([(_POSTPONE, asdict(task)) for task in tasks])

    async def remove(self, tasks: Sequence[FollowUp]) -> None:
        rows = {n: (task.execution_id, task.kind) for n, task in enumerate(tasks)}
        await self._db.write(_REMOVE, rows=as_json(rows))
