"""Keeps a host's open transaction from holding up the writer that all calls share.

An append that claims a key which a host has written would wait until that host commits, and its
whole batch with it. So a batch with keys has a short lock timeout. After a timeout we find out
which keys are locked, refuse only the appends that claim them, and send the rest again.
"""

import random
from collections import deque
from collections.abc import Sequence

import psycopg
from psycopg import errors

from eyeball.storage.sql.database import Row
from eyeball_ports.executions import Append

_REMEMBERED = 4096
_SAMPLE = 16


class LockedKeys:
    def __init__(self) -> None:
        self._suspects: set[str] = set()
        """Keys that were locked. Trying these first spares a batch the timeout."""
        self._sent_before: deque[int] = deque(maxlen=_REMEMBERED)

    def expect_again(self, batch: Sequence[Append]) -> None:
        """These may yet be committed, and so a lock on their keys may be their own."""
        self._sent_before.extend(each.append_id for each in batch if each.keys)

    async def blocked(
        self, db: psycopg.AsyncConnection[Row], batch: Sequence[Append], timed_out: bool
    ) -> set[int]:
        """The ids of the appends to refuse."""
        if not timed_out and not self._suspects:
            return set()
        digests = {key.digest for each in batch for key in each.keys}
        if timed_out:
            locked = await self._probe(db, digests)
        else:
            locked = await self._still_locked(db, digests & self._suspects)
        waiting = {each.append_id for each in batch for key in each.keys if key.digest in locked}
        return waiting.difference(self._sent_before) if waiting else waiting

    async def _still_locked(self, db: psycopg.AsyncConnection[Row], digests: set[str]) -> set[str]:
        """Probing a locked key takes a millisecond, so if a whole sample is locked, stop there."""
        if len(digests) > _SAMPLE:
            sample = set(random.sample(list(digests), _SAMPLE))
            if await self._probe(db, sample) == sample:
                return digests
        return await self._probe(db, digests)

    async def _probe(self, db: psycopg.AsyncConnection[Row], digests: set[str]) -> set[str]:
        if not digests:
            return set()
        try:
            cursor = await db.execute("SELECT eyeball.locked_keys(%s)", [list(digests)])
        except (errors.LockNotAvailable, errors.QueryCanceled):
            return set()  # A timeout that fires just as its lock is granted can surface late.
        locked = {digest for (digest,) in await cursor.fetchall()}
        if len(self._suspects) > _REMEMBERED:  # A key stays if it is never sent again.
            self._suspects.clear()
        self._suspects -= digests
        self._suspects |= locked
        return locked
