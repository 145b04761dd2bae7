"""An event loop in a thread of its own, on which blocking callers run the asyncio API."""

import asyncio
import atexit
import os
import queue
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, NamedTuple, ParamSpec, TypeVar

from eyeball.hosting.blocking_call import BlockingCall
from eyeball.hosting.forks import abandon
from eyeball.hosting.relay import Relay
from eyeball.hosting.threads import LOOP_THREAD, in_thread
from eyeball_core.domain.errors import ConfigurationError
from eyeball_ports.transactions import HostThread

P = ParamSpec("P")
T = TypeVar("T")


def new_event_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.SelectorEventLoop()  # psycopg cannot use the default there
    import uvloop

    class Loop(uvloop.Loop):
        # libuv resolves in threads of its own, and a forked child crashes joining them at exit.
        async def getaddrinfo(self, host: Any, port: Any, **hints: int) -> Any:
            return await in_thread(partial(socket.getaddrinfo, host, port, **hints))

    return Loop()


class _Running(NamedTuple):
    loop: asyncio.AbstractEventLoop
    thread: threading.Thread
    relay: Relay


class LoopThread:
    """Starts on first use, and again in a forked child or after `stop`."""

    _running: _Running | None

    def __init__(self, close: Callable[[], Awaitable[None]]) -> None:
        """`close` runs on the loop before it stops, which at the latest is at exit."""
        _refuse_green_threads()
        self._close = close
        self._reset()
        # Now, so that exit handlers which the host adds from here on run first, and can still call.
        atexit.register(self.stop)
        self._registered = True

    def run(self, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
        done, outcome = threading.Lock(), list[Any]()
        done.acquire()
        tasks = list[object]()  # The loop holds a task only weakly.

        async def call() -> None:
            try:
                outcome.append((await function(*args, **kwargs), None))
            except asyncio.CancelledError:
                outcome.append((None, RuntimeError("Closed during the call.")))
            except BaseException as error:
                outcome.append((None, error))
            relay.wake(done)

        self._forget_parent()
        with self._lock:
            loop, _, relay = self._for_caller()
            loop.call_soon_threadsafe(lambda: tasks.append(loop.create_task(call())))
        done.acquire()
        relay.pass_on()
        result, error = outcome.pop()
        if error is not None:
            raise error
        return result  # type: ignore[no-any-return]

    def run_with_caller(self, function: Callable[[HostThread], Awaitable[T]]) -> T:
        """Like `run`, but `function` may hand work back to this thread while it waits."""
        self._forget_parent()
        with self._lock:
            call = BlockingCall(self._for_caller().loop, function)
        return call.serve()

    def stop(self) -> None:
        if self._pid != os.getpid():
            return
        with self._stopping:
            atexit.unregister(self.stop)
            self._registered = False
            if running := self._running:
                try:
                    self.run(self._close)
                finally:
                    with self._lock:
                        self._running = None
                    running.loop.call_soon_threadsafe(running.loop.stop)
                    running.thread.join(5)

    def _forget_parent(self) -> None:
        if self._pid != os.getpid():
            abandon(self._running)
            self._reset()

    def _for_caller(self) -> _Running:
        running = self._running or self._start()
        if running.thread.ident == threading.get_ident():
            raise RuntimeError(
                "The blocking API cannot be used from an async tool or a subscriber, which "
                "run on its own loop. Use a blocking tool, or AsyncEyeball."
            )
        return running

    def _reset(self) -> None:
        # A signal's handler may call `stop` in a thread that holds either lock.
        self._lock, self._stopping = threading.RLock(), threading.RLock()
        self._running = None
        self._pid = os.getpid()

    def _start(self) -> _Running:
        _refuse_green_threads()  # A server may patch after it has imported the application.
        loop = new_event_loop()
        thread = threading.Thread(target=_serve, args=(loop,), name=LOOP_THREAD, daemon=True)
        thread.start()
        self._running = _Running(loop, thread, Relay())
        if not self._registered:
            atexit.register(self.stop)
            self._registered = True
        processes = sys.modules.get("multiprocessing.util")
        if processes and processes.process.parent_process():  # It will leave without atexit.
            processes.Finalize(None, self.stop, exitpriority=0)
        return self._running


def _refuse_green_threads() -> None:
    """In a greenlet, the loop would block the very thread that its callers wait on.

    A patched queue hangs too, since it cannot pass work from one real thread to another.
    """
    modules = threading.get_ident.__module__, queue.SimpleQueue.__module__
    for library in ("gevent", "eventlet"):
        if any(module.startswith(library) for module in modules):
            raise ConfigurationError(
                f"Eyeball needs real threads and queues, and {library} has patched this process. "
                "Use a threaded worker, such as `gunicorn --threads` or `celery --pool threads`, "
                "or call `eyeball serve` with a plain HTTP library."
            )


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # Closing the runner cancels what is left, which releases the callers that wait for it.
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()
        loop.run_until_complete(asyncio.sleep(0))
