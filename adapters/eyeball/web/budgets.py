"""Bounds the memory of large requests and answers. Small ones are not counted, and never wait.

A request takes room for its body before that is read, for its parsed form before it is parsed,
and for its answer while that is sent. Each step has a budget of its own, so that requests which
hold room for one step cannot block each other at the next.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from eyeball.hosting.per_loop import PerLoop
from eyeball.web.api import HttpApi
from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.runtime.memory import Memory
from eyeball_ports.web import Request, Response

UNCOUNTED_BYTES = 128 * 1024
"""The most that a body, its parsed form or an answer may take without being counted."""
STEP_BYTES = 256 * 1024
STEP_SECONDS = 30
"""A client must send or read each STEP_BYTES within this time."""

_BYTES_PER_CHARACTER = 4
"""One emoji makes Python store a whole string this way."""
_BYTES_PER_SEPARATOR = 100
_SURELY_SMALL = UNCOUNTED_BYTES // (_BYTES_PER_CHARACTER + _BYTES_PER_SEPARATOR)


def parsed_weight(body: bytes | bytearray) -> int:
    """About how much memory the body takes once it is parsed."""
    separators = sum(map(body.count, (b",", b":", b"{", b"[")))
    return len(body) * _BYTES_PER_CHARACTER + separators * _BYTES_PER_SEPARATOR


class _Steps(NamedTuple):
    body: Memory
    parsed: Memory
    answer: Memory


class Budgets:
    """Each event loop has its own, as it has its own engine."""

    def __init__(self, api: HttpApi, wait_seconds: float) -> None:
        self.api = api
        self.wait_seconds = wait_seconds
        size = api.wiring.settings.memory_bytes
        self.here = PerLoop(lambda: _Steps(Memory(size // 4), Memory(size), Memory(size // 2))).here


class Reservation:
    """What one request has taken of the budgets. Its methods raise EyeballError to refuse."""

    def __init__(self, budgets: Budgets, request: Request) -> None:
        self._budgets = budgets
        self._request = request
        self._releases: list[Callable[[], None]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    async def take_for_body(self, size: int) -> None:
        await self._wait_and_take(self._budgets.here().body, size)

    async def answer(self) -> Response:
        """Handle the request, whose body has been read. Only the answer's room stays taken."""
        request = self._request
        try:
            if request.body and len(request.body) > _SURELY_SMALL:
                await self._take_for_parsing(parsed_weight(request.body))
            response = await self._budgets.api.handle(request)
        finally:
            request.body = b""
            self.release()
        if len(response.body) > UNCOUNTED_BYTES:
            self._take_for_answer(len(response.body))
        return response

    def release(self) -> None:
        while self._releases:
            self._releases.pop()()

    def release_from_thread(self) -> None:
        if self._loop and self._releases:
            with suppress(RuntimeError):  # The loop has closed, and its budgets are gone with it.
                self._loop.call_soon_threadsafe(self.release)

    async def _take_for_parsing(self, weight: int) -> None:
        # A request without a valid key is refused before it is parsed.
        if weight > UNCOUNTED_BYTES and self._budgets.api.known_caller(self._request):
            await self._wait_and_take(self._budgets.here().parsed, weight)

    def _take_for_answer(self, size: int) -> None:
        """An answer is in memory already, so it cannot wait there for room."""
        share = self._share_of(self._budgets.here().answer)
        if share.has_room(size):
            return self._take(share, size)
        message = "Too many large answers are on their way to clients."
        if self._request.method == "GET":
            raise EyeballError(ErrorCode.RATE_LIMITED, message, retry_after=1)
        # A 429 would say that nothing was stored.
        message += " The request was carried out. Repeat it, with the same key, for its answer."
        raise EyeballError(ErrorCode.PROVIDER_UNAVAILABLE, message, retry_after=1)

    async def _wait_and_take(self, memory: Memory, weight: int) -> None:
        share = self._share_of(memory)
        if not share.has_room(weight):
            try:
                async with asyncio.timeout(self._budgets.wait_seconds):
                    await share.wait_for_room(weight)
            except TimeoutError:
                message = "Too many requests with a large body are in flight."
                raise EyeballError(ErrorCode.RATE_LIMITED, message, retry_after=1) from None
        self._take(share, weight)

    def _share_of(self, memory: Memory) -> Memory:
        caller = self._budgets.api.known_caller(self._request)
        return memory.share(caller.project if caller else "")

    def _take(self, share: Memory, weight: int) -> None:
        share.take(weight)
        self._releases.append(partial(share.give_back, weight))
        self._loop = asyncio.get_running_loop()
