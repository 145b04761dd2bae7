"""Registering webhook endpoints, reading their delivery history, and delivering again."""

import re
from datetime import datetime
from typing import Any

from attrs import evolve, frozen

from eyeball_core.domain import consequences
from eyeball_core.domain.errors import Conflict, ErrorCode, EyeballError, invalid, not_found
from eyeball_core.domain.names import check_time, is_id, one_line
from eyeball_core.services.access import paging
from eyeball_core.services.access.callers import Caller
from eyeball_core.services.runtime.ids import millis, millis_up, moment, new_id
from eyeball_core.services.webhooks.health import health_of
from eyeball_core.services.webhooks.records import (
    Delivery,
    DeliveryPage,
    DeliveryStatus,
    Redelivery,
    Webhook,
    WebhookHealth,
    WebhookPage,
    WebhookSecret,
    attempts_of,
    event_id,
)
from eyeball_core.services.webhooks.secrets import new_secret, with_secret
from eyeball_ports.clock import Clock
from eyeball_ports.connections import Cipher
from eyeball_ports.webhooks import StoredDelivery, StoredEndpoint, WebhookSender, WebhookStore

_OUTCOMES = tuple(consequences.OUTCOME_TOPICS.values())
TOPICS = (*_OUTCOMES, consequences.RESOLVED_TOPIC, consequences.APPROVAL_TOPIC)
EVERY_OUTCOME = "execution.completed"
MAX_URL = 2048


@frozen
class Endpoints:
    _store: WebhookStore
    _sender: WebhookSender
    _cipher: Cipher | None
    _clock: Clock

    async def create(self, caller: Caller, url: object, events: object, active: object) -> Webhook:
        caller.check_unpinned()
        now = millis(self._clock.now())
        endpoint = StoredEndpoint(
            endpoint_id=new_id("whe", now),
            project=caller.project,
            url=self._url(url),
            secret="",
            secret_prefix="",
            created_at=now,
            updated_at=now,
            **_subscription(events, active),
        )
        endpoint = with_secret(endpoint, secret := new_secret(), self._cipher)
        await self._store.add(endpoint)
        return evolve(_public(endpoint), secret=secret)

    async def get(self, caller: Caller, endpoint_id: str) -> Webhook:
        return _public(await self._require(caller, endpoint_id))

    async def list(self, caller: Caller, limit: int, cursor: str | None) -> WebhookPage:
        caller.check_unpinned()
        paging.checked_limit(limit)
        if cursor is not None and not await self._find(caller, cursor):
            raise paging.bad_cursor()
        rows = await self._store.page(caller.project, cursor, limit + 1)
        rows, cursor = paging.cut(rows, limit, lambda row: row.endpoint_id)
        return WebhookPage(tuple(map(_public, rows)), cursor)

    async def update(
        self, caller: Caller, endpoint_id: str, url: object, events: object, active: object
    ) -> Webhook:
        """None leaves a field as it is."""
        while True:
            old = await self._require(caller, endpoint_id)
            if url is None and events is None and active is None:
                raise invalid("Give at least one of url, events and active.")
            subscription = _subscription(
                old.events if events is None else events,
                bool(old.topics) if active is None else active,
            )
            new_url = old.url if url is None else self._url(url)
            if new := await self._replace(old._replace(url=new_url, **subscription)):
                return _public(new)

    async def rotate_secret(self, caller: Caller, endpoint_id: str) -> WebhookSecret:
        while True:
            old = await self._require(caller, endpoint_id)
            if old.key_id and not self._cipher:
                message = "Set EYEBALL_VAULT_KEY, or the new secret would be stored unencrypted."
                raise EyeballError(ErrorCode.NOT_SUPPORTED, message)
            if new := await self._replace(with_secret(old, secret := new_secret(), self._cipher)):
                return WebhookSecret(endpoint_id, secret, new.secret_prefix, moment(new.updated_at))

    async def health(self, caller: Caller, endpoint_id: str) -> WebhookHealth:
        endpoint = await self._require(caller, endpoint_id)
        return await health_of(self._store, endpoint, millis(self._clock.now()))

    async def redeliver(
        self, caller: Caller, endpoint_id: str, event: str | None, since: datetime | None
    ) -> Redelivery:
        """One event, or all since a time. Either also ends the endpoint's back-off."""
        endpoint = await self._require(caller, endpoint_id)
        if (event is None) == (since is None):
            raise invalid("Give either eventId or since.")
        check_time(since, "since")
        if not endpoint.topics:
            raise Conflict(ErrorCode.INVALID_INPUT, "The webhook is inactive: activate it first.")
        now = millis(self._clock.now())
        if since:
            queued = await self._store.redeliver(endpoint_id, now, since=millis_up(since))
        else:
            like = await self._delivery_of(endpoint_id, one_line(event, "eventId", 200))
            queued = await self._store.redeliver(endpoint_id, now, like=like)
        await self._store.make_due(endpoint_id)
        return Redelivery(queued)

    async def delete(self, caller: Caller, endpoint_id: str) -> None:
        await self._require(caller, endpoint_id)
        await self._store.remove(endpoint_id)

    async def deliveries(
        self, caller: Caller, endpoint_id: str, limit: int, cursor: str | None
    ) -> DeliveryPage:
        await self._require(caller, endpoint_id)
        paging.checked_limit(limit)
        if cursor is None:
            rows = await self._store.history(endpoint_id, None, limit + 1)
        else:
            # The cursor's own row is read too, to check that the cursor is real.
            match = re.fullmatch(r"whd_\w+-([0-9]{1,18})", str(cursor))
            rows = await self._store.history(endpoint_id, int(match[1]) if match else 0, limit + 2)
            if not rows or _delivery_id(rows[0]) != cursor:
                raise paging.bad_cursor()
            rows = rows[1:]
        rows, cursor = paging.cut(rows, limit, _delivery_id)
        return DeliveryPage(tuple(map(_public_delivery, rows)), cursor)

    def _url(self, url: object) -> str:
        return self._sender.check(one_line(url, "url", MAX_URL))

    async def _find(self, caller: Caller, endpoint_id: str) -> StoredEndpoint | None:
        endpoint = await self._store.get(endpoint_id) if is_id(endpoint_id, "whe") else None
        return endpoint if endpoint and endpoint.project == caller.project else None

    async def _require(self, caller: Caller, endpoint_id: str) -> StoredEndpoint:
        caller.check_unpinned()
        if endpoint := await self._find(caller, endpoint_id):
            return endpoint
        raise not_found("webhook")

    async def _delivery_of(self, endpoint_id: str, event: str) -> StoredDelivery:
        execution_id = "exe_" + event.removeprefix("evt_").partition("-")[0]
        for delivery in await self._store.of_execution(endpoint_id, execution_id):
            if event_id(delivery) == event:
                return delivery
        raise EyeballError(ErrorCode.NOT_FOUND, "This webhook has no delivery of that event.")

    async def _replace(self, changed: StoredEndpoint) -> StoredEndpoint | None:
        """Any change may be a repair, so it ends the back-off."""
        new = changed._replace(version=changed.version + 1, updated_at=millis(self._clock.now()))
        if not await self._store.replace(new):
            return None
        await self._store.make_due(new.endpoint_id)
        return new


