"""A simulated process's way to its store: each commit may meet a fault."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from inspect import iscoroutinefunction
from typing import TYPE_CHECKING, Any, TypeVar, cast

from eyeball.testing.remote import Remote
from eyeball.testing.workflow.faults import Fault, Kind, Site
from eyeball.testing.workflow.story import in_words
from eyeball_ports.executions import Append
from eyeball_ports.store import StoreUnavailable

if TYPE_CHECKING:
    from eyeball.testing.workflow.process import Process

T = TypeVar("T")
Write = Callable[[Sequence[Append]], Awaitable[Sequence[bool]]]

_TRIP_SECONDS = 0.001
"""So that time moves during a run too, even for a workflow that never sleeps."""
_FAILED_TRIP_SECONDS = 0.1
_POLLS = ("executions.get", "executions.page", "executions.key_holders")
_QUICK_POLLS = 50
_POLL_SLOWDOWN = 1.1
_ENDLESS_POLL_SECONDS = 60 * 86_400
"""Once one poll takes this long, polling has gone on for longer than any call can be held."""
_DOWN = "The database cannot be reached (simulated)."


class Link:
    def __init__(self, process: "Process") -> None:
        self._process = process
        self._world = process.world
        self._listeners: list[Callable[[], None]] = []
        self._down_until = 0.0
        self._polls: Counter[str] = Counter()
        """How often each read was repeated since the last commit."""

    def on_use(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def reach(self, part: T, name: str) -> T:
        """The store, or a part of it, with every call of a method passing through this link."""
        return cast(T, Remote(self._send, part, name))

    def _send(self, name: str, method: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        self._process.loop.check_alive()
        if not iscoroutinefunction(method):
            return method(*args, **named)
        return self._carry(name, method, *args, **named)

    async def _carry(
        self, name: str, method: Callable[..., Any], /, *args: Any, **named: Any
    ) -> Any:
        await asyncio.sleep(
            self._poll_seconds(f"{name}{args}") if name in _POLLS else _TRIP_SECONDS
        )
        self._process.loop.check_alive()
        if self._process.loop.time() < self._down_until:
            await asyncio.sleep(_FAILED_TRIP_SECONDS)
            raise StoreUnavailable(_DOWN)
        try:
            if name == "executions.append":
                return await self._append(method, *args)
            return await method(*args, **named)
        finally:
            for listener in self._listeners:
                listener()

    def _poll_seconds(self, request: str) -> float:
        """A repeated read gets ever slower, so that polling through a day takes few steps."""
        self._polls[request] += 1
        seconds = _TRIP_SECONDS * _POLL_SLOWDOWN ** max(0, self._polls[request] - _QUICK_POLLS)
        if seconds > _ENDLESS_POLL_SECONDS:
            self._process.loop.give_up()
        return seconds

    async def _append(self, write: Write, batch: Sequence[Append]) -> Sequence[bool]:
        fault = self._world.schedule.step(Site.COMMIT)
        if fault is None:
            return await self._commit(write, batch)
        lands = fault.kind in (Kind.CRASH_AFTER, Kind.LOSE_ANSWER)
        subject = " and ".join(map(self._world.story.subject_of, batch))
        if not lands:
            when = f"just before Eyeball records {subject}"
        elif any(await self._commit(write, batch)):
            when = f"just after Eyeball records {subject}"
        else:
            when = f"just as Eyeball finds that it is too late to record {subject}"
        if fault.kind in (Kind.CRASH_BEFORE, Kind.CRASH_AFTER):
            self._process.crash(fault, when)
        self._go_down(fault, when)
        raise StoreUnavailable(_DOWN, uncertain=lands)

    async def _commit(self, write: Write, batch: Sequence[Append]) -> Sequence[bool]:
        results = await write(batch)
        for append, stands in zip(batch, results, strict=True):
            if stands:
                self._polls.clear()
                self._world.story.note_commit(append)
        return results

    def _go_down(self, fault: Fault, when: str) -> None:
        self._world.story.tell(f"the database goes down for {in_words(fault.duration)}, {when}")
        self._down_until = self._process.loop.time() + fault.duration.total_seconds()
