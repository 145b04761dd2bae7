from collections.abc import Callable, Sequence
from contextlib import suppress

from eyeball.api.blocking import Facade, blocking
from eyeball.wiring import Wiring
from eyeball_core.domain.execution import Execution
from eyeball_core.services.webhooks.endpoints import EVERY_TOPIC
from eyeball_core.services.webhooks.records import DeliveryPage, Webhook, WebhookPage, WebhookSecret


class AsyncWebhooks:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._caller = wiring.caller

    def subscribe(self, callback: Callable[[Execution], object]) -> Callable[[], None]:
        """Call back with each of the project's executions that this process ends.

        It runs on the event loop, may be `async def`, and is not durable. Returns a function that
        unsubscribes.
        """

        def unsubscribe() -> None:
            with suppress(ValueError):
                self._wiring.subscribers.remove(callback)

        self._wiring.subscribers.append(callback)
        return unsubscribe

    async def create(
        self, url: str, *, events: Sequence[str] = (EVERY_TOPIC,), active: bool = True
    ) -> Webhook:
        """The result holds the signing secret, which is not shown again."""
        with self._wiring as engine:
            return await engine.webhooks.create(self._caller, url, events, active)

    async def get(self, endpoint_id: str) -> Webhook:
        with self._wiring as engine:
            return await engine.webhooks.get(self._caller, endpoint_id)

    async def list(self, *, limit: int = 100, cursor: str | None = None) -> WebhookPage:
        with self._wiring as engine:
            return await engine.webhooks.list(self._caller, limit, cursor)

    async def update(
        self,
        endpoint_id: str,
        *,
        url: str | None = None,
        events: Sequence[str] | None = None,
        active: bool | None = None,
    ) -> Webhook:
        """Deactivating fails its unfinished deliveries."""
        with self._wiring as engine:
            return await engine.webhooks.update(self._caller, endpoint_id, url, events, active)

    async def rotate_secret(self, endpoint_id: str) -> WebhookSecret:
        with self._wiring as engine:
            return await engine.webhooks.rotate_secret(self._caller, endpoint_id)

    async def delete(self, endpoint_id: str) -> None:
        with self._wiring as engine:
            await engine.webhooks.delete(self._caller, endpoint_id)

    async def deliveries(
        self, endpoint_id: str, *, limit: int = 100, cursor: str | None = None
    ) -> DeliveryPage:
        with self._wiring as engine:
            return await engine.webhooks.deliveries(self._caller, endpoint_id, limit, cursor)


class Webhooks(Facade):
    _target: AsyncWebhooks

    def subscribe(self, callback: Callable[[Execution], object]) -> Callable[[], None]:
        return self._target.subscribe(callback)

    create = blocking(AsyncWebhooks.create)
    get = blocking(AsyncWebhooks.get)
    list = blocking(AsyncWebhooks.list)
    update = blocking(AsyncWebhooks.update)
    rotate_secret = blocking(AsyncWebhooks.rotate_secret)
    delete = blocking(AsyncWebhooks.delete)
    deliveries = blocking(AsyncWebhooks.deliveries)
