"""The public projection of an execution's events."""

from datetime import datetime
from enum import StrEnum

from attrs import field, frozen

from eyeball_core.domain.errors import ErrorInfo
from eyeball_core.domain.values import Json

CATALOG_VERSION = "1.1"


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Mode(StrEnum):
    SYNC = "sync"
    ASYNC = "async"


@frozen
class Cancellation:
    dispatch_may_have_begun: bool


@frozen
class Source:
    """The verified voice session that asked for an execution."""

    kind: str
    session_id: str


@frozen
class AttachmentSummary:
    count: int
    file_ids: tuple[str, ...]


@frozen(slots=False)  # The fold copies `__dict__`, which is several times faster than `evolve`.
class Execution:
    """What anyone in the project may know of a call: never its input, key or connection."""

    execution_id: str
    tool: str
    tool_version: str
    catalog_version: str
    status: Status
    created_at: datetime
    user_id: str | None = None
    source: Source | None = None
    attachments: AttachmentSummary | None = None
    erased: bool = False
    started_at: datetime | None = None
    completed_at: datetime | None = None
    latency_ms: int | None = None
    output: Json = field(default=None, hash=False)
    error: ErrorInfo | None = None
    cancellation: Cancellation | None = None
    replayed: bool = False

    @property
    def terminal(self) -> bool:
        return self.completed_at is not None

    @property
    def outcome_unknown(self) -> bool:
        """It did not succeed, yet the provider may have acted."""
        if self.cancellation:
            return self.cancellation.dispatch_may_have_begun
        return self.error is not None and self.error.outcome_unknown
