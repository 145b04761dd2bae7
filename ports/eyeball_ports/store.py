"""One database, seen as several small stores that share its transactions."""

from typing import Protocol

from eyeball_ports.audit import AuditStore
from eyeball_ports.connections import ConnectionStore
from eyeball_ports.executions import ExecutionStore
from eyeball_ports.files import FileStore
from eyeball_ports.leases import LeaseStore
from eyeball_ports.ledger import LedgerStore
from eyeball_ports.outbox import OutboxStore
from eyeball_ports.webhooks import WebhookStore


class StoreUnavailable(Exception):
    """A fault that may pass: the database is down, busy or full. The message is public."""

    def __init__(self, message: str, *, uncertain: bool = False) -> None:
        super().__init__(message)
        self.uncertain = uncertain
        """The write was sent, and may have been committed."""


class StoreMisconfigured(ValueError):
    """A fault that only an operator can mend. The message says how."""


class Store(Protocol):
    @property
    def executions(self) -> ExecutionStore: ...
    @property
    def leases(self) -> LeaseStore: ...
    @property
    def outbox(self) -> OutboxStore: ...
    @property
    def ledger(self) -> LedgerStore: ...
    @property
    def audit(self) -> AuditStore: ...
    @property
    def files(self) -> FileStore: ...
    @property
    def connections(self) -> ConnectionStore: ...
    @property
    def webhooks(self) -> WebhookStore: ...

    async def check(self) -> None:
        """Connect, and bring the schema up to date if need be. Any other call does so too."""

    async def close(self) -> None:
        """Let go of connections. A later call opens new ones."""
