from attrs import frozen

from eyeball.storage.database import Database


@frozen
class SqlAudit:
    _db: Database
