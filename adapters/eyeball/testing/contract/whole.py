import asyncio

import pytest

from eyeball.testing.contract.appends import AppendContract
from eyeball.testing.contract.connections import ConnectionContract
from eyeball.testing.contract.files import FileStoreContract as FileStoreContract
from eyeball.testing.contract.keys import KeyContract
from eyeball.testing.contract.leases import LeaseContract
from eyeball.testing.contract.ledger import LedgerContract
from eyeball.testing.contract.listing import ListingContract
from eyeball.testing.contract.outbox import OutboxContract
from eyeball.testing.contract.records import opening, put, stream_of
from eyeball.testing.contract.webhooks import WebhookContract
from eyeball_ports.files import FileStore
from eyeball_ports.store import Store


class StoreContract(
    AppendContract,
    KeyContract,
    ListingContract,
    LeaseContract,
    OutboxContract,
    LedgerContract,
    FileStoreContract,
    ConnectionContract,
    WebhookContract,
):
    """Subclass it under a name that starts with `Test`, and give it an empty `store`:

        class TestMyStore(StoreContract):
            @pytest.fixture
            def store(self, tmp_path):
                return MyStore(tmp_path)

    Each test runs on an event loop of its own, and closes the store before that loop ends.
    """

    @pytest.fixture
    def files(self, store: Store) -> FileStore:
        return store.files

    @pytest.fixture(autouse=True)
    def _close_store(self, store: Store) -> None:
        self.finish = store.close

    async def test_checks_may_race_and_repeat(self, store: Store) -> None:
        await asyncio.gather(store.check(), store.check())
        await put(store, append := opening(1))
        await store.check()
        assert await stream_of(store, 1) == list(append.events)

    async def test_a_closed_store_opens_again_with_its_content(self, store: Store) -> None:
        await put(store, append := opening(1))
        await store.close()
        await store.close()
        assert await stream_of(store, 1) == list(append.events)
