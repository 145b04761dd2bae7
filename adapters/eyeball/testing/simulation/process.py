"""A simulated process. It does no I/O and reads no real time, so the same steps repeat exactly."""

import asyncio
import selectors
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from attrs import define

from eyeball_core.services.engine import Engine
from eyeball_core.services.runtime.node import Phase
from eyeball_ports.executions import Append


@define
class Request:
    """A call that has left a process for the store or the usage service."""

    process: "Process"
    name: str
    perform: partial[Awaitable[Any]]
    reply: asyncio.Future[Any]

    @property
    def purpose(self) -> str:
        """Its name, or for a batch of appends what the first one is for."""
        if self.name != "executions.append":
            return self.name
        append: Append = self.perform.args[0][0]
        if append.events[0].version == 1:
            return "create"
        return "end" if append.ends_job else "dispatch" if append.job else "replay"


class _SkippingSelector(selectors.SelectSelector):
    """Where a loop would sleep, this skips to its next timer, or stops it."""

    def __init__(self, on_idle: Callable[[], None]) -> None:
        super().__init__()
        self.now = self.until = 0.0
        self._on_idle = on_idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout is not None and self.now + timeout <= self.until + 1e-6:
            self.now += timeout
        else:
            self.now = self.until
            self._on_idle()
        return []


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self.timer = _SkippingSelector(self.stop)
        super().__init__(self.timer)

    def time(self) -> float:
        return self.timer.now


class Process:
    def __init__(self, wire: deque[Request], build: Callable[["Process"], Engine]) -> None:
        self.alive = True
        self.cut_off = False
        self.troubled = False
        """It has met a fault or begun to close, so its callers may get errors."""
        self.closing: asyncio.Task[None] | None = None
        self._wire = wire
        self._loop = _Loop()
        self.engine = build(self)

    def monotonic(self) -> float:
        return self._loop.time()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        return self._loop.create_task(work)

    def run(self, seconds: float = 0) -> None:
        """Let `seconds` pass, and run until every task waits for something outside."""
        self._loop.timer.until += seconds
        self._loop.run_forever()

    async def send(self, name: str, method: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        if not self.alive:
            raise asyncio.CancelledError
        reply = self._loop.create_future()
        self._wire.append(Request(self, name, partial(method, *args, **named), reply))
        return await reply

    def kill(self) -> None:
        """Its tasks unwind, but nothing that they do on the way reaches a port."""
        self.alive = False
        self.engine.node.advance(Phase.CLOSED)
        while tasks := asyncio.all_tasks(self._loop):
            for task in tasks:
                task.cancel()
            self.run()
        self._loop.set_exception_handler(lambda *_: None)  # Its futures are never read.
        self._loop.close()
