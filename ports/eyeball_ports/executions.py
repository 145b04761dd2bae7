"""Event streams, their projections and their keys. Bodies and records are opaque text."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from attrs import frozen

from eyeball_ports.leases import Lease


class StoredEvent(NamedTuple):
    stream: str
    version: int
    """From 1, without gaps."""
    body: str
    payload: str | None
    """The personal data that belongs to the body, if any and not erased."""


class Projection(NamedTuple):
    execution_id: str
    project: str
    tool: str
    user_id: str | None
    status: str
    outcome_unknown: bool
    replayed: bool
    version: int
    record: str
    """In an append to an existing stream, "" leaves the stored record as it is."""


class KeyClaim(NamedTuple):
    digest: str
    fingerprint: str
    claimed_at: int
    """An earlier claim that has expired by then gives way."""
    expires_at: int


class KeyHolder(NamedTuple):
    fingerprint: str
    projection: Projection


class Closing(NamedTuple):
    """What follows from a terminal event, besides the end of the stream's lease."""

    topic: str
    """Queues a delivery for each of the project's endpoints that receives it."""
    at: int
    settlement: str | None
    """Adds a row to the usage outbox."""


class Append(NamedTuple):
    """One atomic write to one stream."""

    append_id: int
    """Random, so that a store can tell a repeat of this append from a rival."""
    events: tuple[StoredEvent, ...]
    projection: Projection
    """Inserted with version 1. Later appends leave its project, tool and user alone."""
    key: KeyClaim | None = None
    lease: Lease | None = None
    """Replaces the stream's lease."""
    closing: Closing | None = None


@frozen
class ExecutionFilter:
    project: str
    status: str | None = None
    tool: str | None = None
    user_id: str | None = None
    outcome_unknown: bool | None = None
    from_id: str | None = None
    """Inclusive. Ids sort by creation time."""
    before_id: str | None = None


class ExecutionStore(Protocol):
    """A store that gains from several batches at once says how many, as `writers`."""

    async def append(self, batch: Sequence[Append]) -> Sequence[bool]:
        """Commit durably, and say for each append whether it stands.

        One is refused, leaving no trace, if its first version is not the next of its stream or
        another stream holds its key. Repeating one that stands changes nothing and gives True.
        """

    async def events(self, streams: Sequence[str]) -> Mapping[str, Sequence[StoredEvent]]:
        """The events of each stream that exists, oldest first."""

    async def projections(self, execution_ids: Sequence[str]) -> Mapping[str, Projection]: ...

    async def key_holders(self, digests: Sequence[str], now: int) -> Mapping[str, KeyHolder]:
        """Who holds each of these keys, unless the claim has expired."""

    async def page(self, where: ExecutionFilter, limit: int) -> Sequence[Projection]:
        """By descending id."""

    async def count(self, where: ExecutionFilter) -> int: ...

    async def drop_expired_keys(self, now: int, limit: int) -> int: ...
