"""Reaches an Eyeball or an AsyncEyeball from blocking code and from asyncio alike."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import cache
from typing import Any, TypeAlias, TypeVar, cast
from weakref import WeakSet

from eyeball.api.executions import AsyncExecutions
from eyeball.api.root import AsyncEyeball, Eyeball
from eyeball.api.tools import AsyncTools
from eyeball.hosting.loop import LoopThread
from eyeball.hosting.threads import in_thread
from eyeball.wiring import Wiring
from eyeball_core.domain.errors import ConfigurationError

T = TypeVar("T")
Work: TypeAlias = Callable[[], Coroutine[Any, Any, T]]


class Bridge:
    """Use `tools`, `executions` and `wiring` only on the loop that it gives."""

    def __init__(self, eyeball: Eyeball | AsyncEyeball) -> None:
        self._thread: LoopThread | None = None
        self._threads_loop: asyncio.AbstractEventLoop | None = None
        if isinstance(eyeball, Eyeball):
            self._thread = eyeball._thread
            self.tools = cast(AsyncTools, eyeball.tools._target)
            self.executions = cast(AsyncExecutions, eyeball.executions._target)
        elif isinstance(eyeball, AsyncEyeball):
            self.tools, self.executions = eyeball.tools, eyeball.executions
        else:
            raise ConfigurationError(
                "An agent's own tools run in its process, so give an Eyeball or an AsyncEyeball, "
                f"not {type(eyeball).__name__}."
            )
        self.wiring = eyeball._wiring

    async def run(self, work: Work[T]) -> T:
        if self._thread is None:
            return await work()
        loop = await self.loop()
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work(), loop))

    def run_blocking(self, work: Work[T]) -> T:
        if self._thread:
            return self._thread.run(work)
        _users_of_the_spare_thread.add(self.wiring)
        return _spare_thread().run(work)

    async def loop(self) -> asyncio.AbstractEventLoop:
        """The loop on which `run` runs its work."""
        if self._thread is None:
            return asyncio.get_running_loop()
        return self._known_loop() or await in_thread(self._find_loop)

    def loop_blocking(self) -> asyncio.AbstractEventLoop:
        """The loop on which `run_blocking` runs its work."""
        return self._known_loop() or self._find_loop()

    def _known_loop(self) -> asyncio.AbstractEventLoop | None:
        """None at first, after a fork or a close, and on that loop, which must never block."""
        loop = self._threads_loop
        usable = loop in self.wiring.loops and loop is not asyncio._get_running_loop()
        return loop if usable else None

    def _find_loop(self) -> asyncio.AbstractEventLoop:
        async def running_loop() -> asyncio.AbstractEventLoop:
            return asyncio.get_running_loop()

        self._threads_loop = loop = self.run_blocking(running_loop)
        return loop


_users_of_the_spare_thread: WeakSet[Wiring] = WeakSet()


@cache
def _spare_thread() -> LoopThread:
    """The loop for each AsyncEyeball that blocking code calls."""

    async def close() -> None:
        for wiring in list(_users_of_the_spare_thread):
            await wiring.close()

    return LoopThread(close)
