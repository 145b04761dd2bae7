"""Group commit, and the same for reads: concurrent callers share one trip to the store."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextvars import Context
from typing import Generic, TypeVar

from eyeball_ports.store import StoreUnavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_ITEMS = 256
MAX_BYTES = 4 * 2**20
_WORTH_A_LANE = 16

_QUIET_TURNS = 4


class Batcher(Generic[Item, Result]):
    """Sends whatever is queued, with no timer: a batch grows while the one before is away."""

    def __init__(
        self, send: Callable[[list[Item]], Awaitable[Sequence[Result]]], lanes: int = 1
    ) -> None:
        """With more `lanes`, a long queue is split, so that store and callers work at once."""
        self._send = send
        self._lanes = lanes
        self._queue: deque[tuple[Item, int, asyncio.Future[Result]]] = deque()
        self._senders: set[asyncio.Task[None]] = set()

    def submit(self, item: Item, size: int = 0) -> asyncio.Future[Result]:
        """The item is sent even if the caller stops waiting."""
        future: asyncio.Future[Result] = asyncio.Future()
        self._queue.append((item, size, future))
        if not self._senders or len(self._queue) == _WORTH_A_LANE:
            self._add_sender()
        return future

    def _add_sender(self) -> None:
        if self._queue and len(self._senders) < self._lanes:
            # Not create_task: under an eager task factory, each item would be sent alone.
            sender = asyncio.Task(self._drain(), context=Context())
            self._senders.add(sender)
            sender.add_done_callback(self._retire)

    def _retire(self, sender: asyncio.Task[None]) -> None:
        """For a sender that was cancelled before it could send."""
        self._senders.remove(sender)
        self._add_sender()

    async def _drain(self) -> None:
        while self._queue:
            if self._lanes == 1 and len(self._queue) > 1:
                await self._linger()
            items: list[Item] = []
            futures, room, share = [], MAX_BYTES, len(self._queue)
            if self._lanes > 1 and share > 2 * _WORTH_A_LANE:
                share = share // self._lanes
            while room > 0 and len(items) < min(share, MAX_ITEMS):
                item, size, future = self._queue.popleft()
                items.append(item)
                futures.append(future)
                room -= size
            await self._answer(items, futures)
        if sender := asyncio.current_task():
            self._senders.remove(sender)
            sender.remove_done_callback(self._retire)  # This saves a turn of the loop.

    async def _linger(self) -> None:
        """Under load more callers are coming, and a turn of the loop costs less than a trip."""
        quiet = 0
        while quiet < _QUIET_TURNS and (before := len(self._queue)) < MAX_ITEMS:
            await asyncio.sleep(0)
            quiet = 0 if len(self._queue) > before else quiet + 1

    async def _answer(self, items: list[Item], futures: list[asyncio.Future[Result]]) -> None:
        try:
            results = list(zip(futures, await self._send(items), strict=True))
        except StoreUnavailable as error:
            _fail(futures, error)
            # Those behind would only wait to learn the same.
            _fail([future for *_, future in self._queue], StoreUnavailable(str(error)))
            self._queue.clear()
        except asyncio.CancelledError:
            _fail(futures, StoreUnavailable("The event loop is closing.", uncertain=True))
        except Exception as error:
            if len(items) == 1:
                return _fail(futures, error)
            for item, future in zip(items, futures, strict=True):  # One bad item fails alone.
                await self._answer([item], [future])
        else:
            for future, result in results:
                if not future.done():
                    future.set_result(result)


def _fail(futures: list[asyncio.Future[Result]], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
