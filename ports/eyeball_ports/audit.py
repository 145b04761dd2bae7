"""What verifying, rebuilding and erasing need from a store, beyond the ledger."""

from typing import Protocol


class AuditStore(Protocol):
    pass
