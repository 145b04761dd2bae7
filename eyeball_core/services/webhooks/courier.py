"""Delivers queued webhooks: at least once, and for each endpoint one at a time, in order.

An endpoint that is down keeps its events for as long as it takes. An event is given up only when
its five attempts are spent and the receiver, having refused it, accepts a later one.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf

from attrs import define, field

from eyeball_core.services.codec.wire import dumps, to_wire
from eyeball_core.services.runtime.node import Node
from eyeball_core.services.runtime.tasks import Tasks
from eyeball_core.services.webhooks.posting import NotFromHere, Poster
from eyeball_core.services.webhooks.records import Attempt, DeliveryStatus, attempts_of
from eyeball_ports.store import StoreUnavailable
from eyeball_ports.webhooks import StoredDelivery, StoredEndpoint, WebhookStore

RETRY_DELAYS_MS = (30_000, 120_000, 600_000, 3_600_000)
LATER_DELAY_MS = 300_000
_FIRST_ATTEMPTS = len(RETRY_DELAYS_MS) + 1
_PROBES = 8
"""How many later events are tried once the first has been refused five times."""
_IN_USE_SECONDS = 3600
_GATHER_SECONDS = 0.02
_ROUND_SECONDS = 1
_MAX_ROUND = 64
_MAX_ENDPOINTS = 1000
_SKIP_MS = 30_000
_RECHECKS_PER_POLL = 8
_DOWN_OR_BUSY = (None, 429, 502, 503, 504)
"""These say nothing about the event that was sent."""


@define
class Courier:
    _store: WebhookStore
    _poster: Poster
    _tasks: Tasks
    _node: Node
    _serving: set[str] = field(init=False, factory=set)
    _skipping: dict[str, tuple[int, StoredEndpoint | None]] = field(init=False, factory=dict)
    """Until when each endpoint is left to other processes, unless it changes."""
    _polling: asyncio.Lock = field(init=False, factory=asyncio.Lock)
    _in_use_until: float = field(init=False, default=0)
    _noticed: bool = field(init=False, default=False)
    _flush_until: float = field(init=False, default=-inf)

    async def poll(self) -> None:
        async with self._polling:  # A flush must not miss a claim that is on its way.
            if self._delivers:
                await self._end_skips()
                node, now = self._node, self._node.now_ms()
                room = _MAX_ENDPOINTS - len(self._serving)
                claimed = await self._store.claim(
                    node.owner, now, node.lease_end(), room, list(self._skipping)
                )
                for endpoint_id in set(claimed) - self._serving:
                    self._serving.add(endpoint_id)
                    self._tasks.spawn(self._serve(endpoint_id))
                if claimed:
                    self._in_use_until = time.monotonic() + _IN_USE_SECONDS

    def notice(self) -> None:
        """This process may have queued a delivery, so do not wait for the next poll.

        Only where webhooks are in use, since a busy process would otherwise poll all the time.
        """
        if not self._noticed and time.monotonic() < self._in_use_until:
            self._noticed = True
            self._tasks.spawn(self._poll_soon())

    async def _poll_soon(self) -> None:
        try:
            await asyncio.sleep(_GATHER_SECONDS)
            async with self._polling:  # Only one of these waits, however slow a poll is.
                pass
        finally:
            self._noticed = False
        await self.poll()

    async def flush(self, seconds: float) -> None:
        """Deliver for a little longer while closing. A long backlog is left to other processes."""
        self._flush_until = time.monotonic() + seconds
        await self.poll()
        await self._tasks.idle(seconds)

    @property
    def _delivers(self) -> bool:
        return self._node.running or time.monotonic() < self._flush_until

    async def _end_skips(self) -> None:
        """Each poll looks at a few endpoints for a repair, and moves them to the back."""
        now = self._node.now_ms()
        self._skipping = {name: skip for name, skip in self._skipping.items() if skip[0] > now}
        for name in list(self._skipping)[:_RECHECKS_PER_POLL]:
            until, endpoint = self._skipping.pop(name)
            if await self._store.get(name) == endpoint:
                self._skipping[name] = until, endpoint

    async def _serve(self, endpoint_id: str) -> None:
        """Claims in rounds, which grow while the receiver keeps up, to share their commits."""
        renewing, size, endpoint = asyncio.create_task(self._renew(endpoint_id)), 1, None
        try:
            while self._delivers and await self._hold(endpoint_id):
                endpoint = await self._store.get(endpoint_id)
                queued = await self._store.unfinished(endpoint_id, size)
                if not endpoint or not queued or (queued[0].due_at or 0) > self._node.now_ms():
                    break
                # From the fifth attempt on, it needs later events to probe with.
                if len(attempts_of(queued[0])) + 1 >= _FIRST_ATTEMPTS:
                    queued = await self._store.unfinished(endpoint_id, 1 + _PROBES)
                finished = await self._round(endpoint, await self._store.begin(queued))
                size = max(1, min(size * 2 if finished >= size else finished, _MAX_ROUND))
        except NotFromHere as reason:
            self._skipping[endpoint_id] = self._node.now_ms() + _SKIP_MS, endpoint
            message = f"The webhook {endpoint_id} is left to another process. {reason}"
            self._node.warn(endpoint_id, message)
        finally:
            renewing.cancel()
            self._serving.discard(endpoint_id)
        await asyncio.wait([renewing])  # or a renewal on its way could undo the release
        await self._store.hold(endpoint_id, self._node.owner, None)

    async def _hold(self, endpoint_id: str) -> bool:
        return await self._store.hold(endpoint_id, self._node.owner, self._node.lease_end())

    async def _renew(self, endpoint_id: str) -> None:
        """An attempt can outlast a lease."""
        while True:
            await asyncio.sleep(self._node.lease_ms / 4000)
            with suppress(StoreUnavailable):
                await self._hold(endpoint_id)

    async def _round(self, endpoint: StoredEndpoint, claimed: Sequence[StoredDelivery]) -> int:
        """How many were finished."""
        results = [delivery._replace(status=DeliveryStatus.PENDING.value) for delivery in claimed]
        try:
            await self._attempt_in_order(endpoint, results)
        finally:
            if not self._node.closed:
                await self._store.save(results)
        if await self._store.get(endpoint.endpoint_id) != endpoint:
            await self._store.make_due(endpoint.endpoint_id)  # It may just have been repaired.
        return sum(result.due_at is None for result in results)

    async def _attempt_in_order(
        self, endpoint: StoredEndpoint, results: list[StoredDelivery]
    ) -> None:
        deadline = time.monotonic() + _ROUND_SECONDS
        refused: list[int] = []
        for index, delivery in enumerate(results):
            # A new secret or URL, or a deactivation, counts from the very next attempt.
            if await self._store.get(endpoint.endpoint_id) != endpoint:
                return
            attempt = await self._poster.attempt(endpoint, delivery) if endpoint.topics else None
            if attempt is None:
                results[index] = self._finished(delivery, DeliveryStatus.FAILED)
            elif attempt.acknowledged:
                results[index] = self._finished(_after(delivery, attempt), DeliveryStatus.SUCCEEDED)
                while refused:
                    self._give_up(endpoint, results, refused.pop())
            else:
                # A later event waits behind the refused one, so it needs no back-off of its own.
                results[index] = (
                    _after(delivery, attempt)
                    if refused
                    else self._backed_off(endpoint, delivery, attempt)
                )
                is_spent = attempt.attempt >= _FIRST_ATTEMPTS
                if attempt.status_code in _DOWN_OR_BUSY or not (refused or is_spent):
                    return
                if is_spent:
                    refused.append(index)
            if not refused and time.monotonic() > deadline:
                return

    def _backed_off(
        self, endpoint: StoredEndpoint, delivery: StoredDelivery, attempt: Attempt
    ) -> StoredDelivery:
        message = f"The webhook {endpoint.endpoint_id} is failing. {attempt.failure}"
        self._node.warn(endpoint.endpoint_id, message, delivery.execution_id)
        is_early = attempt.attempt < _FIRST_ATTEMPTS
        delay = RETRY_DELAYS_MS[attempt.attempt - 1] if is_early else LATER_DELAY_MS
        return _after(delivery, attempt)._replace(due_at=self._node.now_ms() + delay)

    def _give_up(self, endpoint: StoredEndpoint, results: list[StoredDelivery], index: int) -> None:
        results[index] = self._finished(results[index], DeliveryStatus.FAILED)
        name = results[index].execution_id
        message = (
            f"The webhook {endpoint.endpoint_id} refuses the event of {name}, which is skipped."
        )
        self._node.warn((endpoint.endpoint_id, "skipped"), message, name)

    def _finished(self, delivery: StoredDelivery, status: DeliveryStatus) -> StoredDelivery:
        return delivery._replace(status=status.value, due_at=None, completed_at=self._node.now_ms())


def _after(delivery: StoredDelivery, attempt: Attempt) -> StoredDelivery:
    """It keeps the first five attempts and the latest, however long the endpoint is down."""
    attempts = [*attempts_of(delivery)[:_FIRST_ATTEMPTS], attempt]
    return delivery._replace(attempts=dumps(to_wire(attempts)).decode())
