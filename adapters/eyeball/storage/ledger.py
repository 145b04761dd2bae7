from collections.abc import Sequence

import msgspec.json
from attrs import frozen

from eyeball.storage.database import Database
from eyeball_ports.ledger import GENESIS, Checkpoint, LedgerRow, Link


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
        rows, commits_read = [], await self._db.read(chosen, ids=ids)
        for (events,) in commits_read:
            for stream, version, body in msgspec.json.decode(events):
                position, digest = position + 1, link(digest, stream, version, body)
                rows.append((position, digest, stream, version))
        if commits_read and not rows:
            raise ValueError("A row that awaits sealing holds no events.")
        return bool(rows) and await self._db.extend_ledger(rows, ids) and room > 0

    async def head(self) -> Checkpoint:
        sql = "SELECT position, digest FROM eyeball.ledger ORDER BY position DESC LIMIT 1"
        rows = await self._db.lookup(sql)
        return Checkpoint(*rows[0]) if rows else GENESIS

    async def read(self, after: int, limit: int) -> Sequence[LedgerRow]:
        rows = await self._db.read(
            """SELECT position, digest, stream, version, body, payload
            FROM eyeball.ledger LEFT JOIN eyeball.events USING (stream, version)
            WHERE position > :after ORDER BY position LIMIT :limit""",
            after=after,
            limit=limit,
        )
        return list(map(LedgerRow._make, rows))
