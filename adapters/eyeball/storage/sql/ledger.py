from collections.abc import Collection, Sequence
from typing import Annotated

import msgspec.json
from attrs import frozen

from eyeball.storage.sql.database import Database, Row
from eyeball_ports.ledger import GENESIS, Entry, Head, Link
from eyeball_ports.store import StoreMisconfigured

LOCK_PROJECTIONS = (
    "UPDATE eyeball.projections SET version = version WHERE execution_id = ANY(:streams)"
)
_DAMAGED = "What awaits sealing is damaged: run `eyeball audit verify`."
_decode = msgspec.json.Decoder(Annotated[list[tuple[str, int, str]], msgspec.Meta(min_length=1)])


def unsealed_events(text: str) -> list[tuple[str, int, str]]:
    """The stream, version and body of each event of one commit."""
    try:
        events: list[tuple[str, int, str]] = _decode.decode(text)
    except (ValueError, TypeError):
        raise StoreMisconfigured(_DAMAGED) from None
    return events


@frozen
class SqlLedger:
    _db: Database

    async def seal(self, link: Link, limit: int) -> bool:
        """Takes no lock. The head is read first, so a rival's seal shows as a taken position."""
        position, digest = await self.head()
        waiting = "SELECT id, size FROM eyeball.unsealed ORDER BY id LIMIT :limit"
        commits, ids, room = await self._db.read(waiting, limit=limit), [], limit
        for commit_id, size in commits:
            if room > 0:
                ids.append(commit_id)
                room -= size
        if not ids:
            return True
        chosen = "SELECT events FROM eyeball.unsealed WHERE id = ANY(:ids) ORDER BY id"
        rows = []
        for (events,) in await self._db.read(chosen, ids=ids):
            for stream, version, body in unsealed_events(events):
                position, digest = position + 1, link(digest, stream, version, body)
                rows.append((position, digest, stream, version))
        return bool(rows) and await self._db.extend_ledger(rows, ids) and room > 0

    async def head(self) -> Head:
        sql = "SELECT position, digest FROM eyeball.ledger ORDER BY position DESC LIMIT 1"
        rows = await self._db.lookup(sql)
        return Head(*rows[0]) if rows else GENESIS

    async def unsealed(self) -> int:
        sql = "SELECT coalesce(sum(CAST(size AS float)), 0) FROM eyeball.unsealed"
        return int((await self._db.read(sql))[0][0])

    async def entries(self, after: int, limit: int, payloads: bool = False) -> Sequence[Entry]:
        payload = "payload" if payloads else "NULL"
        sql = f"""SELECT position, digest, stream, version, body, {payload}
            FROM eyeball.ledger LEFT JOIN eyeball.events USING (stream, version)
            WHERE position > :after ORDER BY position LIMIT :limit"""
        return list(map(Entry._make, await self._db.read(sql, after=after, limit=limit)))

    async def _for(self, streams: Collection[str], sql: str) -> list[Row]:
        names = [stream for stream in streams if isinstance(stream, str)]
        return await self._db.read(sql, streams=names) if names else []
