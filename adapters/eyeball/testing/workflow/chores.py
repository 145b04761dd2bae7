"""Runs the engine's background tasks only when the store has work for them.

The engine itself polls, which would take minutes for each simulated weekend. The agenda is every
time in the store at which something becomes due.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from math import inf

from attrs import define

from eyeball.storage.sql.database import Database
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import Chores
from eyeball_ports.store import StoreUnavailable

_ROUND_SECONDS = 0.25
_AGENDA = """
    SELECT execution_id, due_at FROM eyeball.jobs
    UNION ALL SELECT execution_id, coalesce(lease_until, deadline) FROM eyeball.jobs
    UNION ALL SELECT execution_id, due_at FROM eyeball.follow_ups
    UNION ALL SELECT pause_id, until FROM eyeball.pauses
    UNION ALL SELECT execution_id, due_at FROM eyeball.deliveries WHERE due_at IS NOT NULL
    UNION ALL SELECT endpoint_id, leased_until FROM eyeball.endpoints
"""


@define
class _Chore:
    seconds: float
    work: Callable[[], Awaitable[None]]
    started_at: float = -inf
    task: asyncio.Task[None] | None = None

    @property
    def running(self) -> bool:
        return self.task is not None and not self.task.done()


class Rounds(Chores):
    """Runs the chores when the store's agenda has changed, or a time on it has passed."""

    def __init__(self, node: Node, database: Database, errors: list[Exception]) -> None:
        super().__init__(node, quiet=True)
        self._database = database
        self._errors = errors
        self._chores: list[_Chore] = []
        self._calls: list[str] = []
        self._changed = asyncio.Event()
        self._at_rest = asyncio.Event()

    def start(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        self._chores.append(_Chore(seconds, chore))
        if not self._tasks:
            self._tasks.append(asyncio.create_task(self._watch_agenda(), context=Context()))

    def notice_change(self) -> None:
        """The store has been used, so its agenda may have changed."""
        self._changed.set()

    @contextmanager
    def during_call(self, execution_id: str) -> Iterator[None]:
        """Ignore the call's lease meanwhile. Renewing it through a long call only costs time."""
        self._calls.append(execution_id)
        try:
            yield
        finally:
            self._calls.remove(execution_id)
            self.notice_change()

    async def come_to_rest(self) -> None:
        """Wait until nothing is left on the agenda."""
        self._at_rest.clear()
        self.notice_change()
        await self._at_rest.wait()

    async def _watch_agenda(self) -> None:
        served, served_at = None, 0
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            self._changed.clear()
            rows, now = await self._database.lookup(_AGENDA), self._node.now_ms()
            agenda = [(name, at) for name, at in rows if name not in self._calls]
            upcoming = min((at for _, at in agenda if at and at >= served_at), default=None)
            if agenda != served or (upcoming and upcoming < now):
                served, served_at = agenda, now
                self._start_round()
                continue
            busy = self._calls or any(chore.running for chore in self._chores)
            if upcoming is None and not busy:
                self._at_rest.set()
            with suppress(TimeoutError):
                async with asyncio.timeout(upcoming and (upcoming - now) / 1000):
                    await self._changed.wait()

    def _start_round(self) -> None:
        now = asyncio.get_running_loop().time()
        for chore in self._chores:
            # The margin is for rounding.
            if not chore.running and now - chore.started_at > chore.seconds - 0.01:
                chore.started_at = now
                chore.task = asyncio.create_task(self._perform(chore), context=Context())

    async def _perform(self, chore: _Chore) -> None:
        while True:
            try:
                await chore.work()
            except StoreUnavailable:  # Retry here: the agenda may not change again.
                await asyncio.sleep(_ROUND_SECONDS)
                continue
            except Exception as error:
                self._errors.append(error)
            return self.notice_change()
