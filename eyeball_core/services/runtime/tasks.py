"""The asyncio tasks that an engine owns. Closing waits for them, and then cancels the rest."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import Context
from math import inf
from typing import Any

from eyeball_core.services.runtime.logs import log_exception
from eyeball_core.services.runtime.node import Node, Phase
from eyeball_ports.store import StoreMisconfigured, StoreUnavailable

_TIMER_SLACK_SECONDS = 0.002
"""A timer can ring this early, which must not make a chore run twice for one beat."""


class Tasks:
    def __init__(self) -> None:
        self._tasks: dict[object, asyncio.Task[None]] = {}

    def __len__(self) -> int:
        return len(self._tasks)

    def spawn(self, work: Coroutine[Any, Any, object], context: Context | None = None) -> None:
        """Nobody awaits it. If an outage cuts it short, its lease brings it back."""
        context = Context() if context is None else context
        # Not create_task: a host's eager task factory would start it before it is stored.
        self._tasks[work] = asyncio.Task(self._run(work), context=context)

    async def idle(self, seconds: float) -> bool:
        """Wait until there is no task. False if the time ran out first."""
        deadline = time.monotonic() + seconds
        while running := [task for task in self._tasks.values() if not task.done()]:
            if time.monotonic() >= deadline:
                return False
            await asyncio.wait(running, timeout=deadline - time.monotonic())
        return True

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _run(self, work: Coroutine[Any, Any, object]) -> None:
        try:
            await work
        except StoreUnavailable:
            pass
        except Exception as error:
            log_exception("The engine", error)
        finally:
            del self._tasks[work]


class Chores:
    """Background tasks that repeat for as long as the engine lives, whatever they raise."""

    def __init__(self, node: Node, quiet: bool) -> None:
        self._node = node
        self._tasks: list[asyncio.Task[None]] = []
        self._began = 0.0
        # Starting reports its own trouble, so the first complaint waits a moment.
        self._quiet_until = inf if quiet else time.monotonic() + 1

    def start(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        if not self._tasks:
            self._began = asyncio.get_running_loop().time()
        task = asyncio.create_task(self._repeat(seconds, chore), context=Context())
        # A loop that ends without `close` cancels these, and must not then wait out an outage.
        task.add_done_callback(lambda _: self._node.advance(Phase.INTERRUPTING))
        self._tasks.append(task)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _repeat(self, seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
        while True:
            try:
                await chore()
            except (StoreUnavailable, StoreMisconfigured) as error:
                if time.monotonic() > self._quiet_until:
                    self._node.warn("store", str(error))
            except BaseException as error:
                if ends_the_task(error):
                    raise
                log_exception("A background chore", error)
            await asyncio.sleep(self._until_next_beat(seconds))

    def _until_next_beat(self, seconds: float) -> float:
        """Chores keep in step, since waking up costs an idle process more than their work does."""
        elapsed = asyncio.get_running_loop().time() - self._began
        beats = (elapsed + _TIMER_SLACK_SECONDS) // seconds
        return (beats + 1) * seconds - elapsed


def ends_the_task(error: BaseException) -> bool:
    """A host's function may raise anything, even CancelledError when nobody has cancelled us."""
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is None or task.cancelling() > 0
    return isinstance(error, GeneratorExit | KeyboardInterrupt)
