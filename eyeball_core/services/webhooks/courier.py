"""Delivers queued webhooks: at least once, and for each endpoint one at a time, in order."""

import asyncio
import time
from collections.abc import Sequence

from eyeball_core.domain.errors import EyeballError
from eyeball_core.services.activity import Activity
from eyeball_core.services.ids import millis
from eyeball_core.services.journal import Journal
from eyeball_core.services.logs import log_exception
from eyeball_core.services.stored import decode_projection
from eyeball_core.services.webhooks.records import Attempt, DeliveryStatus, event_id
from eyeball_core.services.webhooks.signing import signed_headers
from eyeball_core.services.wire import dumps, loads, to_wire
from eyeball_ports.clock import Clock
from eyeball_ports.webhooks import StoredDelivery, StoredEndpoint, WebhookSender, WebhookStore

ATTEMPT_SECONDS = 10
RETRY_DELAYS_MS = (30_000, 120_000, 600_000, 3_600_000)
_ROUND_SECONDS = 1
_LEASE_MS = (ATTEMPT_SECONDS + _ROUND_SECONDS + 4) * 1000
_MAX_ROUND = 64
_MAX_ENDPOINTS = 1000


class Courier:
    def __init__(
        self,
        store: WebhookStore,
        sender: WebhookSender,
        journal: Journal,
        activity: Activity,
        clock: Clock,
    ) -> None:
        self.stop_at = float("inf")
        """On the monotonic clock. Closing sets it, so that a long backlog does not hold it up."""
        self._store = store
        self._sender = sender
        self._journal = journal
        self._activity = activity
        self._clock = clock
        self._serving: set[str] = set()

    async def poll(self) -> None:
        now, room = self._now(), _MAX_ENDPOINTS - len(self._serving)
        for endpoint_id in await self._store.claim(self._journal.owner, now, now + _LEASE_MS, room):
            if endpoint_id not in self._serving:
                self._serving.add(endpoint_id)
                self._activity.spawn(self._serve(endpoint_id))

    async def _serve(self, endpoint_id: str) -> None:
        """Claims in rounds, which grow while the receiver keeps up, to share their commits."""
        owner, size = self._journal.owner, 1
        try:
            while time.monotonic() < self.stop_at:
                if not await self._store.hold(endpoint_id, owner, self._now() + _LEASE_MS):
                    return
                queued = await self._store.unfinished(endpoint_id, size)
                if not queued or (queued[0].due_at or 0) > self._now():
                    break
                finished = await self._round(await self._claim(queued))
                size = min(size * 2, _MAX_ROUND) if finished == size else max(1, finished)
            await self._store.hold(endpoint_id, owner, 0)
        finally:
            self._serving.discard(endpoint_id)

    async def _claim(self, queued: Sequence[StoredDelivery]) -> list[StoredDelivery]:
        """Fix each body before its first attempt, so that a later replay cannot change it."""
        bodies = await asyncio.gather(*map(self._body, queued))
        claimed = [
            delivery._replace(status=DeliveryStatus.DELIVERING.value, body=body)
            for delivery, body in zip(queued, bodies, strict=True)
        ]
        await self._store.save(claimed)
        return claimed

    async def _body(self, delivery: StoredDelivery) -> str | None:
        if delivery.body or not (row := await self._journal.projection(delivery.execution_id)):
            return delivery.body
        record = to_wire(decode_projection(row))
        event = {
            "id": event_id(delivery.execution_id),
            "type": delivery.topic,
            "createdAt": record["completedAt"],
            "projectId": row.project,
            "data": record,
        }
        return dumps(event).decode()

    async def _round(self, claimed: list[StoredDelivery]) -> int:
        results = [delivery._replace(status=DeliveryStatus.PENDING.value) for delivery in claimed]
        deadline = time.monotonic() + _ROUND_SECONDS
        for index, delivery in enumerate(results):
            # Read for each attempt, since a rotated secret or a changed URL counts at once.
            endpoint = await self._store.get(delivery.endpoint_id)
            if endpoint and endpoint.topics and delivery.body:
                results[index] = await self._attempt(endpoint, delivery, delivery.body.encode())
            else:
                results[index] = self._finished(delivery, DeliveryStatus.FAILED)
            if results[index].due_at is not None or time.monotonic() > deadline:
                break
        await self._store.save(results)
        return sum(result.due_at is None for result in results)

    async def _attempt(
        self, endpoint: StoredEndpoint, delivery: StoredDelivery, body: bytes
    ) -> StoredDelivery:
        began, status, error = self._clock.now(), None, None
        event = event_id(delivery.execution_id)
        headers = signed_headers(endpoint.secret, event, body, int(began.timestamp()))
        try:
            async with asyncio.timeout(ATTEMPT_SECONDS):
                status = await self._sender.post(endpoint.url, headers, body)
        except TimeoutError:
            error = f"No answer within {ATTEMPT_SECONDS} s."
        except EyeballError as refusal:
            error = refusal.message
        except Exception as fault:
            log_exception("The webhook sender", fault, delivery.execution_id)
            error = f"The sender raised {type(fault).__name__}."
        earlier = loads(delivery.attempts)
        attempt = Attempt(len(earlier) + 1, began, self._clock.now(), status, error)
        delivery = delivery._replace(attempts=dumps([*earlier, to_wire(attempt)]).decode())
        if status and 200 <= status < 300:
            return self._finished(delivery, DeliveryStatus.SUCCEEDED)
        if len(earlier) == len(RETRY_DELAYS_MS):
            return self._finished(delivery, DeliveryStatus.FAILED)
        return delivery._replace(due_at=self._now() + RETRY_DELAYS_MS[len(earlier)])

    def _finished(self, delivery: StoredDelivery, status: DeliveryStatus) -> StoredDelivery:
        now = self._now()
        return delivery._replace(status=status.value, due_at=None, completed_at=now, body=None)

    def _now(self) -> int:
        return millis(self._clock.now())