def _subscription(events: object, active: object) -> dict[str, Any]:
    known = (*TOPICS, EVERY_OUTCOME)
    if not (isinstance(events, list | tuple) and events and all(each in known for each in events)):
        raise invalid(f"events must be a non-empty list drawn from {', '.join(known)}.")
    if len(set(events)) < len(events):
        raise invalid("events must hold no repeats.")
    if not isinstance(active, bool):
        raise invalid("active must be true or false.")
    implied = _OUTCOMES if EVERY_OUTCOME in events else ()
    topics = [topic for topic in TOPICS if topic in events or topic in implied]
    return {"events": tuple(events), "topics": tuple(topics) if active else ()}


def _public(endpoint: StoredEndpoint) -> Webhook:
    return Webhook(
        endpoint.endpoint_id,
        endpoint.url,
        endpoint.events,
        bool(endpoint.topics),
        endpoint.secret_prefix,
        moment(endpoint.created_at),
        moment(endpoint.updated_at),
    )


def _delivery_id(delivery: StoredDelivery) -> str:
    return f"whd_{delivery.execution_id.removeprefix('exe_')}-{delivery.sequence}"


def _public_delivery(delivery: StoredDelivery) -> Delivery:
    attempts = attempts_of(delivery)
    retrying = attempts and delivery.status == DeliveryStatus.PENDING
    return Delivery(
        _delivery_id(delivery),
        delivery.endpoint_id,
        event_id(delivery),
        delivery.topic,
        DeliveryStatus(delivery.status),
        attempts,
        moment(delivery.created_at),
        moment(delivery.due_at) if retrying and delivery.due_at else None,
        None if delivery.completed_at is None else moment(delivery.completed_at),
    )
