"""What keeps work from being dispatched: an operator's pause, or a provider that is throttling.

Each process keeps a copy of the stored pauses, and reads them again before it relies on an old one.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from math import inf

from attrs import frozen

from eyeball_core.domain import names
from eyeball_core.domain.errors import ErrorCode, ErrorInfo, supported
from eyeball_core.domain.events import Created
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls.keys import digest_of
from eyeball_core.services.codec.wire import dumps
from eyeball_core.services.runtime.batcher import Batcher
from eyeball_core.services.runtime.ids import millis, moment
from eyeball_core.services.runtime.node import Node
from eyeball_ports.jobs import Queue
from eyeball_ports.pauses import PauseStore, StoredPause
from eyeball_ports.store import StoreUnavailable

PAUSED = ErrorInfo(ErrorCode.RATE_LIMITED, "An operator has paused this call.", retry_after=30)
REFRESH_SECONDS = 0.5
_FRESH_SECONDS = 0.75
_NO_NEWS_MS = 500
_PROBE_SECONDS = 5
_REMEMBER_MS = 3_600_000


@frozen
class Pause:
    created_at: datetime
    tool: str | None = None
    user_id: str | None = None
    by: str | None = None
    until: datetime | None = None
    """Set if a provider's throttle caused it. Such a pause holds only queued work."""


class Pauses:
    def __init__(
        self, store: PauseStore | None, node: Node, monotonic: Callable[[], float]
    ) -> None:
        self._store = store
        self._node = node
        self._monotonic = monotonic
        self._fresh_until = -inf if store else inf
        self._reader = Batcher(self._read)
        self._throttles: dict[str, StoredPause] = {}
        """Each stays after its end, until a job has got through."""
        self._probes: dict[str, asyncio.Event] = {}
        self._by_user: dict[tuple[str, str | None], list[StoredPause]] = {}
        self._ids: set[str] = set()

    @property
    def stale(self) -> bool:
        return self._monotonic() > self._fresh_until

    async def refresh(self) -> None:
        await self._reader.submit(None)

    def holding(self, project: str, tool: str, user_id: str | None) -> StoredPause | None:
        """The pause that covers a call and lasts longest."""
        if not self._by_user:
            return None
        now, found = self._node.now_ms(), []
        for user in {None, user_id}:
            for pause in self._by_user.get((project, user), ()):
                if names.matches(tool, pause.tool or "*") and (pause.until or inf) > now:
                    found.append(pause)
        return max(found, key=lambda pause: pause.until or inf, default=None)

    def stops_sync_calls(self, created: Created) -> bool:
        """An operator's pause does, and a throttle does not."""
        pause = self.holding(created.project, created.tool, created.user_id)
        return pause is not None and pause.until is None

    def blocks(self, queue: Queue) -> bool:
        """A job does not name its user, so a user's pause marks each job when it is claimed."""
        marked = not self._ids.isdisjoint(queue.blocked_by)
        return marked or self.holding(queue.project, queue.tool.partition("@")[0], None) is not None

    async def pause(
        self, caller: Caller, tool: str | None, user_id: str | None, by: str | None
    ) -> Pause:
        store, signed = supported(self._store, "pauses"), caller.name if by is None else by
        pause = self._new(caller.project, *_scope(caller, tool, user_id), None)
        await store.put(pause._replace(paused_by=None if signed is None else caller.signature(by)))
        await self.refresh()
        stored = self._by_user.get((pause.project, pause.user_id), ())
        return _public(next((each for each in stored if each.pause_id == pause.pause_id), pause))

    async def resume(self, caller: Caller, tool: str | None, user_id: str | None) -> bool:
        pause = self._new(caller.project, *_scope(caller, tool, user_id), None)
        removed = await supported(self._store, "pauses").remove(pause.pause_id)
        await self.refresh()
        return removed

    async def in_force(self, caller: Caller) -> tuple[Pause, ...]:
        caller.check_not_a_grant()
        stored = await supported(self._store, "pauses").in_force(self._node.now_ms())
        return tuple(
            _public(pause)
            for pause in sorted(stored, key=lambda pause: (pause.created_at, pause.pause_id))
            if pause.project == caller.project
            and (caller.user_id is None or pause.user_id in (None, caller.user_id))
        )

    async def throttle(self, created: Created, until: datetime) -> None:
        """Hold the user's other jobs for the toolkit: here at once, and elsewhere soon."""
        pause = self._throttle_of(created, millis(until))
        known = self._throttles.get(pause.pause_id)
        if created.user_id is None or (known and millis(until) < (known.until or 0) + _NO_NEWS_MS):
            return
        self._throttles[pause.pause_id] = pause
        self._by_user.setdefault((pause.project, pause.user_id), []).append(pause)
        if self._store:
            with suppress(StoreUnavailable):  # Other processes then learn it from the provider.
                await self._store.put(pause)

    @asynccontextmanager
    async def one_job_first(self, created: Created) -> AsyncIterator[None]:
        """Wraps an attempt. After a throttle, the others wait to learn how the first one fares."""
        name = self._throttle_of(created, 0).pause_id if self._throttles else None
        if name is None or name not in self._throttles:
            yield
        elif probe := self._probes.get(name):
            with suppress(TimeoutError):
                await asyncio.wait_for(probe.wait(), _PROBE_SECONDS)
            yield
        else:
            self._probes[name] = asyncio.Event()
            try:
                yield
            finally:
                if not self.holding(created.project, created.tool, created.user_id):
                    self._throttles.pop(name, None)
                self._probes.pop(name).set()

    async def drop_ended(self) -> None:
        if self._store:
            await self._store.drop_ended(self._node.now_ms())

    async def _read(self, waiting: Sequence[None]) -> Sequence[None]:
        began, now = self._monotonic(), self._node.now_ms()
        stored = await self._store.in_force(now) if self._store else ()
        timed = sorted(
            (each for each in (*stored, *self._throttles.values()) if each.until is not None),
            key=lambda each: each.until or 0,
        )
        self._throttles = {p.pause_id: p for p in timed if (p.until or 0) + _REMEMBER_MS > now}
        self._index([*(each for each in stored if each.until is None), *self._throttles.values()])
        self._fresh_until = max(self._fresh_until, began + _FRESH_SECONDS)
        return waiting

    def _index(self, pauses: Iterable[StoredPause]) -> None:
        self._by_user, self._ids = {}, set()
        for pause in pauses:
            self._by_user.setdefault((pause.project, pause.user_id), []).append(pause)
            self._ids.add(pause.pause_id)

    def _throttle_of(self, created: Created, until: int) -> StoredPause:
        toolkit = f"{names.toolkit_of(created.tool)}.*"
        return self._new(created.project, toolkit, created.user_id, until)

    def _new(
        self, project: str, tool: str | None, user_id: str | None, until: int | None
    ) -> StoredPause:
        pause_id = "pause_" + digest_of(dumps((project, tool, user_id, until is None)))
        return StoredPause(pause_id, project, tool, user_id, self._node.now_ms(), until, None)


def _scope(caller: Caller, tool: str | None, user_id: str | None) -> tuple[str | None, str | None]:
    if user_id is None:
        caller.check_unpinned()
    else:
        caller.check_user(user_id := names.checked_user(user_id))
    return None if tool is None else names.checked_pattern(tool), user_id


def _public(pause: StoredPause) -> Pause:
    until = None if pause.until is None else moment(pause.until)
    return Pause(moment(pause.created_at), pause.tool, pause.user_id, pause.paused_by, until)
