"""Closes the connections of clients that stall. uvicorn itself times out only idle keep-alives."""

import asyncio
import sys
from math import inf
from typing import NamedTuple

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from eyeball.web.budgets import STEP_BYTES, STEP_SECONDS

TICK_SECONDS = 1.0
"""Time limits are counted in ticks, so that a busy event loop does not use up a client's time."""
_HEAD_TICKS = 30
_CROWDED_HEAD_TICKS = 2
_STEP_TICKS = STEP_SECONDS + 2  # So that a large body gets its 408 first.
_HEAD_BYTES = 64 * 1024
_PIPELINED_REQUESTS = 128


class _Wait(NamedTuple):
    """What the client has yet to do. Any progress makes it unequal to the one before."""

    what: str
    requests: int
    progress: int = 0


class TimedProtocol(HttpToolsProtocol):
    """It looks at its connection once a tick, so that a request starts no timer."""

    _requests = 0
    _body_bytes = 0
    _head_bytes = 0
    _last_wait: _Wait | None = None
    _ticks = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._tick()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        # uvicorn would keep any amount of either in memory, even from a client with no key.
        if len(self.pipeline) > _PIPELINED_REQUESTS:
            self.transport.abort()
        elif self._head_bytes > _HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are larger than {_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._requests += 1
        self._head_bytes = self._body_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def _tick(self) -> None:
        wait = self._wait()
        self._ticks = self._ticks + 1 if wait == self._last_wait else 0
        self._last_wait = wait
        self._timer = self.loop.call_later(TICK_SECONDS, self._tick)
        if wait and self._ticks >= self._ticks_allowed(wait):
            self.transport.abort()  # Closing would wait for an unread answer to be read.

    def _wait(self) -> _Wait | None:
        """None if it is the server's turn, or if uvicorn's keep-alive timer is running."""
        cycle = self.cycle
        if self.transport.get_write_buffer_size():
            unsent = cycle.expected_content_length if cycle else 0
            return _Wait("read", self._requests, unsent)
        if cycle and cycle.more_body:
            held_back = self.flow.read_paused or cycle.waiting_for_100_continue
            if not held_back:
                return _Wait("body", self._requests, self._body_bytes // STEP_BYTES)
        if (cycle is None or cycle.response_complete) and not self.timeout_keep_alive_task:
            return _Wait("head", self._requests)
        return None

    def _ticks_allowed(self, wait: _Wait) -> int:
        if wait.what != "head":
            return _STEP_TICKS
        return _CROWDED_HEAD_TICKS if len(self.connections) > _crowded_above() else _HEAD_TICKS


def _crowded_above() -> float:
    """With more connections than this, the process may soon be unable to open a file."""
    if sys.platform == "win32":
        return inf
    import resource

    most, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return inf if most == resource.RLIM_INFINITY else most * 3 / 4
