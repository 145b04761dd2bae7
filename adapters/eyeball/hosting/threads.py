"""Threads for blocking work.

Not a ThreadPoolExecutor: that one joins its threads at exit, so a hung tool would keep the
process alive, and it refuses work during exit, when outcomes still have to be written.
"""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from eyeball.hosting.forks import at_fork

T = TypeVar("T")
_Job = tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]
_IDLE_SECONDS = 60

# The inboxes of idle threads. The last to finish is used first, so that spare ones retire.
_idle: list[SimpleQueue[_Job]] = []
at_fork(after_in_child=_idle.clear)


LOOP_THREAD = "eyeball-loop"


def on_own_loop() -> bool:
    """Whether this is the blocking API's event loop, where a short wait holds up no host."""
    return threading.current_thread().name == LOOP_THREAD


class NoThread(RuntimeError):
    """The process is at its limit of threads or memory. The function was not called."""


def in_thread(function: Callable[..., T], *args: Any) -> Coroutine[Any, Any, T]:
    """Start `function` in a thread that is doing nothing else. Cancelling the wait abandons it.

    NoThread is raised by this call, and whatever `function` raises by awaiting its result.
    """
    future: asyncio.Future[tuple[T, BaseException | None]]
    future = asyncio.get_running_loop().create_future()
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        thread = threading.Thread(target=_serve, args=(inbox,), name="eyeball-thread", daemon=True)
        try:
            thread.start()
        except (RuntimeError, MemoryError):
            raise NoThread("No thread could be started.") from None
    inbox.put((future, function, args))
    return _result(future)


def in_thread_at_once(function: Callable[[Callable[[], None]], None]) -> Awaitable[None]:
    """Like `in_thread`, but it blocks until `function` calls its argument to say that it has begun.

    Otherwise the thread would wait for the GIL until the event loop is idle.
    """
    begun = threading.Lock()
    begun.acquire()
    job = in_thread(function, begun.release)
    begun.acquire()
    return job


async def _result(future: asyncio.Future[tuple[T, BaseException | None]]) -> T:
    result, error = await future
    if error is not None:
        raise error
    return result


def _serve(inbox: SimpleQueue[_Job]) -> None:
    while True:
        try:
            _work(inbox, *inbox.get(timeout=_IDLE_SECONDS))
        except Empty:
            with suppress(ValueError):  # Already taken from the list, so a job is on its way.
                _idle.remove(inbox)
                return


def _work(
    inbox: SimpleQueue[_Job],
    future: asyncio.Future[Any],
    function: Callable[..., Any],
    args: tuple[Any, ...],
) -> None:
    outcome: tuple[Any, BaseException | None]
    try:
        outcome = function(*args), None
    except BaseException as error:
        outcome = None, error
    _idle.append(inbox)
    with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
        future.get_loop().call_soon_threadsafe(_deliver, future, outcome)


def _deliver(future: asyncio.Future[Any], outcome: object) -> None:
    if not future.done():
        future.set_result(outcome)
