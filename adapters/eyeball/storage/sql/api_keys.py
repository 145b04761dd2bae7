from collections.abc import Collection, Sequence

from attrs import frozen

from eyeball.storage.sql.database import Database, columns, insert
from eyeball_ports.api_keys import StoredApiKey


@frozen
class SqlApiKeys:
    _db: Database

    async def add(self, key: StoredApiKey) -> bool:
        sql = f"{insert('api_keys', StoredApiKey)} ON CONFLICT DO NOTHING RETURNING 1"
        return bool(await self._db.write(sql, **key._asdict()))

    async def all(self) -> Sequence[StoredApiKey]:
        sql = f"SELECT {columns(StoredApiKey)} FROM eyeball.api_keys ORDER BY project, name"
        return [StoredApiKey(*row) for row in await self._db.read(sql)]

    async def find(self, digests: Collection[str]) -> Sequence[StoredApiKey]:
        sql = f"SELECT {columns(StoredApiKey)} FROM eyeball.api_keys WHERE digest = ANY(:digests)"
        return [StoredApiKey(*row) for row in await self._db.lookup(sql, digests=list(digests))]

    async def remove(self, project: str, name: str) -> bool:
        sql = "DELETE FROM eyeball.api_keys WHERE project = :project AND name = :name RETURNING 1"
        return bool(await self._db.write(sql, project=project, name=name))

    async def erase(self, project: str, user_id: str) -> None:
        sql = "DELETE FROM eyeball.api_keys WHERE project = :project AND user_id = :user_id"
        await self._db.write(sql, project=project, user_id=user_id)
