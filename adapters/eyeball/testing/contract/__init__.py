"""The promises of the storage ports, as pytest classes. They need no async plugin."""

from eyeball.testing.extra import needs

needs("pytest")

import pytest  # noqa: E402

pytest.register_assert_rewrite(
    *(f"{__name__}.{part}" for part in ("appends", "connections", "files", "keys", "leases")),
    *(f"{__name__}.{part}" for part in ("ledger", "listing", "outbox", "records", "webhooks")),
)

from eyeball.testing.contract.whole import FileStoreContract, StoreContract  # noqa: E402

__all__ = ["FileStoreContract", "StoreContract"]
