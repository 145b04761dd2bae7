"""Checks requests at a pace that keeps the process healthy when their inputs are large.

Checking a large input holds up the event loop, so the next large one waits for half as long as that
took. Running calls and small requests go on meanwhile. A heavy call then waits for memory.
"""

import asyncio
import time
from contextlib import AbstractAsyncContextManager, nullcontext

from attrs import define, field

from eyeball_core.domain.errors import ErrorCode, EyeballError
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.calls import requests
from eyeball_core.services.calls.requests import Call, ExecuteRequest
from eyeball_core.services.calls.runs import inside_tool
from eyeball_core.services.catalog import Catalog
from eyeball_core.services.files import Files
from eyeball_core.services.runtime.memory import Memory
from eyeball_ports.clock import Clock

_MEMORY_WAIT_SECONDS = 60
_SLOW_TO_CHECK = 4 * 2**20
_SLOW_REFUSAL_SECONDS = 0.02


@define
class Screening:
    _catalog: Catalog
    _files: Files
    _memory: Memory
    _clock: Clock
    _rest: asyncio.Event | None = field(init=False, default=None)
    """While large inputs have to wait. It is set when they may go on."""
    _large_refusals: asyncio.Lock = field(init=False, factory=asyncio.Lock)

    async def checked(self, caller: Caller, request: ExecuteRequest) -> Call:
        """There is room for its weight. Take that next, without awaiting anything in between."""
        while self._rest and not _is_small(request.input):
            await self._rest.wait()
        call = self._check(caller, request)
        if call.file_ids:
            of_files = await self._files.weight(caller.project, call.file_ids)
            call = call.replace(weight=call.weight + of_files)
        # A running tool must not wait for the memory that it holds itself.
        if not (weight := call.weight) or inside_tool.get():
            return call
        if (memory := self._memory.share(caller.project)).has_room(weight):
            return call
        del call  # Free its copies of the input while it waits.
        await _wait_for_room(memory, weight)
        return self._check(caller, request).replace(weight=weight)

    def turn_to_look_up(
        self, request: ExecuteRequest, refusal: BaseException
    ) -> AbstractAsyncContextManager[None]:
        """Looking up a refused request's key holds a copy of the input, so large ones queue."""
        if _is_small(request.input):
            return nullcontext()
        refusal.__traceback__ = refusal.__context__ = None  # Their frames hold more copies.
        return self._large_refusals

    def _check(self, caller: Caller, request: ExecuteRequest) -> Call:
        began = time.perf_counter()
        try:
            call = requests.check(caller, request, self._catalog, self._clock.now())
        except EyeballError:
            if time.perf_counter() - began > _SLOW_REFUSAL_SECONDS:
                self._begin_rest(began)
            raise
        if call.weight > _SLOW_TO_CHECK:
            self._begin_rest(began)
        return call

    def _begin_rest(self, check_began: float) -> None:
        if self._rest is None:
            self._rest = asyncio.Event()
            seconds = (time.perf_counter() - check_began) / 2
            asyncio.get_running_loop().call_later(seconds, self._end_rest, self._rest)

    def _end_rest(self, rest: asyncio.Event) -> None:
        self._rest = None
        rest.set()


def _is_small(input: object) -> bool:
    """A guess that looks at a thousand values at most."""
    pending, left = [input], 1000
    while pending and left >= 0:
        value = pending.pop()
        if isinstance(value, str):
            left -= len(value) // 100
        elif isinstance(value, dict | list | tuple) and (left := left - len(value)) >= 0:
            pending.extend(value.values() if isinstance(value, dict) else value)
    return left >= 0


async def _wait_for_room(memory: Memory, weight: int) -> None:
    try:
        async with asyncio.timeout(_MEMORY_WAIT_SECONDS):
            await memory.wait_for_room(weight)
    except TimeoutError:
        message = "Too many calls with a large input or files are in flight."
        raise EyeballError(ErrorCode.RATE_LIMITED, message, retry_after=1) from None
