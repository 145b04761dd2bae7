"""Reaches an Eyeball or an AsyncEyeball from blocking code and from asyncio alike."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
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
AnyFuture: TypeAlias = Future[T] | asyncio.Future[T]


class Bridge:
    """Use `tools`, `executions` and `wiring` only inside the work that you give it."""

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
        return await asyncio.wrap_future(await self.start(work))

    def run_blocking(self, work: Work[T]) -> T:
        if self._thread:
            return self._thread.run(work)
        _users_of_the_spare_thread.add(self.wiring)
        return _spare_thread().run(work)

    async def start(self, work: Work[T]) -> AnyFuture[T]:
        if self._thread is None:
            return asyncio.create_task(work())
        loop = self._known_loop() or await in_thread(self._find_loop)
        return asyncio.run_coroutine_threadsafe(work(), loop)

    def start_blocking(self, work: Work[T]) -> Future[T]:
        loop = self._known_loop() or self._find_loop()
        return asyncio.run_coroutine_threadsafe(work(), loop)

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


async def wait_for_any(*futures: AnyFuture[Any]) -> None:
    """Like `asyncio.wait`, but it takes other threads' futures too."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        if asyncio._get_running_loop() is loop:  # This saves two system calls.
            done.set()
        else:
            with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
                loop.call_soon_threadsafe(done.set)

    for future in futures:
        future.add_done_callback(wake)
    await done.wait()


_users_of_the_spare_thread: WeakSet[Wiring] = WeakSet()


@cache
def _spare_thread() -> LoopThread:
    """The loop for each AsyncEyeball that blocking code calls."""

    async def close() -> None:
        for wiring in list(_users_of_the_spare_thread):
            await wiring.close()

    return LoopThread(close)
