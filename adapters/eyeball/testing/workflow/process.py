"""One process of the application, from its start to its crash."""

import asyncio
import sys
from collections.abc import Callable, Coroutine
from datetime import timedelta
from functools import partial
from inspect import iscoroutine, iscoroutinefunction
from typing import Any, NoReturn, TypeVar
from unittest.mock import patch

from eyeball.api import root
from eyeball.testing.workflow.engine import SimulatedWiring
from eyeball.testing.workflow.faults import Fault
from eyeball.testing.workflow.link import Link
from eyeball.testing.workflow.loop import Crash
from eyeball.testing.workflow.runner import Runner
from eyeball.testing.workflow.world import World

T = TypeVar("T")
_IO_SECONDS = 0.05


class Process:
    def __init__(self, world: World) -> None:
        self.world = world
        self.loop = world.machine.boot()
        self.downtime = timedelta()
        """How long after its crash the next process starts."""
        self.link = Link(self)
        self._late_calls: list[asyncio.Task[Any]] = []

    def __enter__(self) -> "Process":
        self._tracer = sys.gettrace()
        try:
            self.wiring = wiring = SimulatedWiring(self)
            # The real classes, both over this process's wiring and loop.
            runner = partial(Runner, self.loop)
            with patch.multiple(root, Wiring=lambda *_, **__: wiring, LoopThread=runner):
                self._blocking, self._async = root.Eyeball(), root.AsyncEyeball()
            self.loop.run(wiring.open())
        except BaseException:
            self.loop.dispose()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.loop.dispose()
        if sys.gettrace() is not self._tracer:  # Escaping a bare `except:` displaced it.
            sys.settrace(self._tracer)

    def call(self, function: Callable[[Any], Any]) -> Any:
        """Give a function the kind of Eyeball that suits it. Blocking code stays on this thread."""
        with self.loop.allowing_io(_IO_SECONDS):
            if not iscoroutinefunction(function):
                result = function(self._blocking)
                if not iscoroutine(result):
                    return result
                result.close()  # A lambda hid an async function, which has not started yet.
            return self.loop.run(function(self._async))

    def crash(self, fault: Fault, when: str) -> NoReturn:
        self.world.story.tell(f"the process crashes {when}")
        self.downtime = fault.duration
        self.loop.crash()
        raise Crash

    def start_late_call(self, call: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._late_calls.append(task := self.loop.create_task(call))
        return task

    async def finish_recovery(self) -> None:
        """Work on until nothing is queued, running, on its way or still to be looked up."""
        with self.wiring as engine:
            await engine.rounds.come_to_rest()
            while unfinished := self._unfinished_calls():
                await asyncio.wait(unfinished)
                await engine.rounds.come_to_rest()

    def _unfinished_calls(self) -> list[asyncio.Future[Any]]:
        return [*self.loop.threads.unfinished, *(c for c in self._late_calls if not c.done())]
