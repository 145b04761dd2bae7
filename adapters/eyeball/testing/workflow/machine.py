"""The time and the random values that code sees during an example."""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from types import ModuleType
from typing import Any, TypeVar
from unittest.mock import patch

import time_machine

from eyeball.hosting.threads import in_thread, in_thread_at_once
from eyeball.testing.clock import ManualClock
from eyeball.testing.fakes import repeatable_ids
from eyeball.testing.workflow.loop import SimulatedLoop

T = TypeVar("T")
_real_sleep, _real_monotonic, _real_in_thread = time.sleep, time.monotonic, in_thread
_real_in_thread_at_once = in_thread_at_once
_running: list["Machine"] = []


class Machine(ManualClock):
    """The clock of one example, which `time.time()` and `datetime.now()` follow."""

    def __init__(self, start: datetime, seed: int) -> None:
        super().__init__(start)
        self.loop: SimulatedLoop | None = None
        self._start = self.now()
        self._monotonic_start = round(_real_monotonic())
        self._seeds = random.Random(seed)
        self._undo = ExitStack()

    def __enter__(self) -> "Machine":
        # A timestamp, since a datetime would also change the process's time zone.
        travel = time_machine.travel(self.now().timestamp(), tick=False)
        self._traveller = self._undo.enter_context(travel)
        self._undo.enter_context(repeatable_ids(self._seeds.random()))
        self._undo.callback(random.setstate, random.getstate())
        _running.append(self)
        self._undo.callback(_running.pop)
        return self

    def __exit__(self, *_: object) -> None:
        self._undo.close()

    def boot(self) -> SimulatedLoop:
        """The loop of a new process, which like a real one draws new random numbers."""
        random.seed(self._seeds.random())
        self.loop = SimulatedLoop(self)
        return self.loop

    def advance(self, by: timedelta = timedelta(), **units: float) -> datetime:
        before = self.now()
        self._traveller.shift(super().advance(by, **units) - before)
        return self.now()

    def monotonic(self) -> float:
        return self._monotonic_start + (self.now() - self._start).total_seconds()


@contextmanager
def simulated_waits() -> Iterator[None]:
    """Redirect the ways to wait that bypass the event loop, also where `from` imported them."""
    stand_ins: dict[str, tuple[object, object]] = {
        "sleep": (_real_sleep, _sleep),
        "monotonic": (_real_monotonic, _monotonic),
        "in_thread": (_real_in_thread, _in_thread),
        "in_thread_at_once": (_real_in_thread_at_once, _in_thread_at_once),
    }
    with ExitStack() as undo:
        for module in list(sys.modules.values()):
            is_module = issubclass(type(module), ModuleType)  # cffi's libraries only claim to be.
            # Asking for an attribute in the usual way would make a lazy module load it.
            names = object.__getattribute__(module, "__dict__") if is_module else {}
            for name, (real, stand_in) in stand_ins.items():
                if names.get(name) is real:
                    undo.enter_context(patch.object(module, name, stand_in))
        yield


def _simulated() -> tuple[Machine, SimulatedLoop] | None:
    """None for code that is no part of the example, such as a fake server's thread."""
    for machine in _running[-1:]:
        loop = machine.loop
        if loop and loop.owns_this_thread and asyncio._get_running_loop() in (None, loop):
            return machine, loop
    return None


def _sleep(seconds: float) -> None:
    if not (simulated := _simulated()):
        return _real_sleep(seconds)
    machine, loop = simulated
    if asyncio._get_running_loop() is loop:  # It holds up the loop, as it really would.
        loop.check_alive()
        machine.advance(seconds=seconds)
        return None
    return loop.run(asyncio.sleep(seconds))


def _monotonic() -> float:
    simulated = _simulated()
    return simulated[0].monotonic() if simulated else _real_monotonic()


def _in_thread(function: Callable[..., T], *args: Any) -> Coroutine[Any, Any, T]:
    if isinstance(asyncio.get_running_loop(), SimulatedLoop):
        return asyncio.to_thread(function, *args)
    return _real_in_thread(function, *args)


def _in_thread_at_once(function: Callable[[Callable[[], None]], None]) -> Awaitable[None]:
    """A simulated thread gets its turn only when the loop is idle, so this uses none."""
    if isinstance(asyncio.get_running_loop(), SimulatedLoop):
        function(lambda: None)
        return asyncio.sleep(0)
    return _real_in_thread_at_once(function)
