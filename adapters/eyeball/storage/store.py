from eyeball.storage.audit import SqlAudit
from eyeball.storage.connections import SqlConnections
from eyeball.storage.database import Database
from eyeball.storage.executions import SqlExecutions
from eyeball.storage.files import SqlFiles
from eyeball.storage.leases import SqlLeases
from eyeball.storage.ledger import SqlLedger
from eyeball.storage.outbox import SqlOutbox
from eyeball.storage.webhooks import SqlWebhooks


class SqlStore:
    """The Store port, over any driver."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.executions = SqlExecutions(database)
        self.leases = SqlLeases(database)
        self.outbox = SqlOutbox(database)
        self.ledger = SqlLedger(database)
        self.audit = SqlAudit(database)
        self.files = SqlFiles(database)
        self.connections = SqlConnections(database)
        self.webhooks = SqlWebhooks(database)

    async def check(self) -> None:
        await self.database.lookup("SELECT version FROM eyeball.format")

    async def close(self) -> None:
        await self.database.close()
