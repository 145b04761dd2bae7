"""Seals every secret of every project under the current vault key, beside live traffic."""

from attrs import frozen

from eyeball_core.services.connections import secrets
from eyeball_core.services.webhooks import secrets as webhook_secrets
from eyeball_ports.connections import Cipher, ConnectionStore, StoredConnection
from eyeball_ports.store import Store
from eyeball_ports.webhooks import StoredEndpoint, WebhookStore

_PAGE = 200


@frozen
class Rotation:
    connections: int
    webhooks: int
    unreadable: tuple[str, ...]
    """The ids of those that neither key opens. They are left as they are."""


async def rotate(store: Store, cipher: Cipher) -> Rotation:
    """After a crash, doing it again finishes the job."""
    connections = await _rotate_connections(store.connections, cipher) if store.connections else {}
    webhooks = await _rotate_webhooks(store.webhooks, cipher) if store.webhooks else {}
    unreadable = tuple(name for name, done in (connections | webhooks).items() if not done)
    return Rotation(sum(connections.values()), sum(webhooks.values()), unreadable)


async def _rotate_connections(store: ConnectionStore, cipher: Cipher) -> dict[str, bool]:
    done, after = {}, None
    while page := await store.sealed_otherwise(cipher.key_id, after, _PAGE):
        for connection in page:
            after = connection.connection_id
            done[after] = await _reseal_connection(store, cipher, connection)
    return done


async def _reseal_connection(
    store: ConnectionStore, cipher: Cipher, old: StoredConnection | None
) -> bool:
    while old and old.sealed:
        if (new := secrets.resealed(cipher, old)) is None:
            return False
        if await store.replace(new._replace(version=old.version + 1)):
            break
        old = await store.get(old.project, old.connection_id)
    return True


async def _rotate_webhooks(store: WebhookStore, cipher: Cipher) -> dict[str, bool]:
    done, before = {}, None
    while page := await store.page(None, before, _PAGE):
        for endpoint in page:
            before = endpoint.endpoint_id
            if endpoint.key_id != cipher.key_id:
                done[before] = await _reseal_webhook(store, cipher, endpoint)
    return done


async def _reseal_webhook(store: WebhookStore, cipher: Cipher, old: StoredEndpoint | None) -> bool:
    while old:
        if (secret := webhook_secrets.secret_of(old, cipher)) is None:
            return False
        new = webhook_secrets.with_secret(old, secret, cipher)
        if await store.replace(new._replace(version=old.version + 1)):
            break
        old = await store.get(old.endpoint_id)
    return True
