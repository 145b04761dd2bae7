"""Every open execution has one lease. A lease with no owner is a queued job."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol


class Lease(NamedTuple):
    execution_id: str
    project: str
    tool: str
    owner: str | None
    expires_at: int


class LeaseStore(Protocol):
    async def waiting_projects(self, tools: Collection[str]) -> Sequence[str]:
        """The projects that have a queued job for one of these tools."""

    async def claim(
        self, project: str, tools: Collection[str], owner: str, until: int, limit: int
    ) -> Sequence[str]:
        """Take the oldest queued jobs. No two callers get the same one."""

    async def seize(self, now: int, owner: str, until: int, limit: int) -> Sequence[str]:
        """Take leases that have expired, owned or not. No two callers get the same one."""

    async def renew(self, execution_ids: Collection[str], owner: str, until: int) -> None:
        """Extend those that `owner` still holds."""

    async def requeue(self, execution_id: str, owner: str, until: int) -> None:
        """Give a lease up, if `owner` still holds it."""

    async def still_open(self, execution_ids: Collection[str]) -> Collection[str]:
        """Those that have a lease."""
