"""What verifying, rebuilding and erasing need from a store, beyond the ledger.

Reads hand back whatever is stored, even if someone has put a value of the wrong type there.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from eyeball_ports.executions import ExecutionFilter, Projection, StoredEvent

Entry: TypeAlias = tuple[int, bytes, str, int, str | None]
"""A ledger row with no payload: position, digest, stream, version, and the body if it is there."""


class Snapshot(NamedTuple):
    """A stream and its projection, as they stood at one instant."""

    stream: str
    events: list[tuple[int, str, str | None]]
    """Version, body and payload, oldest first."""
    projection: tuple[object, ...] | None
    """The fields of a Projection."""


class AuditStore(Protocol):
    async def entries(self, after: int, limit: int) -> Sequence[Entry]: ...

    async def positions(self, streams: Collection[str]) -> Mapping[tuple[str, int], int]:
        """By stream and version. It may scan the ledger."""

    async def first_bodies(self, streams: Collection[str]) -> Mapping[str, str]: ...

    def snapshots(self, streams: Collection[str]) -> AsyncIterator[Sequence[Snapshot]]:
        """Those that have events, in groups that are small enough to hold in memory."""

    async def bodies(self, after: str, before: str, limit: int) -> Sequence[tuple[str, str]]:
        """Each stream between two ids with its first body, by ascending id."""

    async def with_payloads(self, streams: Collection[str]) -> Sequence[str]: ...

    async def surplus(self) -> int:
        """How many more events there are than the ledger holds and awaits, at one instant."""

    async def unlisted(self, limit: int) -> Sequence[tuple[str, int]]:
        """The streams and versions of events that have no position, sealable or not."""

    async def orphans(self, limit: int) -> Sequence[str]:
        """Projections that have no events."""

    async def drop_orphans(self) -> int: ...

    async def repair(self, projections: Sequence[Projection]) -> Collection[str]:
        """Store each one whose stream has not grown or been erased since, and say which."""

    async def unerased(self, where: ExecutionFilter, limit: int) -> Sequence[str]:
        """Executions that still name a user, by descending id."""

    async def erase(self, projections: Sequence[Projection], receipt: StoredEvent) -> None:
        """In one transaction: drop these streams' payloads and webhook bodies, give their
        projections these records and no user, and append the receipt."""

    async def scrub(self) -> None:
        """Get deleted bytes out of the database's files, as far as a client can."""
