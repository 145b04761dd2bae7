"""A simulated process's event loop. Where a real one would sleep, it moves the clock instead."""

import asyncio
import linecache
import math
import re
import selectors
import sys
import threading
import traceback
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from types import FrameType
from typing import Any, TypeVar

from eyeball.testing.clock import ManualClock
from eyeball.testing.workflow.threads import Threads

T = TypeVar("T")
Ready = list[tuple[selectors.SelectorKey, int]]
Select = Callable[[float], Ready]

_MAX_TURNS = 100_000
"""A run that needs more turns of the loop is taken to be endless."""
_MAX_TURNS_TO_UNWIND = 1000
_MAX_CAUGHT_CRASHES = 100
_CATCH_ALL = re.compile(r"\s*except\s*(:|.*BaseException)")
_CALLER_OF_WORKFLOWS = f"{__package__}.process"
_THREAD_TURN_SECONDS = 2.0
"""How long, in real time, a thread may run before the rest of the process goes on beside it."""


class Crash(asyncio.CancelledError):
    """Unwinds the code of a process that has died. It is no Exception, so handlers let it pass."""


class _Selector(selectors.DefaultSelector):
    def __init__(self, wait: Callable[[float | None, Select], Ready]) -> None:
        super().__init__()
        self._wait = wait

    def select(self, timeout: float | None = None) -> Ready:
        return self._wait(timeout, super().select)


class SimulatedLoop(asyncio.SelectorEventLoop):
    """It has no thread of its own: it runs in whichever thread is waiting in `run`."""

    def __init__(self, clock: ManualClock) -> None:
        self.alive = True
        self.endless = False
        """It was stopped because it would never have finished."""
        self.threads = Threads(self)
        self._clock = clock
        self._began = clock.now()
        self._callers = {threading.current_thread()}
        self._older_threads = set(threading.enumerate())
        self._driver = threading.Condition()
        self._driven = False
        self._turns = self._crashes_raised = 0
        self._thread_is_slow = False
        self._allowances: list[float] = []
        self._sockets = _Selector(self._wait)
        super().__init__(self._sockets)
        self._clock_resolution = 1e-6  # The default is lost in rounding once months have passed.

    def time(self) -> float:
        return (self._clock.now() - self._began).total_seconds()

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Block until `work` has ended. Any thread may call this."""
        if not self.alive:
            work.close()
            self.check_alive()
        if asyncio._get_running_loop() is self:
            work.close()
            raise RuntimeError("The blocking API cannot be used from async code: use AsyncEyeball.")
        task = self.threads.wait_for(work) if self.threads.includes_this_one else self._drive(work)
        self.check_alive()
        return task.result()

    def run_in_executor(  # type: ignore[override]
        self, executor: Executor | None, func: Callable[..., T], *args: Any
    ) -> asyncio.Future[T]:
        def job() -> T:
            self.check_alive()
            return func(*args)

        return self.threads.submit(job, executor)

    @property
    def owns_this_thread(self) -> bool:
        return self.threads.includes_this_one or threading.current_thread() in self._callers

    @contextmanager
    def allowing_io(self, seconds: float) -> Iterator[None]:
        """Meanwhile, a real socket or a foreign thread gets this long before time is skipped."""
        self._allowances.append(seconds)
        try:
            yield
        finally:
            self._allowances.remove(seconds)

    def crash(self) -> None:
        """Every task is cancelled now, so none takes another step of its work."""
        if self.alive:
            self.alive, self._turns = False, 0
            self.set_exception_handler(lambda *_: None)
        for task in asyncio.all_tasks(self):
            task.cancel()

    def give_up(self) -> None:
        self.endless = True
        self.crash()

    def check_alive(self) -> None:
        if not self.alive:
            self._crashes_raised += 1
            if self._crashes_raised > _MAX_CAUGHT_CRASHES:
                self._crashes_raised = 0
                _raise_in_the_next_handler()
            raise Crash

    def dispose(self) -> None:
        self.crash()
        while self._turns < _MAX_TURNS_TO_UNWIND and (
            asyncio.all_tasks(self) or self.threads.unfinished
        ):
            self.call_soon(self.stop)
            self._run_until_stopped()
        self.close()

    def _drive(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run the loop until `work` has ended, or wait while another thread does."""
        self._callers.add(threading.current_thread())
        ended: list[asyncio.Task[T]] = []

        def finish(task: asyncio.Task[T]) -> None:
            with self._driver:
                ended.append(task)
                self._driver.notify_all()
            self.stop()

        self.call_soon_threadsafe(lambda: self.create_task(work).add_done_callback(finish))
        while True:
            with self._driver:
                self._driver.wait_for(lambda: ended or not self._driven)
                if ended:
                    return ended[0]
                self.check_alive()
                self._driven = True
            try:
                self._run_until_stopped()
            finally:
                with self._driver:
                    self._driven = False
                    self._driver.notify_all()

    def _run_until_stopped(self) -> None:
        """The caller may be inside a loop of its own, as an async test is."""
        outer = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            self.run_forever()
        finally:
            asyncio._set_running_loop(outer)

    def _wait(self, timeout: float | None, select: Select) -> Ready:
        """One turn's wait. `timeout` is the time until the next timer."""
        self._turns += 1
        if self.alive and self._turns > _MAX_TURNS:
            self.give_up()
        if not self.alive:
            self.crash()  # again, for the tasks that unwinding has started
            self.stop()
            busy = self.threads.running or self.threads.give_turn()
            return select(_THREAD_TURN_SECONDS / 100 if busy else 0)
        if (ready := select(0)) or timeout == 0:
            return ready
        if not self.threads.running:
            self._thread_is_slow = False
        elif not self._thread_is_slow:
            ready = select(_THREAD_TURN_SECONDS)
            self._thread_is_slow = not ready
            return ready
        if self.threads.give_turn():
            return []
        return self._pass_time(timeout, select)

    def _pass_time(self, timeout: float | None, select: Select) -> Ready:
        if self.threads.running:  # It is slow or blocked, so time goes at its real pace.
            timeout = real_seconds = min(timeout or math.inf, _THREAD_TURN_SECONDS)
        elif timeout is None:
            real_seconds = _THREAD_TURN_SECONDS
        elif self._allowances and self._has_real_io():
            real_seconds = min(timeout, max(self._allowances))
        else:
            real_seconds = 0
        if real_seconds and (ready := select(real_seconds)):
            return ready
        if timeout is None:
            self.give_up()
        else:
            self._clock.advance(milliseconds=max(1, round(timeout * 1000)))
        return []

    def _has_real_io(self) -> bool:
        new_threads = set(threading.enumerate()) - self._older_threads - self._callers
        foreign = any(thread.name != Threads.NAME for thread in new_threads)
        return foreign or len(self._sockets.get_map()) > 1  # One is the loop's own wake-up pipe.


def _raise_in_the_next_handler() -> None:
    """The only way out of `while True` around a bare `except:` is to raise from that very line."""

    def trace(frame: FrameType, event: str, _: object) -> Any:
        line = linecache.getline(frame.f_code.co_filename, frame.f_lineno)
        if event == "line" and _CATCH_ALL.match(line):
            raise Crash  # This also turns tracing off.
        return trace

    for frame, _ in traceback.walk_stack(sys._getframe()):
        if frame.f_globals.get("__name__") == _CALLER_OF_WORKFLOWS:
            break
        frame.f_trace = trace
    sys.settrace(lambda *_: None)
